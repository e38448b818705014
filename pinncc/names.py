"""A variable, parameter or unknown may be given as its sympy object or as its name."""

from collections.abc import Sequence
from typing import Any

from pinncc.errors import PinnccError, UsageError
from pinncc.text import listed


def name_of(thing: Any) -> str | None:
    """The name of a string, a `Symbol`, a `Function` y or a call y(t). Needs no sympy."""
    name = thing if isinstance(thing, str) else getattr(thing, "name", None)
    return name if isinstance(name, str) else None


def position(
    thing: Any, names: Sequence[str], kind: str, error: type[PinnccError] = UsageError
) -> int:
    name = name_of(thing)
    if name is None or name not in names:
        raise error(
            f"there is no {kind} {listed([name or thing])}; the {kind}s are: {listed(names)}"
        )
    return names.index(name)
