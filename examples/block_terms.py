"""Find two terms of ranks (2, 2, 1) in a tensor, and a ParaTuck model in another."""

import numpy as np

import waring

draw = np.random.default_rng(0).standard_normal
T = np.einsum("irl,jrl,kr->ijk", draw((6, 2, 2)), draw((6, 2, 2)), draw((5, 2)))
print(waring.btd(T, [2, 2]))

factors = draw((3, 2)), draw((2, 20)), draw((2, 2)), draw((2, 20)), draw((3, 2))
print(waring.paratuck(np.einsum("ir,rk,rs,sk,js->ijk", *factors), (2, 2)))
