"""The commands that work on a saved solution."""

from pathlib import Path

import click

import pinncc
from pinncc import limits
from pinncc.cli import common
from pinncc.cli.common import Result, Wanted
from pinncc.errors import UsageError
from pinncc.text import counted, listed

GRID_LINES = {1: 101, 2: 101, 3: 21, 4: 11}  # by the number of inputs


@click.command("eval")
@common.solution_file
@click.option(
    "--grid",
    type=click.IntRange(2),
    help="Values along each variable.  [default: 101; fewer past two variables]",
)
@click.option(
    "--at",
    type=common.EXISTING,
    metavar="POINTS.csv",
    help="A table with a column for each variable.",
)
@click.option(
    "-o",
    "--output",
    type=common.PATH,
    callback=common.output_file(".csv"),
    help="[default: print the table]",
)
@common.reports
def evaluate(file: Path, grid: int | None, at: Path | None, output: Path | None) -> Result:
    """Tabulate a saved solution, as CSV."""
    import numpy as np

    from pinncc.files import write_atomically
    from pinncc.tables import as_csv, read_table

    if at and (grid or (output and output.exists() and output.samefile(at))):
        raise UsageError("--at takes neither --grid, nor its own file as the output")
    model = (solution := pinncc.load(file)).model
    if at:
        columns = read_table(at, model.variables, model.unknowns)  # so that T is not taken for t
        points = np.array([columns[name] for name in model.variables])
        if np.isnan(points).any() or not points.size:
            raise UsageError(
                f"{at} must have points, each with a value of {listed(model.variables)}"
            )
    else:
        if (grid := grid or GRID_LINES[len(model.variables)]) ** len(
            model.variables
        ) > limits.TABLE_ROWS:
            raise UsageError(
                f"a table may have {limits.TABLE_ROWS:,} rows; choose a smaller --grid"
            )
        lines = [np.linspace(low, high, grid) for low, high in model.domain.box]
        points = np.reshape(np.meshgrid(*lines, indexing="ij"), (len(lines), -1))
        points = points[:, model.domain.in_region(points)]
    names, table = model.variables + model.unknowns, np.vstack([points, solution(*points)])
    text = as_csv([names]) + "".join(f"{','.join(map(repr, row))}\n" for row in table.T.tolist())
    if output is None:
        return text.removesuffix("\n"), dict(zip(names, table.tolist(), strict=True)), 0
    write_atomically(output, text)
    return f"Wrote {counted(table.shape[1], 'row')} to {output}.", {"output": str(output)}, 0


@click.command()
@common.solution_file
@click.option("-o", "--output", required=True, type=common.PATH, help="A .py or .c file.")
@common.reports
def export(file: Path, output: Path) -> Result:
    """Write a saved solution as stand-alone Python or C."""
    pinncc.load(file).export(output)
    return f"Wrote {output}.", {"output": str(output)}, 0


@click.command()
@common.solution_file
@common.deliveries
@common.reports
def show(file: Path, wanted: Wanted) -> Result:
    """Describe, plot or certify a saved solution or a checkpoint."""
    from pinncc.cli.summary import summary

    solution = pinncc.load(file)
    lines = [] if solution.loss is None else [("loss", f"{solution.loss:.2e}")]
    return summary(solution, lines, {"loss": solution.loss}, wanted, solution.errors is not None)


COMMANDS = evaluate, export, show
