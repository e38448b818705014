"""Tables 1 to 7 and Example 4 of "Error Estimates and Generalized Trial Constructions for Solving
ODEs Using Physics-Informed Neural Networks": a 1-16-32-1 tanh network and Adam at 0.01."""

import statistics

import matplotlib.pyplot as plt
import numpy as np
import sympy as sp
from sympy import cos, exp, log, pi, sin, tan

import pinncc

t = sp.symbols("t")
y = sp.Function("y")
SEEDS = range(5)
SIGMOID = 1 / (1 + exp(-t)) - sp.S.Half


def forced(rate):
    wave = 10 * pi * sin(10 * pi * t) + rate * (cos(10 * pi * t) - exp(-rate * t))
    return cos(10 * pi * t) - rate * y(t), 0, wave / (rate**2 + 100 * pi**2)


# The slope, the initial value and the true solution.
EQUATIONS = {
    "logistic": (1.27 * y(t) * (1 - y(t)), 0.67, 67 / (67 + 33 * exp(-1.27 * t))),
    "rational": (
        (4 * t**3 + 3 * t**2 + 6 * t + 2) / (2 * y(t) + 4),
        0,
        sp.sqrt(t**4 + t**3 + 3 * t**2 + 2 * t + 4) - 2,
    ),
    "forced": forced(1),
    "stiff": forced(100),
}

# The equation, points, steps, and the published max error for each phi.
ERROR_TABLES = {
    "Table 1": (
        "logistic",
        10_000,
        1000,
        {
            t: 6.62e-5,
            1 - exp(-t): 2.42e-5,
            sin(t): 8.66e-5,
            SIGMOID: 8.78e-5,
            log(1 + exp(t)) - log(2): 1.48e-4,
        },
    ),
    "Table 2": ("logistic", 10_000, 1000, {t * (t - 0.2): 5.66e-2, t**2: 1.07e-2}),
    "Table 3": (
        "rational",
        10_000,
        1000,
        {t: 3.73e-4, log(1 + t): 4.09e-4, sin(t): 4.06e-4, tan(t): 9.10e-4, 1 - exp(t): 7.86e-4},
    ),
    "Table 4": (
        "rational",
        10_000,
        1000,
        {cos(t): 1.34, (1 - exp(t)) ** 2: 3.71e-2, t * (t - 0.5): 4.38e-1},
    ),
    "Table 5": (
        "forced",
        70,
        10_000,
        {
            t: 2.05e-3,
            log(1 + t): 3.09e-4,
            sin(t): 4.76e-4,
            SIGMOID: 2.16e-3,
            1 - exp(t): 2.84e-3,
            cos(t): 3.53,
            t**2: 1.20e-2,
        },
    ),
}

# The equation, the target error, and the published steps for each penalty weight and each phi.
MOST_STEPS = 10_000
STEP_TABLES = {
    "Table 6": (
        "logistic",
        7e-5,
        {0.1: 700, 1: 1300, 10: 1700, 100: 3600},
        {t: 1100, exp(t) - 1: 1200, SIGMOID: 600, log(1 + t): 500, cos(t): 10_000, t**2: 10_000},
    ),
    "Table 7": (
        "rational",
        7e-4,
        {0.1: 1600, 1: 1100, 10: 1800, 100: 6200},
        {
            t: 700,
            exp(t) - 1: 700,
            sin(t): 800,
            SIGMOID: 800,
            log(1 + t): 1100,
            cos(t): 10_000,
            t**2: 10_000,
        },
    ),
}


def solver(name, phi=None):
    """Without a phi, the initial condition is soft."""
    slope, start, exact = EQUATIONS[name]
    trial = {"constraints": "soft"} if phi is None else {"phi": phi}
    equation = sp.Eq(y(t).diff(t), slope)
    problem = pinncc.Problem(
        equation, domain={t: (0, 1)}, conditions={y(0): start}, exact=exact, **trial
    )
    return pinncc.compile(problem, allow_inadmissible=True)


