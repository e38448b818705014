"""A problem in canonical symbols: what every later stage reads, and what a solver carries."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, get_args, get_origin

import sympy as sp

from pinncc import limits
from pinncc.intervals.space import Space
from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import lowered
from pinncc.symbolic.notation import Notation
from pinncc.symbolic.symbols import Box, Jet, Site, jets_in, parameter
from pinncc.symbolic.tree import from_tree, to_tree

TREE_VERSION = 1


@dataclass(frozen=True)
class Relation:
    """An equation or a condition. Floats stay as they were typed."""

    left: sp.Expr
    right: sp.Expr
    on_boundary: bool = False  # it holds on the whole boundary of a region

    @cached_property
    def residual(self) -> sp.Expr:
        return lowered(exactly(self.left)) - lowered(exactly(self.right))

    @cached_property
    def jets(self) -> list[Jet]:
        return jets_in(self.residual)

    @property
    def sites(self) -> list[Site]:
        return list(dict.fromkeys(jet.site for jet in self.jets))

    @property
    def axes(self) -> tuple[int, ...]:
        """The inputs that a condition holds fixed."""
        return tuple(axis for axis, _ in self.jets[0].site)


@dataclass(frozen=True)
class Flux:
    """An expression whose derivative along `axis` is in an equation although its formula jumps."""

    value: sp.Expr
    axis: int


@dataclass(frozen=True)
class Statement:
    variables: tuple[str, ...]
    unknowns: tuple[str, ...]
    parameters: tuple[str, ...]
    defaults: tuple[float, ...]
    box: Box
    levels: tuple[sp.Expr, ...]  # the domain is the part of the box where none is negative
    equations: tuple[Relation, ...]
    conditions: tuple[Relation, ...]
    fluxes: tuple[Flux, ...]
    # One entry for each unknown; None where the user gave nothing.
    phi: tuple[sp.Expr | None, ...]
    lift: tuple[sp.Expr | None, ...]
    exact: tuple[sp.Expr | None, ...]
    soft: bool
    hidden: tuple[int, ...]
    activation: sp.Expr
    input_skip: bool
    network_given: bool

    @property
    def inputs(self) -> int:
        return len(self.variables)

    @cached_property
    def space(self) -> Space:
        defaults = {parameter(k): value for k, value in enumerate(self.defaults)}
        return Space(self.box, tuple(lowered(exactly(level)) for level in self.levels), defaults)

    @cached_property
    def show(self) -> Notation:
        return Notation(self.variables, self.unknowns, self.parameters)

    def spelled(self, relation: Relation) -> str:
        place = " on the boundary" if relation.on_boundary else ""
        return f"{self.show(relation.left)} = {self.show(relation.right)}{place}"

    def order(self, unknown: int, axis: int | None = None) -> int:
        """The highest derivative of an unknown in the equations, in all or along one axis."""
        jets = (jet for equation in self.equations for jet in equation.jets if jet.index == unknown)
        return max((sum(j.orders) if axis is None else j.orders[axis] for j in jets), default=0)

    def description(self) -> list[tuple[str, str]]:
        """The problem as it was understood, as labelled lines."""
        show = self.show
        ranges = [
            f"{v} in [{show(a)}, {show(b)}]"
            for v, (a, b) in zip(show.variables, self.box, strict=True)
        ]
        values = [f"{show(parameter(k))} = {value:.12g}" for k, value in enumerate(self.defaults)]
        return [
            *(("equation", self.spelled(equation)) for equation in self.equations),
            ("domain", ", ".join([*ranges, *(f"{show(level)} >= 0" for level in self.levels)])),
            *(("condition", self.spelled(condition)) for condition in self.conditions),
            *([("parameters", ", ".join(values))] if values else []),
        ]

    def to_tree(self) -> dict[str, Any]:
        return {"version": TREE_VERSION} | {
            f.name: _encoded(getattr(self, f.name)) for f in fields(self)
        }

    @classmethod
    def from_tree(cls, tree: Mapping[str, Any]) -> "Statement":
        """A tree may come from a file, so everything in it is checked against its type."""
        if tree["version"] != TREE_VERSION:
            raise ValueError("the problem has an unknown version")
        found = cls(**{f.name: _decoded(tree[f.name], f.type) for f in fields(cls)})
        shaped = (
            0 < len(found.box) == found.inputs <= limits.INPUTS
            and 0 < len(found.hidden) <= limits.DEPTH
        )
        if not (shaped and all(0 < width <= limits.WIDTH for width in found.hidden)):
            raise ValueError("the problem is outside the limits")
        return found


def _encoded(value: Any) -> Any:
    match value:
        case tuple():
            return [_encoded(item) for item in value]
        case sp.Basic():
            return {"Expr": to_tree(value)}
        case Relation() | Flux():
            return {type(value).__name__: [_encoded(getattr(value, f.name)) for f in fields(value)]}
    return value


def _decoded(value: Any, kind: Any) -> Any:
    kinds = get_args(kind)
    match value:
        case list() if get_origin(kind) is tuple:
            each = kinds[:1] * len(value) if kinds[-1] is ... else kinds
            return tuple(_decoded(*pair) for pair in zip(value, each, strict=True))
        case {"Expr": tree} if sp.Expr in (kind, *kinds):
            return from_tree(tree)
        case dict() if kind in (Relation, Flux):
            parts = zip(value[kind.__name__], fields(kind), strict=True)
            return kind(*(_decoded(part, field.type) for part, field in parts))
        case _ if type(value) is kind or (value is None and type(None) in kinds):
            return value
    raise ValueError("a part of the problem has the wrong type")
