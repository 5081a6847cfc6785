"""What every level is given, and what it gives back. The runs that several levels need are made once."""

import math
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import combinations
from typing import TYPE_CHECKING

from ascir_dump.analysis.computations import constants, value_keys
from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles import CompileDump, Kernel, Launch, Unverified
from ascir_dump.compiles.programs import joined_program
from ascir_dump.engines import Geometry, Port, Program, Strided
from ascir_dump.engines.graph import runner
from ascir_dump.engines.inputs.sizes import tile_sizes
from ascir_dump.engines.memory import Table, is_one_to_one
from ascir_dump.engines.shortening import Axes, can_be_shortened
from ascir_dump.errors import CannotRunError, InputError
from ascir_dump.expr import Bindings, Expr, Number, evaluate
from ascir_dump.model import Stage, dtypes
from ascir_dump.model.names import reduce_phase
from ascir_dump.verification.baseline import Baseline, Function, Part, Reference
from ascir_dump.verification.levels import Level
from ascir_dump.verification.logical import Judge
from ascir_dump.verification.verdicts import CodeWarning, LevelState, NumericFault, OwnNotFinite, PrecisionLoss

if TYPE_CHECKING:
    from ascir_dump.verification.cpp.check import CandidatesCheck, CodeCheck

_EDGES = (32, 33, 16, 17, 8, 9, 64, 65, 2)  # around the 32-byte blocks of each dtype
_LARGEST_EDGE = 4096
_MOST_OTHER_SIZES = 4
_LEAST_MAGNITUDE, _LARGEST_CONSTANT = 100_000, 2**31
_ONLY_MOVE = {"Load", "Nddma", "Store", "Output", "Broadcast", "Transpose", "Pad", "RemovePad", "Ub2ub", "Nop"}
Against = Sequence[Program] | Function | None
"""What stands for the kernel's first graphs, if anything does."""

_Size = tuple[str, int]
PART_OF_ITS_LOOPS = "it is large, so it was run on a part of its loops: the first indexes of its axes"


def distinguishing_sizes(facts: Facts, first: Facts, tried: Bindings, fixed: Bindings) -> Iterator[_Size]:
    """Yields sizes at which a formula that rounds differs from one that it equalled, or makes a tile's rows overlap.

    Other formulas are polynomials, which are wrong at nearly every size if at any.
    """
    nodes = [node for graph in (facts, first) for _, node in graph.compute]
    sizes = facts.sizes | first.sizes | {node.offset for node in nodes if node.attrs}
    by_value: dict[tuple[frozenset[str], Number | None], list[Expr]] = {}
    for size in sorted(sizes, key=str):
        if not size.symbols <= fixed.keys():
            by_value.setdefault((size.symbols, evaluate(size.formula, tried)), []).append(size)
    for a, b in (pair for alike in by_value.values() for pair in combinations(alike[:8], 2)):
        if a.formula != b.formula and (_rounds(a) or _rounds(b)):
            edges = _edges((a, b), tried, fixed)
            yield from [edge for edge, at in edges if evaluate(a.formula, at) != evaluate(b.formula, at)][:1]
    tensors = (y for _, node in facts.compute for y in node.outputs if any(map(_rounds, y.vectorized_strides)))
    for repeats, strides in {(tuple(map(y.repeat, y.vectorized_axes)), y.vectorized_strides): 0 for y in tensors}:
        used = {name for size in (*repeats, *strides) if size for name in size.symbols}
        values = frozenset((name, tried[name]) for name in used.intersection(tried))
        yield from _overlapping(repeats, strides, values, frozenset(used.intersection(fixed)))


def _rounds(size: Expr) -> bool:
    return bool(size.symbols) and size.formula.calls("Ceiling", "Floor", "Mod", "Max", "Min")


def _edges(sizes: Sequence[Expr], tried: Bindings, fixed: Collection[str]) -> Iterator[tuple[_Size, Bindings]]:
    """Changes one symbol at a time: to the edges of blocks, and to beside the constants in these formulas."""
    numbers = {int(digits) for size in sizes for digits in re.findall(r"\b[0-9]{1,9}\b", size.text)}
    beside = [value for number in sorted(numbers) if 1 < number <= _LARGEST_EDGE for value in (number, number + 1)]
    for name in sorted({name for size in sizes if _rounds(size) for name in size.symbols}.difference(fixed)):
        for value in dict.fromkeys([*_EDGES, *beside, 1]):
            yield (name, value), {**tried, name: value}


