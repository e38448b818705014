"""The parts of a `Problem` that have a type of their own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import sympy as sp

from pinncc import limits
from pinncc.errors import ProblemError
from pinncc.intervals.budget import OutOfTime, time_limit
from pinncc.intervals.smoothness import is_smooth
from pinncc.intervals.space import Space
from pinncc.problem.vetting import as_expression, require_supported
from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import SPECIAL, Where, lowered
from pinncc.symbolic.symbols import COORDINATES, PREACTIVATION

SMOOTH_RANGE = 30  # an activation is proved analytic on [-30, 30]


@dataclass(frozen=True)
class Network:
    """The network N: dense hidden layers of the given widths, then a linear output layer.

    `activation` is any smooth function that maps a sympy expression to another. With
    `input_skip`, the sum of the inputs is added to each output of the first hidden layer.
    """

    hidden: Sequence[int] = (16, 32)
    activation: Callable[[sp.Expr], sp.Expr] = sp.tanh
    input_skip: bool = False
    formula: sp.Expr = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", _widths(self.hidden))
        object.__setattr__(self, "formula", _formula(self.activation))
        if not isinstance(self.input_skip, bool):
            raise ProblemError(f"input_skip must be True or False, not {self.input_skip!r}")


@dataclass(frozen=True)
class Region:
    """The part of `box` where the inequalities in `where`, joined by `&`, hold."""

    box: Mapping[Any, tuple[Any, Any]]
    where: sp.Basic


@dataclass(frozen=True)
class OnBoundary:
    """A condition on the whole spatial boundary."""

    condition: sp.Basic


def _widths(hidden: Any) -> tuple[int, ...]:
    widths = tuple(hidden) if hasattr(hidden, "__iter__") else (hidden,)
    if not widths or not all(
        isinstance(w, Integral) and not isinstance(w, bool) and int(w) >= 1 for w in widths
    ):
        raise ProblemError(
            f"hidden must list one or more positive widths, like (16, 32), not {hidden!r}"
        )
    if len(widths) > limits.DEPTH or max(widths) > limits.WIDTH:
        raise ProblemError(
            f"a network may have {limits.DEPTH} hidden layers of width {limits.WIDTH}"
        )
    return tuple(map(int, widths))


def _formula(activation: Any) -> sp.Expr:
    try:
        value = activation(PREACTIVATION)
    except Exception as error:
        raise ProblemError(
            "the activation must be a sympy function, like sp.tanh or lambda z: z / (1 "
            "+ sp.exp(-z)); "
            f"calling it on a symbol failed: {error}"
        ) from error
    formula = as_expression(value, "the activation")
    require_supported(formula, "the activation")
    if formula.free_symbols != {PREACTIVATION}:
        raise ProblemError(
            f"the activation {formula} must depend on its argument, and on nothing else"
        )
    if formula.has(*SPECIAL):
        raise ProblemError(f"the activation {formula} may not use gamma or Bessel functions")
    function = lowered(exactly(formula)).xreplace({PREACTIVATION: COORDINATES[0]})
    reach = sp.Integer(SMOOTH_RANGE)
    try:
        with time_limit(limits.PROOF_SECONDS):
            smooth = not function.has(Where) and is_smooth(function, Space(((-reach, reach),)), 0)
    except OutOfTime:
        smooth = False
    if not smooth:
        raise ProblemError(
            f"the activation {formula} is not smooth: it has a kink, pole or branch point"
        )
    return formula
