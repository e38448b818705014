"""What one neuron does to a jet, forwards and backwards. sympy derives both from sigma(z(x))."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import sympy as sp

from pinncc.derive.activation import derive_activation
from pinncc.derive.horner import horner
from pinncc.symbolic.block import Block
from pinncc.symbolic.symbols import COORDINATES, PREACTIVATION, Jet, Orders, derivative

COMBINED: Orders = ()  # stands for the orders of the channel that carries a linear combination


@dataclass(frozen=True)
class Pass:
    """What one trip through the network computes."""

    orders: tuple[Orders, ...]
    outputs: tuple[int, ...]
    # Derivatives that are needed only as one sum, with a coefficient for each at each point. The
    # sum obeys a jet rule of its own, so it travels as one channel (the forward Laplacian).
    combined: tuple[Orders, ...] = ()

    @property
    def channels(self) -> tuple[Orders, ...]:
        return (*self.orders, *[COMBINED] * bool(self.combined))

    @property
    def inputs(self) -> int:
        return len(self.orders[0])


@dataclass(frozen=True)
class Neuron:
    """Its symbols are made by the functions below; the back end gives each a place in memory."""

    kept: tuple[sp.Symbol, ...]
    activate: Block  # the kept values
    forward: Block  # the activation in each channel, or its share of each output in each channel
    backward: Block | None  # the gradient by each of `sensitive`
    sensitive: tuple[sp.Symbol, ...]


BIAS = sp.Symbol("b", real=True)


def feature(axis: int) -> sp.Symbol:
    """An input of the network: a coordinate, mapped to [-1, 1]."""
    return sp.Symbol(f"in{axis}", real=True)


def input_weight(axis: int) -> sp.Symbol:
    return sp.Symbol(f"w{axis}", real=True)


def output_weight(output: int) -> sp.Symbol:
    return sp.Symbol(f"v{output}", real=True)


def mixing(orders: Orders) -> Jet:
    """The coefficient of one derivative in the combined channel."""
    return Jet("m", 0, orders)


def product(channel: Orders) -> Jet:
    """A row of W a, before the bias."""
    return Jet("z", 0, channel)


def activation_seed(channel: Orders) -> Jet:
    return Jet("da", 0, channel)


def output_seed(output: int, channel: Orders) -> Jet:
    return Jet("dn", output, channel)


class _Slope(sp.Function):
    """Derivative k of an arbitrary activation, at z."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        order, z = self.args
        return _Slope(order + 1, z)


@cache
def _jet_rule(trip: Pass) -> dict[Orders, sp.Expr]:
    """Faa di Bruno's formula for each channel."""
    z = product(trip.orders[0])
    rule = {orders: derivative(_Slope(0, z), orders) for orders in trip.orders}
    if trip.combined:
        curved = (
            mixing(o) * derivative(_Slope(0, z), o).xreplace({product(o): 0}) for o in trip.combined
        )
        rule[COMBINED] = _Slope(1, z) * product(COMBINED) + sp.Add(*curved)
    return rule


def _linear_jets(weights: Iterable[sp.Expr], trip: Pass) -> dict[Orders, sp.Expr]:
    """The jet of a weighted sum of the inputs."""
    total = sp.Add(*(w * x for w, x in zip(weights, COORDINATES, strict=False)))
    features = {x: feature(axis) for axis, x in enumerate(COORDINATES)}
    jets = {orders: derivative(total, orders).xreplace(features) for orders in trip.orders}
    jets[COMBINED] = sp.Add(*(mixing(o) * derivative(total, o) for o in trip.combined))
    return jets


@cache
def derive_neuron(
    formula: sp.Expr, trip: Pass, first: bool, last: bool, skip: bool, trained: bool
) -> Neuron:
    """The first layer reads the inputs itself, and the last adds its share to the outputs."""
    value, weights = trip.orders[0], [input_weight(axis) for axis in range(trip.inputs)]
    activation = derive_activation(formula, trained + max(map(sum, trip.orders + trip.combined)))
    entry = _linear_jets(weights, trip) if first else {c: product(c) for c in trip.channels}
    bypass = _linear_jets([sp.Integer(skip)] * trip.inputs, trip)
    results = {channel: rule + bypass[channel] for channel, rule in _jet_rule(trip).items()}

    def concrete(expression: sp.Expr) -> sp.Expr:
        slopes = {_Slope(k, product(value)): slope for k, slope in enumerate(activation.slopes)}
        return horner(
            expression.xreplace(slopes).xreplace({product(c): entry[c] for c in trip.channels})
        )

    named = dict(activation.named)
    forward = [concrete(result) for result in results.values()]
    if last:
        activations = {
            Jet("a", 0, channel): result for channel, result in zip(results, forward, strict=True)
        }
        named |= activations
        forward = [output_weight(output) * a for output in trip.outputs for a in activations]
    gradients: dict[sp.Symbol, sp.Expr] = {}
    if trained:
        seeds = _seeds(trip, last, named)
        # The adjoint of any rule is the derivative of (seed . results) by what it reads.
        paired = sp.Add(*(seeds[channel] * result for channel, result in results.items()))
        pulled = {channel: concrete(paired.diff(product(channel))) for channel in trip.channels}
        named[Jet("dz", 0, value)] = pulled[value]
        pulled[value] = gradients[BIAS] = Jet("dz", 0, value)
        for source in weights if first else map(product, trip.channels):
            gradients[source] = sp.Add(*(pulled[c] * entry[c].diff(source) for c in trip.channels))
        for output in trip.outputs if last else ():
            sources = results if len(trip.outputs) == 1 else {c: Jet("a", 0, c) for c in results}
            gradients[output_weight(output)] = concrete(
                sp.Add(*(output_seed(output, c) * a for c, a in sources.items()))
            )
    return Neuron(
        kept=tuple(activation.kept),
        activate=Block.computing(activation.kept.values(), {PREACTIVATION: entry[value] + BIAS}),
        forward=Block.computing(forward, named),
        backward=Block.computing(gradients.values(), named) if trained else None,
        sensitive=tuple(gradients),
    )


def _seeds(trip: Pass, last: bool, named: dict[sp.Symbol, sp.Expr]) -> Mapping[Orders, sp.Expr]:
    """The gradient of the loss by the neuron's activation, in each channel."""
    seeds = {channel: activation_seed(channel) for channel in trip.channels}
    if not last:
        return seeds
    sums = {c: sp.Add(*(output_weight(o) * output_seed(o, c) for o in trip.outputs)) for c in seeds}
    if len(trip.outputs) == 1:  # left in place, the one weight factors out of every result
        return sums
    named |= {seeds[channel]: total for channel, total in sums.items()}
    return seeds
