"""Reads a domain: a box, and the inequalities that cut a region from it."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from pinncc import limits
from pinncc.errors import ProblemError
from pinncc.problem.parts import Region
from pinncc.problem.vetting import as_number, quoted
from pinncc.problem.vocabulary import Vocabulary
from pinncc.symbolic.floats import nearly_equal
from pinncc.symbolic.symbols import COORDINATES, Box


def read_box(ranges: Any) -> Box:
    if not isinstance(ranges, Mapping) or not ranges:
        raise ProblemError(
            f"domain must be a dict like {{t: (0, 1)}} or a Region, not {quoted(ranges)}"
        )
    if len(ranges) > limits.INPUTS:
        raise ProblemError(
            f"the domain has {len(ranges)} variables; the most supported is {limits.INPUTS}"
        )
    return tuple(_interval(variable, ends) for variable, ends in ranges.items())


def _interval(variable: Any, ends: Any) -> tuple[sp.Expr, sp.Expr]:
    role = f"the range of {quoted(variable)}"
    if isinstance(ends, str | set | Mapping) or not hasattr(ends, "__len__") or len(ends) != 2:
        raise ProblemError(f"{role} must be a pair (low, high), not {quoted(ends)}")
    if any(getattr(end, "free_symbols", None) for end in ends):
        raise ProblemError(
            f"{role} must be a number at each end, not {quoted(ends)}. To vary a length, "
            "scale the variable by it"
        )
    low, high = (as_number(end, role) for end in ends)
    if float(low) > float(high) or nearly_equal(float(low), float(high)):
        raise ProblemError(f"{role} is {quoted(ends)}; low must be below high")
    assumed_nonnegative, assumed_nonpositive = (
        getattr(variable, f"is_non{s}", None) for s in ("negative", "positive")
    )
    if (assumed_nonnegative and low < 0) or (assumed_nonpositive and high > 0):
        raise ProblemError(
            f"{role} is {quoted(ends)}, against the sign that the symbol was declared with"
        )
    return low, high


def read_levels(domain: Any, words: Vocabulary) -> tuple[sp.Expr, ...]:
    """For each inequality of a region, the function that is positive where it holds."""
    if not isinstance(domain, Region):
        return ()
    if len(words.variables) == 1:
        raise ProblemError(
            "a Region needs two or more variables; give an interval as {x: (low, high)}"
        )
    levels = []
    for inequality in domain.where.args if isinstance(domain.where, sp.And) else [domain.where]:
        if not isinstance(inequality, sp.Lt | sp.Le | sp.Gt | sp.Ge):
            raise ProblemError(f"a Region takes inequalities joined by &, not {quoted(inequality)}")
        level = words.translated(inequality.gts - inequality.lts, "the region")
        if level.free_symbols - set(COORDINATES):
            raise ProblemError("a Region may depend on its variables only")
        levels.append(level)
    return tuple(sorted(levels, key=sp.default_sort_key))
