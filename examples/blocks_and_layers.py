"""Split polynomial maps into blocks of several inputs, and into two layers."""

import waring

print(
    waring.decouple(["(a + b)^2 (c - d) + (a - c)(b + 2d)^2", "(a + b)^2 (c - d)"], blocks="auto")
)

p, q = "((x + y)^2 + x + y)", "(x - 2y)^2"
print(waring.decouple([f"({p} + {q})^2 + {p} + {q}", f"({p} - 2{q})^2"], rank=(2, 2)))
