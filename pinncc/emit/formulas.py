"""Functions of the points and parameters alone. They run on numpy arrays, outside any loop."""

from collections.abc import Sequence

import sympy as sp

from pinncc.emit.naming import Naming
from pinncc.emit.printer import Printer
from pinncc.symbolic.block import Block
from pinncc.symbolic.symbols import Jet


def formula_lines(block: Block, naming: Naming, jets: Sequence[Jet] = ()) -> list[str]:
    """The body of a function that returns the results, given `points`, `parameters` and more."""
    spell = Printer(
        "array",
        naming.table_symbols
        | {j: name if "_" in name else f"{name}_0" for j, name in naming.jets(jets).items()},
    )
    used = {spell(symbol) for symbol in block.inputs}
    unpacking = {
        "points": naming.variables,
        "parameters": naming.parameters,
        "jets": [spell(j) for j in jets],
    }
    return [
        *(
            f"[{', '.join(names)}] = {source}"
            for source, names in unpacking.items()
            if used & set(names)
        ),
        *spell.assignments(block),
        "return [",
        *(f"    {spell(result)}," for result in block.results),
        "]",
    ]


def lines_for(expressions: Sequence[sp.Expr], naming: Naming) -> list[str]:
    return formula_lines(Block.computing(expressions), naming)
