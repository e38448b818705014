"""Boundary-value problems: Newton's method on windows that are split where the error arises."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import legendre

from pinncc import limits
from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import Windows
from pinncc.solving.initial_values import ROUNDING_MARGIN, TRUNCATION_MARGIN
from pinncc.solving.kernels.condense import hidden_errors
from pinncc.solving.kernels.window import NO_SIZE
from pinncc.solving.linked_windows import LinkedWindows, Singular, Step
from pinncc.solving.task import EPSILON, NOT_UNIQUE, Outcome, Task, failed, worst_ratio
from pinncc.solving.window_space import WindowSpace

FIRST_WINDOWS = 4
NEWTON_STEPS = 40
LAYER_STIFFNESS = 12  # a window at an edge is split while it spans more decay lengths than this
NO_SOLUTION = (
    "Newton's method found no solution, with damping or by continuation. There may be none; "
    "if there is, pass a guess"
)


@dataclass(frozen=True, eq=False)
class _Iterate:
    links: LinkedWindows
    functions: Array  # [window][unknown][coefficient]

    def peaks(self, functions: Array, table: Array | None = None) -> Array:
        """[window][unknown]."""
        table = self.links.space.gauss[1].seen if table is None else table
        return np.asarray(abs(functions[..., None, :] @ table[:, 0]).max(axis=(-1, -2)))

    @property
    def sizes(self) -> Array:
        return self.peaks(self.functions).max(axis=0)

    def surface(self) -> Windows:
        edges = self.links.edges
        return self.links.space.windows(edges[:-1], edges[1:], self.functions)

    def on(self, edges: Array) -> "_Iterate":
        task, surface = self.links.task, self.surface()
        return _fitted(
            task,
            self.links.space,
            edges,
            lambda x: surface.derivative(task.model, task.parameters, (0,), x),
        )


def _fitted(
    task: Task, space: WindowSpace, edges: Array, function: Callable[[Array], Array]
) -> _Iterate:
    places = edges[:-1, None] + np.diff(edges)[:, None] * space.gauss[1].nodes
    values = function(places.clip(edges[0], edges[-1]).reshape(1, -1)).reshape(-1, *places.shape)
    functions = np.ascontiguousarray((values @ space.fitting).transpose(1, 0, 2))
    return _Iterate(LinkedWindows(task, space, edges), functions)


def _guesses(task: Task, space: WindowSpace) -> Iterator[Callable[[Array], Array]]:
    """The user's; or the polynomial of lowest degree that meets the linear conditions, and that
    plus a constant, since many equations are singular at 0."""
    if task.guess is not None:
        yield task.guess
        return
    unknowns, degrees, [(low, high)] = len(space.orders), 2 * space.terms + 1, task.model.domain.box
    if task.model.equations.linear:
        yield lambda x: np.zeros((unknowns, x.shape[1]))
        return
    linear, reluctance = (
        [c for c in task.model.equations.conditions if c.linear],
        1e-3 ** np.arange(degrees),
    )
    matrix, side = np.zeros((len(linear), unknowns, degrees)), np.zeros(len(linear))
    for row, condition in enumerate(linear):
        [side[row]], slopes = condition((), task.parameters, [0.0] * len(condition.jets))
        for (k, (j,), [(_, place)]), slope in zip(condition.jets, slopes, strict=True):
            series = legendre.legder(np.diag(reluctance), j, 2 / (high - low))
            matrix[row, k] += slope * legendre.legval(
                (2 * place - low - high) / (high - low), series
            )
    matrix = matrix.reshape(len(linear), unknowns * degrees)
    weights = 1 / (abs(matrix).max(axis=1, initial=0) + NO_SIZE)
    series = np.linalg.lstsq(
        np.nan_to_num(matrix * weights[:, None]), np.nan_to_num(-side * weights)
    )[0]
    series = series.reshape(unknowns, degrees) * reluctance
    for offset in (0, 1):
        yield (
            lambda x, c=offset: (
                c + legendre.legval((2 * x[0] - low - high) / (high - low), series.T)
            )
        )  # type: ignore[misc]


def _newton(
    start: _Iterate, tolerance: float, damped: bool, allowed: tuple[Array, Array] | None = None
) -> tuple[_Iterate, Step]:
    """With damping, a step is shortened until the next one is smaller, which no scaling affects."""
    links, grid = start.links, start.links.space.gauss[0]
    current, sizes, share, last = start, start.sizes, 1.0, np.inf
    step = links.step(grid, current.functions, sizes, allowed)
    for _ in range(NEWTON_STEPS):
        change = current.peaks(step.changes[0]).max(axis=0)
        trial = replace(current, functions=current.functions + share * step.changes[0])
        after = trial.sizes
        moved = worst_ratio(change, after)
        settled = (
            moved * min(1, moved / last if last < np.inf else 1) <= 0.01 * tolerance
            or 1e-6 > moved > last / 2
        )
        if share == 1 and (settled or links.task.model.equations.linear):
            return trial, step
        with suppress(Singular):
            following = links.step(grid, trial.functions, after, allowed)
            scales = np.maximum(sizes, after)
            ahead = worst_ratio(trial.peaks(following.changes[0]).max(axis=0), scales)
            if ahead < np.inf and (
                not damped or ahead <= (1 - share / 4) * worst_ratio(change, scales) or moved < 1e-6
            ):
                current, sizes, step, last, share = (
                    trial,
                    after,
                    following,
                    moved,
                    min(1.0, 2 * share),
                )
                continue
        share /= 2
        if share < 1e-4 or links.task.out_of_time:
            break
    raise _NoProgress


class _NoProgress(Exception):
    pass


def _graded(iterate: _Iterate, step: Step) -> Array:
    """Edges that close in on a possible layer at an end or a break. Until a layer is resolved, its
    error spreads over all windows and gives no hint of where to split."""
    edges, added = iterate.links.edges, []
    if step.stiffness.max() > 8 * LAYER_STIFFNESS:
        fixed = np.isin(edges, iterate.links.task.edges[0])
        for window in np.flatnonzero(step.stiffness > 8 * LAYER_STIFFNESS):
            low, high = edges[window : window + 2]
            depths = (high - low) / 3.0 ** np.arange(
                1, min(25, np.log(step.stiffness[window] / LAYER_STIFFNESS) / np.log(3) + 1)
            )
            added += [
                *(low + depths if fixed[window] else ()),
                *(high - depths if fixed[window + 1] else ()),
            ]
    return np.unique([*edges, *added]) if added else edges


def _estimate(iterate: _Iterate) -> tuple[Array, Array, Array]:
    """The truncation and rounding errors [unknown], and the relative error arising in each window."""
    links, sizes = iterate.links, iterate.sizes
    space, check = links.space, links.space.gauss[1]
    changes = links.step(check, iterate.functions, sizes, probes=2).changes
    hidden = hidden_errors(links.system, check, links.edges, iterate.functions, sizes, changes[0])
    peaks, first = iterate.peaks(changes, check.basis).max(axis=1), space.size - 1
    blur = EPSILON * (abs(iterate.functions[:, :, space.terms :]) @ space.bulk)
    # What comes from afar is smooth, so the high-degree part of the error arises in the window.
    own = iterate.peaks(changes[0, :, :, first:], check.basis[:, :, first:]) + blur
    local = (own / np.maximum(sizes, NO_SIZE)).max(axis=1) + hidden
    return (
        peaks[0] + hidden.sum() * sizes,
        peaks[1:].max(axis=0) + blur.max(axis=0) + EPSILON * sizes,
        local,
    )


def _refined(edges: Array, local: Array, goal: float, rank: int) -> Array:
    parts = np.ceil((1.2 * (local / goal) ** (1 / rank)).clip(2, 4)).astype(int)
    parts[(local <= goal) | (np.diff(edges) < 1e4 * EPSILON * abs(edges[1:]))] = 1
    window = np.repeat(np.arange(len(parts)), parts)
    within = np.arange(len(window)) - (np.cumsum(parts) - parts)[window]
    return np.append(edges[window] + np.diff(edges)[window] * within / parts[window], edges[-1])


def _adapt(
    iterate: _Iterate,
    tolerance: float,
    damped: bool,
    allowed: Callable[[_Iterate], tuple[Array, Array]] | None = None,
) -> tuple[_Iterate, Outcome]:
    """Solves, estimates and splits in turn. With `allowed`, only the local errors are made small."""
    task, space = iterate.links.task, iterate.links.space
    best, stalls = None, 0
    while True:
        iterate, step = _newton(iterate, tolerance, damped, allowed(iterate) if allowed else None)
        edges, sizes = iterate.links.edges, iterate.sizes
        truncation, rounding, local = _estimate(iterate)
        errors = TRUNCATION_MARGIN * truncation + ROUNDING_MARGIN * rounding
        if not sizes.any() and rounding.max() < 1e-3:
            errors = truncation
        outcome = Outcome(iterate.surface(), errors, sizes, len(local))
        if (local.max() if allowed else outcome.relative_error) <= tolerance:
            return iterate, outcome
        resolved = local.max() < 1e-9
        stalls = (
            stalls + 1
            if best and resolved and outcome.relative_error > best.relative_error / 2
            else 0
        )
        if best is None or outcome.relative_error <= best.relative_error:
            best = outcome
        goal = min(
            local.max() / 2,
            0.3 * tolerance * min(1, local.max() / min(1, outcome.relative_error) * 3),
        )
        finer = _graded(iterate, step)
        if len(finer) == len(edges):
            finer = _refined(
                edges, local, max(goal, local.max() * 1e-7, EPSILON), space.size - space.terms
            )
        worst = task.place(edges[local.argmax() :][:2].mean())
        if stalls > 2 or len(finer) == len(edges):
            singular = worst_ratio(rounding, sizes) > 1e-4
            failure = (
                NOT_UNIQUE if singular else "that is more than float64 can give for this problem"
            )
            return iterate, replace(
                best, failure=failure if resolved else f"the solution is singular near {worst}"
            )
        if task.out_of_time or len(finer) * space.orders.sum() > limits.LINKED_STATES:
            limit = (
                "the time limit" if task.out_of_time else f"the limit of {len(edges) - 1} windows"
            )
            return iterate, replace(
                best, failure=f"{limit} was reached, with the largest error arising near {worst}"
            )
        iterate = iterate.on(finer)


def _continued(start: _Iterate) -> _Iterate:
    """Follows the solutions of F(u) = (1 - progress) F(start), as progress goes from 0 to 1."""
    current, progress, stride, grid = start, 0.0, 0.1, start.links.space.gauss[0]
    while progress < 1:
        goal = min(1.0, progress + stride)

        def allowed(iterate: _Iterate, share: float = 1 - goal) -> tuple[Array, Array]:
            origin = start.on(iterate.links.edges)
            nodes, conditions = origin.links.step(grid, origin.functions, origin.sizes).residuals
            return share * nodes, share * conditions

        try:
            current, outcome = _adapt(current, 1e-4, True, allowed)
            progress, stride = goal, 2 * stride
        except (_NoProgress, Singular):
            stride /= 4
        if stride < 1e-5 or start.links.task.out_of_time or (progress == goal and outcome.failure):
            raise _NoProgress
    return current


def solve_boundary_values(task: Task, space: WindowSpace) -> Outcome:
    [fixed] = task.edges
    parts = np.ceil(FIRST_WINDOWS * np.diff(fixed) / (fixed[-1] - fixed[0]) - 1e-9).astype(int)
    edges = np.array(
        [
            *(
                a + (b - a) * k / n
                for a, b, n in zip(fixed, fixed[1:], parts, strict=False)
                for k in range(n)
            ),
            fixed[-1],
        ]
    )
    failure, best = NO_SOLUTION, None
    with np.errstate(all="ignore"):
        for method in ("plain", "damped", "continued")[: 1 if task.model.equations.linear else 3]:
            for guess in _guesses(task, space):
                try:
                    start = _fitted(task, space, edges, guess)
                    start = _continued(start) if method == "continued" else start
                    outcome = _adapt(start, task.tolerance, damped=method != "plain")[1]
                except _NoProgress:
                    continue
                except Singular as singular:
                    if singular.place is not None:
                        failure = f"the equations are singular or undefined near {task.place(singular.place)}"
                    elif task.model.equations.linear:
                        failure = NOT_UNIQUE
                    continue
                if not outcome.failure or outcome.relative_error < 1e-3 or task.out_of_time:
                    return outcome
                best = best or outcome
    return best or failed(task, failure)
