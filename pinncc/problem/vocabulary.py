"""The user's names for variables, parameters and unknowns, and translation out of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

import sympy as sp
from sympy.core.function import AppliedUndef

from pinncc import limits
from pinncc.errors import ProblemError
from pinncc.problem.statement import Flux
from pinncc.problem.vetting import quoted, require_supported
from pinncc.symbolic.floats import exactly, nearly_equal
from pinncc.symbolic.functions import JUMPS, SPECIAL, Where
from pinncc.symbolic.switches import jumps_with
from pinncc.symbolic.symbols import (
    COORDINATES,
    UNKNOWN,
    Box,
    Jet,
    along,
    axes_in,
    derivative,
    jets_in,
    parameter,
    restricted,
)
from pinncc.text import listed


@dataclass
class Vocabulary:
    variables: list[str]
    parameters: list[str]
    unknowns: list[str]
    box: Box
    # For each unknown, the axis of each of its arguments: u(t, x) may live on {x: ..., t: ...}.
    signatures: Mapping[str, tuple[int, ...]]
    fluxes: list[Flux] = field(default_factory=list)
    outer_fluxes: list[Flux] = field(default_factory=list)  # those that lie within no other
    _symbols: dict[str, sp.Symbol] = field(default_factory=dict)

    def translated(self, expression: sp.Basic, role: str) -> sp.Basic:
        """The expression in canonical symbols, with a `Jet` for each derivative of an unknown."""
        # On symbols not declared real, sympy spells the derivative of Abs with re and im.
        expression = expression.replace(sp.re, lambda x: x).replace(sp.im, lambda _: sp.S.Zero)
        require_supported(expression, role)
        try:
            result = self._translate(expression, {})
        except _Fault as fault:
            raise ProblemError(f"{role} {fault}") from None
        require_supported(result.replace(lambda e: e is sp.nan, lambda _: sp.S.Zero), role)
        for special in result.atoms(*SPECIAL):
            if special.has(Jet):
                name = type(special).__name__
                raise ProblemError(
                    f"{role} applies {name} to an unknown; it may only take variables "
                    "and parameters"
                )
        return result

    def note(self, symbol: sp.Symbol) -> None:
        """sympy takes equal names with other assumptions for different symbols."""
        if self._symbols.setdefault(symbol.name, symbol) != symbol:
            raise ProblemError(
                f"two different symbols are named {listed([symbol.name])}; sympy treats one as a "
                "constant when it differentiates by the other. Create the symbol once"
            )

    def _translate(self, node: sp.Basic, bound: Mapping[sp.Symbol, int]) -> sp.Basic:
        if isinstance(node, sp.Symbol):
            return COORDINATES[bound[node]] if node in bound else self._symbol(node)
        if isinstance(node, AppliedUndef):
            return self._jet(node, bound)
        if isinstance(node, sp.Derivative):
            return self._derivative(node, bound)
        if isinstance(node, sp.Subs):
            return self._substitution(node, bound)
        if isinstance(node, sp.Float):
            return sp.Float(float(node))
        arguments = [self._translate(argument, bound) for argument in node.args]
        return node.func(*arguments) if arguments else node

    def _symbol(self, symbol: sp.Symbol) -> sp.Symbol:
        self.note(symbol)
        if symbol.name in self.variables:
            return COORDINATES[self.variables.index(symbol.name)]
        if symbol.name in self.parameters:
            return parameter(self.parameters.index(symbol.name))
        raise _Fault(
            f"uses {listed([symbol.name])}, which has no value or range. "
            "Give it a value in parameters={...} or a range in domain={...}"
        )

    def _jet(self, call: AppliedUndef, bound: Mapping[sp.Symbol, int]) -> Jet:
        if call.name not in self.unknowns:
            raise _Fault(
                f"uses {quoted(call)}, which is not an unknown of the equations "
                f"({listed(self.unknowns)})"
            )
        axes = self.signatures[call.name]
        if len(call.args) != len(axes):
            expected = listed(self.variables[axis] for axis in axes)
            raise _Fault(f"uses {quoted(call)}, but its arguments are ({expected})")
        arguments = {
            a: self._translate(value, bound) for a, value in zip(axes, call.args, strict=True)
        }
        site = {
            a: self._location(a, at, call) for a, at in arguments.items() if at != COORDINATES[a]
        }
        jet = Jet(UNKNOWN, self.unknowns.index(call.name), (0,) * len(axes))
        return jet.restricted(site)

    def _location(self, axis: int, value: sp.Expr, call: sp.Basic) -> sp.Expr:
        if value.free_symbols:
            raise _Fault(
                f"uses {quoted(call)}; an argument must be the variable itself or a number. "
                "Delays and locations that depend on a parameter are not supported"
            )
        low, high = self.box[axis]
        location = next(
            (end for end in (low, high) if nearly_equal(float(end), float(value))), exactly(value)
        )
        if not float(low) <= float(location) <= float(high):
            span = f"[{float(low):.12g}, {float(high):.12g}]"
            raise _Fault(
                f"lies outside the domain: {listed([self.variables[axis]])} runs over {span}"
            )
        return location

    def _derivative(self, node: sp.Derivative, bound: Mapping[sp.Symbol, int]) -> sp.Expr:
        earlier, value = len(self.outer_fluxes), self._translate(node.expr, bound)
        for variable, count in node.variable_count:
            coordinate = self._translate(variable, bound)
            if coordinate not in COORDINATES:
                raise _Fault(
                    f"differentiates by {quoted(variable)}, which is not a variable of the domain"
                )
            if not count.is_Integer or count > limits.ORDER:
                raise _Fault(
                    f"has a derivative of order {count}; the highest supported is {limits.ORDER}"
                )
            axis = COORDINATES.index(coordinate)
            for _ in range(count):
                if any(axis in axes_in(jump) for jump in value.atoms(*JUMPS, Where)):
                    self.fluxes.append(Flux(value, axis))
                    others = [flux for flux in self.outer_fluxes[earlier:] if flux.axis != axis]
                    self.outer_fluxes[earlier:] = [*others, self.fluxes[-1]]
                if jumps_with(value, jets_in(value)):
                    raise _Fault(
                        "differentiates a jump in an unknown, which gives an impulse; "
                        "smooth the switch, as with tanh"
                    )
                value = derivative(value, along(axis, 1, len(self.variables)))
                if (
                    next(islice(sp.preorder_traversal(value), limits.EXPRESSION_NODES, None), None)
                    is not None
                ):
                    raise _Fault(f"has a derivative of over {limits.EXPRESSION_NODES:,} operations")
        if any(sum(jet.orders) > limits.ORDER for jet in value.atoms(Jet)):
            raise _Fault(f"has a derivative of order above {limits.ORDER}")
        return value

    def _substitution(self, node: sp.Subs, bound: Mapping[sp.Symbol, int]) -> sp.Expr:
        axes = {variable: self._axis_of(variable, node.expr) for variable in node.variables}
        value = self._translate(node.expr, {**bound, **axes})
        targets = zip(axes.values(), (self._translate(at, bound) for at in node.point), strict=True)
        site = {a: self._location(a, at, node) for a, at in targets if at != COORDINATES[a]}
        return restricted(value, site)

    def _axis_of(self, variable: sp.Symbol, expression: sp.Expr) -> int:
        """sympy may rename the variable of a `Subs`, so its place among the arguments decides."""
        for call in expression.atoms(AppliedUndef):
            if variable in call.args and len(call.args) == len(self.signatures.get(call.name, ())):
                return self.signatures[call.name][call.args.index(variable)]
        if variable.name in self.variables:
            return self.variables.index(variable.name)
        raise _Fault(f"substitutes for {quoted(variable)}, which is not a variable of the domain")


class _Fault(Exception):
    """The end of a sentence about the expression being translated."""


def signatures(equations: Iterable[sp.Basic], variables: list[str]) -> dict[str, tuple[int, ...]]:
    """The unknowns of the equations, each with the axis of each of its arguments."""
    found: dict[str, tuple[int, ...]] = {}
    for call in sorted({c for e in equations for c in e.atoms(AppliedUndef)}, key=str):
        names = [argument.name if argument.is_Symbol else None for argument in call.args]
        if sorted(map(str, names)) != sorted(variables) or None in names:
            raise ProblemError(
                f"an equation uses {quoted(call)}, but an unknown takes exactly the "
                "variables of the "
                f"domain ({listed(variables)}). Delays, integrals and values at a point "
                "are not supported"
            )
        axes = tuple(variables.index(name) for name in names if name is not None)
        if found.setdefault(call.name, axes) != axes:
            raise ProblemError(f"{listed([call.name])} is used with its arguments in two orders")
    return found
