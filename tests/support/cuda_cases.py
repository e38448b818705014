"""Compares the CUDA kernels with the CPU's. Run as a script, with a GPU or in numba's simulator."""

import sys

import numpy as np
import sympy as sp

import pinncc
from pinncc import LBFGS, Adam, Network, Problem
from pinncc.runtime.cuda.objective import CudaObjective
from pinncc.runtime.job import Job
from pinncc.runtime.objective import CpuObjective
from support.problems import at, decay, heat, t, u, v, x

SMALL, RATE = Network((5, 4)), sp.Symbol("r")
SYSTEM = [u(t).diff(t) - RATE * v(t), v(t).diff(t) + abs(u(t)) * v(t) ** 2]
ROBIN = [sp.Eq(u(0), 1), sp.Eq(at(u(x), x, 1, 1) + u(1), 0)]
FACES = {u(x, 0): sp.cos(sp.pi * x / 2), at(u(x, t), x, 0, 1): 0, u(1, t): 0}


def system():
    conditions = {u(0): 1, v(0): 0.5}
    return Problem(
        SYSTEM, domain={t: (0, 1)}, conditions=conditions, parameters={RATE: 2}, network=SMALL
    )


def robin():
    network = Network((3, 7, 2), lambda s: s / (1 + sp.exp(-s)), input_skip=True)
    return Problem(
        u(x).diff(x, 2) - u(x) ** 3, domain={x: (0, 1)}, conditions=ROBIN, network=network
    )


CASES = {
    "one block": (lambda: decay(network=SMALL), {"points": 3}),
    "several blocks": (system, {"points": 18}),
    "float32": (lambda: decay(network=Network((4,), sp.sin)), {"points": 6, "dtype": "float32"}),
    "scalars": (robin, {"points": 5}),
    "soft": (lambda: heat(FACES, network=SMALL, constraints="soft"), {"points": 4, "penalty": 3}),
    "linked points": (lambda: heat(FACES, network=SMALL), {"points": 4}),
    "batches": (system, {"points": 13, "batch": 6}),
    "lipschitz": (system, {"points": 15, "lipschitz": 0.1}),
}


def assert_agree(found, expected, tolerance=1e-10):
    assert np.shape(found) == np.shape(expected)
    assert abs(np.subtract(found, expected)).max() <= tolerance * np.abs(expected).max()


def compare(name):
    build, options = CASES[name]
    module, tolerance = pinncc.compile(build()), 1e-4 if "dtype" in options else 1e-10
    job = Job(module.solver, (), options)
    objectives = CudaObjective(job), CpuObjective(job, None)
    for pair in zip(*(own.loss_and_gradient(job.weights) for own in objectives), strict=True):
        assert_agree(*pair, tolerance)
    stages = [Adam(3), *[LBFGS(2)] * (name == "one block")]
    gpu, cpu = (module.train(*stages, device=device, **options) for device in ("cuda", "cpu"))
    assert_agree(gpu.history, cpu.history, tolerance)
    assert_agree(gpu.weights, cpu.weights, tolerance)


def ensemble():
    module, rows = (
        pinncc.compile(system()),
        {"parameters": {"r": [1, 3, 1e200]}, "seeds": [4, 5, 6]},
    )
    with np.errstate(all="ignore"):
        gpu, cpu = (
            module.sweep(Adam(2), Adam(1), points=6, device=d, **rows) for d in ("cuda", "cpu")
        )
    for found, expected in zip(gpu[:2], cpu[:2], strict=True):
        assert_agree(found.history, expected.history)
        assert_agree(found.weights, expected.weights)
    assert isinstance(gpu[2], pinncc.NotConverged)


if __name__ == "__main__":
    for name in sys.argv[1:] or [*CASES, "ensemble"]:
        ensemble() if name == "ensemble" else compare(name)
        print(name, "agrees")