def variants(name, penalties, factors):
    """A label, a solver and its options for each way to impose the initial condition."""
    for weight in penalties:
        yield f"soft, weight {weight}", solver(name), {"penalty": weight}
    for phi in factors:
        module = solver(name, phi)
        label = str(sp.nsimplify(phi)).replace("**", "^").replace("*", " ")
        yield f"φ = {label}{' (inadmissible)' * (module.verdict != 'admissible')}", module, {}


def runs(module, points, steps, **options):
    # One thread gives the same figures on any number of cores, and loses little on so few points.
    options |= {"points": points, "sampling": "grid", "threads": 1 if points < 1000 else 2}
    return [module.train(pinncc.Adam(steps, lr=0.01), seed=seed, **options) for seed in SEEDS]


def max_error(solution):
    return solution.true_error["y"]["max"]


def median_run(solutions):
    return sorted(solutions, key=max_error)[len(solutions) // 2]


def plot_errors(name, labelled, path):
    times, exact = np.linspace(0, 1, 1001), sp.lambdify(t, EQUATIONS[name][2])
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    for label, solution in labelled:
        left.semilogy(np.minimum.accumulate(solution.history), label=label)
        right.semilogy(times[1:], abs(solution(times) - exact(times))[1:])
    left.set(xlabel="step", ylabel="lowest loss so far", title=name)
    right.set(xlabel="t", ylabel="error", title="the seed with the median error")
    left.legend(fontsize="small")
    figure.savefig(path)
    plt.close(figure)


def error_table(title, folder):
    name, points, steps, published = ERROR_TABLES[title]
    medians = [
        (label, median_run(runs(module, points, steps)))
        for label, module, _ in variants(name, [], published)
    ]
    plot_errors(name, medians, folder / f"{title.lower().replace(' ', '_')}.png")
    rows = [
        (label, f"{theirs:.1e}", f"{max_error(run):.1e}", f"{max_error(run) / theirs:.1f}")
        for (label, run), theirs in zip(medians, published.values(), strict=True)
    ]
    return f"{title}: {name}, max error", ("Trial solution", "Published", "pinncc", "Ratio"), rows


def step_table(title):
    name, target, penalties, factors = STEP_TABLES[title]
    rows = []
    published = [*penalties.values(), *factors.values()]
    for (label, module, options), theirs in zip(
        variants(name, penalties, factors), published, strict=True
    ):
        solutions = runs(module, 70, MOST_STEPS, stop_error=target, **options)
        ours = statistics.median(len(solution.history) for solution in solutions)
        rows.append(
            (label, *(f"{n:,}" if n < MOST_STEPS else "not reached" for n in (theirs, ours)))
        )
    return (
        f"{title}: {name}, steps to a max error of {target:.0e}",
        ("Trial solution", "Published", "pinncc"),
        rows,
    )


def stiff_example(folder):
    """Adam stalls on this problem, so a second column goes on from where it ended."""
    cases = variants("stiff", [0.1, 1, 10, 100], [t, log(1 + t), 1 - exp(-t), cos(t), t**2])
    medians, rows = [], []
    for label, module, options in cases:
        run = median_run(runs(module, 100, MOST_STEPS, **options))
        further = module.train(
            pinncc.LevenbergMarquardt(300), points=300, sampling="chebyshev", start=run, **options
        )
        medians.append((label, run))
        rows.append((label, *(f"{max_error(solution):.1e}" for solution in (run, further))))
    plot_errors("stiff", medians, folder / "example_4.png")
    header = ("Trial solution", "Adam", "then Levenberg-Marquardt")
    return "Example 4: stiff, max error", header, rows


def tables(folder):
    yield from (error_table(title, folder) for title in ERROR_TABLES)
    yield from (step_table(title) for title in STEP_TABLES)
    yield stiff_example(folder)
