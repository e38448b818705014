"""Arrays that kernels can read as tiles."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

FLOAT64 = np.dtype(np.float64)
CACHE_LINES = 128  # bytes; some cores fetch lines in pairs


def aligned_zeros(shape: tuple[int, ...], dtype: DType) -> Array:
    """Shares no cache line with any other array, so threads do not slow each other."""
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + 2 * CACHE_LINES, np.uint8)
    start = -address(raw) % CACHE_LINES
    return raw[start : start + size].view(dtype).reshape(shape)


def address(array: Array) -> int:
    return int(array.ctypes.data)