@lru_cache(maxsize=256)
def _overlapping(
    repeats: tuple[Expr | None, ...], strides: tuple[Expr, ...], tried: frozenset[_Size], fixed: frozenset[str]
) -> list[_Size]:
    def overlaps(at: Bindings) -> bool:
        extents = [math.ceil((repeat and evaluate(repeat.formula, at)) or 1) for repeat in repeats]
        steps = [int(evaluate(stride.formula, at) or 0) for stride in strides]
        return len(extents) == len(steps) and not is_one_to_one(Strided(0, tuple(extents), tuple(steps)))

    if overlaps(dict(tried)):
        return []
    return [edge for edge, at in _edges(strides, dict(tried), fixed) if overlaps(at)][:1]


def _meaning(facts: Facts, index: int) -> Hashable:
    """Gives what counts of a node on wide ranges. No float is rounded there, so all float dtypes are one."""
    node, x = facts.nodes[index], facts.flow.operand(index)
    kinds = tuple(y.dtype and (dtypes.is_any_float(y.dtype) or y.dtype) for y in node.outputs)
    from_float = x and x.dtype and dtypes.is_any_float(x.dtype)
    if node.op in _ONLY_MOVE or (node.op == "Cast" and from_float and kinds[:1] == (True,)):
        return None
    return kinds, str(node.attrs.get("value") if node.op == "Scalar" else node.attrs)


def wide_magnitude(graphs: Sequence[Facts]) -> int:
    """How large inputs must be to get past each constant and the 16-bit ranges, and to make an Exp overflow."""
    values = constants(*graphs, *(body for graph in graphs for body in graph.bodies.values()))
    return max([_LEAST_MAGNITUDE, *(8 * int(abs(value)) for value in values if abs(value) < _LARGEST_CONSTANT)])


@dataclass
class LevelResult:
    is_there: bool = True
    is_complete: bool = True
    """Whether all of it was run. If not, another level says why."""
    inherits: bool = False
    """Whether it builds on a fault that an earlier level has shown."""
    faults: list[NumericFault] = field(default_factory=list)
    unverified: list[Unverified] = field(default_factory=list)
    warnings: list[PrecisionLoss] = field(default_factory=list)
    code_warnings: list[CodeWarning] = field(default_factory=list)
    not_finite: list[OwnNotFinite] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dumps: list[CompileDump] = field(default_factory=list)
    """The dumps that it has run and judged."""
    candidates: list[object] = field(default_factory=list)
    """The candidates of the C++ that it has run and judged."""
    shape: dict[str, int] = field(default_factory=dict)
    sampled: bool = False

    @property
    def was_run(self) -> bool:
        """Whether it was run in full, whatever that showed."""
        return self.is_there and self.is_complete and not self.unverified

    def cannot_tell(self, file: str, reason: str) -> None:
        self.unverified.append(Unverified(file=file, reason=reason))

    @contextmanager
    def judging(self, file: str) -> Iterator[None]:
        """Catches what cannot be read or run, and leaves the level unverified for that reason."""
        try:
            yield
        except InputError as error:
            self.cannot_tell(error.file or file, f"line {error.line}: {error.message}" if error.line else error.message)
        except CannotRunError as error:
            self.cannot_tell(file, str(error))


def state_of(results: Sequence[LevelResult]) -> LevelState:
    """Sums up what one level has given for each launch."""
    results = [result for result in results if result.is_there]
    if not results:
        return "absent"
    if any(result.faults for result in results):
        return "differs"
    if any(result.inherits for result in results):
        return "inherits"
    return "agrees" if all(result.was_run for result in results) else "not judged"


