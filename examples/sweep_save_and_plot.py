"""Sweep the rank of a noisy tensor on an executor, and keep the results. It needs matplotlib."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import waring

draw = np.random.default_rng(0).standard_normal
T = np.einsum("ir,jr,kr->ijk", *draw((3, 10, 3))) + 0.01 * draw((10, 10, 10))
with ThreadPoolExecutor(2) as executor:
    waring.save(waring.sweep(waring.cpd, T, ranks=range(1, 6), executor=executor), "sweep.json")

print(sweep := waring.load("sweep.json"))
sweep.plot().savefig("errors.png")
sweep[3].plot().savefig("factors.png")
