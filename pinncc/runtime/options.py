"""Checks on the values of options."""

import inspect
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pinncc.errors import UsageError
from pinncc.names import position


def whole(value: Any, name: str, least: int, most: int) -> int:
    """Also takes a float with no fraction, such as 1e4."""
    try:
        number = (
            int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
        )
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not least <= number <= most:
        raise UsageError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return number


def real(value: Any, name: str) -> float:
    try:
        number = math.nan if isinstance(value, str | bytes | bool | complex) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise UsageError(f"{name} must be a finite real number, not {value!r}")
    return number


def positive(value: Any, name: str, or_zero: bool = False) -> float:
    number = real(value, name)
    if number < 0 or (number == 0 and not or_zero):
        raise UsageError(f"{name} must be positive{' or 0' if or_zero else ''}, not {value!r}")
    return number


def one_of(value: Any, name: str, choices: Sequence[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise UsageError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def seed_value(value: Any) -> int:
    return whole(value, "seed", 0, 2**64 - 1)


def refuse_unknown(given: Mapping[str, Any], function: Callable[..., Any]) -> None:
    if given:
        parameters = inspect.signature(function).parameters.values()
        known = [p.name for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)]
        for name in given:
            position(name, known, "option")
