"""Initial-value problems: adaptive windows, tightened until the global error is small enough."""

from dataclasses import dataclass, replace

import numpy as np

from pinncc import limits
from pinncc.runtime.equations import Equations
from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import Windows
from pinncc.solving.kernels import march as kernel
from pinncc.solving.task import BEYOND_FLOAT64, EPSILON, Outcome, Task, failed, worst_ratio
from pinncc.solving.window_space import ROUNDING_MARGIN, SIGNS, TRUNCATION_MARGIN, WindowSpace
from pinncc.text import listed

TIGHTEST_TARGET = 16 * EPSILON
FLOORS = (1.0, 1.0, 1e-6, 1e-30, 1e-100)  # later passes control small values relative to themselves
CALL_WORK = 2e4  # windows times unknowns cubed, in one compiled call


def initial_place(equations: Equations) -> float | None:
    """Where the conditions fix every unknown's state, if they do that and nothing else."""
    jets = [jet for condition in equations.conditions for jet in condition.jets]
    simple = all(condition.linear for condition in equations.conditions) and not equations.fluxes
    states_only = all(orders < equations.orders[unknown] for unknown, orders, _ in jets)
    sites = {site for _, _, site in jets}
    return sites.pop()[0][1] if simple and states_only and len(sites) == 1 else None


def _initial_state(task: Task, space: WindowSpace) -> Array:
    """[unknown][derivative], with room for the highest."""
    conditions, state = (
        task.model.equations.conditions,
        np.zeros((len(space.orders), space.terms + 1)),
    )
    places = [(k, j) for k, order in enumerate(space.orders) for j in range(order)]
    matrix, side = np.zeros((len(places), len(places))), np.zeros(len(places))
    for row, condition in enumerate(conditions):
        [side[row]], slopes = condition((), task.parameters, [0.0] * len(condition.jets))
        for (unknown, (j,), _), slope in zip(condition.jets, slopes, strict=True):
            matrix[row, places.index((unknown, j))] = slope
    try:
        state[tuple(zip(*places, strict=True))] = np.linalg.solve(matrix, -side)
    except np.linalg.LinAlgError:
        state[...] = np.nan
    return state


@dataclass(frozen=True, eq=False)
class _Leg:
    """The windows from the initial place towards one end."""

    edges: Array
    functions: Array
    errors: Array
    status: int


def _walk(task: Task, space: WindowSpace, course: kernel.Course, stops: Array) -> _Leg:
    system, unknowns = space.system(task.parameters), len(space.orders)
    room, start, kept = (
        int(min(256, 2 + CALL_WORK / unknowns**3 * 20)),
        course.clock[kernel.PLACE],
        0,
    )
    parts, status = list[list[Array]](), kernel.ARRIVED
    for stop in stops:
        status = kernel.GOING if status == kernel.ARRIVED else status
        while status == kernel.GOING and not (parts and task.out_of_time) and kept < limits.WINDOWS:
            record = kernel.Record(
                np.empty(room),
                np.empty((room, unknowns, space.size)),
                np.empty((room, 2, unknowns)),
            )
            count, status = kernel.march(
                system, *space.radau, course._replace(stop=stop), record, kept
            )
            parts.append([array[:count] for array in record])
            kept += count
    ends, functions, errors = (
        parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    )
    return _Leg(np.append(start, ends), functions, errors, status)


def _legs(
    task: Task,
    space: WindowSpace,
    start: float,
    state: Array,
    target: float,
    floor: float,
    sizes: Array,
) -> list[_Leg]:
    [edges], legs = task.edges, []
    span = edges[-1] - edges[0]
    for stops in (edges[edges < start][::-1], edges[edges > start]):
        # An implicit equation may be singular where its highest derivative is 0.
        for highest in _first_guesses(task, space, start, stops) if len(stops) else ():
            carried = np.zeros((kernel.CARRIED, *state.shape))
            carried[kernel.SOLUTION] = state
            carried[kernel.SOLUTION, np.arange(len(state)), space.orders] = highest
            carried[kernel.FIRST_PROBE :] = (
                EPSILON * state * SIGNS[: 2 * state.size].reshape(2, *state.shape)
            )
            clock = np.array([start, span, 3.0, 0])
            course = kernel.Course(
                clock, carried, sizes, space.bulk, SIGNS, 0.0, 1e-30 * span, target, floor
            )
            leg = _walk(task, space, course, stops)
            if len(leg.functions):
                break
        legs += [leg] if len(stops) else []
    return legs


