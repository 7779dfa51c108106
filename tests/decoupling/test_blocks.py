import pickle

import numpy as np
import pytest
import sympy

import waring
from tests.structured_problems import block_map

APART = [(4, (2, 2), (1, 1), 2, 3), (5, (3, 2), (2, 1), 2, 3), (5, (2, 1, 1), (1, 1, 1), 1, 4)]
SHARING = [(3, (2, 2), (1, 1), 2, 3), (3, (2, 2), (2, 2), 4, 3)]


def assert_spaces(model, spaces):
    V = np.array(model.V, float)
    found = np.split(V.T, np.cumsum(model.blocks)[:-1])
    for space in spaces:
        ranks = [np.linalg.matrix_rank(np.vstack([space, own]), 1e-7) for own in found]
        assert any(rank == len(space) == len(own) for rank, own in zip(ranks, found))


def assert_expands(model, f):
    assert model.is_exact and not any(sympy.expand(a - b) for a, b in zip(model.as_expr(), f))


def sampled(f, x, X):
    return np.transpose(sympy.lambdify(x, f)(*X.T))


@pytest.mark.parametrize("auto", [False, True])
@pytest.mark.parametrize("case", APART + SHARING, ids=str)
def test_planted_blocks(case, auto):
    f, x, spaces = block_map(*case, 1)
    model = waring.decouple(f, x, blocks="auto" if auto else case[1])
    assert model.blocks == case[1] and model.U.shape[1] == sum(case[2])
    assert_spaces(model, spaces)
    assert_expands(model, f)
    X, fresh = np.random.default_rng(0).uniform(2, 4, (2, 400, case[0]))
    fit = waring.decouple_samples(X, sampled(f, x, X), blocks="auto" if auto else case[1])
    assert_spaces(fit, spaces)
    wanted = sampled(f, x, fresh)
    for found in (fit(fresh), model(fresh), sampled(fit.as_expr(), fit.variables, fresh)):
        assert np.linalg.norm(found - wanted) < 1e-8 * np.linalg.norm(wanted)
    assert np.allclose(fit.jacobian(fresh), waring.jacobian_tensor(f, fresh), atol=1e-3)


def test_blocks_that_share_inputs_and_outputs_are_recognised():
    f, x, _ = block_map(4, (2, 2, 2), (2, 2, 2), 3, 3, 100)
    assert_expands(waring.decouple(f, x, blocks=(2, 2, 2)), f)


@pytest.mark.parametrize(
    ("f", "blocks", "found"),
    [
        (["x**3 + y**3 + z**3 + w**3"], (2, 2), (2, 2)),
        (["x**3 + y**2*z + w"], "auto", (2, 1, 1)),
        (["x**3 + y**2*z"], (1, 2), (1, 2)),
        (["x**3 - 6*x*y**2"], "auto", (2,)),
        (["x + y", "x + y + 1"], "auto", (1,)),
        (["x*y*z"], "auto", (3,)),
    ],
)
def test_small_cases(f, blocks, found):
    model = waring.decouple(f, blocks=blocks)
    assert model.blocks == found
    assert_expands(pickle.loads(pickle.dumps(model)), sympy.sympify(f))
    assert waring.verify(f, model) and not waring.verify([f"{g} + x" for g in f], model)
    assert "g_{1}" in model.latex()


@pytest.mark.parametrize("blocks", ["auto", (2, 2)])
def test_noise_is_not_fitted(blocks):
    f, x, _ = block_map(*APART[0], 2)
    rng = np.random.default_rng(0)
    Y = sampled(f, x, X := rng.uniform(-1, 1, (2000, 4)))
    noisy = Y + 0.01 * Y.std(axis=0) * rng.standard_normal(Y.shape)
    fit = waring.decouple_samples(X, noisy, blocks=blocks)
    assert fit.blocks == (2, 2) and ((fit(X) - Y).std(axis=0) < 0.003 * Y.std(axis=0)).all()


def test_a_smooth_function_and_sizes_that_are_too_small():
    model = waring.decouple(["sin(x*y) + (z + x)^3", "y*cos(x + y)"], blocks=(2, 1))
    assert model.relative_error < 1e-6
    model = waring.decouple("x*y*z", blocks=(1, 1))
    assert not model.is_exact and model.relative_error > 0.1


@pytest.mark.parametrize(
    "options", [{"blocks": 2}, {"blocks": (0, 1)}, {"blocks": (4,)}, {"blocks": (2,), "rank": 1}]
)
def test_bad_sizes(options):
    with pytest.raises(waring.InputError, match="block"):
        waring.decouple("x*y*z", **options)


def test_few_samples_high_degrees_and_extreme_scales():
    X = np.random.default_rng(0).uniform(-1, 1, (35, 4))
    p, q = X[:, 0] ** 2 * X[:, 1], X[:, 2] * X[:, 3] ** 2
    Y = np.c_[p + q, p - 2 * q]
    assert waring.decouple_samples(X, Y, blocks=(2, 2)).relative_error < 1e-9
    assert waring.decouple("sqrt(2)*x^2*y + z^13", blocks=(2, 1)).relative_error < 1e-9
    with pytest.raises(waring.InputError, match="range of float64"):
        waring.decouple_samples(1e110 * X, Y, blocks=(2, 2))
