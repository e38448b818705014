"""The CPU back end: how to iterate, where each value lives, and how to reduce.

A lane is a point, so a block runs on a tile of points just as it would on one. Loops run over
neurons. A tile goes forward and backward through the whole network while it is in cache.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import sympy as sp

from pinncc.derive import layers
from pinncc.derive.layers import Neuron, Pass, derive_neuron
from pinncc.derive.program import Program
from pinncc.derive.terms import TermProgram
from pinncc.emit.naming import Naming
from pinncc.emit.printer import Printer
from pinncc.symbolic.block import Block
from pinncc.symbolic.symbols import SCALAR

WIDEST_REGISTER = 16  # lanes; a transposed row is filled up to a multiple of this at most


@dataclass(frozen=True)
class PassCode:
    name: str
    summary: str
    forward: list[str]
    backward: list[str]  # empty if no loss uses the pass
    scratch: int  # tiles


@dataclass(frozen=True)
class TermCode:
    forward: list[str]
    backward: list[str]
    scratch: int


def statements(
    block: Block, reads: Mapping[sp.Symbol, str], writes: Sequence[str | None], naming: Naming
) -> list[str]:
    """Loads, arithmetic, then stores, so a result may overwrite an input. `{}` marks the value."""
    spell = Printer("simd", naming.jets([*block.inputs, *(s for s, _ in block.assignments)]))
    results = [spell(r) if r.free_symbols else f"filled(s, {spell(r)})" for r in block.results]
    return [
        *(f"{spell(symbol)} = {reads[symbol]}" for symbol in block.inputs),
        *spell.assignments(block),
        *(write.format(result) for write, result in zip(writes, results, strict=True) if write),
    ]


def _loop(width: int, body: list[str]) -> list[str]:
    return [f"for i in range({width}):", *(f"    {line}" for line in body)]


def _index(stride: int, offset: int | str = 0) -> str:
    scaled = "i" if stride == 1 else f"{stride}*i"
    return f"{scaled} + {offset}" if offset else scaled


class _Layer:
    """One hidden layer of one pass. Layers count from 1, like their weights W1 and B1."""

    def __init__(self, program: Program, trip: Pass, number: int, trained: bool) -> None:
        statement = program.trial.statement
        self.naming, self.trip, self.number = Naming(statement), trip, number
        self.fan_in, self.width = program.layers[number - 1 : number + 1]
        self.first, self.last = number == 1, number == len(statement.hidden)
        self.channels = len(trip.channels)
        skip = statement.input_skip and self.first
        self.neuron: Neuron = derive_neuron(
            statement.activation, trip, self.first, self.last, skip, trained
        )
        # tanh z is both what the backward pass needs and what the next layer reads: store it once.
        self.shared = self.neuron.forward.results[0] if not self.last else None
        self.own = [symbol for symbol in self.neuron.kept if symbol != self.shared]
        # Another kept value can take the place of z, which is not read again.
        self.in_place = self.own.pop(0) if self.own and not self.first else None

    def arrays(self) -> dict[str, int]:
        jets, n = self.width * self.channels, self.number
        sizes = {
            f"z{n}": jets * (not self.first),
            f"kept{n}": self.width * len(self.own),
            f"a{n}": jets * (not self.last),
        }
        return {name: size for name, size in sizes.items() if size}

    def weights(self) -> dict[sp.Symbol, str]:
        """The index of each weight of neuron i."""
        n, trip = self.number, self.trip
        indices = {layers.BIAS: f"B{n} + i"}
        indices |= {
            layers.input_weight(k): f"W1 + {_index(trip.inputs, k)}" for k in range(trip.inputs)
        }
        return indices | {
            layers.output_weight(o): f"W{n + 1} + {_index(1, o * self.width)}" for o in trip.outputs
        }

    def places(self) -> dict[sp.Symbol, str]:
        n, trip, channels = self.number, self.trip, self.channels
        columns = [*map(layers.feature, range(trip.inputs)), *map(layers.mixing, trip.combined)]
        places = {symbol: f"x[{k}]" for k, symbol in enumerate(columns)}
        places |= {symbol: f"splat(w, {index})" for symbol, index in self.weights().items()}
        places |= {symbol: f"a{n}[{_index(channels)}]" for symbol in self.neuron.kept}
        places |= {
            symbol: f"kept{n}[{_index(len(self.own), k)}]" for k, symbol in enumerate(self.own)
        }
        for c, channel in enumerate(trip.channels):
            places[layers.product(channel)] = f"z{n}[{_index(channels, c)}]"
            places[layers.activation_seed(channel)] = f"back[{_index(channels, c)}]"
            for k, output in enumerate(trip.outputs):
                places[layers.output_seed(output, channel)] = f"seeds[{k * channels + c}]"
        if self.in_place is not None:
            places[self.in_place] = f"z{n}[{_index(channels)}]"
        return places

    @property
    def shape(self) -> str:
        return f"{self.width}, {self.fan_in}, {self.channels}"

    def forward(self) -> Iterator[str]:
        n, neuron, places = self.number, self.neuron, self.places()
        yield f"# Hidden layer {n}, {self.width} x {self.fan_in}{', and the outputs' * self.last}"
        if not self.first:
            yield f"push_forward(z{n}, w + W{n}, a{n - 1}, {self.shape})"
        # Two loops: the activation alone has a long chain, which a short loop body overlaps best.
        writes: list[str | None] = [f"{places[symbol]} = {{}}" for symbol in neuron.kept]
        yield from _loop(self.width, statements(neuron.activate, places, writes, self.naming))
        if self.last:
            yield from self._outputs(places)
            return
        writes = [f"a{n}[{_index(self.channels, c)}] = {{}}" for c in range(self.channels)]
        if self.shared in neuron.kept:
            writes[0] = None
        if any(writes):
            yield from _loop(self.width, statements(neuron.forward, places, writes, self.naming))

    def _outputs(self, places: Mapping[sp.Symbol, str]) -> Iterator[str]:
        jets = [(output, channel) for output in self.trip.outputs for channel in self.trip.channels]
        names = [f"out{output}{self.naming.suffix(channel)}" for output, channel in jets]
        for name, (output, channel) in zip(names, jets, strict=True):
            bias = f"splat(w, B{self.number + 1} + {output})"
            yield f"{name} = {bias if channel == self.trip.orders[0] else 'filled(s, 0)'}"
        writes = [f"{name} += {{}}" for name in names]
        yield from _loop(self.width, statements(self.neuron.forward, places, writes, self.naming))
        yield from (f"jets[{k}] = {name}" for k, name in enumerate(names))

    def backward(self) -> Iterator[str]:
        n, neuron, places, weights = self.number, self.neuron, self.places(), self.weights()
        assert neuron.backward is not None
        yield f"# {'The outputs, and hidden' if self.last else 'Hidden'} layer {n}"
        for k, output in enumerate(self.trip.outputs if self.last else ()):
            yield f"accumulate(sums, B{n + 1} + {output}, seeds[{k * self.channels}])"
        writes = [
            f"accumulate(sums, {weights[symbol]}, {{}})"
            if symbol in weights
            else f"{places[symbol]} = {{}}"
            for symbol in neuron.sensitive
        ]
        yield from _loop(self.width, statements(neuron.backward, places, writes, self.naming))
        if not self.first:
            yield f"add_outer(g, W{n}, z{n}, a{n - 1}, back, {self.shape})"
            yield f"pull_back(back, w + W{n}, z{n}, {self.shape})"


def pass_code(program: Program, trip: Pass, name: str, trained: bool) -> PassCode:
    hidden = program.trial.statement.hidden
    stack = [_Layer(program, trip, number + 1, trained) for number in range(len(hidden))]
    sizes = {name: size for layer in stack for name, size in layer.arrays().items()}
    if trained and len(stack) > 1:  # a layer's transposed input, then the gradient by that input
        sizes["back"] = (
            len(trip.channels) * -(-max(hidden[:-1]) // WIDEST_REGISTER) * WIDEST_REGISTER
        )
    starts = list(accumulate(sizes.values(), initial=0))
    views = [f"{array} = s + {start}" for array, start in zip(sizes, starts, strict=False)]
    naming = stack[0].naming
    summary = ", ".join(f"n{naming.suffix(channel)}" for channel in trip.channels)
    if trip.combined:
        summary += (
            f" (a weighted sum of {', '.join(f'n{naming.suffix(o)}' for o in trip.combined)})"
        )
    return PassCode(
        name,
        summary,
        forward=[
            *(v for v in views if not v.startswith("back")),
            *(line for layer in stack for line in layer.forward()),
        ],
        backward=[*views, *(line for layer in reversed(stack) for line in layer.backward())]
        if trained
        else [],
        scratch=starts[-1],
    )


def term_code(term: TermProgram, passes: Mapping[Pass, PassCode], naming: Naming) -> TermCode:
    """Scratch holds the residuals, their partial derivatives, the jets, then each probe's own."""
    residuals, jets = len(term.term.residuals), len(term.jets)
    first_jet = residuals * (1 + jets * bool(term.term.reduction))
    column, jet, scratch = 1, 0, first_jet + jets  # column 0 is the point's weight in the loss
    forward, backward = [f"jets = s + {first_jet}"], []
    for probe in term.probes:
        code = passes[probe.trip]
        forward.append(f"forward_{code.name}(w, x + {column}, s + {scratch}, jets + {jet})")
        backward.append(
            f"backward_{code.name}(w, x + {column}, s + {scratch}, seeds + {jet}, g, sums)"
        )
        column += probe.trip.inputs + len(probe.trip.combined)
        jet, scratch = jet + len(probe.jets), scratch + code.scratch
    reads = {symbol: f"jets[{k}]" for k, symbol in enumerate(term.jets)}
    for k, scalar in enumerate(term.jets):
        if scalar.family == SCALAR:
            reads[scalar] = f"splat(w, SCALARS + {scalar.index})"
            backward.append(f"accumulate(sums, SCALARS + {scalar.index}, seeds[{k}])")
    reads |= {symbol: f"constants[{k}]" for k, symbol in enumerate(term.constants)}
    reads |= {symbol: f"x[{column + k}]" for k, symbol in enumerate(term.columns)}
    slots = [*range(residuals), *(residuals + row * jets + jet for row, jet in term.partials)]
    forward += statements(term.kernel, reads, [f"s[{slot}] = {{}}" for slot in slots], naming)
    return TermCode(forward, backward, scratch)
