"""Arithmetic on a tile in LLVM IR, so that vector routines read as formulas."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils

from pinncc.runtime.simd.target import REGISTERS_PER_TILE

I32, I64 = ir.IntType(32), ir.IntType(64)
FUSE = ("contract",)  # allows fused multiply-add, and keeps NaN, infinity and the order of sums

Operand: TypeAlias = "Lanes | float"


def shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, picks: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(picks)), list(picks)))


def broadcast(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(I32, lanes), None))


def horizontal_sum(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    while (half := vector.type.count // 2) > 0:
        low, high = (shuffle(builder, vector, vector, range(k, k + half)) for k in (0, half))
        vector = builder.fadd(low, high)
    return builder.extract_element(vector, I32(0))


def declare(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Type) -> ir.Function:
    return cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, arguments), name)


@dataclass(frozen=True)
class Lanes:
    """The registers of one tile. Each operation is emitted for all of them before the next."""

    builder: ir.IRBuilder
    registers: tuple[ir.Value, ...]

    @classmethod
    def unpack(cls, builder: ir.IRBuilder, tile: ir.Value) -> "Lanes":
        return cls(builder, tuple(builder.extract_value(tile, k) for k in range(tile.type.count)))

    @classmethod
    def filled(cls, builder: ir.IRBuilder, register: ir.Value) -> "Lanes":
        return cls(builder, (register,) * REGISTERS_PER_TILE)

    def pack(self) -> ir.Value:
        return cgutils.pack_array(self.builder, self.registers)

    @property
    def type(self) -> ir.VectorType:
        return self.registers[0].type

    @property
    def bits(self) -> int:
        element = self.type.element
        if isinstance(element, ir.IntType):
            return int(element.width)
        return 32 if isinstance(element, ir.FloatType) else 64

    def like(self, value: Operand) -> "Lanes":
        if isinstance(value, Lanes):
            return value
        return Lanes.filled(self.builder, ir.Constant(self.type, [value] * self.type.count))

    def map(self, emit: Callable[..., ir.Value], *others: Operand, **options: Any) -> "Lanes":
        rows = zip(self.registers, *(self.like(other).registers for other in others), strict=True)
        return Lanes(self.builder, tuple(emit(*row, **options) for row in rows))

    def __add__(self, other: Operand) -> "Lanes":
        return self.map(self.builder.fadd, other, flags=FUSE)

    def __sub__(self, other: Operand) -> "Lanes":
        return self.map(self.builder.fsub, other, flags=FUSE)

    def __mul__(self, other: Operand) -> "Lanes":
        return self.map(self.builder.fmul, other, flags=FUSE)

    def __truediv__(self, other: Operand) -> "Lanes":
        return self.map(self.builder.fdiv, other)

    def __pow__(self, exponent: int) -> "Lanes":
        if exponent == 1:
            return self
        rest = (self * self) ** (exponent // 2)
        return rest * self if exponent % 2 else rest

    def __neg__(self) -> "Lanes":
        return self.map(self.builder.fneg, flags=FUSE)

    def __gt__(self, other: Operand) -> "Lanes":
        return self.map(lambda a, b: self.builder.fcmp_ordered(">", a, b), other)

    def __lt__(self, other: Operand) -> "Lanes":
        return self.map(lambda a, b: self.builder.fcmp_ordered("<", a, b), other)

    def select(self, chosen: "Lanes", otherwise: Operand) -> "Lanes":
        return self.map(self.builder.select, chosen, chosen.like(otherwise))

    def clipped(self, low: float, high: float) -> "Lanes":
        """NaN passes through."""
        capped = (self > high).select(self.like(high), self)
        return (capped < low).select(self.like(low), capped)

    def polynomial(self, coefficients: Sequence[float]) -> "Lanes":
        """Horner's rule; the constant term comes first."""
        value = self.like(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            value = value * self + coefficient
        return value

    def llvm(self, name: str) -> "Lanes":
        """One of LLVM's elementwise functions, such as `sqrt` or `fabs`."""
        symbol = f"llvm.{name}.v{self.type.count}f{self.bits}"
        function = declare(self.builder, symbol, self.type, self.type)
        return self.map(lambda register: self.builder.call(function, [register]))

    def libm(self, name: str, *others: "Lanes") -> "Lanes":
        """A function of the C library, one lane at a time."""
        builder, number = self.builder, self.type.element
        symbol = f"{name}f" if self.bits == 32 else name
        function = declare(builder, symbol, number, *[number] * (1 + len(others)))

        def each_lane(*registers: ir.Value) -> ir.Value:
            result = cgutils.alloca_once_value(builder, registers[0])
            with cgutils.for_range(builder, I32(self.type.count)) as lane:
                value = builder.call(
                    function, [builder.extract_element(r, lane.index) for r in registers]
                )
                builder.store(
                    builder.insert_element(builder.load(result), value, lane.index), result
                )
            return builder.load(result)

        return self.map(each_lane, *others)

    def unless(self, rare: "Lanes", fallback: Callable[[], "Lanes"]) -> "Lanes":
        """These values, or `fallback()` where `rare` holds. Only such tiles pay for it."""
        builder, flags = self.builder, ir.IntType(self.type.count)
        anywhere = reduce(builder.or_, (builder.bitcast(mask, flags) for mask in rare.registers))
        result = cgutils.alloca_once_value(builder, self.pack())
        with builder.if_then(builder.icmp_unsigned("!=", anywhere, flags(0)), likely=False):
            builder.store(rare.select(fallback(), self).pack(), result)
        return Lanes.unpack(builder, builder.load(result))

    def as_integers(self) -> "Lanes":
        integers = ir.VectorType(ir.IntType(self.bits), self.type.count)
        return self.map(self.builder.bitcast, typ=integers)

    def as_floats(self) -> "Lanes":
        element = ir.FloatType() if self.bits == 32 else ir.DoubleType()
        return self.map(self.builder.bitcast, typ=ir.VectorType(element, self.type.count))

    def folded(self) -> ir.Value:
        """The sum of the registers."""
        return reduce(self.builder.fadd, self.registers)
