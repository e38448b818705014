"""The commands that solve a problem for many values of its parameters."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import pinncc
from pinncc import limits
from pinncc.cli import common
from pinncc.cli.common import MATHEMATICS_SAID_NO, Result, Wanted, load_problem
from pinncc.errors import UsageError
from pinncc.text import counted, labelled, listed

CONNECT_SECONDS = 10


def _sigma(context: Any, option: Any, texts: tuple[str, ...]) -> float | dict[str, float] | None:
    if len(texts) == 1 and "=" not in texts[0]:
        return float(click.FLOAT(texts[0]))
    return common.assignments(context, option, texts) or None


@click.command()
@common.problem_file
@click.argument("data", metavar="DATA.csv", type=common.EXISTING)
@click.option(
    "--estimate", multiple=True, metavar="NAME", help="May be repeated.  [default: every parameter]"
)
@click.option(
    "--sigma",
    multiple=True,
    metavar="[NAME=]VALUE",
    callback=_sigma,
    help="The noise's standard deviation.  [default: estimated]",
)
@click.option(
    "--bounds",
    multiple=True,
    type=(str, float, float),
    metavar="NAME LOW HIGH",
    help="An end may be inf.",
)
@click.option("--tol", type=float, help="Of each solve.  [default: 1e-9; 1e-5 for PDEs]")
@common.parameter_values
@common.time_limit
@common.deliveries
@common.reports
def fit(
    file: Path, data: Path, wanted: Wanted, estimate: tuple[str, ...], **options: Any
) -> Result:
    """Estimate parameters from a table of measurements."""
    import numpy as np

    from pinncc.cli.summary import summary

    solver = pinncc.compile(load_problem(file))
    known = solver.solver.model.parameters
    names = [n.strip() for text in estimate for n in ([text] if text in known else text.split(","))]
    options["bounds"] = {name: (low, high) for name, low, high in options["bounds"]}
    solution = solver.fit(data, names or None, **options)
    counts = dict(zip(solution.unknowns, (~np.isnan(solution.data_gaps)).sum(axis=1), strict=True))
    lines = [
        ("data", f"{listed([name])}: {counts[name]:,} values, rms misfit {rms:.3g}")
        for name, rms in solution.misfit.items()
    ]
    if (ratio := solution.reduced_chi_squared) is not None:
        doubt = ": sigma or the model is wrong, and so are the standard errors" if ratio > 4 else ""
        lines.append(("chi-squared", f"{ratio:.3g} for each degree of freedom{doubt}"))
    facts = ("standard_errors", "undetermined", "misfit", "reduced_chi_squared")
    return summary(solution, lines, {name: getattr(solution, name) for name in facts}, wanted)


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise UsageError('--scheduler needs Dask: pip install "pinncc[cluster]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {listed([address])}: {error}") from None
    with client:
        if not client.nthreads():
            click.echo("Waiting for a worker to join the scheduler.", err=True)
        yield client.get_executor(pure=False)


@click.command()
@common.problem_file
@click.option(
    "--vary",
    multiple=True,
    type=(str, float, float, click.IntRange(1)),
    metavar="NAME LOW HIGH COUNT",
    help="Evenly spaced values. Several form a grid.",
)
@click.option("--log", is_flag=True, help="Space the values by equal ratios.")
@click.option("--seeds", default=1, type=click.IntRange(1), help="Runs for each set of values.")
@common.parameter_values
@common.tolerance
@click.option("--time-limit", type=float, help="For each solve, in seconds.  [default: 120]")
@click.option("--steps", type=int, help="Train with so many steps of Adam, instead of solving.")
@click.option("--lr", type=float, help="Adam's learning rate.  [default: 0.01]")
@click.option("--points", type=int, help="Collocation points.  [default: 1000]")
@click.option("--dtype", help="float64 or float32.  [default: float64]")
@click.option("--device", help="cpu or cuda.  [default: cpu]")
@click.option(
    "--scheduler", metavar="ADDRESS", help="Of a Dask cluster.  [default: all local cores]"
)
@click.option("-o", "--output", required=True, type=common.PATH, help="The folder for the results.")
@common.reports
def sweep(
    file: Path,
    vary: Any,
    seeds: int,
    parameters: dict[str, Any],
    steps: int | None,
    log: bool,
    scheduler: str | None,
    output: Path,
    **options: Any,
) -> Result:
    """Solve or train for a grid of parameter values. A rerun skips what is done."""
    import numpy as np

    from pinncc.sweeping.folder import SUMMARY
    from pinncc.sweeping.sweep import Sweep

    names, total = [name for name, *_ in vary], seeds * math.prod(count for *_, count in vary)
    if len({*names, *parameters}) < len(names) + len(parameters):
        raise UsageError("a parameter may be given only once, in --vary or --set")
    if total > limits.SWEEP_RUNS or (not vary and seeds == 1):
        raise UsageError(f"give --vary or --seeds, for up to {limits.SWEEP_RUNS:,} runs in all")
    if log and not all(low * high > 0 for _, low, high, _ in vary):
        raise UsageError("with --log, a range cannot reach 0")
    if steps is None and any(options[name] for name in ("lr", "points", "dtype")):
        raise UsageError("--lr, --points and --dtype are for training, so they need --steps")
    with np.errstate(all="ignore"):
        lines = [(np.geomspace if log else np.linspace)(*ends) for _, *ends in vary]
    rate = {} if (lr := options.pop("lr")) is None else {"lr": lr}
    *columns, seed_column = map(np.ravel, np.meshgrid(*lines, np.arange(seeds), indexing="ij"))
    study = Sweep(
        pinncc.compile(load_problem(file)).solver,
        [] if steps is None else [pinncc.Adam(steps, **rate)],
        parameters | dict(zip(names, columns, strict=True)),
        seed_column,
        {name: value for name, value in options.items() if value is not None},
    )
    with _cluster(scheduler) as executor:
        results = study.run(executor, output, progress=None)
    failures = [str(result) for result in results if isinstance(result, Exception)]
    done = (
        f"{total - len(failures):,} of {counted(total, 'run')}, {study.skipped:,} of them earlier"
    )
    text = [
        ("done", done),
        *(("failed", f"{len(failures):,}; the first: {f}") for f in failures[:1]),
    ]
    facts = {
        "runs": total,
        "skipped": study.skipped,
        "failed": len(failures),
        "summary": str(output / SUMMARY),
    }
    return (
        labelled([*text, ("summary", str(output / SUMMARY))]),
        facts,
        MATHEMATICS_SAID_NO if failures else 0,
    )


COMMANDS = fit, sweep
