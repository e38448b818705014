"""The names that generated code may use."""

import math

from pinncc.runtime import array
from pinncc.runtime.cuda.block import (
    ROWS,
    SPARE,
    SUMS,
    TILE_COUNT,
    add_rows,
    block_add_outer,
    block_pull_back,
    block_push_forward,
    collect_block,
    cuda,
    find_peak,
    load_tile,
    real,
    seed_mean_square,
    seed_peak,
    share_peak,
    thread,
    whole_power,
)
from pinncc.runtime.cuda.linking import device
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
    "ROWS",
    "SPARE",
    "SUMS",
    "TILE_COUNT",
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
    "add_rows",
    "array",
    "as_tiles",
    "block_add_outer",
    "block_pull_back",
    "block_push_forward",
    "collect_block",
    "combine",
    "cuda",
    "device",
    "drain",
    "filled",
    "find_peak",
    "kernel",
    "largest_square",
    "load_tile",
    "math",
    "mean_square",
    "meet",
    "next_share",
    "pull_back",
    "push_forward",
    "real",
    "seed_mean_square",
    "seed_peak",
    "share_peak",
    "simd",
    "splat",
    "thread",
    "whole_power",
]
