"""The same generated code on other vector units."""

import platform

import pytest
from support.processes import python

from pinncc.runtime.simd.target import TARGET, Target

AGAINST_ORACLE = """
import numpy as np, sympy as sp, pinncc
from support.oracle import Oracle, assert_matches
from support.problems import decay
problem = decay(order=2, network=pinncc.Network((19, 7, 13)), phi=sp.sin(sp.Symbol("t")) ** 2)
solver, points = pinncc.compile(problem), np.linspace(0, 1, 53)[:, None]
reference = Oracle(problem).mean_square(problem.statement.equations, points)
for dtype, tolerance in [("float64", 1e-10), ("float32", 1e-4)]:
    weights = solver.initial_weights(0).astype(dtype)
    assert_matches(*solver.loss_and_gradient(weights, points), reference, weights, tolerance)
    solution = solver.train(pinncc.Adam(200), points=points, dtype=dtype, threads=2)
    assert solution.loss < solution.history[0] / 100
from pinncc.runtime.simd.target import TARGET
print(TARGET.register_bytes)
"""
SOLVING = """
solution = pinncc.solve(decay(order=2))
assert abs(solution(points) - np.cos(points)).max() < 1e-8
assert abs(solution.diff()(points) + np.sin(points)).max() < 1e-7
"""
x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 CPU")


@pytest.mark.parametrize(
    ("features", "shape"),
    [
        ("+avx,+avx2,+avx512f", (64, 32)),
        ("+avx,+avx2,-avx512f", (32, 16)),
        ("+neon", (16, 32)),
        ("", (16, 16)),
    ],
)
def test_registers_follow_the_features(features, shape):
    target = Target.with_features(features)
    assert (target.register_bytes, target.registers) == shape


def test_generic_target():
    assert python(AGAINST_ORACLE + SOLVING, NUMBA_CPU_NAME="generic").split() == ["16"]


@pytest.mark.skipif("+avx2" not in TARGET.features.split(","), reason="needs AVX2")
def test_avx2_target():
    output = python(
        AGAINST_ORACLE + SOLVING, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx,+avx2,+fma"
    )
    assert output.split() == ["32"]


def test_the_tiles_and_blocks_of_avx512():
    """LLVM splits registers that the CPU lacks, so this runs anywhere."""
    widen = """
import dataclasses
from pinncc.runtime.simd import target
target.TARGET = dataclasses.replace(target.TARGET, register_bytes=64, registers=32)
"""
    assert python(widen + AGAINST_ORACLE).split() == ["64"]


@x86
def test_avx512_code_uses_whole_registers_and_no_float64():
    """Compiled only, never run."""
    code = """
        import numba, numpy as np, pinncc, types
        from support.problems import decay
        solver = pinncc.compile(decay())
        for kernel in (solver.forward_t, solver.backward_t):
            signature, scope = kernel.specialised(np.dtype("float32"))
            function = types.FunctionType(kernel.function.__code__, scope | globals())
            compiled = numba.njit(signature, no_cpython_wrapper=True)(function)
            print(compiled.inspect_asm(signature.args))
    """
    features = "+avx,+avx2,+fma,+avx512f,+avx512dq,+avx512vl,+avx512bw"
    assembly = python(code, NUMBA_CPU_NAME="skylake-avx512", NUMBA_CPU_FEATURES=features)
    fused = [
        line for line in assembly.splitlines() if line.strip().startswith(("vfmadd", "vfnmadd"))
    ]
    assert len(fused) > 50
    assert all("zmm" in line and line.split()[0].endswith("ps") for line in fused)
