"""The supported functions on numpy arrays, under the names that the printer gives them."""

from typing import Any

import numpy as np

_SCIPY_NAMES = {"besselj": "jv", "bessely": "yv", "besseli": "iv", "besselk": "kv"}


def where_positive(test: Any, chosen: Any, otherwise: Any) -> Any:
    return np.where(test > 0, chosen, otherwise)


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    if hasattr(np, name):
        return getattr(np, name)
    from scipy import special  # slow to import, and seldom needed

    return getattr(special, _SCIPY_NAMES.get(name, name))
