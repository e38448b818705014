"""Explicit SIMD for numba: the language that kernels are written in."""
