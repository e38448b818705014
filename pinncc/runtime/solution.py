"""A solution, and the functions that can be taken from it."""

import math
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from pinncc import limits
from pinncc.errors import UsageError
from pinncc.files import as_path
from pinncc.names import position
from pinncc.runtime.collocation import real_array
from pinncc.runtime.equations import Orders
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.options import whole
from pinncc.runtime.pieces import Surface
from pinncc.runtime.trained import Trained
from pinncc.runtime.true_error import true_error
from pinncc.text import counted, html_table, listed

if TYPE_CHECKING:
    from pinncc.solver import Solver

NO_HISTORY = np.empty(0)


@dataclass(frozen=True, eq=False)
class Observations:
    """What `fit` was given, and how well that determines the parameters."""

    points: Array  # [axis][row]
    values: Array  # [unknown][row]; NaN where nothing was observed
    standard_errors: Array  # [parameter]; NaN for one that was not estimated
    reduced_chi_squared: float | None  # if sigma was given


class Solution:
    """Call it with a number or array for each variable. Unknowns stack on a first axis."""

    def __init__(
        self,
        solver: "Solver",
        parameters: Array,
        surface: Surface,
        errors: Array | None = None,
        loss: float | None = None,
        history: Array | None = None,
        observations: Observations | None = None,
    ) -> None:
        self._solver, self.model, self.observations = solver, solver.model, observations
        self.errors = errors  # the estimate, if it has been computed
        self.parameter_values, self.surface = parameters, surface
        self.loss = loss  # after `train`: of these weights, so at most the lowest in the history
        self.history = NO_HISTORY if history is None else history  # the loss at each step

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
    def standard_errors(self) -> dict[str, float]:
        """Of the parameters that `fit` estimated; infinite where the data cannot tell."""
        errors = self.observations.standard_errors.tolist() if self.observations else []
        return {
            n: e for n, e in zip(self.model.parameters, errors, strict=False) if not math.isnan(e)
        }

    @property
    def reduced_chi_squared(self) -> float | None:
        """After `fit` with sigma. Far from 1, either sigma or the model is wrong."""
        return self.observations.reduced_chi_squared if self.observations else None

    @property
    def data_gaps(self) -> Array:
        """[unknown][row]: each observation less the solution."""
        if (seen := self.observations) is None:
            return np.empty((len(self.unknowns), 0))
        return np.asarray(seen.values - self(*seen.points))

    @property
    def misfit(self) -> dict[str, float]:
        """After `fit`: the root mean square gap of each unknown that was observed."""
        rows = zip(self.unknowns, (row[~np.isnan(row)] for row in self.data_gaps), strict=True)
        return {name: math.sqrt(row @ row / len(row)) for name, row in rows if len(row)}

    @property
    def undetermined(self) -> list[str]:
        """The estimated parameters that the data cannot determine."""
        return [name for name, error in self.standard_errors.items() if math.isinf(error)]

    @property
    def verdict(self) -> str:
        """That of the trial solution: "admissible", unless `allow_inadmissible` was used."""
        return self.model.verdict

    @property
    def weights(self) -> Array:
        """The flat vector that `loss_and_gradient` takes."""
        if not isinstance(self.surface, Trained):
            raise UsageError("a solution from `solve` has a network for each piece, not one vector")
        return self.surface.weights.copy()

    @property
    def error_estimate(self) -> dict[str, float]:
        """The estimated max absolute error of each unknown; infinite if it cannot be told."""
        if self.errors is None:
            self.errors = self._solver.estimate_error(self)
        return dict(zip(self.model.unknowns, self.errors.tolist(), strict=True))

    @cached_property
    def true_error(self) -> dict[str, dict[str, float]]:
        """The "max", "l2" and "h1" errors of each unknown for which `exact` was given."""
        return true_error(self.model, self.surface, self.parameter_values)

    @cached_property
    def _whole(self) -> "Field":
        return Field(self, (0,) * len(self.model.variables), 0 if len(self.unknowns) == 1 else None)

    def __call__(self, /, *coordinates: Any, **named: Any) -> Any:
        return self._whole(*coordinates, **named)

    def __getitem__(self, unknown: Any) -> "Field":
        return self._whole[unknown]

    __iter__ = None  # else Python would iterate by __getitem__

    def diff(self, *by: Any) -> "Field":
        """An exact derivative, as in sympy: `diff("x")`, `diff("x", 2)`, `diff("x", "t")`."""
        return self._whole.diff(*by)

    def residual(self, *coordinates: Any) -> Any:
        """Left side minus right side. Several equations stack on a first axis."""
        (points, shape), interior = (
            _as_points(self.model, coordinates),
            self.model.equations.interior,
        )
        found = {orders: self.derivative(orders, points) for _, orders, _ in interior.jets}
        jets = [found[orders][unknown] for unknown, orders, _ in interior.jets]
        values = np.reshape(
            interior(points, self.parameter_values, jets)[0], (interior.rows, *shape)
        )
        return values[0] if len(values) == 1 else values

    def derivative(self, orders: Orders, points: Array) -> Array:
        return self.surface.derivative(self.model, self.parameter_values, orders, points)

    def plot(self, target: Any = None) -> Any:
        """Returns a matplotlib figure: a new one of pyplot's, or the one given. Given a path, it
        saves the picture there."""
        from pinncc.runtime.plotting import plot  # matplotlib is slow to import

        return plot(self, target)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained file, for `pinncc.load`."""
        from pinncc.runtime import storage

        storage.write(storage.record_of(self), as_path(path, "the path"))

    def to_sympy(self) -> Any:
        """The formula, in the problem's own symbols; a list of them for several unknowns."""
        from pinncc.export.formula import formulas

        found = formulas(self)
        return found[0] if len(found) == 1 else found

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes a stand-alone evaluator: a `.py` file that needs only numpy, or a `.c` file."""
        from pinncc.export.source import export

        export(self, as_path(path, "the path"))

    def __reduce__(self) -> tuple[Any, ...]:
        facts = self.errors, self.loss, self.history, self.observations
        return Solution, (self._solver, self.parameter_values, self.surface, *facts)

    @property
    def parameter_text(self) -> str:
        errors = {name: f" +- {error:.2g}" for name, error in self.standard_errors.items()}
        errors |= dict.fromkeys(self.undetermined, " (not determined by the data)")
        digits = 7 if errors else 12
        return listed(
            f"{n} = {v:.{digits}g}{errors.get(n, '')}" for n, v in self.parameters.items()
        )

    def described(self) -> list[tuple[str, str]]:
        """The problem as it was understood, with the parameter values that were used."""
        warning = "" if self.verdict == "admissible" else ": do not rely on this result"
        lines = self.model.description
        return [
            *((label, self.parameter_text if label == "parameters" else t) for label, t in lines),
            ("verdict", self.verdict + warning),
        ]

    def _facts(self) -> list[str]:
        if self.loss is not None:
            return [f"loss {self.loss:.2e} after {counted(len(self.history), 'step')}"]
        worst = max(self.error_estimate.values())
        return [counted(len(self.surface.boxes), "piece"), f"estimated error {worst:.1e}"]

    def __repr__(self) -> str:
        facts = ([self.parameter_text] if self.parameters else []) + self._facts()
        if self.verdict != "admissible":
            facts.append(f"{self.verdict.upper()} trial solution")
        what = f"{listed(self.unknowns)} of ({listed(self.model.variables)})"
        return f"<Solution {what}: {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        return html_table([*self.described(), ("solution", ", ".join(self._facts()))])


@dataclass(frozen=True, repr=False)
class Field:
    """A derivative of one unknown, or of all. It is called like the solution."""

    solution: Solution
    orders: Orders
    unknown: int | None

    def __call__(self, /, *coordinates: Any, **named: Any) -> Any:
        rest = self.solution.model.variables[len(coordinates) :]
        by_name = sorted(named, key=lambda name: position(name, rest, "further variable"))
        points, shape = _as_points(self.solution.model, [*coordinates, *map(named.get, by_name)])
        values = self.solution.derivative(self.orders, points)
        values = values.reshape(len(values), *shape)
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
