"""The numbers that need the most cubes and fourth powers, and a long one as squares."""

import waring

for n, k in ((23, 3), (79, 4), (10**40 + 7, 2)):
    print(n, "=", " + ".join(f"{base}^{k}" for base in waring.sum_of_powers(n, k)))
