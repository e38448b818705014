"""A solution as text and as JSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import pinncc
from pinncc.cli.common import Result, Wanted
from pinncc.runtime.sampling import sample
from pinncc.runtime.solution import Solution
from pinncc.text import labelled, printable

ROWS = {1: 11, 2: 25, 3: 27, 4: 16}  # of the table of values, by the number of inputs


def summary(
    solution: Solution,
    lines: Sequence[tuple[str, str]],
    data: dict[str, Any],
    wanted: Wanted,
    estimate: bool = True,
) -> Result:
    """The problem as understood, then the command's own lines, the true error and some values."""
    model, described, lines = solution.model, solution.described(), list(lines)
    if estimate:
        data = data | {"error_estimate": solution.error_estimate}
        lines += [
            ("estimate", f"{printable(n)}: max error {e:.1e}")
            for n, e in solution.error_estimate.items()
        ]
    if wanted.output:  # first, so that a refusal below loses nothing
        solution.save(wanted.output)
    if wanted.plot:
        solution.plot(wanted.plot)
    if wanted.certify:
        certificate = pinncc.certify(solution)
        data, lines = data | {"certificate": certificate.to_json()}, lines + certificate.lines
    errors = [
        ("true error", f"{printable(name)}: max {e['max']:.1e}, L2 {e['l2']:.1e}, H1 {e['h1']:.1e}")
        for name, e in solution.true_error.items()
    ]
    points = sample(model.domain, "grid", ROWS[len(model.variables)], np.random.default_rng(0))
    table = np.vstack([points, solution(*points)])
    columns = dict(zip(model.variables + model.unknowns, table.tolist(), strict=True))
    text = f"{labelled([*described, *lines, *errors])}\n\n{_table(columns)}"
    facts: dict[str, Any] = {
        "problem": described,
        "verdict": solution.verdict,
        "unknowns": solution.unknowns,
    }
    facts |= {"parameters": solution.parameters, **data, "true_error": solution.true_error}
    return text, facts | {"values": columns}, 0


def _table(columns: dict[str, list[float]]) -> str:
    cells = [
        [printable(name), *(f"{value:.10g}" for value in values)]
        for name, values in columns.items()
    ]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
