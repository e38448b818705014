"""One Newton step for a boundary-value problem.

Each window is solved in terms of its starting state. The states then follow from one banded
system: the conditions, and continuity from each window to the next.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from pinncc.runtime.equations import Relation
from pinncc.runtime.memory import Array
from pinncc.solving.kernels.condense import Condensed, condense
from pinncc.solving.kernels.lu import solve_in_place
from pinncc.solving.kernels.window import EXTRA_NODES, NO_SIZE, Grid
from pinncc.solving.task import EPSILON, Task
from pinncc.solving.window_space import SIGNS, WindowSpace

Allowed = tuple[Array, Array] | None  # residuals that do not count: at the nodes, of conditions


class Singular(Exception):
    """The linearised problem has no unique solution, or is undefined on the window at `place`."""

    def __init__(self, place: float | None = None) -> None:
        self.place = place


@dataclass(frozen=True, eq=False)
class Step:
    changes: Array  # [Newton's, then the responses to rounding][window][unknown][coefficient]
    residuals: tuple[Array, Array]  # at the nodes, and of the conditions
    stiffness: Array


class LinkedWindows:
    def __init__(self, task: Task, space: WindowSpace, edges: Array) -> None:
        self.task, self.space, self.edges = task, space, edges
        self.system, self.count = space.system(task.parameters), len(edges) - 1
        self.jet_index = {(k, j): index for index, (k, j) in enumerate(space.jets.tolist())}
        self.states = np.flatnonzero(space.jets[:, 1] < space.orders[space.jets[:, 0]])

    def step(
        self,
        grid: Grid,
        functions: Array,
        scales: Array,
        allowed: Allowed = None,
        probes: int = 0,
    ) -> Step:
        count, states = self.count, len(self.states)
        out = self._condensed(grid, functions, scales, allowed[0] if allowed else None)
        matrix, constants = self._links(out.ends)
        missed = constants[0, :, 0].copy()
        constants[0, :, 0] -= allowed[1] if allowed else 0

        units = np.maximum(scales, NO_SIZE)[self.space.jets[self.states, 0]]
        sides = [-constants.sum(axis=2)]
        if probes:
            noise = self._rounding(matrix, out.ends, functions, scales)
            sides += [noise * np.resize(SIGNS[500 * turn :], noise.shape) for turn in range(probes)]
        size = count * states
        weights = 1 / np.maximum(abs(matrix * units).reshape(size, size).max(axis=1), 1e-300)
        solutions = np.reshape(sides, (-1, size)) * weights
        columns = np.ascontiguousarray(matrix.reshape(size, size).T * weights)
        if not solve_in_place(columns, solutions):
            raise Singular
        solutions = solutions.reshape(len(sides), count, states)
        changes = np.einsum("kws,wsuc->kwuc", solutions, out.responses[:, 1:])
        changes[0] += out.responses[:, 0]
        return Step(changes, (out.residuals, missed), out.stiffness)

    def _condensed(
        self, grid: Grid, functions: Array, scales: Array, allowed: Array | None
    ) -> Condensed:
        count, states, unknowns = self.count, len(self.states), len(scales)
        out = Condensed(
            np.empty((count, unknowns, len(grid.nodes) - EXTRA_NODES)),
            np.zeros((count, 1 + states, unknowns, grid.basis.shape[2])),
            np.empty((count, 2, len(self.jet_index), 2 + states)),
            np.zeros(count),
        )
        allowed = np.zeros_like(out.residuals) if allowed is None else allowed
        failed = condense(self.system, grid, self.edges, functions, scales, allowed, out)
        if failed >= 0:
            raise Singular(self.edges[failed : failed + 2].mean())
        return out

    def _links(self, ends: Array) -> tuple[Array, Array]:
        """Each row's slope by each state, and [its value now, its response to the residual].

        The first window's rows are the conditions. Each other's say that its state is continuous.
        """
        count, states, equations = self.count, len(self.states), self.task.model.equations
        matrix, constants = np.zeros((count, states, count, states)), np.zeros((count, states, 2))
        leaving, entering = ends[:-1, 1, self.states], ends[1:, 0, self.states]
        inner = np.arange(1, count)
        matrix[inner, :, inner - 1] = leaving[:, :, 2:]
        matrix[inner, :, inner] = -entering[:, :, 2:]
        constants[1:] = (leaving - entering)[:, :, :2]
        for row, condition in enumerate(equations.conditions):
            self._add(condition, 1, None, ends, matrix[0, row], constants[0, row])
        for flux in equations.fluxes:  # it takes the place of its highest derivative
            highest = max(self.jet_index[k, j] for k, (j,), _ in flux.jets)
            breaks = np.searchsorted(self.edges, self.task.edges[0][1:-1])
            for at in product(breaks, np.flatnonzero(self.states == highest)):
                matrix[at], constants[at] = 0, 0
                self._add(flux, 1, (at[0] - 1, 1), ends, matrix[at], constants[at])
                self._add(flux, -1, (at[0], 0), ends, matrix[at], constants[at])
        return matrix, constants

    @cached_property
    def _end_at(self) -> dict[float, tuple[int, int]]:
        """The window and side at which a condition reads each of its places."""
        places = [
            (place, int(np.searchsorted(self.edges, place)))
            for place in self.task.edges[0].tolist()
        ]
        return {place: (edge, 0) if edge < self.count else (edge - 1, 1) for place, edge in places}

    def _add(
        self,
        relation: Relation,
        sign: int,
        end: tuple[int, int] | None,
        ends: Array,
        slopes: Array,
        constants: Array,
    ) -> None:
        """Adds a linearised condition to a row; or a flux, just inside the `end` of a window."""
        places = [end or self._end_at[site[0][1]] for _, _, site in relation.jets]
        jets = [
            ends[*place, self.jet_index[k, j]]
            for place, (k, (j,), _) in zip(places, relation.jets, strict=True)
        ]
        inside = self.edges[sum(places[0])]
        inside += (1 - 2 * places[0][1]) * 4 * EPSILON * abs(self.edges[places[0][0] :][:2]).max()
        [value], partials = relation([inside], self.task.parameters, [jet[0] for jet in jets])
        constants[0] += sign * value
        for (window, _), jet, partial in zip(places, jets, partials, strict=True):
            constants[1] += sign * partial * jet[1]
            slopes[window] += sign * partial * jet[2:]

    def _rounding(self, matrix: Array, ends: Array, functions: Array, scales: Array) -> Array:
        """The size of the error that rounding leaves in each row."""
        space, lengths = self.space, np.diff(self.edges)[:, None]
        unknowns, terms = space.jets[self.states].T
        network = abs(functions[:, :, space.terms :]) @ space.bulk
        # A function that is zero gets errors of size 1, to show whether it is the only solution.
        typical = scales[unknowns] * (terms > 0) if scales.any() else 1
        sizes = abs(functions[:, unknowns, terms]) + network[:, unknowns]
        sizes += typical * (lengths / lengths.sum()) ** terms
        # A row is read from the function itself, so the growth of a response does not blur it.
        responses = abs(ends[:, 1, self.states, 2:]) * (lengths**terms)[:, :, None]
        growth = np.maximum(1, np.diagonal(responses, axis1=1, axis2=2).max(axis=1, keepdims=True))
        return np.asarray(EPSILON / 2 * np.einsum("wsvt,vt->ws", abs(matrix), sizes / growth))
