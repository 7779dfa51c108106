"""A field of SymPy's with the linear algebra of `Field`, for the kernels that find points."""

from dataclasses import dataclass

from waring.algebra.domains import Domain
from waring.algebra.linear import Field


@dataclass(frozen=True)
class DomainField(Domain, Field):
    """Its first argument, the prime, is 0."""

    __reduce__ = Domain.reduced
