"""An Adam step on shapes that nothing was tuned on, beside JAX and the matrix-product peak.

JAX gets the same loss, as one compiled scan. Its derivatives are carried through the layers by
their closed forms, and all that does not depend on the weights is computed beforehand.
"""

import argparse
import time
from dataclasses import replace
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
import sympy as sp

import pinncc
from pinncc.derive import layers
from pinncc.derive.program import derive_program
from pinncc.derive.terms import centre, derive_term, scale
from pinncc.runtime.job import Job
from pinncc.symbolic.symbols import COORDINATES
from pinncc.trial.trial import build_trial

x, y, t = sp.symbols("x y t")
u, *species = sp.symbols("u s:6", cls=sp.Function)
LINE, SHEET, FIELD, WAVE = u(x), u(x, y), u(x, y, t), sp.sin(sp.pi * x)
EQUATIONS = {  # with the variables and the conditions
    "logistic": (LINE.diff(x) - LINE * (1 - LINE), [x], {u(0): 0.1}),
    "oscillator": (LINE.diff(x, 2) + 40 * LINE, [x], {u(0): 0, u(1): 1}),
    "beam": (
        LINE.diff(x, 4) + LINE - 1,
        [x],
        {LINE.diff(x, k).subs(x, end): 0 for k in (0, 1) for end in (0, 1)},
    ),
    "six unknowns": (
        [b(x).diff(x) - a(x) + b(x) ** 2 for a, b in pairwise([*species, species[0]])],
        [x],
        {s(0): k for k, s in enumerate(species)},
    ),
    "Poisson": (SHEET.diff(x, 2) + SHEET.diff(y, 2) + 1, [x, y], [pinncc.OnBoundary(SHEET)]),
    "Burgers": (
        SHEET.diff(y) + SHEET * SHEET.diff(x) - SHEET.diff(x, 2) / 50,
        [x, y],
        {u(x, 0): WAVE, u(0, y): 0, u(1, y): 0},
    ),
    "plate": (
        FIELD.diff(t) - FIELD.diff(x, 2) - FIELD.diff(y, 2) - WAVE,
        [x, y, t],
        [u(x, y, 0), pinncc.OnBoundary(FIELD)],
    ),
}
ACTIVATIONS = {"tanh": sp.tanh, "sine": sp.sin, "sigmoid": lambda z: 1 / (1 + sp.exp(-z))}
SHAPES = [  # equation, widths, activation, points, and anything else
    ("logistic", (7,), "tanh", 20, {}),
    ("oscillator", (7, 7), "tanh", 200, {}),
    ("logistic", (128,), "tanh", 5000, {}),
    ("logistic", (24, 24), "sigmoid", 500, {}),
    ("oscillator", (32, 32, 32), "sine", 1000, {}),
    ("beam", (30, 30), "tanh", 300, {}),
    ("six unknowns", (40, 40), "tanh", 1000, {}),
    ("Poisson", (128, 128), "tanh", 2000, {}),
    ("Burgers", (20,) * 5, "tanh", 2000, {}),
    ("Burgers", (20, 20, 20), "tanh", 1000, {"constraints": "soft"}),
    ("Burgers", (50, 50), "tanh", 10_000, {"batch": 128}),
    ("plate", (32, 32), "tanh", 4000, {}),
    ("logistic", (16, 16), "tanh", 1_000_000, {}),
]


def evaluated(block, known, module="jax"):
    known = dict(known)

    def value(expression):
        symbols = list(expression.free_symbols)
        return sp.lambdify(symbols, expression, module, dummify=True)(*map(known.get, symbols))

    for symbol, expression in block.assignments:
        known[symbol] = value(expression)
    return list(map(value, block.results))


def jax_term(term, trial, place, job):
    """The columns [column][point], and the residuals as a function of the weights and those."""
    program = derive_term(replace(term, reduction=None), trial)
    known = dict(zip(COORDINATES, place.points, strict=False))
    for axis, pair in enumerate(zip(job.scaling.centre, job.scaling.scale, strict=True)):
        known[centre(axis)], known[scale(axis)] = pair
    table = np.broadcast_arrays(place.points[0], *evaluated(program.table, known, "numpy"))[1:]
    [probe], first, inputs = program.probes, len(program.constants), len(place.points)
    channels = probe.trip.channels
    neuron = layers.derive_neuron(trial.statement.activation, probe.trip, *[False] * 4)

    def residuals(weights, table):
        (matrix, biases), *later = weights
        sums = [matrix[c.index(1)] if sum(c) == 1 else 0 for c in channels]
        sums[0] = table[first : first + inputs].T @ matrix
        for matrix, following in later:
            known = dict(zip(map(layers.product, channels), sums, strict=True))
            known[layers.BIAS], biases = biases, following
            known |= zip(neuron.kept, evaluated(neuron.activate, known), strict=True)
            sums = [jet @ matrix for jet in evaluated(neuron.forward, known)]
        sums[0] += biases
        jets = {n: sums[channels.index(n.orders)][:, n.index] for n in probe.jets}
        rows = [*table[:first, 0], *table[first + inputs :]]
        known = jets | dict(zip(program.constants + program.columns, rows, strict=True))
        return evaluated(program.kernel, known)

    return jnp.asarray(np.array(table), job.dtype), residuals


