"""Exact and high-precision numbers as text, of any length."""

from typing import Any

from flint import fmpq, fmpz


def fraction(text: str) -> fmpq:
    top, _, bottom = text.partition("/")
    return fmpq(fmpz(top), fmpz(bottom or 1))


def mpmath_parts(number: Any) -> list[Any]:
    """A mantissa and a power of two; or 0 and the name of a value that is not finite."""
    sign, mantissa, exponent, _ = number._mpf_
    return [
        str(fmpz((-1) ** sign * int(mantissa))),
        int(exponent) if mantissa or not exponent else str(number),
    ]


def from_mpmath_parts(mantissa: str, exponent: int | str) -> Any:
    """mpmath's raw form, which no precision rounds."""
    from mpmath import libmp

    if isinstance(exponent, str):
        return {"+inf": libmp.finf, "-inf": libmp.fninf, "nan": libmp.fnan}[exponent]
    return libmp.from_man_exp(int(fmpz(mantissa)), int(exponent))
