import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import waring
from tests.systems import DATA, distance, measured, millivolts, oscillator
from waring import sysid

U, FRESH, NOISE = np.random.default_rng(0).standard_normal((3, 3000))
Y = oscillator(U)


@pytest.fixture(scope="module")
def model():
    return sysid.fit_narx(U, Y, lags=(1, 2))


def test_a_planted_system_and_its_rank_are_recovered(model):
    assert model.rank == 2 and model.n_parameters == 17 and model.held_out_errors[0] > 0.01
    wanted = oscillator(FRESH)
    assert distance(pickle.loads(pickle.dumps(model)).simulate(FRESH), wanted) < 1e-8
    assert distance(model.simulate(FRESH[100:], wanted[100:102]), wanted[100:]) < 1e-8
    assert np.allclose(model.linear, [0.2, 0.1, 1.2, -0.6])
    assert "1.2*y(t-1)" in repr(model) and "y(t-1)" in model.latex()


def test_a_divergence_says_where(model):
    with pytest.raises(waring.Diverged, match="sample 1,00") as caught:
        model.simulate(np.r_[FRESH[:1000], 100 * np.ones(50)])
    assert 1000 <= caught.value.sample < 1010


def test_noise_offsets_units_and_several_records():
    u, y = 1e3 * U + 1e6, 1e-4 * (Y + 0.05 * NOISE) - 7
    records = [pd.Series(u[:1200]), u[1200:, None]], [y[:1200].tolist(), y[1200:]]
    model = sysid.fit_narx(*records, lags=(1, 2), rank=2)
    found = (model.simulate(1e3 * FRESH + 1e6) + 7) * 1e4
    assert (found - oscillator(FRESH))[100:].std() < 0.02


@pytest.mark.parametrize("lags", [(0, 0), (2, 0), (0, 1)])
def test_models_without_some_lags(lags):
    y = U + 0.1 * U**3
    assert distance(sysid.fit_narx(U, y, lags=lags, rank=1).simulate(U), y) < 1e-8


FITS = [
    lambda u, y: sysid.fit_narx(u, y, lags=(2, 2), rank=1),
    lambda u, y: sysid.fit_wiener_hammerstein(u, y, orders=(1, 1)),
    lambda u, y: sysid.fit_volterra(u, y, memory=3, degree=2),
]


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("u", "y", "cause"),
    [
        (U, Y[1:], "unequal lengths"),
        (U, np.where(np.arange(3000) == 7, np.nan, Y), "gap .* sample 7"),
        (pd.Series(U).drop(5), pd.Series(Y).drop(5), "gap .* index 4"),
        (pd.Series(U), pd.Series(Y, range(1, 3001)), "different indexes"),
        (np.ones(3000), Y, "excites too little"),
        (np.sin(np.arange(3000)), Y, "excites too little"),
        (np.arange(3000) > 100, Y, "excites too little"),
        (U, 0 * Y, "constant"),
        (U[:9], Y[:9], "too few"),
        ([U, U], Y, "numbers of records"),
        (np.c_[U, U], Y, "one signal"),
        (list("abc"), Y, "numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_records(fit, u, y, cause):
    with pytest.raises(waring.InputError, match=cause):
        fit(u, y)


@pytest.mark.parametrize("fit", FITS)
def test_plots(fit):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    model = fit(U[:500], Y[:500])
    shown = model.plot_error(U, Y).axes[1].lines[0].get_ydata()
    assert np.allclose(shown, Y - model.simulate(U, Y[:50]))
    assert model.plot_responses(100).axes[0].lines[0].get_xdata().max() < 50
    assert model.plot_branches().axes
    pyplot.close("all")


@pytest.mark.skipif(not DATA.exists(), reason="the measured records are not part of the project")
def test_the_silverbox_benchmark():
    train, *tests = measured("silverbox")
    model = sysid.fit_narx(*train, lags=(2, 2), rank=2)
    assert model.n_parameters <= 25
    assert all(millivolts(model, *test) < most for test, most in zip(tests, (0.26, 0.48, 0.27)))


def test_noise_does_not_bias_a_slow_resonance():
    y = lfilter([0, 1], [1, -2 * 0.9975 * np.cos(0.05), 0.9975**2], U)
    model = sysid.fit_narx(U, y + 0.02 * y.std() * NOISE, lags=(1, 2), rank=1)
    assert model.relative_error < 0.021 and distance(model.simulate(U), y) < 0.005