@dataclass
class Trial:
    """One launch of a kernel. A trial of its next launch is a copy, which shares the last three fields."""

    kernel: Kernel
    programs: dict[CompileDump, Program]
    seed: int
    against: Against
    launch: Launch
    dumps: list[CompileDump]
    """The dumps to judge."""
    is_first: bool
    """Whether it is the kernel's first trial, in which all that does not depend on the launch is judged."""
    inputs: Mapping[Port, Table] | None = None
    """The inputs of a recorded launch. With these, no other sizes or ranges are tried."""
    results: dict[str, list[LevelResult]] = field(default_factory=dict)
    """What each level has given so far."""
    computed: set[int] = field(default_factory=set)
    """The computations that have been tried on wide ranges."""
    _code_checks: list["CodeCheck"] = field(default_factory=list)

    def judge(self, levels: Iterable[Level]) -> None:
        for level in levels:
            self.results.setdefault(level.name, []).append(level.judge(self))

    def apart(self, launch: Launch, dumps: list[CompileDump], inputs: Mapping[Port, Table] | None = None) -> "Trial":
        """Gives a trial of another launch, whose results do not count for the kernel's verdict."""
        return Trial(self.kernel, self.programs, self.seed, None, launch, dumps, is_first=False, inputs=inputs)

    @property
    def judges_pytorch(self) -> bool:
        """Whether PyTorch's links are due: once for a kernel, and not with --against or --graph."""
        return self.is_first and self.against is None and self.kernel.settings.graph is None

    def state(self, level: str) -> LevelState:
        return state_of(self.results.get(level, ()))

    @property
    def faults(self) -> list[NumericFault]:
        return [fault for results in self.results.values() for result in results for fault in result.faults]

    @property
    def code_checks(self) -> list["CodeCheck"]:
        """A check for each version of the C++ that can be run. The engine and tree-sitter are imported only then."""
        versions = [version for version in self.kernel.code_versions.usable if not version.source.unusable]
        if versions and not self._code_checks:
            from ascir_dump.verification.cpp.check import CodeCheck

            self._code_checks += (CodeCheck(self.kernel, version) for version in versions)
        return self._code_checks

    @cached_property
    def tiles(self) -> dict[CompileDump, Bindings]:
        """The sizes that some dumps really ran with, or are predicted to."""
        ran = self.launch.winning_dumps if self.launch.logged else []
        return {dump: self.launch.sizes(dump) for dump in (*ran, *self.dumps)} if self.launch.candidates else {}

    @cached_property
    def cases(self) -> list["Case"]:
        """The usual case of each first graph."""
        cases = []
        for root in dict.fromkeys(dump.root for dump in self.dumps):
            dumps = [dump for dump in self.dumps if dump.root is root]
            dumps = list(dict.fromkeys([*dumps, *(body for dump in dumps for body in dump.bodies)]))
            cases.append(Case(self, self._reference(root), dumps, self.launch.bindings, self.tiles))
        return cases

    @cached_property
    def code_cases(self) -> list["Case"]:
        """The cases in which the C++ is run. That of several sub-kernels runs as one, in a case of its own."""
        if len(self.kernel.roots) < 2 or not self.cases:
            return [case for usual in self.cases for case in usual.with_further_cases]
        reference = Reference(joined_program([self.programs[root] for root in self.kernel.roots]), inputs=self.inputs)
        return [Case(self, reference, self.dumps, self.launch.bindings, self.tiles, is_joined=True)]

    def _reference(self, root: CompileDump) -> Reference:
        if self.against is None:
            return Reference(self.programs[root], root, self.inputs)
        if callable(self.against):
            return Reference(self.programs[root], function=self.against)
        return Reference(self.against[min(root.subkernel, len(self.against) - 1)])


