"""Functions of the points and parameters alone. They run on numpy arrays, outside any loop."""

from collections.abc import Sequence

import sympy as sp

from pinncc.emit.naming import Naming
from pinncc.emit.printer import Printer
from pinncc.symbolic.block import Block


def formula_lines(block: Block, naming: Naming) -> list[str]:
    """The body of a function of (points, parameters, centre, scale) that returns the results."""
    spell = Printer("array", naming.table_symbols)
    used = {spell(symbol) for symbol in block.inputs}
    unpacking = [("points", naming.variables), ("parameters", naming.parameters)]
    return [
        *(f"[{', '.join(names)}] = {source}" for source, names in unpacking if used & set(names)),
        *spell.assignments(block),
        "return [",
        *(f"    {spell(result)}," for result in block.results),
        "]",
    ]


def lines_for(expressions: Sequence[sp.Expr], naming: Naming) -> list[str]:
    return formula_lines(Block.computing(expressions), naming)