def jax_training(problem, job, steps):
    trial, adam = build_trial(problem.statement), optax.adam(0.001)
    pairs = zip(derive_program(trial).losses, job.places, strict=True)
    tables, functions = zip(*(jax_term(p.term, trial, at, job) for p, at in pairs), strict=True)
    hidden, _ = job.model.layout.unpacked(job.weights.astype(job.dtype))
    start = [(jnp.asarray(matrix.T), jnp.asarray(biases)) for matrix, biases in hidden]
    picks = np.random.default_rng(0).integers(tables[0].shape[1], size=(steps, job.batch or 0))

    def loss(weights, tables):
        parts = (r for f, table in zip(functions, tables, strict=True) for r in f(weights, table))
        return sum(jnp.mean(residual**2) for residual in parts)

    @jax.jit
    def train(weights, tables):
        def step(carry, pick):
            own = (tables[0][:, pick], *tables[1:]) if job.batch else tables
            value, slopes = jax.value_and_grad(loss)(carry[0], own)
            update, state = adam.update(slopes, carry[1])
            return (optax.apply_updates(carry[0], update), state), value

        return jax.lax.scan(step, (weights, adam.init(weights)), picks)[1]

    return lambda: np.asarray(train(start, tables))


def best_seconds(*calls):
    """The calls take turns. The pause lets each one's idle threads stop spinning."""
    times = np.empty((4, len(calls)))
    for turn, k in np.ndindex(times.shape):
        time.sleep(0.15)
        started = time.perf_counter()
        calls[k]()
        times[turn, k] = time.perf_counter() - started
    return times.min(axis=0)


def measure(shape, dtype):
    """Seconds per step in JAX and in pinncc, and our matrix products' rate over numpy's."""
    name, hidden, activation, points, other = shape
    equations, variables, conditions = EQUATIONS[name]
    problem = pinncc.Problem(
        equations,
        domain=dict.fromkeys(variables, (0, 1)),
        conditions=conditions,
        network=pinncc.Network(hidden, ACTIVATIONS[activation]),
        constraints=other.get("constraints", "hard"),
    )
    options = {"points": points, "batch": other.get("batch"), "dtype": dtype}
    job = Job(solver := pinncc.compile(problem).solver, (), options)
    steps = int(np.clip(1e10 / job.flops(job.batch), 10, 10_000))
    theirs, ours = (
        jax_training(problem, job, steps),
        partial(solver.train, pinncc.Adam(steps, 0.001), **options),
    )
    losses = theirs()[:5], ours().history[:5]
    assert job.batch or np.allclose(*losses, rtol=1e-3), losses
    share = sum(a * b for a, b in pairwise(hidden)) / job.model.layout.size
    matrix = np.ones((2000, 2000), dtype)
    jax_time, own, product = best_seconds(theirs, ours, lambda: matrix @ matrix)
    rate, peak = steps * share * job.flops(job.batch) / own, 2 * len(matrix) ** 3 / product
    return jax_time / steps, own / steps, rate / peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, help="of the shapes; by default all")
    numbers = parser.parse_args().numbers or range(len(SHAPES))
    jax.config.update("jax_enable_x64", True)
    print("| Equation | Network | Points | float32, µs | JAX / pinncc | Of peak ", end="")
    print("| float64, µs | JAX / pinncc | Of peak |\n|---|---|" + "--:|" * 7)
    for shape in (SHAPES[k] for k in numbers):
        name, hidden, activation, points, other = shape
        label = ", ".join([name, *(f"{key} {value}" for key, value in other.items())])
        cells = [label, f"{'-'.join(map(str, hidden))} {activation}", f"{points:,}"]
        for dtype in ("float32", "float64"):
            theirs, ours, share = measure(shape, dtype)
            cells += [f"{1e6 * ours:,.1f}", f"{theirs / ours:.1f}", f"{share:.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
