"""A solution, and the functions that can be taken from it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from pinncc import limits
from pinncc.errors import UsageError
from pinncc.names import position
from pinncc.runtime.collocation import real_array
from pinncc.runtime.evaluation import Piece, evaluate
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model, Term
from pinncc.runtime.options import whole
from pinncc.runtime.true_error import true_error
from pinncc.text import counted, listed

if TYPE_CHECKING:
    from pinncc.runtime.solver import Solver


class Solution:
    """Call it with a number or array for each variable. Unknowns stack on a first axis."""

    def __init__(
        self,
        solver: "Solver",
        parameters: Array,
        pieces: Sequence[Piece],
        loss: float,
        history: Array,
    ) -> None:
        self._solver, self.model = solver, solver.model
        self.parameter_values, self.pieces = parameters, tuple(pieces)
        self.loss = loss  # of these weights, which may be lower than any in the history
        self.history = history  # the loss at each step

    @property
    def solver(self) -> Any:
        return sys.modules.get(self.model.module, self._solver)

    @property
    def unknowns(self) -> list[str]:
        return list(self.model.unknowns)

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip(self.model.parameters, self.parameter_values.tolist(), strict=True))

    @property
    def verdict(self) -> str:
        """That of the trial solution: "admissible", unless `allow_inadmissible` was used."""
        return self.model.verdict

    @property
    def weights(self) -> Array:
        """The flat vector that `loss_and_gradient` takes."""
        [piece] = self.pieces
        return piece.weights.copy()

    @cached_property
    def true_error(self) -> dict[str, dict[str, float]]:
        """The "max", "l2" and "h1" errors of each unknown for which `exact` was given."""
        return true_error(self.model, self.pieces, self.parameter_values)

    @cached_property
    def _whole(self) -> "Field":
        return Field(self, (0,) * len(self.model.variables), 0 if len(self.unknowns) == 1 else None)

    def __call__(self, *coordinates: Any) -> Any:
        return self._whole(*coordinates)

    def __getitem__(self, unknown: Any) -> "Field":
        return self._whole[unknown]

    __iter__ = None  # else Python would iterate by __getitem__

    def diff(self, *by: Any) -> "Field":
        """An exact derivative, as in sympy: `diff("x")`, `diff("x", 2)`, `diff("x", "t")`."""
        return self._whole.diff(*by)

    def residual(self, *coordinates: Any) -> Any:
        """Left side minus right side. Several equations stack on a first axis."""
        values = self.evaluated(self.model.loss.terms[0], coordinates)
        return values[0] if len(values) == 1 else values

    def evaluated(self, term: Term, coordinates: Sequence[Any]) -> Array:
        points, shape = _as_points(self.model, coordinates)
        return evaluate(self.model, term, self.pieces, self.parameter_values, points).reshape(
            term.residuals, *shape
        )

    def __repr__(self) -> str:
        mark = f", {self.verdict.upper()} trial solution" * (self.verdict != "admissible")
        return (
            f"<Solution {listed(self.unknowns)} of ({listed(self.model.variables)}): "
            f"loss {self.loss:.2e} after {counted(len(self.history), 'step')}{mark}>"
        )


@dataclass(frozen=True, repr=False)
class Field:
    """A derivative of one unknown, or of all. It is called like the solution."""

    solution: Solution
    orders: tuple[int, ...]
    unknown: int | None

    def __call__(self, *coordinates: Any) -> Any:
        values = self.solution.evaluated(self.solution.model.derivative(self.orders), coordinates)
        return values if self.unknown is None else values[self.unknown]

    def __getitem__(self, unknown: Any) -> "Field":
        return replace(self, unknown=position(unknown, self.solution.model.unknowns, "unknown"))

    def diff(self, *by: Any) -> "Field":
        variables, orders = self.solution.model.variables, list(self.orders)
        items = [part for item in by for part in (item if isinstance(item, tuple) else [item])]
        if not items and len(variables) > 1:
            raise UsageError(f"say which variable to differentiate by: {listed(variables)}")
        axis = None
        for item in items or variables:
            if isinstance(item, Integral | float) and axis is not None:
                orders[axis] += whole(item, "the order of a derivative", 0, limits.ORDER) - 1
                axis = None
            else:
                axis = position(item, variables, "variable")
                orders[axis] += 1
        whole(sum(orders), "the order of a derivative", 0, limits.ORDER)
        return replace(self, orders=tuple(orders))

    def __repr__(self) -> str:
        model = self.solution.model
        names = model.unknowns if self.unknown is None else [model.unknowns[self.unknown]]
        by = [
            name
            for name, order in zip(model.variables, self.orders, strict=True)
            for _ in range(order)
        ]
        what = f"{listed(names)} differentiated by {listed(by)}" if by else listed(names)
        return f"<{what}, from {self.solution!r}>"


def _as_points(model: Model, coordinates: Sequence[Any]) -> tuple[Array, tuple[int, ...]]:
    if len(coordinates) != len(model.variables):
        raise UsageError(
            f"a solution takes {counted(len(model.variables), 'argument')} "
            f"({listed(model.variables)}), not {len(coordinates)}"
        )
    arrays = [real_array(values, "coordinates") for values in coordinates]
    try:
        stacked = arrays[0][None] if len(arrays) == 1 else np.stack(np.broadcast_arrays(*arrays))
    except ValueError:
        raise UsageError(f"the shapes {listed(a.shape for a in arrays)} do not broadcast") from None
    points = stacked.reshape(len(arrays), -1)
    model.domain.require_inside(points, model.variables)
    return points, stacked.shape[1:]
