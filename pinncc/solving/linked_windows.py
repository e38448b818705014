"""One Newton step for a boundary-value problem.

Each window is solved in terms of its starting state. The states then follow from one banded
system: the conditions, and continuity from each window to the next.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pinncc.runtime.equations import Relation
from pinncc.runtime.memory import Array
from pinncc.solving.initial_values import SIGNS
from pinncc.solving.kernels.condense import Condensed, condense
from pinncc.solving.kernels.lu import solve_in_place
from pinncc.solving.kernels.window import NO_SIZE, Grid
from pinncc.solving.task import EPSILON, Task
from pinncc.solving.window_space import WindowSpace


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
        allowed: tuple[Array, Array] | None = None,
        probes: int = 0,
    ) -> Step:
        """`allowed` is taken off the residuals, for continuation."""
        count, states, unknowns = self.count, len(self.states), len(scales)
        nodes = (count, unknowns, len(grid.nodes) - 4)
        out = Condensed(
            np.empty(nodes),
            np.zeros((count, 1 + states, unknowns, grid.basis.shape[2])),
            np.empty((count, 2, len(self.jet_index), 2 + states)),
            np.zeros(count),
        )
        failed = condense(
            self.system,
            grid,
            self.edges,
            functions,
            scales,
            allowed[0] if allowed else np.zeros(nodes),
            out,
        )
        if failed >= 0:
            raise Singular(self.edges[failed : failed + 2].mean())
        # Each row is an affine function of the states: [its value now, its response, each slope].
        matrix, constants = np.zeros((count, states, count, states)), np.zeros((count, states, 2))
        ends, inner = out.ends[:, :, self.states], np.arange(1, count)
        matrix[inner, :, inner - 1], matrix[inner, :, inner] = (
            ends[:-1, 1, :, 2:],
            -ends[1:, 0, :, 2:],
        )
        constants[1:] = ends[:-1, 1, :, :2] - ends[1:, 0, :, :2]
        equations = self.task.model.equations
        for row, condition in enumerate(equations.conditions):
            self._add(condition, 1, None, out.ends, matrix[0, row], constants[0, row])
        for flux in equations.fluxes:
            state = np.searchsorted(
                self.states, max(self.jet_index[k, j] for k, (j,), _ in flux.jets)
            )
            for edge in (
                np.searchsorted(self.edges, self.task.edges[0][1:-1]) if state < states else ()
            ):
                matrix[edge, state], constants[edge, state] = 0, 0
                for sign, end in ((1, (edge - 1, 1)), (-1, (edge, 0))):
                    self._add(
                        flux, sign, end, out.ends, matrix[edge, state], constants[edge, state]
                    )
        missed = constants[0, :, 0].copy()
        constants[0, :, 0] -= allowed[1] if allowed else 0

        units = np.maximum(scales, NO_SIZE)[self.space.jets[self.states, 0]]
        sides = [-constants.sum(axis=2)]
        sides += [self._rounding(matrix, functions, scales, turn) for turn in range(probes)]
        size = count * states
        weights = 1 / np.maximum(abs(matrix * units).reshape(size, size).max(axis=1), 1e-300)
        solutions = np.reshape(sides, (-1, size)) * weights
        if not solve_in_place(
            np.ascontiguousarray(matrix.reshape(size, size).T * weights), solutions
        ):
            raise Singular
        changes = np.einsum(
            "kws,wsuc->kwuc", solutions.reshape(-1, count, states), out.responses[:, 1:]
        )
        changes[0] += out.responses[:, 0]
        return Step(changes, (out.residuals, missed), out.stiffness)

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
        """Adds a linearised condition to a row; or a flux, just inside the given end of a window."""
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

    def _rounding(self, matrix: Array, functions: Array, scales: Array, turn: int) -> Array:
        """Random errors of the size that rounding leaves in each row."""
        space, lengths = self.space, np.diff(self.edges)
        unknowns, terms = space.jets[self.states].T
        network = abs(functions[:, :, space.terms :]) @ space.bulk
        # A function that is zero gets errors of size 1, to show whether it is the only solution.
        typical = (scales if scales.any() else scales + 1)[unknowns] * (lengths / lengths.sum())[
            :, None
        ] ** terms
        sizes = (
            abs(functions[:, unknowns, terms])
            + network[:, unknowns]
            + typical * ((terms > 0) | ~scales.any())
        )
        signs = np.resize(SIGNS[500 * turn :], sizes.shape)
        return np.asarray(EPSILON * signs * np.einsum("wsvt,vt->ws", abs(matrix), sizes) / 2)
