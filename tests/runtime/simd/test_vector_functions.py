"""Vector functions against numpy in a higher precision."""

import numpy as np
import pytest
from scipy import special

from pinncc.runtime.memory import address, aligned_zeros
from pinncc.runtime.simd import functions
from pinncc.runtime.simd.kernel import LANES, Tiles, kernel

function = None
COUNT = 48 * 400
EDGES = [
    0,
    np.inf,
    -np.inf,
    np.nan,
    1e-30,
    -1e-30,
    1e30,
    -1e30,
    1e-42,
    88.5,
    -100,
    709.5,
    -740,
    1,
    -1,
]


@kernel
def apply(values: Tiles, count: int) -> None:
    for k in range(count // LANES):
        values[k] = function(values[k])


@pytest.mark.parametrize("dtype", [np.dtype(np.float32), np.dtype(np.float64)], ids=str)
@pytest.mark.parametrize(
    "name",
    [
        "tanh",
        "exp",
        "log",
        "sin",
        "cos",
        "sqrt",
        "sinh",
        "cosh",
        "asin",
        "acos",
        "atan",
        "asinh",
        "acosh",
        "atanh",
        "erf",
        "erfc",
    ],
)
def test_within_a_few_units_in_the_last_place(name, dtype):
    generator = np.random.default_rng(0)
    values = aligned_zeros((COUNT,), dtype)
    values[:] = generator.normal(size=COUNT) * 10.0 ** np.linspace(-6, 8, COUNT)
    values[COUNT // 2 : COUNT // 2 + len(EDGES)] = EDGES
    with np.errstate(all="ignore"):
        if name.startswith("erf"):
            expected, ulps = getattr(special, name)(values.astype(float)).astype(dtype), 1000
        else:
            expected, ulps = getattr(np, name)(values.astype(np.longdouble)).astype(dtype), 4
    # Near a zero of a periodic function, the argument's own size limits the relative accuracy.
    floor = abs(values.clip(-1e9, 1e9)) * np.finfo(dtype).eps ** 2 * 4 * (name in ("sin", "cos"))
    apply.bind(function=getattr(functions, name)).entry(dtype)(address(values), COUNT)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(values[~finite], expected[~finite])
    allowed = ulps * np.spacing(abs(expected[finite])) + floor[finite] + np.finfo(dtype).tiny
    assert (abs(values[finite] - expected[finite]) <= allowed).all()
