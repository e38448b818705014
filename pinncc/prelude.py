"""The names that generated code may use."""

from pinncc.runtime import array
from pinncc.runtime.domain import Domain
from pinncc.runtime.equations import NODES, Equations, Reading, Relation
from pinncc.runtime.layout import Layout
from pinncc.runtime.model import LossFunction, Model, Term
from pinncc.runtime.reductions import PLAN_ROW, largest_square, mean_square
from pinncc.runtime.simd import functions as simd
from pinncc.runtime.simd.kernel import LANES, Doubles, Integers, Numbers, Tiles, kernel
from pinncc.runtime.simd.products import add_outer, pull_back, push_forward
from pinncc.runtime.simd.tile import accumulate, as_tiles, drain, filled, splat
from pinncc.runtime.team import meet, next_share
from pinncc.runtime.updates import adam_update, combine
from pinncc.solver import Solver

__all__ = [
    "LANES",
    "NODES",
    "PLAN_ROW",
    "Domain",
    "Doubles",
    "Equations",
    "Integers",
    "Layout",
    "LossFunction",
    "Model",
    "Numbers",
    "Reading",
    "Relation",
    "Solver",
    "Term",
    "Tiles",
    "accumulate",
    "adam_update",
    "add_outer",
    "array",
    "as_tiles",
    "combine",
    "drain",
    "filled",
    "kernel",
    "largest_square",
    "mean_square",
    "meet",
    "next_share",
    "pull_back",
    "push_forward",
    "simd",
    "splat",
]
