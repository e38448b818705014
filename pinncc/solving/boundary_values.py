"""Boundary-value problems: Newton's method on windows that are split where the error arises."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pinncc import limits
from pinncc.runtime.memory import Array
from pinncc.solving.chain import Chain, Estimate, NoProgress, newton
from pinncc.solving.guesses import guesses
from pinncc.solving.linked_windows import Allowed, Singular
from pinncc.solving.task import (
    BEYOND_FLOAT64,
    EPSILON,
    NOT_UNIQUE,
    Outcome,
    Task,
    failed,
    layer_edges,
    worst_ratio,
)
from pinncc.solving.window_space import ROUNDING_MARGIN, TRUNCATION_MARGIN, WindowSpace

FIRST_WINDOWS = 4
RESOLVED = 1e-9  # a local error below which more windows are unlikely to be the cure
NO_SOLUTION = (
    "Newton's method found no solution, with damping or by continuation. There may be none; "
    "if there is, pass a guess"
)


def _split(edges: Array, parts: Array) -> Array:
    window = np.repeat(np.arange(len(parts)), parts)
    within = np.arange(len(window)) - (np.cumsum(parts) - parts)[window]
    return np.append(edges[window] + np.diff(edges)[window] * within / parts[window], edges[-1])


def _finer(chain: Chain, stiffness: Array, local: Array, wanted: float) -> Array:
    """First closes in on possible layers at the ends and breaks. `wanted` is for local errors."""
    edges, fixed, space = chain.links.edges, chain.links.task.edges[0].tolist(), chain.links.space
    added = [
        edge
        for window, own in enumerate(stiffness.tolist())
        for end, inner in (edges[window : window + 2], edges[window : window + 2][::-1])
        if end in fixed
        for edge in layer_edges(end, inner, own)
    ]
    if len(graded := np.unique([*edges, *added])) > len(edges):
        return graded
    goal = max(min(wanted, local.max() / 2), local.max() * 1e-7, EPSILON)
    parts = np.ceil((1.2 * (local / goal) ** (1 / (space.size - space.terms))).clip(2, 4))
    whole = (local <= goal) | (np.diff(edges) < 1e4 * EPSILON * abs(edges[1:]))
    return _split(edges, np.where(whole, 1, np.nan_to_num(parts, nan=2)).astype(int))


def _outcome(chain: Chain, found: Estimate) -> Outcome:
    sizes, errors = chain.sizes, TRUNCATION_MARGIN * found.truncation
    if sizes.any() or found.rounding.max() > 1e-3:  # else 0 is the one solution, and exact
        errors += ROUNDING_MARGIN * found.rounding
    return Outcome(chain.surface(), errors, sizes)


def _adapt(
    chain: Chain, tolerance: float, damped: bool, allowed: Callable[[Chain], Allowed] | None = None
) -> tuple[Chain, Outcome]:
    """Solves, estimates and splits in turn. With `allowed`, only the local errors count."""
    task, best, stalls, blur = chain.links.task, None, 0, np.inf
    while True:
        chain, step = newton(chain, tolerance, damped, allowed(chain) if allowed else None)
        edges, found = chain.links.edges, chain.estimate()
        outcome, local = _outcome(chain, found), found.local.max()
        error, blur = outcome.relative_error, min(blur, worst_ratio(found.rounding, chain.sizes))
        if (local if allowed else error) <= tolerance:
            return chain, outcome
        stalled = best is not None and local < RESOLVED and error > best.relative_error / 2
        stalls = stalls + 1 if stalled else 0
        best = min(outcome, best or outcome, key=lambda attempt: attempt.relative_error)
        wanted = tolerance * min(0.3, local / min(1, error))
        finer = _finer(chain, step.stiffness, found.local, wanted)
        worst = task.place(edges[found.local.argmax() :][:2].mean())
        if stalls > 2 or len(finer) == len(edges):
            cause = NOT_UNIQUE if blur > 1e-4 else BEYOND_FLOAT64
            cause = cause if local < RESOLVED else f"the solution is singular near {worst}"
            return chain, replace(best, failure=cause)
        if task.out_of_time or len(finer) * len(chain.links.states) > limits.LINKED_STATES:
            limit = "time limit" if task.out_of_time else f"limit of {len(edges) - 1} windows"
            cause = f"the {limit} was reached, with the largest error arising near {worst}"
            return chain, replace(best, failure=cause)
        chain = chain.on(finer)


def _share_of_residuals(start: Chain, share: float, chain: Chain) -> Allowed:
    origin, grid = start.on(chain.links.edges), start.links.space.gauss[0]
    nodes, conditions = origin.links.step(grid, origin.functions, origin.sizes).residuals
    return share * nodes, share * conditions


def _continued(start: Chain) -> Chain:
    """Follows the solutions of F(u) = (1 - progress) F(start), as progress goes from 0 to 1."""
    current, progress, stride = start, 0.0, 0.1
    while progress < 1:
        if stride < 1e-5 or start.links.task.out_of_time:
            raise NoProgress
        goal = min(1.0, progress + stride)
        try:
            allowed = partial(_share_of_residuals, start, 1 - goal)
            current, outcome = _adapt(current, 1e-4, True, allowed)
        except (NoProgress, Singular):
            stride /= 4
            continue
        if outcome.failure:
            raise NoProgress
        progress, stride = goal, 2 * stride
    return current


@np.errstate(all="ignore")
def solve_boundary_values(task: Task, space: WindowSpace) -> Outcome:
    [fixed], linear = task.edges, task.model.equations.linear
    parts = np.ceil(FIRST_WINDOWS * np.diff(fixed) / (fixed[-1] - fixed[0]) * (1 - 1e-9))
    edges, failure, best = _split(fixed, parts.astype(int)), NO_SOLUTION, None
    for method in ["plain"] if linear else ["plain", "damped", "continued"]:
        for guess in guesses(task):
            try:
                start = Chain.fitted(task, space, edges, guess)
                start = _continued(start) if method == "continued" else start
                outcome = _adapt(start, task.tolerance, damped=method != "plain")[1]
            except NoProgress:
                continue
            except Singular as singular:
                if singular.place is not None:
                    place = task.place(singular.place)
                    failure = f"the equations are singular or undefined near {place}"
                elif linear:
                    failure = NOT_UNIQUE
                continue
            if not outcome.failure or outcome.relative_error < 1e-3 or task.out_of_time:
                return outcome
            best = best or outcome
    return best or failed(task, "the time limit was reached" if task.out_of_time else failure)
