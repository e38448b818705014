"""The vector registers of the CPU that numba compiles for."""

from dataclasses import dataclass

from numba.core import codegen, config

# A tile of points fills three registers: three independent chains hide the latency of each
# operation, and a 4 x 3 block of a matrix product fits sixteen registers exactly.
REGISTERS_PER_TILE = 3


@dataclass(frozen=True)
class Target:
    features: str
    register_bytes: int
    registers: int

    @classmethod
    def with_features(cls, features: str) -> "Target":
        enabled = set(features.split(","))
        if "+avx512f" in enabled:
            return cls(features, register_bytes=64, registers=32)
        if "+avx" in enabled:
            return cls(features, register_bytes=32, registers=16)
        return cls(features, register_bytes=16, registers=32 if "+neon" in enabled else 16)

    def register_lanes(self, itemsize: int) -> int:
        return self.register_bytes // itemsize

    def tile_lanes(self, itemsize: int) -> int:
        return REGISTERS_PER_TILE * self.register_lanes(itemsize)


TARGET = Target.with_features(
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
