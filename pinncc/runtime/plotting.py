"""Figures of a solution: curves or fields above, the error or the residual beneath."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import CenteredNorm, LogNorm
from matplotlib.figure import Figure

from pinncc.errors import UsageError
from pinncc.files import as_path, write_atomically
from pinncc.runtime.memory import Array
from pinncc.runtime.true_error import exact_values
from pinncc.text import printable

if TYPE_CHECKING:
    from pinncc.runtime.solution import Solution

CURVE_POINTS, FIELD_LINES = 2001, 151
MOST_COLUMNS = 4
MISFIT = "data - solution"
SHARED_AXES_RANGE = 15  # unknowns that differ more in size get a panel each


def _label(name: str) -> str:
    """matplotlib would read dollar signs as mathematics."""
    return printable(name).replace("$", r"\$")


def _beneath(solution: "Solution", points: Array, values: Array) -> tuple[str, Array]:
    model = solution.model
    if len(model.exact_unknowns) == len(model.unknowns):
        return "|error|", abs(values - exact_values(model, solution.parameter_values, points)[:, 0])
    return "|residual|", abs(np.reshape(solution.residual(*points), values.shape))


def plot(solution: "Solution", target: Any) -> Figure:
    if target is None:
        from matplotlib import pyplot  # it chooses a back end, which a file does not need

        target = pyplot.figure()
    if isinstance(target, Figure):
        _draw(solution, target)
        return target
    path = as_path(target, "what to plot on, unless it is a matplotlib Figure,")
    figure, content = plot(solution, Figure()), io.BytesIO()
    if (kind := path.suffix[1:].lower()) not in figure.canvas.get_supported_filetypes():
        raise UsageError(f"{path} must end in .png, .svg, .pdf or another of matplotlib's formats")
    figure.savefig(content, format=kind, dpi=120)
    write_atomically(path, content.getvalue())
    return figure


def _draw(solution: "Solution", figure: Any) -> None:
    figure.set_layout_engine("constrained")
    (_curves if len(solution.model.variables) == 1 else _fields)(solution, figure)
    if solution.verdict != "admissible":
        figure.suptitle(f"{solution.verdict} trial solution", color="red")


def _curves(solution: "Solution", figure: Any) -> None:
    model, [(low, high)] = solution.model, solution.model.domain.box
    # Points within each piece too, so that a thin layer shows.
    within = np.linspace(solution.surface.boxes[:, 0, 0], solution.surface.boxes[:, 0, 1], 12)
    x = np.unique([*np.linspace(low, high, CURVE_POINTS), *within.ravel().clip(low, high)])
    values = np.reshape(solution(x), (len(model.unknowns), -1))
    sizes = np.nanmax(abs(values), axis=1)
    apart = sizes.max() > SHARED_AXES_RANGE * sizes.min() and len(sizes) <= MOST_COLUMNS
    panels = len(sizes) if apart else 1
    figure.set_size_inches(7, 2.5 + 2 * panels)
    *above, below = figure.subplots(panels + 1, sharex=True, height_ratios=[2] * panels + [1])
    seen, gaps = solution.observations, solution.data_gaps
    title, small = _beneath(solution, x[None], values)
    for k, name in enumerate(map(_label, model.unknowns)):
        axes, colour = above[k % panels], f"C{k % 10}"
        axes.plot(x, values[k], colour)
        axes.set_ylabel(name if panels == len(sizes) else "")
        if seen is None:
            below.plot(x, np.where(small[k] > 0, small[k], np.nan), ".", color=colour, markersize=1)
        else:
            axes.scatter(seen.points[0], seen.values[k], s=12, color=colour)
            below.scatter(seen.points[0], gaps[k], s=12, color=colour)
    if panels < len(sizes):
        above[0].legend(above[0].lines, map(_label, model.unknowns), ncols=-(-len(sizes) // 8))
    below.set(xlabel=_label(model.variables[0]), ylabel=title if seen is None else MISFIT)
    if seen is None and len(shown := small[(small > 0) & (small < np.inf)]):
        below.set(yscale="log", ylim=(max(shown.min(), shown.max() / 1e8) / 10, shown.max() * 10))


def _fields(solution: "Solution", figure: Any) -> None:
    """Over the first two inputs, with any others at the middle of their ranges."""
    model, line = solution.model, np.linspace(0, 1, FIELD_LINES)
    fractions = np.full((len(model.variables), FIELD_LINES**2), 0.5)
    fractions[:2] = np.reshape(np.meshgrid(line, line), (2, -1))
    points = model.domain.from_unit(fractions)
    inside = model.domain.in_region(points)
    values = np.reshape(solution(*points[:, inside]), (len(model.unknowns), -1))
    title, small = _beneath(solution, points[:, inside], values)
    names, variables = list(map(_label, model.unknowns)), list(map(_label, model.variables))
    fixed = "".join(
        f", {name} = {at:.4g}" for name, at in zip(variables[2:], points[2:, 0], strict=True)
    )
    columns = min(len(names), MOST_COLUMNS)
    bands = -(-len(names) // columns)
    figure.set_size_inches(1 + 4.2 * columns, 7 * bands)

    def mesh(axes: Any, data: Array, **style: Any) -> Any:
        field = np.full(len(inside), np.nan)
        field[inside] = data
        grids = np.reshape([*points[:2], field], (3, FIELD_LINES, -1))
        return axes.pcolormesh(*grids, rasterized=True, **style)

    for k, name in enumerate(names):
        first = 2 * (k // columns) * columns + k % columns + 1
        above, below = (
            figure.add_subplot(2 * bands, columns, first + row * columns) for row in (0, 1)
        )
        if name in map(_label, solution.misfit) and (seen := solution.observations):
            style = {"c": solution.data_gaps[k], "norm": CenteredNorm(), "cmap": "coolwarm"}
            lower, heading = below.scatter(*seen.points[:2], **style), MISFIT
        else:
            top = np.max(small[k], initial=1e-300, where=np.isfinite(small[k]))
            lower = mesh(
                below, small[k].clip(top / 1e4), norm=LogNorm(top / 1e4, top), cmap="magma"
            )
            heading = title
        for axes, drawn, text in (
            (above, mesh(above, values[k]), name + fixed),
            (below, lower, heading),
        ):
            figure.colorbar(drawn, ax=axes)
            axes.set(xlabel=variables[0], ylabel=variables[1], title=text)
