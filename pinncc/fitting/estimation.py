"""`fit`: searches until a minimum looks right, then says how well the data determine it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pinncc.errors import NotConverged, UsageError
from pinncc.fitting.data import chosen_parameters, read_bounds, read_data
from pinncc.fitting.search import MOST_STEPS, Minimum, Search
from pinncc.runtime import clock, options
from pinncc.runtime.extensions import sensitivity_module
from pinncc.runtime.memory import Array
from pinncc.runtime.solution import Observations, Solution
from pinncc.solving import requests
from pinncc.solving.initial_values import initial_place
from pinncc.text import counted

if TYPE_CHECKING:
    from pinncc.solver import Solver

PATIENCE = 100  # a trial may take this many times as long as the start did, and a second more
REWEIGHTINGS = 3
HOPELESS = 1e3  # a standard error of so many times the value, and the start, says nothing


def _spread(gaps: Array) -> Array:
    """The root mean square of each unknown's observations, as a column."""
    counts = (~np.isnan(gaps)).sum(axis=1, keepdims=True)
    return np.asarray(np.sqrt(np.nansum(gaps**2, axis=1, keepdims=True) / counts.clip(1)))


def _by_row(search: Search, found: Minimum) -> Array:
    gaps = np.full(search.sigma.shape, np.nan)
    gaps[search.used] = found.residuals
    return gaps


def _blur(search: Search) -> float:
    """The length of a change in the residuals that solving alone may cause."""
    return float(
        10 * search.tolerance * np.linalg.norm((search.data.values / search.sigma)[search.used])
    )


def _standard_errors(search: Search, found: Minimum) -> Array:
    """Infinite along any direction that changes the observations by no more than solving does."""
    sizes, lengths = search.sizes(found.values), np.linalg.norm(found.jacobian, axis=0)
    lengths = np.where(lengths * sizes > _blur(search) / 10, lengths, np.inf)
    columns = np.vstack([found.jacobian / lengths, np.zeros((len(sizes),) * 2)])
    _, strengths, directions = np.linalg.svd(columns, full_matrices=False)
    firm = strengths > max(1e-7, 10 * search.tolerance)
    errors = np.linalg.norm(directions[firm] / strengths[firm, None], axis=0) / lengths
    if search.data.sigma is None:
        errors *= np.sqrt(found.cost / (len(found.residuals) - firm.sum()))
    loose = np.linalg.norm(directions[~firm], axis=0) > 1e-3
    scales = np.maximum(abs(found.values), 1e3 * search.sizes(0 * sizes))
    return np.where(loose | (errors > HOPELESS * scales), np.inf, errors)


def _looks_right(search: Search, found: Minimum) -> bool:
    """In a false minimum neighbouring residuals are alike; on a plateau nothing is determined."""
    rows = [
        row[~np.isnan(row)] for row in _by_row(search, found)[:, np.lexsort(search.data.points)]
    ]
    noise = sum(row[1:] @ row[:-1] for row in rows) < 0.4 * found.cost
    determined = np.isfinite(_standard_errors(search, found)).all()
    return bool(found.cost < (10 * _blur(search)) ** 2 or (found.settled and noise and determined))


def _lowest(search: Search) -> Minimum:
    """Further searches share half of the time that is left."""
    first, model = search.start[search.chosen], search.model
    found = search.descent(first)
    spare = replace(search, deadline=(clock.now() + search.deadline) / 2)
    others: list[Callable[[], Minimum]] = [
        partial(spare.at_other_magnitudes, first),
        lambda: spare.at_other_magnitudes(found.values),
    ]
    if len(model.variables) == 1 and (origin := initial_place(model.equations)) is not None:
        others.insert(0, partial(spare.nearer_data_first, first, origin))
    for other in others:
        if not _looks_right(search, found):
            with suppress(NotConverged):
                rival = other()
                found = (
                    rival if rival.cost < found.cost * (0.999 if found.settled else 1) else found
                )
    return found


def _reweighted(search: Search, found: Minimum) -> Search:
    """With no sigma, each unknown has a noise level of its own, which the residuals show.
    Very few observations of one could be fitted exactly, so those keep the common level."""
    own = _spread(_by_row(search, found) * search.sigma)
    common = search.sigma * np.sqrt(found.cost / len(found.residuals))
    plenty = search.used.sum(axis=1, keepdims=True) > len(found.values)
    floor = 100 * search.tolerance * _spread(search.data.values) + 1e-300
    return replace(search, sigma=np.maximum(np.where(plenty, own, common), floor))


def fit(
    solver: "Solver",
    given: Any,
    estimate: Any,
    sigma: Any,
    bounds: Any,
    start: Array,
    tol: float | None,
    guess: Any,
    time_limit: float,
) -> Solution:
    model = solver.model
    data, chosen = read_data(given, sigma, model), chosen_parameters(estimate, model)
    limits, count = read_bounds(bounds, chosen, model), int((~np.isnan(data.values)).sum())
    if data.sigma is None and count <= len(chosen):
        raise UsageError(
            f"{counted(count, 'observation')} cannot give {counted(len(chosen), 'parameter')} and "
            "the size of the noise too; add data, or give sigma"
        )
    start[chosen] = start[chosen].clip(*limits)
    tol = requests.default_tolerance(model) / 10 if tol is None else tol
    sensitivity, started = sensitivity_module(model.tree, chosen).solver.model, clock.now()

    def solved(values: Array) -> Solution:
        return solver.solve(
            tol, dict(zip(model.parameters, values, strict=True)), guess, 0, time_limit
        )

    try:
        solved(start)
    except NotConverged as refusal:
        raise NotConverged(f"at the starting values there is {refusal}", refusal.solution) from None
    sizes = np.where(_spread(data.values) > 0, _spread(data.values), 1) + np.zeros(
        data.values.shape
    )
    search = Search(
        model,
        sensitivity,
        data,
        sizes if data.sigma is None else data.sigma,
        start,
        chosen,
        limits,
        tol,
        requests.as_guess(guess, model),
        deadline=started + options.positive(time_limit, "time_limit"),
        trial_seconds=1 + PATIENCE * (clock.now() - started),
    )
    errors = np.full(len(start), np.nan)
    with np.errstate(all="ignore"):
        found = _lowest(search)
        for _ in range(
            REWEIGHTINGS if data.sigma is None and search.used.any(axis=1).sum() > 1 else 0
        ):
            search = _reweighted(search, found)
            found = search.descent(found.values)
        errors[chosen] = _standard_errors(search, found)
    solution, freedom = solved(search.parameters(found.values)), count - len(chosen)
    chi_squared = found.cost / freedom if data.sigma is not None and freedom > 0 else None
    solution.observations = Observations(data.points, data.values, errors, chi_squared)
    if not (found.settled or solution.undetermined):
        raise NotConverged(
            f"the fit did not settle in {MOST_STEPS} steps; try other starting values, or bounds",
            solution,
        )
    return solution
