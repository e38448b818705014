"""Seconds per Adam step in pinncc: the whole of a warm `train` call, over its steps.

Usage: python pinncc_adam.py WORKLOAD float32|float64. Prints one JSON line.
"""

import json
import sys
import time

import sympy as sp
from workloads import WORKLOADS

import pinncc

x, t = sp.symbols("x t")
u = sp.Function("u")


def problem(name, network):
    if name in ("logistic", "forced"):
        y, start = u(t), 0.67 if name == "logistic" else 0
        rate = 1.27 * y * (1 - y) if name == "logistic" else sp.cos(10 * sp.pi * t) - y
        equation, domain, conditions = y.diff(t) - rate, {t: (0, 1)}, {u(0): start}
    elif name == "poisson":
        equation = (u(x) - (1 - x**2) * sp.sin(6 * sp.pi * x)).diff(x, 2)
        domain, conditions = {x: (-1, 1)}, {u(-1): 0, u(1): 0}
    else:
        error = u(x, t) - sp.sin(sp.pi * x) * sp.exp(-t)
        equation, domain = error.diff(x, 2) - error.diff(t), {x: (-1, 1), t: (0, 1)}
        conditions = {u(x, 0): sp.sin(sp.pi * x), u(-1, t): 0, u(1, t): 0}
    return pinncc.Problem(equation, domain=domain, conditions=conditions, network=network)


if __name__ == "__main__":
    name, dtype = sys.argv[1:]
    work = WORKLOADS[name]
    solver = pinncc.compile(problem(name, pinncc.Network(work.layers[1:-1])))
    steps, times = work.steps // 5, []
    for _ in range(4):
        start = time.perf_counter()
        solver.train(pinncc.Adam(steps, lr=0.01), points=work.points, dtype=dtype)
        times.append(time.perf_counter() - start)
    seconds = min(times[1:]) / steps
    print(
        json.dumps(
            {"peer": "pinncc", "workload": name, "dtype": dtype, "seconds_per_step": seconds}
        )
    )
