"""Sums of forms in independent sets of variables, visible or hidden by the coordinates.

The centre of f (Harrison) is the algebra of matrices X for which H X is symmetric, H being the
Hessian. For degree 3 or more it is commutative, and its idempotents are the ways to split f. So
the summands live on the primary components of a general element.
"""

from collections.abc import Iterable
from itertools import compress, pairwise
from typing import Any

from flint import fmpq, fmpq_mat
from networkx.utils import UnionFind

from waring.algebra.centre import components, symmetry_equations
from waring.algebra.form import Form
from waring.algebra.linear import RATIONALS
from waring.algebra.monomials import Exponents
from waring.algebra.orbits import Orbit, embedded, length, transformed
from waring.checks.bounds import Bound, IndependentPowers, Substitution, Summands
from waring.forms.essential import answer
from waring.forms.problem import FormProblem
from waring.planning.plan import Plan
from waring.planning.rules import Fact, Outcome, Rule

MAX_CENTRE_VARIABLES = 40

Groups = tuple[tuple[int, ...], ...]


def _solve_parts(
    problem: FormProblem, form: Form, groups: Groups
) -> tuple[list[Orbit], list[Bound], tuple[Plan, ...]]:
    orbits: list[Orbit] = []
    bounds: list[Bound] = []
    plans, restricted = [], list[Bound]()
    for group, summand in zip(groups, form.split(groups)):
        part, plan = problem.solve_part(summand)
        own, bound = answer(part, over_reals=False)  # real ranks are not known to add
        axes = tuple(tuple(fmpq(i == j) for i in range(form.size)) for j in group if part.real)
        restricted += [Substitution(axes, answer(part)[1])] if part.bound.is_real else []
        orbits += [embedded(orbit, group, form.size) for orbit in own]
        powers = IndependentPowers(tuple(own))
        bounds.append(powers if length(own) == len(group) and powers.holds(summand) else bound)
        plans.append(plan)
    return orbits, [Summands(groups, tuple(bounds)), *restricted], tuple(plans)


def _visible_groups(problem: FormProblem) -> Groups:
    return disjoint_groups(problem.form.size, problem.form.terms)


def disjoint_groups(size: int, support: Iterable[Exponents]) -> Groups:
    sets, apart = UnionFind(range(size)), size
    for exponents in support:
        for i, j in pairwise(compress(range(size), exponents)):
            if sets[i] != sets[j]:
                sets.union(i, j)
                apart -= 1
        if apart == 1:
            break
    return tuple(sorted(tuple(sorted(group)) for group in sets.to_sets()))


def _is_separate(problem: FormProblem) -> Fact:
    number = len(problem.fact(_visible_groups))
    if number == 1:
        return Fact(False, "the terms link all the variables")
    return Fact(True, f"the variables fall into {number} groups that share no term")


def _separate(problem: FormProblem) -> Outcome:
    orbits, bounds, plans = _solve_parts(problem, problem.form, problem.fact(_visible_groups))
    for bound in bounds:
        problem.raise_bound(bound)
    return problem.offer(orbits)._replace(parts=plans)


def _centre(problem: FormProblem) -> list[list[Any]]:
    """A basis of the centre, each matrix as one row; empty if it holds only the scalars."""
    size, field, second = problem.form.size, problem.modular, problem.form.hessian()
    hessians: list[list[list[int]]] = []
    basis = None
    while basis is None or basis.nrows() > 1:
        point = [problem.rng.randint(-1000, 1000) for _ in range(size)]
        values, _ = fmpq_mat([[h(*point) for h in row] for row in second]).numer_denom()
        hessians.append([[int(x) for x in row] for row in values.tolist()])
        equations = symmetry_equations(field, hessians[-1:])
        if basis is None:
            basis = field.kernel(equations)
            continue
        kept = field.kernel(equations * basis.transpose())
        if kept.nrows() == basis.nrows():  # if a random Hessian asks nothing new, none does
            return RATIONALS.kernel(symmetry_equations(RATIONALS, hessians[:-1])).tolist()
        basis = kept * basis
    return []


def _components(problem: FormProblem) -> list[list[list[int]]]:
    """For each summand, a basis of the subspace on which it lives."""
    size, centre = problem.form.size, _centre(problem)
    if not centre:
        return []
    factors = [[problem.rng.randint(-(10**6), 10**6) for _ in centre]]
    return components(fmpq_mat(size, size, (fmpq_mat(factors) * fmpq_mat(centre)).entries()))


def _is_hidden_sum(problem: FormProblem) -> Fact:
    form = problem.form
    if form.degree < 3 or not 1 < form.size <= MAX_CENTRE_VARIABLES:
        return Fact(False, f"it needs degree 3 or more and 2 to {MAX_CENTRE_VARIABLES} variables")
    if problem.is_minimal:
        return Fact(False, "the rank is settled")
    if problem.clock.expired:
        return Fact(False, "the time limit was reached")
    number = len(problem.fact(_components))
    if number < 2:
        return Fact(False, "the centre algebra does not split over the rationals")
    return Fact(True, f"the centre algebra splits into {number} parts")


def _hidden_sum(problem: FormProblem) -> Outcome:
    images: list[list[int]] = []
    groups = []
    for basis in problem.fact(_components):
        groups.append(tuple(range(len(images), len(images) + len(basis))))
        images += basis
    form = problem.form.substitute(images)
    if sum(len(part.terms) for part in form.split(groups)) < len(form.terms):
        return Outcome("The Hessians that it drew gave a false splitting.")
    orbits, bounds, plans = _solve_parts(problem, form, tuple(groups))
    forms = fmpq_mat(images).inv().transpose().tolist()
    for bound in bounds:
        problem.raise_bound(Substitution(tuple(tuple(map(fmpq, v)) for v in images), bound))
    return problem.offer(transformed(orbits, forms, form.degree))._replace(parts=plans)


SEPARATE = Rule[FormProblem]("separate_variables", "disjoint variables", _is_separate, _separate)
DIRECT_SUM = Rule[FormProblem]("direct_sum", "the centre splits", _is_hidden_sum, _hidden_sum)
