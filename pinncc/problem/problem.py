"""`Problem`: reads what the user wrote into a `Statement`, or says what is wrong with it."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from pinncc import limits
from pinncc.errors import ProblemError
from pinncc.intervals.budget import OutOfTime, time_limit
from pinncc.names import name_of, position
from pinncc.problem.conditions import condition_sides, read_conditions
from pinncc.problem.domain import read_box, read_levels
from pinncc.problem.parts import Network, Region
from pinncc.problem.relations import as_list, sides
from pinncc.problem.statement import Flux, Relation, Statement
from pinncc.problem.vetting import as_expression, as_number, quoted
from pinncc.problem.vocabulary import Vocabulary, signatures
from pinncc.problem.wellposed import require_well_posed, require_whole_flux
from pinncc.symbolic.symbols import COORDINATES, Jet
from pinncc.text import counted, html_table, listed


class Problem:
    """Differential equations, with their domain and conditions. docs/problems.md has examples.

    equations: an `Eq`, an expression that means `= 0`, or a list of these.
    domain: `{symbol: (low, high)}`, in the order of a solution's arguments, or a `Region`.
    conditions: a dict like `dsolve`'s `ics`, or a list of `Eq` and `OnBoundary`.
    unknowns: their order; by default, that in which the conditions first name them.
    phi, lift: the parts of `u = lift + phi * N`; derived when left out.
    parameters: `{symbol: default}`; new values need no recompilation.
    network: a `Network`.
    constraints: "hard", or "soft" for `u = N` with the conditions as penalties.
    exact: the true solution, used only to measure the error.

    `phi`, `lift` and `exact` take an expression or `{unknown: expression}`.
    """

    def __init__(
        self,
        equations: Any,
        *,
        domain: Mapping[Any, tuple[Any, Any]] | Region | None = None,
        conditions: Any = (),
        unknowns: Sequence[Any] | None = None,
        phi: Any = None,
        lift: Any = None,
        parameters: Mapping[Any, Any] | None = None,
        network: Network | None = None,
        constraints: str = "hard",
        exact: Any = None,
    ) -> None:
        if constraints not in ("hard", "soft"):
            raise ProblemError(f'constraints must be "hard" or "soft", not {quoted(constraints)}')
        if constraints == "soft" and not (phi is None and lift is None):
            raise ProblemError("soft constraints use u = N, so they take no phi or lift")
        if not isinstance(network, Network | None):
            raise ProblemError(f"network must be a pinncc.Network, not {quoted(network)}")
        defaults = _read_defaults(parameters)
        equation_sides = [sides(equation, "an equation") for equation in as_list(equations)]
        given = condition_sides(conditions)
        words = _vocabulary(
            equation_sides, [pair for pair, _ in given], domain, parameters, unknowns
        )
        layers = network or Network()
        try:
            with time_limit(limits.PROOF_SECONDS):
                relations, outer = zip(
                    *(_read_equation(pair, words) for pair in equation_sides), strict=True
                )
                fluxes = tuple(words.fluxes)
                levels = read_levels(domain, words)
                self.statement = Statement(
                    variables=tuple(words.variables),
                    unknowns=tuple(words.unknowns),
                    parameters=tuple(words.parameters),
                    defaults=defaults,
                    box=words.box,
                    levels=levels,
                    equations=relations,
                    conditions=read_conditions(given, words, relations, curved=bool(levels)),
                    fluxes=fluxes,
                    phi=_per_unknown(phi, "phi", words, with_parameters=False),
                    lift=_per_unknown(lift, "lift", words),
                    exact=_per_unknown(exact, "exact", words),
                    soft=constraints == "soft",
                    hidden=tuple(layers.hidden),
                    activation=layers.formula,
                    input_skip=layers.input_skip,
                    network_given=network is not None,
                )
                require_well_posed(self.statement)
                for equation, own in zip(relations, outer, strict=True):
                    require_whole_flux(self.statement, equation, own)
        except OutOfTime:
            raise ProblemError(
                f"the problem is too large to read in {limits.PROOF_SECONDS} s"
            ) from None

    def __repr__(self) -> str:
        return f"Problem({'; '.join(text for _, text in self.statement.description())})"

    def _repr_html_(self) -> str:
        return html_table(self.statement.description())


def _read_defaults(parameters: Any) -> tuple[float, ...]:
    if not isinstance(parameters, Mapping | None):
        raise ProblemError(f"parameters must be a dict like {{r: 1.27}}, not {quoted(parameters)}")
    items = (parameters or {}).items()
    return tuple(float(as_number(value, f"the value of {quoted(key)}")) for key, value in items)


def _symbol_names(keys: Any, role: str) -> list[str]:
    for key in keys:
        if not isinstance(key, sp.Symbol | str):
            raise ProblemError(f"a key of {role} must be a symbol or its name, not {quoted(key)}")
    return [str(name_of(key)) for key in keys]


def _vocabulary(
    equations: list[sp.Tuple], conditions: list[sp.Tuple], domain: Any, parameters: Any, order: Any
) -> Vocabulary:
    ranges = domain.box if isinstance(domain, Region) else domain
    box = read_box(ranges)
    variables, constants = (
        _symbol_names(ranges, "domain"),
        _symbol_names(parameters or {}, "parameters"),
    )
    found = signatures(equations, variables)
    _require_square(len(equations), list(found))
    names = [*variables, *constants, *found]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise ProblemError(
            f"{listed(sorted(repeated))} names more than one variable, parameter or unknown"
        )
    words = Vocabulary(variables, constants, _ordered(list(found), conditions, order), box, found)
    for key in (*ranges, *(parameters or {})):
        if isinstance(key, sp.Symbol):
            words.note(key)
    return words


def _require_square(equations: int, unknowns: list[str]) -> None:
    if not unknowns:
        raise ProblemError(
            'no equation has an unknown. Make one with y = sp.Function("y"), and write y(t)'
        )
    if equations != len(unknowns):
        raise ProblemError(
            f"{counted(equations, 'equation')} for {counted(len(unknowns), 'unknown')} "
            f"({listed(unknowns)}); the numbers must be equal"
        )
    if len(unknowns) > limits.UNKNOWNS:
        raise ProblemError(f"{len(unknowns)} unknowns; the most supported is {limits.UNKNOWNS}")


def _ordered(names: list[str], conditions: list[sp.Tuple], order: Any) -> list[str]:
    if order is None:
        named = [{call.name for call in condition.atoms(AppliedUndef)} for condition in conditions]
        first = {
            name: next((k for k, s in enumerate(named) if name in s), len(named)) for name in names
        }
        return sorted(names, key=lambda name: (first[name], name))
    chosen = [
        names[position(unknown, names, "unknown", ProblemError)] for unknown in as_list(order)
    ]
    if sorted(chosen) != sorted(names):
        raise ProblemError(f"unknowns must list each of {listed(names)} once")
    return chosen


def _read_equation(pair: sp.Tuple, words: Vocabulary) -> tuple[Relation, list[Flux]]:
    """And its outer fluxes."""
    words.outer_fluxes = []
    equation = Relation(*(words.translated(side, "an equation") for side in pair))
    if not equation.jets:
        raise ProblemError(
            f"the equation {quoted(pair[0])} = {quoted(pair[1])} has no unknown in it"
        )
    if any(equation.sites):
        raise ProblemError(
            "an equation uses an unknown at a fixed point; that belongs in conditions"
        )
    return equation, list(words.outer_fluxes)


def _per_unknown(
    given: Any, role: str, words: Vocabulary, with_parameters: bool = True
) -> tuple[sp.Expr | None, ...]:
    """One expression stands for every unknown."""
    if given is None:
        return (None,) * len(words.unknowns)
    if not isinstance(given, Mapping):
        given = dict.fromkeys(words.unknowns, given)
    values: list[sp.Expr | None] = [None] * len(words.unknowns)
    for unknown, value in given.items():
        expression = words.translated(as_expression(value, role), role)
        if expression.has(Jet):
            raise ProblemError(f"{role} may not contain an unknown")
        if not with_parameters and expression.free_symbols - set(COORDINATES):
            raise ProblemError(
                f"{role} may not contain a parameter: its proof must hold for any value"
            )
        values[position(unknown, words.unknowns, "unknown", ProblemError)] = expression
    return tuple(values)
