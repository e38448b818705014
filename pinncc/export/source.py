"""A solution as a file of Python or C."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

from pinncc.derive.activation import derive_activation
from pinncc.emit.module import render
from pinncc.emit.printer import Printer, ScalarPrinter
from pinncc.errors import UsageError
from pinncc.export.formula import trials_of
from pinncc.files import write_generated
from pinncc.intervals.boundary import unit_level
from pinncc.problem.statement import Statement
from pinncc.runtime.domain import END_TOLERANCE, LEVEL_TOLERANCE
from pinncc.runtime.memory import Array
from pinncc.runtime.parts import Part
from pinncc.runtime.solution import Solution
from pinncc.symbolic.block import Block
from pinncc.symbolic.functions import SPECIAL, Where
from pinncc.symbolic.symbols import COORDINATES, SCALAR, jets_in
from pinncc.text import labelled, listed


class _Numpy(Printer):
    def _member(self, name: str) -> str:
        if name in ("erf", "erfc", "gamma"):
            return f"np.vectorize(math.{name}, otypes=[float])"
        return f"np.{'arc' + name[1:] if name.startswith('a') else name}"

    def _print_Where(self, switch: Where) -> str:
        return "np.where({} > 0, {}, {})".format(*map(self._print, switch.args))


class _C(ScalarPrinter):
    def _member(self, name: str) -> str:
        return {"inf": "INFINITY", "nan": "NAN", "power": "pow", "gamma": "tgamma"}.get(name, name)

    def _print_Where(self, switch: Where) -> str:
        return "({} > 0 ? {} : {})".format(*map(self._print, switch.args))

    def _raised(self, base: str, exponent: int) -> str:
        return f"pow({base}, {exponent})"


def _numbers(array: Array) -> str:
    """Separated by commas, each with all its bits."""
    if not np.isfinite(array).all():
        raise UsageError("the solution's weights are not finite")
    return textwrap.fill(", ".join(map(repr, np.ravel(array).tolist())), 96)


class _Writer:
    def __init__(self, solution: Solution, in_c: bool) -> None:
        self.solution, self.in_c = solution, in_c
        self.statement = Statement.from_tree(solution.model.tree)

    def code(self, block: Block, names: dict[sp.Symbol, str]) -> dict[str, Any]:
        values = [*block.results, *(value for _, value in block.assignments)]
        lacking = {type(c).__name__ for v in values for c in v.atoms(*SPECIAL) if c.free_symbols}
        if lacking := lacking - {"gamma"}:
            raise UsageError(
                f"the solution's formula uses {listed(sorted(lacking))}, which "
                f"{'C' if self.in_c else 'numpy'} lacks; use to_sympy"
            )
        spell = _C("", names, "{}") if self.in_c else _Numpy("np", names)
        return {"steps": spell.assignments(block), "results": list(map(spell, block.results))}

    def part(self, part: Part) -> dict[str, Any]:
        trials = trials_of(part, self.statement, self.solution)
        jets, axes = jets_in(*trials), range(self.statement.inputs)
        names = {jet: f"n[{k}]" for k, jet in enumerate(jets)}
        names |= {COORDINATES[a]: f"{'s' if part.is_windows else 'x'}[{a}]" for a in axes}
        tables = [part.weights[jet.index, jet.family == SCALAR] for jet in jets]
        starts = np.cumsum([0, *(table.shape[1] for table in tables)]).tolist()
        passes: dict[tuple[int, ...], list[tuple[int, int, int]]] = {}
        for k, jet in enumerate(jets):  # a scalar reads only the constant feature of any pass
            varying = tuple(int(jet.family == SCALAR or a not in dict(jet.site)) for a in axes)
            passes.setdefault(varying, []).append((k, starts[k], starts[k + 1] - starts[k]))
        return {
            "pieces": len(part.boxes),
            "is_windows": part.is_windows,
            "boxes": _numbers(part.boxes),
            "origins": _numbers(part.origins),
            "scales": _numbers(part.scales),
            "weights": _numbers(np.hstack(tables)),
            "width": starts[-1],
            "outputs": len(jets),
            "passes": passes,
            "trial": self.code(Block.computing(trials), names),
        }

    def source(self) -> str:
        statement, model = self.statement, self.solution.model
        parts, activation = (
            self.solution.surface.parts(model),
            derive_activation(statement.activation, 0),
        )
        layers = [np.column_stack([biases, matrix]) for matrix, biases in parts[0].features.layers]
        box, levels = np.array(model.domain.box), statement.space.levels
        slack = END_TOLERANCE * abs(box).max(axis=1, keepdims=True) * [-1, 1]
        usage = [("arguments", listed(model.variables)), ("results", listed(model.unknowns))]
        return render(
            "export.c.j2" if self.in_c else "export.py.j2",
            description=labelled([*usage, *self.solution.described()]).splitlines(),
            inputs=statement.inputs,
            unknowns=len(model.unknowns),
            box=_numbers(box + slack),
            levels=self.code(
                Block.computing(
                    unit_level(own, statement.space) + LEVEL_TOLERANCE for own in levels
                ),
                {x: f"x[{axis}]" for axis, x in enumerate(COORDINATES)},
            ),
            activation=self.code(Block.computing(activation.slopes[:1], activation.kept), {}),
            layers=[{"shape": layer.shape, "numbers": _numbers(layer)} for layer in layers],
            input_skip=statement.input_skip,
            parts=list(map(self.part, parts)),
        )


def export(solution: Solution, path: Path) -> None:
    if path.suffix not in (".py", ".c"):
        raise UsageError(f"{path} must end in .py or .c")
    write_generated(path, _Writer(solution, path.suffix == ".c").source())
