"""The three matrix products of a dense layer, on one register-blocked routine.

A layer's weights are stored as W[output][input]. Its jets are stored as a[neuron][channel], each
entry a tile of points, so no width is ever padded.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pinncc.runtime.simd.lanes import FUSE, I64, broadcast, shuffle
from pinncc.runtime.simd.target import REGISTERS_PER_TILE, TARGET
from pinncc.runtime.simd.tile import Typed

MOST_ROWS = 12  # twelve accumulators already keep the multipliers of any core busy


@dataclass(frozen=True)
class Matrix:
    """Numbers in memory; the strides count numbers."""

    builder: ir.IRBuilder
    start: ir.Value
    row_stride: int
    column_stride: int = 1

    def from_entry(self, row: Any, column: Any) -> "Matrix":
        start = self.start
        for index, stride in ((row, self.row_stride), (column, self.column_stride)):
            step = (
                I64(index * stride)
                if isinstance(index, int)
                else self.builder.mul(index, I64(stride))
            )
            start = self.builder.gep(start, [step], inbounds=True)
        return Matrix(self.builder, start, self.row_stride, self.column_stride)

    def address(self, row: int, column: int, kind: ir.Type) -> ir.Value:
        offset = I64(row * self.row_stride + column * self.column_stride)
        return self.builder.bitcast(
            self.builder.gep(self.start, [offset], inbounds=True), kind.as_pointer()
        )

    def load(self, row: int, column: int, kind: ir.Type) -> ir.Value:
        return self.builder.load(self.address(row, column, kind), align=4)

    def store(self, row: int, column: int, value: ir.Value) -> None:
        self.builder.store(value, self.address(row, column, value.type), align=4)


def _loop(builder: ir.IRBuilder, start: int, count: int, step: int) -> Iterator[ir.Value]:
    """Emits the caller's loop body once, inside a loop that LLVM must leave rolled."""
    with cgutils.for_range(builder, I64(count)) as loop:
        yield builder.add(I64(start), builder.mul(loop.index, I64(step)))
        latch = builder.block
    module = builder.module
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    identity = module.add_metadata([ir.MetaDataString(module, f"loop {len(module.metadata)}")])
    identity.operands = (identity, hint)  # LLVM knows a loop by a node that names itself
    latch.terminator.set_metadata("llvm.loop", identity)


def _blocks(builder: ir.IRBuilder, count: int, largest: int) -> Iterator[tuple[ir.Value, int]]:
    """Loops over `count` items in blocks of nearly equal size; yields (first item, size)."""
    blocks = -(-count // largest)
    size, larger = divmod(count, blocks)
    for start, repeats, length in (
        (0, larger, size + 1),
        (larger * (size + 1), blocks - larger, size),
    ):
        if repeats:
            for first in _loop(builder, start, repeats, length):
                yield first, length


def _multiply_block(
    c: Matrix, a: Matrix, b: Matrix, shape: tuple[int, int, int], register: ir.VectorType, add: bool
) -> None:
    builder, lanes = c.builder, register.count
    rows, depth, columns = shape
    zero = ir.Constant(register, None)
    sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(columns)] for _ in range(rows)]
    for k in _loop(builder, 0, depth, 1):
        a_column, b_row = a.from_entry(0, k), b.from_entry(k, 0)
        right = [b_row.load(0, j * lanes, register) for j in range(columns)]
        for i, row in enumerate(sums):
            left = broadcast(builder, a_column.load(i, 0, register.element), lanes)
            for slot, factor in zip(row, right, strict=True):
                product = builder.fmul(left, factor, flags=FUSE)
                builder.store(builder.fadd(builder.load(slot), product, flags=FUSE), slot)
    for i, row in enumerate(sums):
        for j, slot in enumerate(row):
            value = builder.load(slot)
            if add:
                value = builder.fadd(c.load(i, j * lanes, register), value)
            c.store(i, j * lanes, value)


