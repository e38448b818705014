"""The bodies of the kernels, for any target.

A block runs on a tile of points just as it would on one. Loops run over neurons. A tile goes
forward and backward through the whole network while it is in fast memory.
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
from pinncc.emit.targets import Cpu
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
    block: Block,
    reads: Mapping[sp.Symbol, str],
    writes: Sequence[str | None],
    naming: Naming,
    target: Cpu,
) -> list[str]:
    """Loads, arithmetic, then stores, so a result may overwrite an input. `{}` marks the value."""
    spell = target.printer(naming.jets([*block.inputs, *(s for s, _ in block.assignments)]))
    results = [spell(r) if r.free_symbols else target.constant(spell(r)) for r in block.results]
    return [
        *(f"{spell(symbol)} = {reads[symbol]}" for symbol in block.inputs),
        *spell.assignments(block),
        *(write.format(result) for write, result in zip(writes, results, strict=True) if write),
    ]


def _index(stride: int, offset: int | str = 0) -> str:
    scaled = "i" if stride == 1 else f"{stride}*i"
    return f"{scaled} + {offset}" if offset else scaled


class _Layer:
    """One hidden layer of one pass. Layers count from 1, like their weights W1 and B1."""

    def __init__(
        self, program: Program, trip: Pass, number: int, trained: bool, target: Cpu
    ) -> None:
        statement, self.target = program.trial.statement, target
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
        n, trip, channels, tile = self.number, self.trip, self.channels, self.target.tile
        columns = [*map(layers.feature, range(trip.inputs)), *map(layers.mixing, trip.combined)]
        places = {symbol: tile("x", k) for k, symbol in enumerate(columns)}
        places |= {symbol: self.target.weight(index) for symbol, index in self.weights().items()}
        places |= {symbol: tile(f"a{n}", _index(channels)) for symbol in self.neuron.kept}
        for k, symbol in enumerate(self.own):
            places[symbol] = tile(f"kept{n}", _index(len(self.own), k))
        for c, channel in enumerate(trip.channels):
            places[layers.product(channel)] = tile(f"z{n}", _index(channels, c))
            places[layers.activation_seed(channel)] = tile("back", _index(channels, c))
            for k, output in enumerate(trip.outputs):
                places[layers.output_seed(output, channel)] = tile("seeds", k * channels + c)
        if self.in_place is not None:
            places[self.in_place] = tile(f"z{n}", _index(channels))
        return places

    @property
    def shape(self) -> str:
        return f"{self.width}, {self.fan_in}, {self.channels}"

    def _loop(self, block: Block, writes: Sequence[str | None]) -> list[str]:
        body = statements(block, self.places(), writes, self.naming, self.target)
        return [self.target.neurons(self.width), *(f"    {line}" for line in body)]

    def forward(self) -> Iterator[str]:
        n, neuron, places = self.number, self.neuron, self.places()
        outputs = ", and the outputs" if self.last else ""
        yield f"# Hidden layer {n}, {self.width} x {self.fan_in}{outputs}"
        if not self.first:
            yield from self.target.push_forward(n, self.shape)
        # Two loops: the activation alone has a long chain, which a short loop body overlaps best.
        yield from self._loop(neuron.activate, [f"{places[k]} = {{}}" for k in neuron.kept])
        if self.last:
            yield from self._outputs()
            return
        stores = (self.target.tile(f"a{n}", _index(self.channels, c)) for c in range(self.channels))
        writes: list[str | None] = [f"{store} = {{}}" for store in stores]
        if self.shared in neuron.kept:
            writes[0] = None
        if any(writes):
            yield from self._loop(neuron.forward, writes)

    def _outputs(self) -> Iterator[str]:
        jets = [(output, channel) for output in self.trip.outputs for channel in self.trip.channels]
        names = [f"out{output}{self.naming.suffix(channel)}" for output, channel in jets]
        zero = self.target.constant(self.target.printer({})(sp.S.Zero))
        for name, (output, channel) in zip(names, jets, strict=True):
            bias = self.target.first_summand(f"B{self.number + 1} + {output}")
            yield f"{name} = {bias if channel == self.trip.orders[0] else zero}"
        yield from self._loop(self.neuron.forward, [f"{name} += {{}}" for name in names])
        yield from self.target.store_sums(names)

    def backward(self) -> Iterator[str]:
        n, neuron, target = self.number, self.neuron, self.target
        places, weights = self.places(), self.weights()
        assert neuron.backward is not None
        yield f"# {'The outputs, and hidden' if self.last else 'Hidden'} layer {n}"
        yield from target.once(
            [
                target.accumulate(
                    f"B{n + 1} + {output}", n, target.tile("seeds", k * self.channels)
                )
                for k, output in enumerate(self.trip.outputs if self.last else ())
            ]
        )
        writes = [
            target.accumulate(weights[s], n, "{}") if s in weights else f"{places[s]} = {{}}"
            for s in neuron.sensitive
        ]
        yield from self._loop(neuron.backward, writes)
        if not self.first:
            yield from target.pull_back(n, self.shape)


def pass_code(program: Program, trip: Pass, name: str, trained: bool, target: Cpu) -> PassCode:
    hidden = program.trial.statement.hidden
    stack = [_Layer(program, trip, number + 1, trained, target) for number in range(len(hidden))]
    sizes = {name: size for layer in stack for name, size in layer.arrays().items()}
    if trained and len(stack) > 1:  # a layer's transposed input, then the gradient by that input
        registers = -(-max(hidden[:-1]) // WIDEST_REGISTER)
        sizes["back"] = len(trip.channels) * registers * WIDEST_REGISTER
    starts = list(accumulate(sizes.values(), initial=0))
    views = [f"{array} = {target.moved('s', at)}" for array, at in zip(sizes, starts, strict=False)]
    forward = [view for view in views if not view.startswith("back")]
    forward += [line for layer in stack for line in layer.forward()]
    backward = [line for layer in reversed(stack if trained else []) for line in layer.backward()]
    names = [
        ", ".join(f"n{stack[0].naming.suffix(c)}" for c in own)
        for own in (trip.channels, trip.combined)
    ]
    summary = f"{names[0]} (a weighted sum of {names[1]})" if trip.combined else names[0]
    return PassCode(name, summary, forward, views + backward if trained else [], starts[-1])


def term_code(
    program: Program, term: TermProgram, passes: Mapping[Pass, PassCode], target: Cpu
) -> TermCode:
    """Scratch holds the residuals, their partial derivatives, the jets, then each probe's own."""
    residuals, jets, moved = len(term.term.residuals), len(term.jets), target.moved
    first_jet = residuals * (1 + jets * bool(term.term.reduction))
    column, jet, scratch = 1, 0, first_jet + jets  # column 0 is the point's weight in the loss
    forward, backward = [f"jets = {moved('s', first_jet)}"], []
    for probe in term.probes:
        code, tiles = passes[probe.trip], (moved("x", column), moved("s", scratch))
        forward.append(target.call(f"forward_{code.name}", *tiles, moved("jets", jet)))
        backward.append(
            target.call(f"backward_{code.name}", *tiles, moved("seeds", jet), backward=True)
        )
        column += probe.trip.inputs + len(probe.trip.combined)
        jet, scratch = jet + len(probe.jets), scratch + code.scratch
    reads, sums = {symbol: target.tile("jets", k) for k, symbol in enumerate(term.jets)}, []
    for k, scalar in enumerate(term.jets):
        if scalar.family == SCALAR:
            index, last = f"SCALARS + {scalar.index}", len(program.layers) - 2
            reads[scalar] = target.weight(index)
            sums.append(target.accumulate(index, last, target.tile("seeds", k)))
    reads |= {symbol: target.tile("constants", k) for k, symbol in enumerate(term.constants)}
    reads |= {symbol: target.tile("x", column + k) for k, symbol in enumerate(term.columns)}
    slots = [*range(residuals), *(residuals + row * jets + jet for row, jet in term.partials)]
    writes = [f"{target.tile('s', slot)} = {{}}" for slot in slots]
    lines = statements(term.kernel, reads, writes, Naming(program.trial.statement), target)
    return TermCode(forward + target.once(lines), backward + target.once(sums), scratch)
