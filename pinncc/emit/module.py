"""Gathers the pieces of a solver module and renders them."""

import pprint
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import jinja2

from pinncc.derive.layers import Pass
from pinncc.derive.linearisation import Linearisation
from pinncc.derive.program import Program
from pinncc.derive.terms import TermProgram
from pinncc.emit.equations import equation_parts, reading_parts
from pinncc.emit.formulas import formula_lines, lines_for
from pinncc.emit.naming import Naming
from pinncc.emit.passes import PassCode, pass_code, term_code
from pinncc.emit.targets import Cpu, Cuda
from pinncc.files import GENERATED_MARK, TEMPLATES, fingerprint
from pinncc.intervals.boundary import unit_level
from pinncc.problem.statement import Statement
from pinncc.proofs.report import Report
from pinncc.runtime.layout import Layout
from pinncc.symbolic.floats import exactly
from pinncc.symbolic.symbols import along, derivative
from pinncc.text import printable

LINE_LENGTH = 100


def _comment(text: str) -> str:
    """Whatever the text holds, it stays a comment."""
    lines = textwrap.wrap(
        printable(text), LINE_LENGTH, initial_indent="# ", subsequent_indent="#   "
    )
    return "\n".join(lines)


def _c_comment(text: str) -> str:
    """Neither a comment's marks nor a trigraph can form."""
    return re.sub(r"(?<=/)(?=\*)|(?<=\*)(?=/)|(?<=\?)(?=\?)", " ", printable(text))


def _body(lines: Iterable[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def _literal(value: Any) -> str:
    return pprint.pformat(value, width=LINE_LENGTH - 12, compact=True, sort_dicts=False)


def _keywords(fields: Mapping[str, Any]) -> str:
    return _body(
        f"{name}={_literal(value)},".replace("\n", "\n    ") for name, value in fields.items()
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "comment": _comment,
        "c_comment": _c_comment,
        "body": _body,
        "literal": _literal,
        "keywords": _keywords,
    }
    return environment


def solver_source(program: Program, linearisation: Linearisation, report: Report) -> str:
    statement = program.trial.statement
    naming, exact = Naming(statement), _exact(statement)
    return _render(
        "solver.py.j2",
        program,
        report=report,
        statement=statement,
        tree=statement.to_tree(),
        description=report.description,
        box=tuple((float(low), float(high)) for low, high in statement.box),
        levels=lines_for(
            [unit_level(level, statement.space) for level in statement.space.levels], naming
        ),
        exact_unknowns=tuple(exact),
        exact=lines_for([value for values in exact.values() for value in values], naming),
        equations=equation_parts(linearisation, program.trial),
    )


def extension_source(program: Program) -> str:
    """Further kernels for an existing solver: a new derivative, or a regularised loss."""
    return _render("extension.py.j2", program)


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(mark=GENERATED_MARK, **context)


def _render(template: str, program: Program, **context: Any) -> str:
    naming, layout = Naming(program.trial.statement), Layout(program.layers, program.scalars)
    passes = _passes(program, [*program.losses, *program.derivatives.values()], Cpu())
    cuda_passes = _passes(program, program.losses, Cuda(layout))

    def parts(term: TermProgram) -> dict[str, Any]:
        return {
            "program": term,
            "term": term.term,
            "table": formula_lines(term.table, naming),
            "code": term_code(program, term, passes, Cpu()),
            "cuda": term.term.reduction and term_code(program, term, cuda_passes, Cuda(layout)),
            "columns": 1 + len(term.table.results) - len(term.constants),
            "channels": sum(len(probe.trip.channels) for probe in term.probes),
            "site": {axis: float(location) for axis, location in term.term.site},
        }

    return render(
        template,
        fingerprint=fingerprint(),
        layout=layout,
        passes=passes.values(),
        cuda_passes=cuda_passes.values(),
        losses=[parts(term) for term in program.losses],
        derivatives={orders: parts(term) for orders, term in program.derivatives.items()},
        readings=[
            reading_parts(f"reading_{k}", r, naming) for k, r in enumerate(program.readings, 1)
        ],
        **context,
    )


def _passes(program: Program, terms: Iterable[TermProgram], target: Cpu) -> dict[Pass, PassCode]:
    """Each distinct pass once, named after its highest derivatives."""
    naming, passes, taken = Naming(program.trial.statement), {}, Counter[str]()
    trained = {probe.trip for term in program.losses for probe in term.probes}
    for trip in dict.fromkeys(probe.trip for term in terms for probe in term.probes):
        name = naming.suffix(trip.channels[-1]).lstrip("_") or "value"
        taken[name] += 1
        name = f"{name}_{taken[name]}" if taken[name] > 1 else name
        passes[trip] = pass_code(program, trip, name, trip in trained, target)
    return passes


def _exact(statement: Statement) -> dict[int, list[Any]]:
    """For each unknown whose true solution is given: that, and its gradient."""
    orders = [
        along(0, 0, statement.inputs),
        *(along(a, 1, statement.inputs) for a in range(statement.inputs)),
    ]
    given = ((k, exact) for k, exact in enumerate(statement.exact) if exact is not None)
    return {k: [derivative(exactly(exact), o) for o in orders] for k, exact in given}