def _multiply(
    c: Matrix, a: Matrix, b: Matrix, shape: tuple[int, int, int], register: ir.VectorType, add: bool
) -> None:
    """C = A B or C += A B, where `shape` is (rows, depth, registers in a row of B)."""
    builder = c.builder
    rows, depth, columns = shape
    for first, width in _blocks(builder, columns, REGISTERS_PER_TILE):
        column = builder.mul(first, I64(register.count))
        tallest = min(MOST_ROWS, (TARGET.registers - width - 1) // width)
        for row, height in _blocks(builder, rows, tallest):
            parts = c.from_entry(row, column), a.from_entry(row, 0), b.from_entry(0, column)
            _multiply_block(*parts, (height, depth, width), register, add)


def _transposed(builder: ir.IRBuilder, rows: list[ir.Value]) -> list[ir.Value]:
    """Transposes a square of registers by swapping ever smaller off-diagonal blocks."""
    rows, lanes = list(rows), len(rows)
    for size in (lanes >> k for k in range(1, lanes.bit_length())):
        upper = [lanes + k - size if k & size else k for k in range(lanes)]
        lower = [k + size for k in upper]
        for i in range(lanes):
            if not i & size:
                pair = rows[i], rows[i + size]
                rows[i], rows[i + size] = (shuffle(builder, *pair, p) for p in (upper, lower))
    return rows


def _transpose(out: Matrix, a: Matrix, rows: int, columns: int, register: ir.VectorType) -> None:
    """out = A^T, with each row of `out` filled up with zeros to a whole register."""
    builder, lanes = a.builder, register.count
    whole, rest = divmod(rows, lanes)
    for start, repeats, height in ((0, whole, lanes), (whole * lanes, min(rest, 1), rest)):
        for row in _loop(builder, start, repeats, lanes) if repeats else ():
            for column in _loop(builder, 0, columns // lanes, lanes):
                source, target = a.from_entry(row, column), out.from_entry(column, row)
                square = [source.load(i, 0, register) for i in range(height)]
                square += [ir.Constant(register, None)] * (lanes - height)
                for i, value in enumerate(_transposed(builder, square)):
                    target.store(i, 0, value)


def _jets(builder: ir.IRBuilder, tiles: ir.Value, channels: int) -> Matrix:
    """One row for each neuron, holding every point of every channel."""
    register = tiles.type.pointee.element
    start = builder.bitcast(tiles, register.element.as_pointer())
    return Matrix(builder, start, channels * REGISTERS_PER_TILE * register.count)


def _with_shape(
    operands: tuple[Any, ...], shape: Any, routine: Callable[..., None]
) -> Typed | None:
    """Types a product. Its shape, (outputs, inputs, channels), must be written as literals."""
    if not all(isinstance(size, types.IntegerLiteral) for size in shape):
        return None

    def emit(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> None:
        routine(builder, *values[: len(operands)], *(size.literal_value for size in shape))

    return types.void(*operands, *shape), emit


def _apply(
    builder: ir.IRBuilder, out: ir.Value, weights: Matrix, jets: ir.Value, shape: tuple[int, ...]
) -> None:
    rows, depth, channels = shape
    c, b = _jets(builder, out, channels), _jets(builder, jets, channels)
    register = out.type.pointee.element
    _multiply(c, weights, b, (rows, depth, channels * REGISTERS_PER_TILE), register, add=False)


@intrinsic(prefer_literal=True)
def push_forward(_: Any, z: Any, w: Any, a: Any, outputs: Any, inputs: Any, channels: Any) -> Any:
    """z = W a, in every channel."""

    def routine(builder: ir.IRBuilder, z: Any, w: Any, a: Any, *shape: int) -> None:
        _apply(builder, z, Matrix(builder, w, row_stride=shape[1]), a, shape)

    return _with_shape((z, w, a), (outputs, inputs, channels), routine)


@intrinsic(prefer_literal=True)
def pull_back(_: Any, da: Any, w: Any, dz: Any, outputs: Any, inputs: Any, channels: Any) -> Any:
    """da = W^T dz, in every channel."""

    def routine(builder: ir.IRBuilder, da: Any, w: Any, dz: Any, *shape: int) -> None:
        outputs, inputs, channels = shape
        transpose = Matrix(builder, w, row_stride=1, column_stride=inputs)
        _apply(builder, da, transpose, dz, (inputs, outputs, channels))

    return _with_shape((da, w, dz), (outputs, inputs, channels), routine)


@intrinsic(prefer_literal=True)
def add_outer(
    _: Any, g: Any, at: Any, dz: Any, a: Any, spare: Any, outputs: Any, inputs: Any, channels: Any
) -> Any:
    """dW += dz a^T, summed over points and channels, where dW starts at g[at].

    `spare` receives a^T, so that registers run along the rows of dW. The last register of a row
    may reach into the next row, or up to a register past dW, and adds zeros there.
    """

    def routine(
        builder: ir.IRBuilder, g: Any, at: Any, dz: Any, a: Any, spare: Any, *shape: int
    ) -> None:
        outputs, inputs, channels = shape
        register = dz.type.pointee.element
        left, right, room = (_jets(builder, tiles, channels) for tiles in (dz, a, spare))
        columns, depth = -(-inputs // register.count), left.row_stride
        turned = Matrix(builder, room.start, columns * register.count)
        _transpose(turned, right, inputs, depth, register)
        _multiply(
            Matrix(builder, builder.gep(g, [at]), inputs),
            left,
            turned,
            (outputs, depth, columns),
            register,
            add=True,
        )

    return _with_shape((g, types.intp, dz, a, spare), (outputs, inputs, channels), routine)
