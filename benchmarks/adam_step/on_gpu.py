"""On a GPU: checks agreement with the CPU, then times Adam beside JAX. It needs no network.

Where python-flint is missing, run `--prepare` elsewhere first, and copy its folder over.
"""

import argparse
import importlib.util
import os
import runpy
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from run import microseconds
from workloads import WORKLOADS

import pinncc

PRECISIONS = {"float32": 1e-3, "float64": 1e-9}  # and how closely ten steps must agree
ENSEMBLE = 4096


def prepare(folder):
    from pinncc_adam import problem

    folder.mkdir(parents=True, exist_ok=True)
    for name, work in WORKLOADS.items():
        pinncc.compile(problem(name, pinncc.Network(work.layers[1:-1])), folder / f"{name}.py")


def require_agreement(label, run, dtype):
    gpu, again, cpu = (np.array([s.history for s in run(d)]) for d in ("cuda", "cuda", "cpu"))
    gap = abs(gpu / cpu - 1).max()
    print(f"{label}, {dtype}: the losses differ by {gap:.0e}", flush=True)
    if not (gap < PRECISIONS[dtype] and np.array_equal(gpu, again)):
        sys.exit("The GPU does not agree with the CPU, or with itself.")


def check(solvers):
    def training(name, *stages, **options):
        options |= {"points": WORKLOADS[name].points}
        return lambda device: [solvers[name].train(*stages, device=device, **options)]

    def ensemble(device):
        return solvers["forced"].sweep(adam, seeds=range(5), points=70, device=device, **single)

    adam, single = pinncc.Adam(10, lr=0.001), {"dtype": "float32"}
    for name in WORKLOADS:
        for dtype in PRECISIONS:
            require_agreement(name, training(name, adam, dtype=dtype), dtype)
    require_agreement(
        "batches and L-BFGS", training("heat", adam, pinncc.LBFGS(3), batch=100), "float64"
    )
    require_agreement("ensemble", ensemble, "float32")


def sanitise(folder):
    if not (sanitiser := shutil.which("compute-sanitizer")):
        print("compute-sanitizer is not installed, so it was not run.")
        return
    for tool in ("memcheck", "racecheck"):
        command = [sys.executable, __file__, "--check", "--folder", folder]
        subprocess.run([sanitiser, "--tool", tool, "--error-exitcode", "1", *command], check=True)


def per_step(train, steps):
    """Microseconds, for the whole of a warm call."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        train(pinncc.Adam(steps, lr=0.01))
        times.append(time.perf_counter() - started)
    return 1e6 * min(times) / steps


def timings(solvers):
    def row(label, dtype, jax, own):
        print(f"| {label} | {dtype} | {jax:,.1f} | {own:,.1f} | {jax / own:.1f} |", flush=True)

    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["JAX_PLATFORMS"] = "cuda"  # so that JAX fails rather than use the CPU
    print("\n| Workload | Precision | JAX | pinncc | JAX / pinncc |\n|---|---|--:|--:|--:|")
    for name, work in WORKLOADS.items():
        for dtype in PRECISIONS:
            train = partial(solvers[name].train, points=work.points, dtype=dtype, device="cuda")
            row(name, dtype, microseconds("jax", name, dtype), per_step(train, work.steps))
    options = {"seeds": range(ENSEMBLE), "points": 70, "dtype": "float32", "device": "cuda"}
    own = per_step(partial(solvers["forced"].sweep, **options), WORKLOADS["forced"].steps)
    jax = microseconds("jax", "forced", "float32", str(ENSEMBLE))
    row(f"{ENSEMBLE:,} x forced", "float32", jax, own)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("results/solvers"))
    parser.add_argument("--prepare", action="store_true", help="only write the solvers")
    parser.add_argument("--check", action="store_true", help="only check agreement")
    options = parser.parse_args()
    if options.prepare or (importlib.util.find_spec("flint") and not options.check):
        prepare(options.folder)
    if not options.prepare:
        solvers = {n: runpy.run_path(str(options.folder / f"{n}.py"))["solver"] for n in WORKLOADS}
        check(solvers)
        if not options.check:
            timings(solvers)
            sanitise(options.folder)


if __name__ == "__main__":
    main()
