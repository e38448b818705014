"""The parts of a solver module that `solve` uses."""

from typing import Any

from pinncc.derive import layers
from pinncc.derive.linearisation import Linearisation, Linearised, Reading
from pinncc.emit.formulas import formula_lines, lines_for
from pinncc.emit.naming import Naming
from pinncc.emit.passes import statements
from pinncc.emit.printer import Printer
from pinncc.emit.targets import Cpu
from pinncc.problem.conditions import spatial_axes
from pinncc.symbolic.block import Block
from pinncc.symbolic.symbols import COORDINATES, SCALAR, Site, parameter
from pinncc.trial.trial import Trial


def _numeric(site: Site) -> tuple[tuple[int, float], ...]:
    return tuple((axis, float(location)) for axis, location in site)


def _relation(
    name: str, title: str, relation: Linearised, naming: Naming, **fields: Any
) -> dict[str, Any]:
    return {
        "name": name,
        "title": title,
        "lines": formula_lines(relation.block, naming, relation.jets),
        "fields": {
            "jets": tuple((jet.index, jet.orders, _numeric(jet.site)) for jet in relation.jets),
            "rows": relation.rows,
            "partials": relation.partials,
            "linear": relation.linear,
            **fields,
        },
    }


def _node_kernel(equations: Linearised, parameters: int, naming: Naming) -> list[str]:
    """Row 0 holds the nodes, then come the jets, the residuals and the partial derivatives."""
    reads = {
        symbol: f"s[{row} * width]" for row, symbol in enumerate([COORDINATES[0], *equations.jets])
    }
    writes = [f"s[{len(reads) + k} * width] = {{}}" for k in range(len(equations.block.results))]
    reads |= {parameter(k): f"splat(parameters, {k})" for k in range(parameters)}
    return statements(equations.block, reads, writes, naming, Cpu())


def reading_parts(name: str, reading: Reading, naming: Naming) -> dict[str, Any]:
    neuron, inputs = reading.neuron, [layers.product(channel) for channel in reading.channels]
    spell = Printer("array", naming.jets(inputs) | {layers.BIAS: "bias"})
    kept = tuple(zip(neuron.kept, neuron.activate.results, strict=True))
    steps = (*neuron.activate.assignments, *kept, *neuron.forward.assignments)
    block = Block(steps, neuron.forward.results)
    activation = [
        f"[{', '.join(map(spell, inputs))}] = products",
        *spell.assignments(block),
        f"return [{', '.join(map(spell, block.results))}]",
    ]
    reads = {z: f"s[{c}]" for c, z in enumerate(inputs)}
    stores = [f"jets[{c} * stride] = {{}}" for c in range(len(inputs))]
    unbiased = block.mapped(lambda value: value.xreplace({layers.BIAS: 0}))
    entries = tuple(
        (
            u.index,
            u.orders,
            jet.index,
            None if jet.family == SCALAR else jet.orders,
            _numeric(jet.site),
        )
        for u, jet in reading.entries
    )
    fields = {"orders": reading.orders, "channels": reading.channels, "entries": entries}
    return {
        "name": name,
        "activation": activation,
        "on_tiles": statements(unbiased, reads, stores, naming, Cpu()),
        "lines": formula_lines(reading.block, naming),
        "fields": fields,
    }


def equation_parts(linearisation: Linearisation, trial: Trial) -> dict[str, Any]:
    statement = trial.statement
    naming, hard = Naming(statement), {constraint.condition for constraint in trial.constraints}
    unknowns, axes = range(len(statement.unknowns)), range(statement.inputs)
    conditions = [
        _relation(
            f"condition_{k}",
            statement.spelled(condition),
            relation,
            naming,
            hard=condition in hard,
            on_boundary=tuple(
                spatial_axes(condition.jets[0].index, statement.conditions, statement.equations)
            )
            if condition.on_boundary
            else (),
        )
        for k, (condition, relation) in enumerate(
            zip(statement.conditions, linearisation.conditions, strict=True), 1
        )
    ]
    fluxes = [
        _relation(
            f"flux_{k}",
            f"Continuous across a jump: {statement.show(flux.value)}",
            relation,
            naming,
            axis=flux.axis,
        )
        for k, (flux, relation) in enumerate(linearisation.fluxes, 1)
    ]
    marks = linearisation.landmarks
    return {
        "interior": _relation("interior", "The equations", linearisation.equations, naming),
        "conditions": conditions,
        "fluxes": fluxes,
        "node_kernel": _node_kernel(linearisation.equations, len(statement.parameters), naming)
        if statement.inputs == 1
        else None,
        "landmarks": lines_for([mark for _, mark in marks], naming),
        "fields": {
            "landmark_axes": tuple(axis for axis, _ in marks),
            "orders": tuple(tuple(statement.order(k, axis) for axis in axes) for k in unknowns),
            "own_trial": any(part is not None for part in (*statement.phi, *statement.lift)),
            "hidden": statement.hidden if statement.network_given else None,
            "input_skip": statement.input_skip,
        },
    }
