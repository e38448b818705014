"""Figures 3 to 5 of Shin, Darbon and Karniadakis, "On the convergence of physics informed neural
networks for linear second-order elliptic and parabolic type PDEs": the error against the number
of points m, with and without the Lipschitz regulariser."""

import math
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
import sympy as sp

import pinncc

x, t = sp.symbols("x t")
u = sp.Function("u")


def poisson(exact, **options):
    return pinncc.Problem(
        (exact - u(x)).diff(x, 2),
        domain={x: (-1, 1)},
        conditions={u(end): exact.subs(x, end) for end in (-1, 1)},
        network=pinncc.Network((50, 50), input_skip=True),
        exact=exact,
        **options,
    )


def heat():
    exact = sp.sin(sp.pi * x) * sp.exp(-t)
    return pinncc.Problem(
        (u(x, t) - exact).diff(x, 2) - (u(x, t) - exact).diff(t),
        domain={x: (-1, 1), t: (0, 1)},
        conditions={u(x, 0): sp.sin(sp.pi * x), u(-1, t): 0, u(1, t): 0},
        network=pinncc.Network((50, 50)),
        constraints="soft",
        exact=exact,
    )


@dataclass(frozen=True)
class Budget:
    points: tuple[int, ...]
    adam_epochs: int
    lbfgs_steps: int
    seeds: int = 1
    most_adam_steps: float = math.inf


@dataclass(frozen=True)
class Study:
    title: str
    problem: pinncc.Problem
    options: dict
    reduced: Budget
    full: Budget


def studies():
    heat_points = tuple(2 * n * n for n in (*range(1, 10), *range(10, 101, 10)))
    return {
        "figure_3": Study(
            "Figure 3: Poisson, solution tanh x, soft conditions",
            poisson(sp.tanh(x), constraints="soft"),
            {"sampling": "grid", "penalty": 0.5},
            reduced=Budget((10, 30, 100, 300, 1000), 2000, 2000),
            full=Budget((1, 3, 10, 30, 100, 300, 1000, 3000, 10_000), 25_000, 15_000),
        ),
        "figure_4": Study(
            "Figure 4: Poisson, solution (1 - x²) sin 6πx, hard conditions",
            poisson((1 - x**2) * sp.sin(6 * sp.pi * x)),
            {"sampling": "grid", "batch": 100},
            reduced=Budget((50, 100, 200, 500, 1000, 2000), 25_000, 3000, most_adam_steps=150_000),
            full=Budget((50, 100, 200, 500, 1000, 2000, 5000), 25_000, 15_000),
        ),
        "figure_5": Study(
            "Figure 5: heat equation, soft conditions",
            heat(),
            {"sampling": "uniform", "batch": 100},
            reduced=Budget((50, 200, 800, 3200), 10_000, 2000, most_adam_steps=10_000),
            full=Budget(heat_points, 10_000, 15_000, seeds=3),
        ),
    }


def errors(study, budget, points, lipschitz):
    """The L2 and H1 errors, averaged over the seeds."""
    batches = max(1, points // study.options.get("batch", points))
    adam = pinncc.Adam(min(budget.adam_epochs * batches, budget.most_adam_steps), lr=0.001)
    options = study.options | {"points": points, "init": "xavier", "lipschitz": lipschitz}
    options["boundary_points"] = max(1, round(math.sqrt(points / 2)))
    solver = pinncc.compile(study.problem)
    found = [
        solver.train(adam, pinncc.LBFGS(budget.lbfgs_steps), seed=seed, **options).true_error["u"]
        for seed in range(budget.seeds)
    ]
    return [np.mean([error[norm] for error in found]) for norm in ("l2", "h1")]


def tables(folder, full):
    header = ("m", "Regularised L²", "Regularised H¹", "Plain L²", "Plain H¹")
    for name, study in studies().items():
        budget = study.full if full else study.reduced
        points = np.array(budget.points)
        table = np.array(
            [
                [*errors(study, budget, m, "theory"), *errors(study, budget, m, None)]
                for m in budget.points
            ]
        )
        rates = np.polyfit(np.log(points), np.log(table), 1)[0]

        figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
        for label, column, style in zip(
            header[1:], table.T, ["o-", "s-", "o-.", "s-."], strict=True
        ):
            axes.loglog(points, column, style, label=label)
        axes.loglog(points, table[0, 0] * points[0] / points, "k:", label="1 / m")
        axes.set(xlabel="points m", ylabel="error", title=study.title)
        axes.legend()
        figure.savefig(folder / f"{name}.png")
        plt.close(figure)

        rows = [
            (f"{m:,}", *(f"{e:.1e}" for e in row)) for m, row in zip(points, table, strict=True)
        ]
        yield study.title, header, [*rows, ("fitted rate", *(f"{rate:.2f}" for rate in rates))]
