"""What differs between back ends: how to iterate, where each value lives, and how to reduce.

On both, a lane is a point, and a tile holds one number for each lane.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from pinncc.emit.printer import Printer, ScalarPrinter
from pinncc.runtime.layout import Layout


class Cpu:
    """A tile lies in vector registers. One thread loops over all neurons."""

    def printer(self, names: Mapping[sp.Symbol, str]) -> Printer:
        return Printer("simd", names)

    def tile(self, array: str, index: int | str) -> str:
        return f"{array}[{index}]"

    def moved(self, array: str, tiles: int) -> str:
        return f"{array} + {tiles}"

    def weight(self, index: str) -> str:
        return f"splat(w, {index})"

    def constant(self, text: str) -> str:
        return f"filled(s, {text})"

    def neurons(self, width: int) -> str:
        return f"for i in range({width}):"

    def once(self, lines: list[str]) -> list[str]:
        """For work that is not repeated for each neuron."""
        return lines

    def accumulate(self, index: str, layer: int, value: str) -> str:
        """Adds to the gradient of a weight that comes after the matrix of hidden `layer`."""
        return f"accumulate(sums, {index}, {value})"

    def call(self, name: str, *tiles: str, backward: bool = False) -> str:
        return f"{name}(w, {', '.join(tiles)}{', g, sums' if backward else ''})"

    def push_forward(self, n: int, shape: str) -> list[str]:
        return [f"push_forward(z{n}, w + W{n}, a{n - 1}, {shape})"]

    def pull_back(self, n: int, shape: str) -> list[str]:
        return [
            f"add_outer(g, W{n}, z{n}, a{n - 1}, back, {shape})",
            f"pull_back(back, w + W{n}, z{n}, {shape})",
        ]

    def first_summand(self, bias: str) -> str:
        return self.weight(bias)

    def store_sums(self, names: Sequence[str]) -> list[str]:
        """Each is a sum over the neurons, and goes to `jets`."""
        return [f"jets[{k}] = {name}" for k, name in enumerate(names)]


@dataclass(frozen=True)
class Cuda(Cpu):
    """Tiles and weights lie in a block's shared memory, m. A thread has one lane, and each row of
    threads takes its own neurons. Names of arrays are places in m."""

    layout: Layout

    def printer(self, names: Mapping[sp.Symbol, str]) -> Printer:
        return ScalarPrinter("math.", names, "real({})")

    def tile(self, array: str, index: int | str) -> str:
        return f"m[{self.moved(array, index)} + lane]"

    def moved(self, array: str, tiles: int | str) -> str:
        count = f"({tiles})" if "+" in str(tiles) else tiles
        return f"{array} + {count}*LANES" if tiles else array

    def weight(self, index: str) -> str:
        return f"m[{index}]"

    def constant(self, text: str) -> str:
        return text

    def neurons(self, width: int) -> str:
        return f"for i in range(row, {width}, ROWS):"

    def once(self, lines: list[str]) -> list[str]:
        return ["if row == 0:", *(f"    {line}" for line in lines)] if lines else []

    def accumulate(self, index: str, layer: int, value: str) -> str:
        matrices = sum(bias - matrix for matrix, bias in self.layout.starts[1:layer])
        return f"m[SUMS + ({index}{f' - {matrices}' if matrices else ''})*LANES + lane] += {value}"

    def call(self, name: str, *tiles: str, backward: bool = False) -> str:
        return f"cuda_{name}({', '.join(tiles)})"

    def push_forward(self, n: int, shape: str) -> list[str]:
        return ["cuda.syncthreads()", f"block_push_forward(z{n}, W{n}, a{n - 1}, {shape})"]

    def pull_back(self, n: int, shape: str) -> list[str]:
        return [
            "cuda.syncthreads()",
            f"block_add_outer(W{n}, z{n}, a{n - 1}, {shape})",
            f"block_pull_back(back, W{n}, z{n}, {shape})",
        ]

    def first_summand(self, bias: str) -> str:
        return f"m[{bias}] if row == 0 else real(0)"

    def store_sums(self, names: Sequence[str]) -> list[str]:
        return [
            *(f"m[SPARE + ({k}*ROWS + row)*LANES + lane] = {name}" for k, name in enumerate(names)),
            f"add_rows(jets, {len(names)})",
        ]
