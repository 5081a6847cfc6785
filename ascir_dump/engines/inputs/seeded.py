"""Seeded inputs that suit how a graph uses them, and the search for sizes and ranges that make its outputs useful."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from ascir_dump import limits
from ascir_dump.analysis.computations import constants
from ascir_dump.engines import REAL, Array, Cells, Geometry, Outputs, Port, Program, Runner, nodes
from ascir_dump.engines.arithmetic import is_float, largest_float, numpy_dtype
from ascir_dump.engines.inputs import sizes
from ascir_dump.engines.memory import Table
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.expr import Bindings
from ascir_dump.model import Node, Trait
from ascir_dump.model.ops import COMPARISONS

_LONGEST_TABLE = 65_521  # a prime, so that no stride keeps meeting the same values
_SPECIAL = [0, 0.5, -0.5, 1, -1, 2, -2]
FINITE_ENOUGH = 0.9
FINITE_AT_LEAST = 0.25
_MOST_TRIED_ALONE = 6  # inputs


class Spread(NamedTuple):
    """A range of seeded floats: uniform from `low` to `high`, with a share of `rare` mirrored to the other sign."""

    low: float = -3
    high: float = 3
    rare: float = 0
    whole: bool = False
    """Whether they are whole numbers, so that many are equal."""


USUAL = Spread()
OTHER_SPREADS = [
    Spread(0.05, 0.95),
    Spread(0.1, 3),
    Spread(1.1, 4),
    Spread(-0.95, 0.95),
    Spread(-4, -0.1, 0.05),
    Spread(0.1, 4, 0.05),
    Spread(-4, -0.1, 0.003),
    Spread(0.1, 4, 0.003),
    Spread(-300, 300),
    Spread(-2.5, 2.5, whole=True),
    Spread(-0.003, 0.003),  # for a long product of 1 - x
]
"""The spreads to try on a graph whose outputs are not finite, or do not vary, with the usual one."""

Use = Literal["any", "mask", "truth", "index", "small", "factor", "divisor"]


class Need(NamedTuple):
    dtype: str
    elements: int
    use: Use = "any"
    limit: int = 0
    """The length of what it indexes, if it is an index."""


class Inputs:
    """A graph's seeded inputs. The same seed gives the same values for a buffer, whatever else is asked for."""

    def __init__(self, program: Program, geometry: Geometry, seed: int) -> None:
        self.seed = seed
        self.needs = dict(_needs(program, geometry))
        compares = not program.facts.ops.isdisjoint(COMPARISONS)
        self.special = _SPECIAL + [c for c in constants(program.facts) if compares and abs(c) < 1e4]
        self.not_finite = not program.facts.ops.isdisjoint(("Isnan", "IsInf", "IsFinite"))
        self.spreads: Mapping[Port, Spread] = {}
        self.magnitude: int | None = None
        """A bound that makes the values of every order of magnitude up to it. They keep the signs of their spread."""
        self.given: Mapping[Port, Table] = {}
        """Real inputs, which take the place of seeded ones."""
        self._tables: dict[tuple[Port, Spread, int | None], Table] = {}

    def __call__(self, port: Port) -> Table:
        if port in self.given:
            return self.given[port]
        key = port, self.spreads.get(port, USUAL), self.magnitude
        if key not in self._tables:
            need = self.needs.get(port, Need("f32", 1000))
            need = need if need.use == "factor" else need._replace(elements=min(need.elements, _LONGEST_TABLE))
            self._tables[key] = _table(self.seed, *key, need, tuple(self.special), self.not_finite)
        return self._tables[key]

    def in_dtype(self, port: Port) -> Table:
        """The same values, in the buffer's own dtype, and long enough to be read with no wrapping around."""
        need, cells = self.needs[port], self(port).cells
        copies = -(-need.elements // cells.size) if need.elements <= limits.RUN_ELEMENTS else 1
        return Table(np.tile(REAL.convert(cells, need.dtype), copies))


@lru_cache(maxsize=64)
def _table(
    seed: int,
    port: Port,
    spread: Spread,
    magnitude: int | None,
    need: Need,
    special: tuple[float, ...],
    not_finite: bool,
) -> Table:
    """The values of one input. They are cached, as the large kernels of a model ask for the same few tables."""
    chance = np.random.default_rng([seed, zlib.crc32(str(port).encode())])
    size = min(need.elements + 101, _LONGEST_TABLE)  # a read past the end finds other values
    values: Array
    if need.use == "index":
        values = chance.integers(0, need.limit, size)
    elif need.use == "small":
        values = chance.integers(0, 7, size)
    elif need.use == "truth" and is_float(need.dtype):  # any number but 0 is true
        values = (_uniform(chance, spread, size) > 0) * chance.choice([1, 1, 0.5, 2.5, -1.5], size)
    elif need.use in ("mask", "truth") or need.dtype == "i1":
        values = _uniform(chance, spread, size) > 0
    elif magnitude and need.use != "factor":
        values = _of_every_magnitude(chance, need, spread, size, magnitude)
    elif is_float(need.dtype):
        values = _floats(chance, need, spread, size, special, not_finite)
    else:
        values = _integers(chance, need, spread, size)
    rounded = REAL.convert(values, need.dtype)
    return Table(rounded.astype(np.float64) if is_float(need.dtype) else rounded)


def _floats(
    chance: np.random.Generator, need: Need, spread: Spread, size: int, special: Sequence[float], not_finite: bool
) -> Array:
    if need.use == "factor" and spread is USUAL:
        return 1 + _uniform(chance, spread, size) / (3 * max(need.elements**0.25, 3))
    values = _uniform(chance, spread, size)
    if spread.whole and need.use != "divisor":
        return np.rint(values, out=values) if need.elements > 1 else np.zeros(size)
    special = [c for c in special if spread.low <= c <= spread.high or spread is USUAL]
    special = [c for c in special if c or need.use != "divisor"]
    if need.elements > 1 and special:  # so that Ge differs from Gt
        values = np.where(chance.random(size) < 0.15, chance.choice(special, size), values)
    if need.elements > 1 and not_finite:
        values = np.where(chance.random(size) < 0.06, chance.choice([np.nan, np.inf, -np.inf], size), values)
    return values


def _uniform(chance: np.random.Generator, spread: Spread, size: int) -> Array:
    values = chance.uniform(spread.low, spread.high, size)
    return np.where(chance.random(size) < spread.rare, -values, values) if spread.rare else values


def _of_every_magnitude(chance: np.random.Generator, need: Need, spread: Spread, size: int, most: int) -> Array:
    dtype = numpy_dtype(need.dtype)
    least, room = (1e-3, largest_float(need.dtype)) if is_float(need.dtype) else (1, np.iinfo(dtype).max)
    values: Array = np.exp(chance.uniform(math.log(least), math.log(min(most, room)), size))
    return values if dtype.kind == "u" else np.copysign(values, _uniform(chance, spread, size))


def _integers(chance: np.random.Generator, need: Need, spread: Spread, size: int) -> Array:
    """Seeded integers. Half are near 0, where ties are; half fill 8 or 16 bits, where a lost sign or wrap shows."""
    if spread is USUAL:
        bits, signed = min(8 * numpy_dtype(need.dtype).itemsize, 16), numpy_dtype(need.dtype).kind == "i"
        least = -(2 ** (bits - 1)) if signed else 0
        near, far = chance.integers(-4 if signed else 0, 5, size), chance.integers(least, least + 2**bits, size)
        values = np.where(chance.random(size) < 0.5, near, far)
    else:
        values = np.ceil(_uniform(chance, spread, size) * 2).astype(np.int64)
    return np.where(values == 0, 3, values) if need.use in ("divisor", "factor") else values


def _needs(program: Program, geometry: Geometry) -> Iterator[tuple[Port, Need]]:
    facts = program.facts
    live = set(program.order)
    in_a_product = facts.flow.upstream(index for index in live if facts.nodes[index].op == "Prod")
    for port in sorted(program.reads):
        nodes = [index for index in live if program.ports.get(index) == port]
        readers = (i for index in nodes for i in facts.flow.consumers(index) if i in live)
        loads = [i for i in readers if facts.nodes[i].kind == "load"]
        ends = [geometry.end(load) for load in loads]
        ends += [math.prod(geometry.shape(index).values()) for index in nodes if not loads]
        typed = facts.nodes[(loads if port.kind == "workspace" and loads else nodes)[0]]
        need = Need(typed.outputs[0].dtype or "f32", max(ends), "factor" if in_a_product.intersection(nodes) else "any")
        for reader, position in _readers(program, nodes):
            if (use := _use(facts.nodes[reader], position)) == "index":
                limit = _indexed_length(geometry, reader)
                need = need._replace(use=use, limit=min(limit, need.limit or limit))
            elif use != "any" and need.use != "index":
                need = need._replace(use=use)
        if need.use == "any" and not is_float(need.dtype):
            lengths = [_indexed_length(geometry, reader) for reader in _fed_indexes(program, nodes)]
            if lengths:  # half the table leaves room for the sums and signs on the way
                need = need._replace(use="index", limit=max(min(lengths) // 2, 1))
        yield port, need


def _indexed_length(geometry: Geometry, gather: int) -> int:
    table = nodes.operand_extents(geometry, gather, 0)
    return table[nodes.indexed_dim(geometry.facts.nodes[gather], len(table))]


def _fed_indexes(program: Program, starts: list[int]) -> Iterator[int]:
    """Each IndirectLoad whose indexes are computed from these nodes."""
    flow = program.facts.flow
    for index in program.order:
        edge = flow.source(index, 1) if program.facts.nodes[index].op == "IndirectLoad" else None
        if edge and flow.upstream([edge.producer]).intersection(starts):
            yield index


def _readers(program: Program, starts: list[int]) -> Iterator[tuple[int, int]]:
    """Each (node, input) that gets these nodes' values as they are."""
    flow, pending, seen = program.facts.flow, list(starts), set(starts)
    while pending:
        for edge in flow.uses(pending.pop()):
            yield edge.consumer, edge.input
            node = program.facts.nodes[edge.consumer]
            passes_on = node.kind in ("load", "concat", "split") or node.has(Trait.KEEPS_VALUES)
            if passes_on and edge.consumer not in seen:
                seen.add(edge.consumer)
                pending.append(edge.consumer)


def _use(node: Node, position: int) -> Use:
    match node.op, position:
        case ("Gather" | "IndirectLoad", 1):
            return "index"
        case ("Any" | "All", _):
            return "mask"
        case ("Where" | "Select" | "Masked", 0) | ("MaskedFill", 1):
            return "truth"
        case ("LogicalAnd" | "LogicalOr" | "LogicalXor" | "LogicalNot", _):
            return "truth"
        case ("LShift" | "RShift" | "LaguerrePolynomialL" | "LegendrePolynomialP", 1):
            return "small"
        case ("HermitePolynomialH" | "HermitePolynomialHe" | "PolyGamma", 1):
            return "small"
        case ("Div" | "TrueDiv" | "FloorDiv" | "TruncDiv" | "Remainder" | "Mod" | "Fmod", 1) | ("Reciprocal", 0):
            return "divisor"
    return "any"


class SeededCase:
    """Sizes, inputs and a reference's outputs. The seed decides them, so `run` can repeat what `verify` saw."""

    def __init__(
        self,
        program: Program,
        runner: Runner,
        given: Bindings,
        seed: int,
        magnitude: int | None = None,
        real: Mapping[Port, Table] | None = None,
    ) -> None:
        """Finds a case. The graph tells what is needed, and the runner's outputs whether the inputs are of use."""
        self.program = program
        self.runner = runner
        self.seed = seed
        failure: CannotRunError | None = None
        for shape in sizes.shapes_to_try(program.facts, given):
            self.shape = shape
            """The given sizes, and a value for each of the graph's symbols."""
            try:
                self.inputs = Inputs(program, Geometry(program.facts, sizes.tile_sizes(program.facts, shape)), seed)
                self.inputs.magnitude, self.inputs.given = magnitude, real or {}
                self.outputs = self._run()
                break
            except IllFormedError as error:
                failure = failure or error
        else:
            raise failure or CannotRunError("it has no sizes")
        self._improve_inputs()

    def _run(self) -> Outputs:
        outputs = self.runner.run(self.shape, self.inputs)
        if lacking := [port for port in self.program.results if port not in outputs.cells]:
            raise CannotRunError(f"the reference gives no {lacking[0]}")
        return outputs

    def _improve_inputs(self) -> None:
        """Tries other inputs until the outputs are finite and vary. A NaN or a constant would agree with any fault."""
        if self.inputs.given or not (ports := list(self.inputs.needs)):
            return
        best = self._score(self.outputs)
        spreads = OTHER_SPREADS[:1] if self.inputs.magnitude else OTHER_SPREADS  # a magnitude takes only their signs
        for chosen in (ports, *([port] for port in ports[:_MOST_TRIED_ALONE] if len(ports) > 1)):
            for spread in spreads:
                if best == 2 * len(self.program.results):
                    return
                before = self.inputs.spreads
                self.inputs.spreads = {**before, **dict.fromkeys(chosen, spread)}
                if (score := self._score(outputs := self._run())) > best + 0.05:
                    best, self.outputs = score, outputs
                else:
                    self.inputs.spreads = before

    def _score(self, outputs: Outputs) -> float:
        results = [outputs.cells[port] for port in self.program.results]
        return sum(min(finite_share(cells) / FINITE_ENOUGH, 1) + _varies(cells) for cells in results)

    @property
    def unverified_reasons(self) -> list[str]:
        """Why agreement with it would say little."""
        found = []
        for port in filter(self.program.depends_on_inputs, self.program.results):
            if finite_share(self.outputs.cells[port]) < FINITE_AT_LEAST:
                found.append(f"{port} is not finite for any inputs that we tried, so agreement says little")
            elif not _varies(self.outputs.cells[port]):
                found.append(f"{port} is constant for all inputs that we tried, so agreement says little")
        return found


def finite_share(cells: Cells) -> float:
    return float(np.isfinite(cells.values).mean())


def _varies(cells: Cells) -> bool:
    """Whether the values differ by much more than a rounding error."""
    finite = cells.values[np.isfinite(cells.values)]
    return cells.values.size == 1 or bool(finite.size and finite.max().item() - finite.min().item() > 1e-6)