def _first_guesses(
    task: Task, space: WindowSpace, start: float, stops: Array
) -> list[Array | float]:
    """Of each unknown's highest derivative at the start. They select among several solutions."""
    if task.guess is None:
        return [0.0, 1.0, -1.0]
    step = (stops[0] - start) / 100
    values = task.guess(start + step * np.arange(space.terms + 1)[None])
    return [
        np.array(
            [np.diff(own, k)[0] / step**k for own, k in zip(values, space.orders, strict=True)]
        ),
        0.0,
    ]


def _joined(space: WindowSpace, legs: list[_Leg]) -> Windows | None:
    parts = [
        [
            array[:: 1 if leg.edges[1] > leg.edges[0] else -1]
            for array in (leg.edges[:-1], leg.edges[1:], leg.functions)
        ]
        for leg in legs
        if len(leg.functions)
    ]
    return space.windows(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


def solve_initial_values(task: Task, space: WindowSpace, start: float) -> Outcome:
    state = _initial_state(task, space)
    if not np.isfinite(state).all():
        return failed(task, "the initial conditions have no finite solution for these parameters")
    target, best = max(TIGHTEST_TARGET, min(0.3 * task.tolerance, 1e-4)), None
    for floor in FLOORS:
        sizes = abs(state[:, 0])
        legs = _legs(task, space, start, state, target, floor, sizes)
        margins = np.array([TRUNCATION_MARGIN, ROUNDING_MARGIN])
        errors = np.concatenate([margins @ leg.errors for leg in legs])
        whole = all(leg.status == kernel.ARRIVED for leg in legs)
        worst = errors.max(axis=0) if whole else np.full(len(sizes), np.inf)
        outcome = Outcome(_joined(space, legs), worst, sizes)
        if outcome.relative_error <= task.tolerance:
            return outcome
        if best is None or outcome.relative_error <= best.relative_error:
            best = replace(outcome, failure=_diagnosis(task, legs, sizes))
        if task.out_of_time or len(errors) >= limits.WINDOWS:
            break
        target = max(
            TIGHTEST_TARGET, target * max(1e-4, 0.1 * task.tolerance / outcome.relative_error)
        )
    assert best is not None
    return best


def _diagnosis(task: Task, legs: list[_Leg], sizes: Array) -> str:
    [(low, high)] = task.model.domain.box
    leg = max(legs, key=lambda leg: (leg.status != kernel.ARRIVED, leg.errors.max(initial=0)))
    reached = task.place(leg.edges[-1])
    if leg.status == kernel.GOING:
        limit = "the time limit" if task.out_of_time else f"the limit of {limits.WINDOWS:,} windows"
        return f"{limit} was reached at {reached}"
    if not len(leg.functions):
        return f"no solution leaves {reached}: the equations are singular or undefined there"
    squeezed = abs(leg.edges[-1] - leg.edges[-2]) < 1e-9 * (high - low)
    if leg.status == kernel.STUCK or (leg.status == kernel.LOST and squeezed):
        values = abs(leg.functions[:, :, 0])
        growth = values[-1] / np.maximum(values[len(values) // 4], 1e-300)
        if growth.max() > 1e3:
            name = listed([task.model.unknowns[growth.argmax()]])
            size = values[-1, growth.argmax()]
            return f"the solution blows up near {reached}, where |{name}| passes {size:.0e}"
        return (
            f"the solution cannot be continued past {reached}: a derivative blows up, or the "
            "equations are singular or undefined there"
        )
    ratios = np.array([worst_ratio(own.sum(axis=0), sizes) for own in leg.errors])
    first = int((ratios > min(task.tolerance, ratios.max() / 2)).argmax())
    if ratios.max() < 1e3 * EPSILON * len(ratios) ** 0.5:
        return BEYOND_FLOAT64
    return (
        f"the error passes the tolerance at {task.place(leg.edges[first + 1])}. The problem "
        "amplifies even rounding errors too much, as chaotic and unstable ones do, or sticks at a "
        "switch; shorten the interval or loosen the tolerance"
    )
