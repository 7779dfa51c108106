"""From a form with such coefficients to its checked result."""

from collections.abc import Callable
from random import Random

from waring.algebra.domains import FieldForm
from waring.algebra.form import Form
from waring.checks.certificate import Certificate
from waring.checks.extension import FieldCertificate
from waring.errors import InputError, WaringError
from waring.forms.extension.problem import FieldProblem
from waring.forms.extension.rules import RULES
from waring.planning.clock import Clock
from waring.planning.plan import Plan

Certify = Callable[[Form, bool], Certificate | None]


def certify_extended(
    form: FieldForm, certify: Certify, seed: int, clock: Clock, real: bool, method: str
) -> tuple[FieldCertificate, Plan]:
    if real and (form.field.parameters or not all(x.is_real for x in form.field.algebraic)):
        raise InputError("field='real' needs coefficients that are real numbers")
    problem = FieldProblem(
        form, Random(seed), clock.or_within(8).or_at_least(0.25), certify, RULES.follow, real
    )
    route = RULES.follow(problem, method)
    certificate = FieldCertificate(form, tuple(problem.orbits or ()), problem.bound, real)
    clock.tick("checking the answer")
    if not certificate.check():
        raise WaringError(
            f"the answer of method {route.method!r} failed the exact check and was discarded; "
            "try another seed, and please report this form"
        )
    return certificate, route


def preview_extended(form: FieldForm, seed: int) -> Plan:
    return RULES.follow(
        FieldProblem(form, Random(seed), Clock(), lambda *_: None, RULES.follow), preview=True
    )
