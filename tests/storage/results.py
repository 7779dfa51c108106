"""A small result of each kind. `python -m tests.storage.results` saves those that have no file."""

from functools import cache
from pathlib import Path

import numpy as np
import sympy

import waring
from tests.systems import Parallel, oscillator
from waring.storage.files import VERSION

FOLDER = Path(__file__).parent

_draw = np.random.default_rng(0).standard_normal
A, X, U = _draw((3, 2)), _draw((60, 2)), _draw(300)
T, S = np.einsum("ir,jr,kr->ijk", A, A + 1, A**2), np.einsum("ir,jr,kr->ijk", A, A, A)
x, n = sympy.Symbol("x", positive=True), sympy.IndexedBase("n")
ROOT = sympy.CRootOf(x**3 - x - 1, 0)


def network(X):
    return np.tanh(X @ A.T)


BUILDERS = {
    "form": lambda: waring.decompose("x^3 + 2y^3 + 4z^3 + 12xyz + 10^30 w^3/7"),
    "form_symbols": lambda: waring.decompose(x**2 * n[1] + sympy.Dummy("t") ** 3),
    "form_real": lambda: waring.decompose("x^2*y^2", field="real"),
    "form_field": lambda: waring.decompose(x**3 * ROOT + x * n[1] ** 2 + sympy.I * n[1] ** 3),
    "form_parameters": lambda: waring.decompose("a*x^3 + sqrt(2)*x*y^2/b + z^3", "x, y, z"),
    "form_digits": lambda: waring.decompose("x^3 + 3xy^2 - 5y^3", digits=60),
    "form_floats": lambda: waring.power_method(S, 2, keep_iterates=True),
    "convergence": lambda: built("form_floats").convergence(),
    "symmetric_tensor": lambda: waring.SymmetricTensor("x^2*y/3"),
    "whitening": lambda: waring.whiten(A @ A.T, S, 2, digits=30),
    "cpd": lambda: waring.cpd(T * (1 + 2j), 2),
    "cpd_digits": lambda: waring.cpd(T, 2, digits=40),
    "btd": lambda: waring.btd(T, [1, 1]),
    "paratuck": lambda: waring.paratuck(T, (2, 2)),
    "decoupling": lambda: waring.decouple(["x^3 + y^3 + 1/3", "x*y^2"]),
    "decoupling_digits": lambda: waring.decouple(["x^2", "x*y"], digits=30),
    "decoupling_splines": lambda: waring.decouple_samples(
        X, network(X), rank=3, knots=6, basis="spline"
    ),
    "layers": lambda: waring.decouple(
        ["(x^2 + x + y^2)^2", "(x^2 + x - y^2)^2 + x^2 + x - y^2"], rank=(2, 2)
    ),
    "blocks": lambda: waring.decouple("x^2*y + z^3/5", blocks="auto"),
    "blocks_floats": lambda: waring.decouple_samples(X, X**3, blocks=(1, 1)),
    "network": lambda: waring.networks.compress(network, X, rank=2, steps=20, method="descent"),
    "network_layers": lambda: waring.networks.compress(network, X, rank=(2, 2), steps=20),
    "narx": lambda: waring.sysid.fit_narx(U, oscillator(U), lags=(1, 2), rank=1),
    "volterra": lambda: waring.sysid.fit_volterra(U, oscillator(U), memory=3, degree=2),
    "branches": lambda: waring.sysid.fit_wiener_hammerstein(
        U, Parallel((1, 1), 1, 0)(U), orders=(1, 1)
    ),
    "proved": lambda: waring.verify("x^3 + 6xy^2", ([0.5, 0.5], [[1, 1], [2**0.5, -(2**0.5)]])),
    "proved_cpd": lambda: waring.verify(W := np.arange(8).reshape(2, 2, 2), waring.cpd(W, 2)),
    "proved_field": lambda: waring.verify(f := "x^2 + sqrt(2)*x*y", waring.decompose(f)),
    "proved_blocks": lambda: waring.verify("x^2*y + z^3/5", built("blocks")),
    "refuted": lambda: waring.verify("x*y", "(x + y)^2"),
    "refuted_samples": lambda: waring.verify((X, X), built("blocks_floats")),
    "plan": lambda: waring.plan("x^3 + x*y*z"),
    "sweep": lambda: waring.sweep(waring.cpd, T, ranks=[1, 2]),
    "list": lambda: waring.batch(waring.decompose, ["x*y", "0"]),
}


@cache
def built(name):
    return BUILDERS[name]()


if __name__ == "__main__":
    for name in BUILDERS:
        if not (path := FOLDER / f"version{VERSION}" / f"{name}.json").exists():
            waring.save(built(name), path)
