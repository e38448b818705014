"""Times each feature, warm, at a usual size and at ten times that."""

import argparse
import itertools
import multiprocessing
import os
import runpy
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import sympy as sp
from scipy.integrate import solve_ivp

import pinncc

EXAMPLES = Path(__file__).parents[1] / "examples"
t, r, x = sp.symbols("t r x")
y, u = sp.symbols("y u", cls=sp.Function)
NEW = itertools.count(1)


def seconds(call, budget=1):
    """The best of some warm calls."""
    times = []
    while len(times) < 2 or (sum(times) < budget and len(times) < 200):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def example(name):
    return pinncc.compile(runpy.run_path(str(EXAMPLES / f"{name}.py"))["problem"])


def chain(count):
    """A problem that no cache has seen."""
    links, rate = sp.symbols(f"y:{count}", cls=sp.Function), next(NEW) + time.time() % 1
    equations = [
        b(t).diff(t) - rate * a(t) + b(t) ** 2 for a, b in itertools.pairwise([links[-1], *links])
    ]
    return pinncc.Problem(equations, domain={t: (0, 1)}, conditions={f(0): 1 for f in links})


def forced(end):
    equation = y(t).diff(t) + r * y(t) ** 3 - sp.cos(t)
    return pinncc.compile(
        pinncc.Problem(equation, domain={t: (0, end)}, conditions={y(0): 1}, parameters={r: 1})
    )


def heated(end):
    equation = u(x, t).diff(t) - u(x, t).diff(x, 2) - sp.sin(sp.pi * x) * sp.sin(t)
    conditions = {u(x, 0): 0, u(0, t): 0, u(1, t): 0}
    return pinncc.compile(
        pinncc.Problem(equation, domain={x: (0, 1), t: (0, end)}, conditions=conditions)
    )


def evaluation(solution, count):
    points = solution.model.domain.from_unit(
        np.random.default_rng(0).random((len(solution.model.variables), count))
    )
    return lambda function=solution: function(*points)


def observed(count):
    times = np.linspace(0, 10, count)
    values = forced(10).solve(parameters={r: 2})(times)
    return {"t": times, "y": np.random.default_rng(0).normal(values, 0.01)}


def saved(end):
    forced(end).solve().save(name := f"{end}.npz")
    return name


def features():
    """Each gives the call to time, for a size."""
    logistic = example("logistic")
    return {
        ("check", "unknowns", 3): lambda n: lambda: pinncc.check(chain(n)),
        ("compile", "unknowns", 3): lambda n: lambda: pinncc.compile(chain(n)),
        ("100 steps of L-BFGS", "points", 1000): lambda n: partial(
            logistic.train, pinncc.LBFGS(100), points=n
        ),
        ("10 steps of Levenberg-Marquardt", "points", 1000): lambda n: partial(
            logistic.train, pinncc.LevenbergMarquardt(10), points=n
        ),
        ("solve an ODE", "units of time", 100): lambda n: forced(n).solve,
        ("solve a PDE", "units of time", 10): lambda n: heated(n).solve,
        ("certify an ODE", "units of time", 10): lambda n: partial(
            pinncc.certify, forced(n).solve()
        ),
        ("fit", "observations", 1000): lambda n: partial(forced(10).fit, observed(n)),
        ("sweep", "runs", 1000): lambda n: partial(
            logistic.sweep, parameters={r: np.linspace(1, 3, n)}
        ),
        ("evaluate a solved ODE", "point", 1): lambda n: evaluation(forced(100).solve(), n),
        ("evaluate a solved ODE", "points", 10**6): lambda n: evaluation(forced(100).solve(), n),
        ("evaluate its derivative", "points", 10**6): lambda n: partial(
            evaluation(own := forced(100).solve(), n), own.diff(t)
        ),
        ("evaluate a solved PDE", "points", 10**6): lambda n: evaluation(heated(10).solve(), n),
        ("evaluate a trained ODE", "point", 1): lambda n: evaluation(logistic.train(), n),
        ("evaluate a trained ODE", "points", 10**6): lambda n: evaluation(logistic.train(), n),
        ("load", "units of time", 100): lambda n: partial(pinncc.load, saved(n)),
        ("export to C", "units of time", 100): lambda n: partial(
            forced(n).solve().export, "solution.c"
        ),
    }


