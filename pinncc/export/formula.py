"""A solution as sympy expressions."""

import numpy as np
import sympy as sp

from pinncc.problem.statement import Statement
from pinncc.runtime.parts import Part
from pinncc.runtime.solution import Solution
from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import Where
from pinncc.symbolic.symbols import COORDINATES, PREACTIVATION, SCALAR, Site, jets_in, parameter
from pinncc.trial.trial import build_trial, window_trials

DIGITS = 17  # so that a printed formula keeps every bit of the weights


def trials_of(part: Part, statement: Statement, solution: Solution) -> list[sp.Expr]:
    """Each unknown in terms of the network's outputs, with the parameters put in."""
    trials = window_trials(statement) if part.is_windows else build_trial(statement).expressions
    values = {
        parameter(k): sp.Rational(v) for k, v in enumerate(solution.parameter_values.tolist())
    }
    return [trial.xreplace(values) for trial in trials]


def _number(value: float) -> sp.Float:
    return sp.Float(float(value), DIGITS)


def _affine(weights: np.ndarray, inputs: list[sp.Expr]) -> sp.Expr:
    return sp.Add(*(_number(w) * x for w, x in zip(weights, [sp.S.One, *inputs], strict=False)))


def _piece(
    part: Part, piece: int, trials: list[sp.Expr], activation: sp.Expr, variables: list[sp.Symbol]
) -> list[sp.Expr]:
    # Multiplied out, x - origin would lose its digits on a short piece.
    own = [
        sp.Mul(_number(scale), x - _number(origin), evaluate=False)
        for x, origin, scale in zip(variables, part.origins[piece], part.scales[piece], strict=True)
    ]
    stand_ins = sp.symbols(f"s:{len(own)}", cls=sp.Dummy)

    def features(site: Site) -> list[sp.Expr]:
        start = [0 if axis in dict(site) else s for axis, s in enumerate(stand_ins)]
        values = start = [2 * start[0] - 1] if part.is_windows else start
        for number, (matrix, biases) in enumerate(part.features.layers):
            bypass = sum(start) if part.features.input_skip and number == 0 else 0
            sums = (_affine(row, values) for row in np.column_stack([biases, matrix]))
            values = [activation.xreplace({PREACTIVATION: z}) + bypass for z in sums]
        return values

    jets = jets_in(*trials)
    passes = {jet.site: features(jet.site) for jet in jets if jet.family != SCALAR}
    outputs = {
        jet: _affine(part.weights[jet.index, jet.family == SCALAR][piece], passes.get(jet.site, []))
        for jet in jets
    }
    outputs |= dict(zip(COORDINATES, stand_ins if part.is_windows else variables, strict=False))
    values = [trial.replace(Where, _as_piecewise).xreplace(outputs) for trial in trials]
    with sp.evaluate(False):
        return [value.xreplace(dict(zip(stand_ins, own, strict=True))) for value in values]


def _as_piecewise(test: sp.Expr, chosen: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    return sp.Piecewise((chosen, test > 0), (otherwise, True))


def formulas(solution: Solution) -> list[sp.Expr]:
    statement, branches = Statement.from_tree(solution.model.tree), []
    variables = [sp.Symbol(name) for name in statement.variables]
    for part in solution.surface.parts(solution.model):
        trials = trials_of(part, statement, solution)
        # The first match counts, and an edge belongs to the piece above it.
        for piece in np.lexsort(-part.boxes[:, :, 0].T):
            box = part.boxes[piece]
            ends = zip(variables, box, solution.model.domain.box, strict=True)
            inside = [
                test
                for x, own, whole in ends
                for test, end, last in zip(
                    (x >= _number(own[0]), x <= _number(own[1])), own, whole, strict=True
                )
                if end != last
            ]
            values = _piece(part, piece, trials, exactly(statement.activation), variables)
            branches.append((values, sp.And(*inside)))
    *earlier, (last, _) = branches
    return [
        sp.Piecewise(
            *((values[k], test) for values, test in earlier), (value, True), evaluate=False
        )
        if earlier
        else value
        for k, value in enumerate(last)
    ]
