"""The names that generated code may use."""

from pinncc.runtime import array
from pinncc.runtime.domain import Domain
from pinncc.runtime.layout import Layout
from pinncc.runtime.model import LossFunction, Model, Term
from pinncc.runtime.reductions import PLAN_ROW, largest_square, mean_square
from pinncc.runtime.simd import functions as simd
from pinncc.runtime.simd.kernel import LANES, Doubles, Integers, Numbers, Tiles, kernel
from pinncc.runtime.simd.products import add_outer, pull_back, push_forward
from pinncc.runtime.simd.tile import accumulate, as_tiles, drain, filled, splat
from pinncc.runtime.solver import Solver
from pinncc.runtime.team import meet, next_share
from pinncc.runtime.updates import adam_update, combine

__all__ = [
    *("Domain", "Layout", "LossFunction", "Model", "Solver", "Term", "array", "simd"),
    *("LANES", "Doubles", "Integers", "Numbers", "Tiles", "kernel"),
    *(
        "accumulate",
        "as_tiles",
        "drain",
        "filled",
        "splat",
        "add_outer",
        "pull_back",
        "push_forward",
    ),
    *("PLAN_ROW", "largest_square", "mean_square", "meet", "next_share", "adam_update", "combine"),
]