def against_exports():
    print("\n| A million points | Exported numpy, ms | pinncc, ms | Ratio |\n|---|--:|--:|--:|")
    solutions = {"solved ODE": forced(100).solve(), "solved PDE": heated(10).solve()}
    solutions |= {
        "trained ODE": example("logistic").train(),
        "trained PDE": example("heat").train(),
    }
    for name, solution in solutions.items():
        solution.export("exported.py")
        call, exported = evaluation(solution, 10**6), runpy.run_path("exported.py")["solution"]
        theirs, ours = seconds(partial(call, exported)), seconds(call)
        print(
            f"| {name} | {1e3 * theirs:,.0f} | {1e3 * ours:,.0f} | {theirs / ours:.1f} |",
            flush=True,
        )


def sweep_scaling():
    rates, logistic, times = np.linspace(0.5, 3, 10_000), example("logistic"), np.linspace(0, 1, 50)

    def ours():
        return logistic.sweep(parameters={r: rates}, tol=1e-9)

    def scipy(method, tol, rates):
        options = {"rtol": tol, "atol": tol, "dense_output": True}
        return [
            solve_ivp(lambda _, y, k=k: k * y * (1 - y), (0, 1), [0.67], method, **options).sol
            for k in rates
        ]

    def error(solutions):
        truth = 67 / (67 + 33 * np.exp(-np.outer(rates[::100], times)))
        return abs(np.reshape([own(times) for own in solutions], truth.shape) - truth).max()

    cores, reached, loops = os.sched_getaffinity(0), error(ours()[::100]), []
    for method in ("DOP853", "LSODA"):
        ladder = 10 ** -np.arange(7, 13.6, 0.5)
        tol = next(
            (tol for tol in ladder if error(scipy(method, tol, rates[::100])) <= reached),
            ladder[-1],
        )
        loops.append(10 * seconds(partial(scipy, method, tol, rates[::10])))

    def on_one_core():
        os.sched_setaffinity(0, {min(cores)})
        ours()
        os.sched_setaffinity(0, cores)

    def share():
        for rate in rates[:: len(cores)]:
            logistic.solve(1e-9, {r: rate})

    def bare_processes():
        """What the machine allows: no result is kept or sent."""
        processes = [multiprocessing.get_context("fork").Process(target=share) for _ in cores]
        for step in ("start", "join"):
            for process in processes:
                getattr(process, step)()

    rounds = [[seconds(call) for call in (on_one_core, ours, bare_processes)] for _ in range(3)]
    alone, together, bare = np.min(rounds, axis=0)
    print(f"\n| 10,000 logistic solves, error {reached:.0e} | Seconds |\n|---|--:|")
    print(f"| a loop over `solve_ivp` | {min(loops):.2f} |\n| `sweep`, one core | {alone:.2f} |")
    print(f"| `sweep`, all cores | {together:.2f} |\n| bare processes, all cores | {bare:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the features that have it")
    word = parser.parse_args().word
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print("| Feature | Size | ms | At ten times the size | Growth |\n|---|---|--:|--:|--:|")
        for (name, unit, size), call_for in features().items():
            if word in name:
                calls = call_for(size), call_for(10 * size)
                rounds = [[seconds(call, 0.2) for call in calls] for _ in range(2)]
                usual, large = 1e3 * np.min(rounds, axis=0)
                cells = (f"{own:,.0f}" if own > 10 else f"{own:.2g}" for own in (usual, large))
                print(
                    f"| {name} | {size:,} {unit} | {' | '.join(cells)} | {large / usual:.1f} |",
                    flush=True,
                )
        if word in "evaluate":
            against_exports()
        if word in "sweep":
            sweep_scaling()


if __name__ == "__main__":
    main()
