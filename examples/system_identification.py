"""Identify a filter, a saturation and a filter from one noisy record, with three kinds of model."""

import numpy as np
from scipy.signal import lfilter

from waring import sysid


def system(u):
    return lfilter([0.5, 0.2], [1, -0.3], np.tanh(lfilter([0.4, 0.3], [1, -0.4], u)))


u, noise, fresh = np.random.default_rng(0).standard_normal((3, 2000))
y = system(u) + 0.005 * noise
for model in (
    sysid.fit_volterra(u, y, memory=8, degree=3),
    sysid.fit_narx(u, y, lags=(2, 2), rank=2),
    sysid.fit_wiener_hammerstein(u, y, orders=(1, 1)),
):
    error = np.std(model.simulate(fresh) - system(fresh))
    print(f"{type(model).__name__}: {model.n_parameters} parameters, free-run error {error:.4f}")
print(repr(model))