@dataclass
class Case:
    """The dumps that descend from one first graph, and their reference, at one shape and on one kind of inputs."""

    trial: Trial
    reference: Reference
    dumps: list[CompileDump]
    sizes: Bindings
    tiles: dict[CompileDump, Bindings]
    magnitude: int | None = None
    suspects: list[CompileDump] | None = None
    """The dumps that a further case is for. The others are judged in it only if one of these is wrong."""
    is_joined: bool = False
    """Whether its reference is the first graphs of several sub-kernels together. It is only for their C++."""

    @property
    def root(self) -> CompileDump:
        return self.dumps[0].root

    @property
    def has_stages(self) -> bool:
        return self.dumps != [self.reference.dump] or not self.trial.programs[self.root].why_not_tiled

    @cached_property
    def problem(self) -> CannotRunError | None:
        """Why its reference cannot be run. Only a case with no problem has a `judge`."""
        if self.root.is_body:
            return CannotRunError("it is the body of a VectorFunc, and runs only through its caller")
        try:
            self.judge  # noqa: B018
        except CannotRunError as error:
            return error
        return None

    @cached_property
    def judge(self) -> Judge:
        baseline = Baseline(self.reference, self.sizes, self.trial.seed, self.magnitude, self._part())
        programs = {dump: baseline.shortened(program) for dump, program in self.trial.programs.items()}
        return Judge(self.trial.kernel, programs, baseline, self.tiles)

    @cached_property
    def sound(self) -> list[CompileDump]:
        """The dumps that agree as whole tensors."""
        return [dump for dump in self.dumps if not dump.is_body and self.judge.verdict(dump).agrees]

    def _part(self) -> Part | None:
        """Chooses the part of a long reduce that is run. Its results keep the lengths by which they are packed."""
        if (axes := self.axes) is None or not axes.has_long_reduce:
            return None
        graphs = [dump.facts for dump in self.trial.kernel.dumps if not dump.is_body]
        names = {axis.name for facts in graphs for axis in facts.graph.axes if not axis.size.is_one}
        has_phases = any(reduce_phase(facts.graph.name) for facts in graphs)
        tensors = (y for facts in graphs for _, node in facts.compute for y in node.outputs)
        untiled = {root for y in tensors for axis in y.vectorized_axes for root in axes.roots_in(axis)}
        whole = (set(axes.lengths) if has_phases else untiled) - axes.reduced
        tiles = {name: size for sizes in self.tiles.values() for name, size in sizes.items()}
        cut = axes.cut(filter(axes.roots_in, names), whole, tiles)
        return Part(axes, cut) if all(can_be_shortened(facts, axes, self.sizes) for facts in graphs) else None

    @cached_property
    def axes(self) -> Axes | None:
        """The axes of the first graph, if its shape is known and large."""
        facts = self.reference.program.facts
        if self.reference.dump and facts.stage == Stage.UNSCHEDULED and len(self.trial.kernel.roots) == 1:
            with suppress(CannotRunError):
                axes = Axes(self.reference.program, Geometry(facts, self.sizes))
                return axes if axes.elements > runner.IN_FULL else None
        return None

    @cached_property
    def code_runs(self) -> list["CandidatesCheck"]:
        """What each version of the C++ does in it. On wide ranges the library may overflow, so it is not run there."""
        dumps = self.dumps if self.suspects is None else [dump for dump in self.suspects if dump.final]
        is_a_subkernel = len(self.trial.kernel.roots) > 1 and not self.is_joined
        if self.magnitude or is_a_subkernel or not dumps or self.problem:
            return []
        return [check.run(self, dumps) for check in self.trial.code_checks]

    def is_wrong(self, final: CompileDump) -> bool:
        if self.is_joined:
            return any(final.file in fault.candidates for fault in self.trial.faults)
        return self.judge.verdict(final).finding is not None

    @cached_property
    def with_further_cases(self) -> list["Case"]:
        """This case, and then those at other sizes and ranges at which the first stage can be run."""
        further = () if self.problem or self.trial.inputs else (*self._at_other_sizes(), *self._on_other_ranges())
        return [case for case in (self, *further) if not case.problem]

    def _at_other_sizes(self) -> Iterator["Case"]:
        baseline, suspects = self.judge.baseline, dict[_Size, list[CompileDump]]()
        for dump in (dump for dump in self.sound if not (self.tiles or baseline.part) and dump is not baseline.dump):
            tried = tile_sizes(self.judge.programs[dump].facts, baseline.shape)
            for size in distinguishing_sizes(dump.facts, baseline.program.facts, tried, self.sizes):
                suspects.setdefault(size, []).append(dump)
        for (name, value), dumps in list(suspects.items())[:_MOST_OTHER_SIZES]:
            yield Case(self.trial, self.reference, self.sound, {**self.sizes, name: value}, {}, None, dumps)

    def _on_other_ranges(self) -> Iterator["Case"]:
        """Yields a case with large inputs. Each way to compute a value is tried once, in the first dump with it."""
        judge, sound = self.judge, self.sound
        first, computed, suspects = judge.baseline.program.facts, self.trial.computed, []
        if judge.baseline.graph:
            computed.update(value_keys(first, _meaning))
        for dump in (dump for dump in sound if not (dump.parent in sound and judge.is_unchanged(dump))):
            if new := set(value_keys(dump.facts, _meaning)) - computed:
                computed.update(new)
                suspects.append(dump)
        if suspects:
            magnitude = wide_magnitude([first, *(dump.facts for dump in suspects)])
            sizes, tiles = ({}, {}) if judge.sampled else (judge.baseline.shape, self.tiles)
            yield Case(self.trial, self.reference, sound, sizes, tiles, magnitude, suspects)
