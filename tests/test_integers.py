import pytest
from hypothesis import given
from hypothesis import strategies as st

import waring
from waring import sum_of_powers


@pytest.mark.parametrize("k", [2, 3, 4, 7])
def test_against_exhaustive_search(k):
    fewest = [0]
    for n in range(1, 1500):
        fewest.append(1 + min(fewest[n - j**k] for j in range(1, 40) if j**k <= n))
        found = sum_of_powers(n, k)
        assert len(found) == fewest[n] and sum(x**k for x in found) == n


def test_known_values():
    assert sum_of_powers(30, 2) == (5, 2, 1) and sum_of_powers(0, 3) == ()
    assert [len(sum_of_powers(*case)) for case in ((23, 3), (79, 4), (223, 5))] == [9, 19, 37]
    assert len(sum_of_powers(1290740, 3)) == 6 and len(sum_of_powers(13792, 4)) == 17
    assert sum_of_powers(144**3 + 99**3, 3) == (144, 99) and sum_of_powers(3, 10**30) == (1, 1, 1)


@given(st.integers(1, 10**18), st.integers(1, 10**18), st.integers(0, 40))
def test_large_squares(a, b, fours):
    assert len(sum_of_powers(a * a + b * b, 2)) <= 2
    assert len(sum_of_powers(4**fours * (8 * a * b + 7), 2)) == 4
    assert len(sum_of_powers(21 * (a * a + b * b) // ((a * a + b * b) & -(a * a + b * b)), 2)) == 3


def test_two_large_primes_that_hide_the_answer():
    p, q = 10**20 + 39, 10**20 + 151  # both are 3 modulo 4
    assert len(sum_of_powers(p * q, 2)) == 3


@pytest.mark.parametrize("case", [(-1, 2), (4, 0), (4.0, 2), (10**9, 3), (10**600, 2), (10**8, 50)])
def test_bad_input(case):
    with pytest.raises(waring.InputError):
        sum_of_powers(*case)
