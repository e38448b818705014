"""numba's view of a tile, one number for each of a few dozen points, and of pointers to tiles."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from pinncc.runtime.simd.lanes import Lanes, broadcast, horizontal_sum
from pinncc.runtime.simd.target import REGISTERS_PER_TILE, TARGET

Typed = tuple[Any, Callable[..., Any]]  # what an intrinsic returns: a signature and its emitter


class Tile(types.Type):
    def __init__(self, number: types.Float) -> None:
        self.number = number
        self.register_lanes = TARGET.register_lanes(number.bitwidth // 8)
        super().__init__(f"Tile({number} x {REGISTERS_PER_TILE * self.register_lanes})")


@register_model(Tile)
class TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        register = ir.VectorType(manager.lookup(tile.number).get_value_type(), tile.register_lanes)
        super().__init__(manager, tile, ir.ArrayType(register, REGISTERS_PER_TILE))


def _as_lanes(context: Any, builder: ir.IRBuilder, value: Any, given: Any, tile: Tile) -> Lanes:
    if given == tile:
        return Lanes.unpack(builder, value)
    # A literal takes the tile's precision, so float32 code is never promoted.
    number = context.cast(builder, value, given, tile.number)
    return Lanes.filled(builder, broadcast(builder, number, tile.register_lanes))


def elementwise(formula: Callable[..., Lanes], arguments: Sequence[Any]) -> Typed | None:
    """Types and emits `formula` on tiles and plain numbers, of which one must be a tile."""
    tile = next((given for given in arguments if isinstance(given, Tile)), None)
    if tile is None or not all(isinstance(given, Tile | types.Number) for given in arguments):
        return None

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        pairs = zip(values, signature.args, strict=True)
        return formula(*(_as_lanes(context, builder, *pair, tile) for pair in pairs)).pack()

    return tile(*arguments), emit


def _define_operator(
    symbol: Any, define: Callable[[Sequence[Any]], Typed | None], *patterns: tuple[Any, ...]
) -> None:
    """numba's `overload` would compile a function for each use; this emits the IR in place."""

    @infer_global(symbol)
    class Template(AbstractTemplate):
        prefer_literal = True

        def generic(self, arguments: Sequence[Any], keywords: Any) -> Any:
            typed = define(arguments)
            return typed and typed[0]

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        typed = define(signature.args)
        return typed and typed[1](context, builder, signature, values)

    for pattern in patterns:
        lower_builtin(symbol, *pattern)(lower)


def _define_arithmetic(symbol: Any, formula: Callable[..., Lanes]) -> None:
    patterns = (Tile, Tile), (Tile, types.Number), (types.Number, Tile), (Tile,)
    _define_operator(symbol, lambda arguments: elementwise(formula, arguments), *patterns)


for _symbol in (operator.add, operator.sub, operator.mul, operator.truediv, operator.neg):
    _define_arithmetic(_symbol, _symbol)
_define_arithmetic(operator.iadd, operator.add)


def _whole_power(arguments: Sequence[Any]) -> Typed | None:
    tile, exponent = arguments
    if not (isinstance(exponent, types.IntegerLiteral) and exponent.literal_value > 0):
        return None
    return elementwise(lambda base, _: base**exponent.literal_value, (tile, exponent))


def _offset_pointer(arguments: Sequence[Any]) -> Typed | None:
    pointer, offset = arguments
    if not (isinstance(pointer, types.CPointer) and isinstance(offset, types.Integer)):
        return None
    return pointer(pointer, types.intp), lambda _, builder, __, at: builder.gep(at[0], [at[1]])


_define_operator(operator.pow, _whole_power, (Tile, types.IntegerLiteral))
_define_operator(operator.add, _offset_pointer, (types.CPointer, types.Integer))


@intrinsic
def splat(_: Any, numbers: Any, index: Any) -> Typed:
    """A tile with `numbers[index]` in every lane."""
    tile = Tile(numbers.dtype)

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        number = builder.load(builder.gep(values[0], [values[1]]))
        return _as_lanes(context, builder, number, tile.number, tile).pack()

    return tile(numbers, types.intp), emit


@intrinsic
def filled(_: Any, tiles: Any, number: Any) -> Typed:
    """A tile with `number` in every lane, in the precision of `tiles`."""
    tile = tiles.dtype

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return _as_lanes(context, builder, values[1], number, tile).pack()

    return tile(tiles, number), emit


@intrinsic
def as_tiles(_: Any, numbers: Any) -> Typed:
    """The same memory, a tile at a time. It must be aligned to a register."""
    tiles = types.CPointer(Tile(numbers.dtype))

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return builder.bitcast(values[0], context.get_value_type(tiles))

    return tiles(numbers), emit


@intrinsic
def as_numbers(_: Any, tiles: Any) -> Typed:
    """The same memory, a lane at a time."""
    numbers = types.CPointer(tiles.dtype.number)

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return builder.bitcast(values[0], context.get_value_type(numbers))

    return numbers(tiles), emit


@intrinsic
def tiles_at(_: Any, tiles: Any, address: Any) -> Typed:
    """A pointer like `tiles`, to the given address."""
    return tiles(tiles, address), lambda _, builder, __, at: builder.inttoptr(at[1], at[0].type)


@intrinsic
def accumulate_by_point(_: Any, rows: Any, index: Any, tile: Any) -> Typed:
    """Like `accumulate`, but each point keeps a sum of its own."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> None:
        slot = builder.gep(values[0], [values[1]])
        total = Lanes.unpack(builder, builder.load(slot)) + Lanes.unpack(builder, values[2])
        builder.store(total.pack(), slot)

    return types.void(rows, types.intp, tile), emit


def _partial_sum(builder: ir.IRBuilder, sums: ir.Value, index: ir.Value) -> ir.Value:
    register = sums.type.pointee.element
    return builder.gep(builder.bitcast(sums, register.as_pointer()), [index])


@intrinsic
def accumulate(_: Any, sums: Any, index: Any, tile: Any) -> Typed:
    """Adds a tile to running sum `index`, which stays one register wide until `drain`."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> None:
        slot = _partial_sum(builder, values[0], values[1])
        addend = Lanes.unpack(builder, values[2]).folded()
        builder.store(builder.fadd(builder.load(slot), addend), slot)

    return types.void(sums, types.intp, tile), emit


@intrinsic
def drain(_: Any, sums: Any, index: Any) -> Typed:
    """Running sum `index` as one number. The sum starts again from zero."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> ir.Value:
        slot = _partial_sum(builder, values[0], values[1])
        register = builder.load(slot)
        builder.store(ir.Constant(register.type, None), slot)
        return horizontal_sum(builder, register)

    return sums.dtype.number(sums, types.intp), emit
