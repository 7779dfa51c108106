"""How late a call returns after its time limit, and after Ctrl-C."""

import os
import signal
import sys
from itertools import combinations_with_replacement, permutations
from multiprocessing import Process, Value
from random import Random
from time import monotonic, sleep

import waring


def dense(names, degree, coefficient):
    products = map("*".join, combinations_with_replacement(names, degree))
    return " + ".join(f"({coefficient(k)})*{m}" for k, m in enumerate(products))


def cases():
    rng = Random(0)

    def small(_):
        return rng.randint(-9, 9)

    def radical(_):
        return f"{rng.randint(1, 5)} + sqrt({rng.choice([2, 3, 5, 7])})"

    rows = ("*".join(f"x{i}{j}" for i, j in enumerate(p)) for p in permutations(range(4)))
    yield "4 x 4 permanent", " + ".join(rows), None
    yield "random quartic in 5 variables", dense("vwxyz", 4, small), None
    yield "random ternary form of degree 9", dense("xyz", 9, small), None
    yield "ternary quartic, field of degree 16", dense("xyz", 4, radical), None
    yield "binary form of degree 12, field of degree 16", dense("xy", 12, radical), None
    yield "general binary form of degree 12", dense("xy", 12, "k{}".format), "x, y"
    yield "general ternary cubic", dense("xyz", 3, "k{}".format), "x, y, z"


def interrupt(pid, delay, sent):
    sleep(delay)
    sent.value = monotonic()
    os.kill(pid, signal.SIGINT)


def after_interrupt(f, variables, delay):
    sent = Value("d", 0)
    sender = Process(target=interrupt, args=(os.getpid(), delay, sent))
    sender.start()
    try:
        waring.decompose(f, variables, time_limit=60)
        sender.kill()
        return 0
    except KeyboardInterrupt:
        return monotonic() - sent.value


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    waring.decompose("sqrt(2)*x^3 + y^3 + x*y^2")
    print("| form | default call, s | with `time_limit=1`, s | longest wait after Ctrl-C, s |")
    print("|---|---|---|---|")
    for name, f, variables in cases():
        times = []
        for limit in (None, 1):
            start = monotonic()
            waring.decompose(f, variables, time_limit=limit)
            times.append(monotonic() - start)
        wait = max(after_interrupt(f, variables, delay) for delay in (0.3, 1, 3))
        print(f"| {name} | {times[0]:.1f} | {times[1]:.1f} | {wait:.2f} |")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
