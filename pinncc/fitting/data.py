"""Observations and the other arguments of `fit`, checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pinncc.errors import UsageError
from pinncc.names import name_of, position
from pinncc.runtime.collocation import real_array
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.tables import match_columns, one_column_each, read_table
from pinncc.text import listed


@dataclass(frozen=True, eq=False)
class Data:
    points: Array  # [axis][row]
    values: Array  # [unknown][row]; NaN where nothing was observed
    sigma: Array | None  # the same shape


def _columns(data: Any, model: Model) -> dict[str, Array]:
    if isinstance(data, str | os.PathLike):
        return read_table(Path(data), model.variables, model.unknowns)
    if names := getattr(getattr(data, "dtype", None), "names", None):
        data = {name: data[name] for name in names}
    if not hasattr(data, "keys"):
        raise UsageError(f"data must be a path or a mapping of columns, not {repr(data)[:60]}")
    keys = list(data.keys())
    found = match_columns(
        [name_of(key) or key for key in keys], [*model.variables, *model.unknowns]
    )
    columns = {
        n: real_array(data[keys[k]], f"the column {listed([n])}")
        for n, k in one_column_each(found, "data").items()
    }
    if missing := [name for name in model.variables if name not in columns]:
        raise UsageError(f"data has no column {listed(missing)}")
    arrays = [
        np.squeeze(own) if own.size == max(own.shape, default=1) else own
        for own in columns.values()
    ]
    if len({own.shape for own in arrays} - {()}) > 1:
        raise UsageError("the columns of data differ in length")
    return dict(zip(columns, map(np.ravel, np.broadcast_arrays(*arrays)), strict=True))


def read_data(data: Any, sigma: Any, model: Model) -> Data:
    columns = _columns(data, model)
    points = np.array([columns[name] for name in model.variables])
    values = np.array([columns.get(name, points[0] * np.nan) for name in model.unknowns])
    used = ~np.isnan(values).all(axis=0)
    if not used.any():
        raise UsageError(
            f"the data hold no observation of {listed(model.unknowns)}; "
            "name a column after an unknown"
        )
    if np.isinf(values).any() or not np.isfinite(points[:, used]).all():
        raise UsageError(
            f"each observation must be finite, and have a value of {listed(model.variables)}"
        )
    model.domain.require_inside(points[:, used], model.variables)
    spread = None if sigma is None else _sigma(sigma, values, model)[:, used]
    return Data(points[:, used], values[:, used], spread)


def _sigma(sigma: Any, values: Array, model: Model) -> Array:
    given = sigma if isinstance(sigma, Mapping) else dict.fromkeys(model.unknowns, sigma)
    spread = np.full(values.shape, np.nan)
    for key, value in given.items():
        row, numbers = position(key, model.unknowns, "unknown"), real_array(value, "sigma").ravel()
        if len(numbers) not in (1, values.shape[1]):
            raise UsageError("sigma must be one number, or one for each row of the data")
        spread[row] = numbers
    for name, own, observed in zip(model.unknowns, spread, ~np.isnan(values), strict=True):
        if not ((own[observed] > 0) & (own[observed] < np.inf)).all():
            raise UsageError(f"sigma must be positive for every observation of {listed([name])}")
    return spread


def chosen_parameters(estimate: Any, model: Model) -> list[int]:
    if estimate is None:
        estimate = model.parameters
    if isinstance(estimate, Mapping):
        raise UsageError("estimate takes names; give starting values in parameters={...}")
    names = [estimate] if name_of(estimate) or not hasattr(estimate, "__iter__") else estimate
    if not (chosen := sorted({position(name, model.parameters, "parameter") for name in names})):
        raise UsageError("there is nothing to estimate; name it in the problem's parameters={...}")
    return chosen


def read_bounds(bounds: Any, chosen: list[int], model: Model) -> Array:
    """[low, high][estimated parameter]."""
    if not isinstance(bounds, Mapping | None):
        raise UsageError(f'bounds must be a dict like {{"r": (0, 10)}}, not {bounds!r}')
    found = np.outer([-1, 1], np.full(len(model.parameters), np.inf))
    for key, pair in (bounds or {}).items():
        k = position(key, model.parameters, "parameter")
        role = f"the bounds of {listed([model.parameters[k]])}"
        if np.shape(pair) != (2,):
            raise UsageError(f"{role} must be a pair (low, high), not {pair!r}")
        ends = [
            default if end is None else end for end, default in zip(pair, found[:, k], strict=True)
        ]
        low, high = found[:, k] = real_array(ends, role)
        if not low < high:
            raise UsageError(f"{role} must have low below high, not {pair!r}")
    return found[:, chosen]
