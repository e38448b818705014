"""Picks the theorem for a solution."""

import numpy as np
from threadpoolctl import threadpool_limits

from pinncc import limits
from pinncc.bands.cells import Setting
from pinncc.certificates.certificate import Certificate
from pinncc.certificates.initial_values import certify_initial_values
from pinncc.certificates.maximum_principle import certify_by_barrier
from pinncc.certificates.subject import Subject
from pinncc.errors import NotCertified, UsageError
from pinncc.problem.statement import Statement
from pinncc.runtime import clock
from pinncc.runtime.options import positive
from pinncc.runtime.solution import Solution
from pinncc.solving.initial_values import initial_place


def certify(solution: Solution, time_limit: float = limits.CERTIFICATE_SECONDS) -> Certificate:
    """Proves a bound on the max error of the function that `solution(...)` evaluates.

    Otherwise it raises `NotCertified`, with the hypothesis that fails.
    """
    if not isinstance(solution, Solution):
        raise UsageError(f"certify takes a solution, not {repr(solution)[:60]}")
    model, deadline = solution.model, clock.now() + positive(time_limit, "time_limit")
    if len(model.variables) > 2:
        raise NotCertified(f"certificates cover one or two inputs, not {len(model.variables)}")
    if model.equations.fluxes:
        raise NotCertified("the theorems need continuous coefficients, but a flux has a jump")
    statement = Statement.from_tree(model.tree)
    subject = Subject(
        solution, Setting(statement, model.domain, solution.parameter_values, deadline)
    )
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        if statement.inputs == 1 and initial_place(model.equations) is not None:
            return certify_initial_values(subject)
        return certify_by_barrier(subject)
