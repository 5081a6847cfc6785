"""What every level is given, and what it gives back. The runs that several levels need are made once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ascir_dump.compiles.compile import CompileDump
from ascir_dump.compiles.inventory import Unverified
from ascir_dump.compiles.kernel import Kernel
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.function import Function, FunctionRunner
from ascir_dump.interpreter.inputs.sizes import tile_sizes
from ascir_dump.interpreter.outputs import LogicalRunner
from ascir_dump.interpreter.program import Program
from ascir_dump.launches.launch import Launch
from ascir_dump.verification import variations
from ascir_dump.verification.baseline import Baseline, Reference
from ascir_dump.verification.logical import Judge
from ascir_dump.verification.verdicts import CodeWarning, LevelState, NumericFault, PrecisionLoss

if TYPE_CHECKING:
    from ascir_dump.verification.generated.check import CandidatesCheck
    from ascir_dump.verification.generated.level import CodeCheck

Against = Sequence[Program] | Function | None
"""What stands for the kernel's first graphs, if anything does."""

_MOST_OTHER_SIZES = 4


@dataclass
class LevelResult:
    is_there: bool = True
    is_complete: bool = True
    """False if a part of it was left out, for a reason that another level gives."""
    inherits: bool = False
    """Whether it builds on a fault that an earlier level has shown."""
    faults: list[NumericFault] = field(default_factory=list)
    unverified: list[Unverified] = field(default_factory=list)
    warnings: list[PrecisionLoss] = field(default_factory=list)
    code_warnings: list[CodeWarning] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dumps: list[CompileDump] = field(default_factory=list)
    """The dumps that it has run and judged."""
    candidates: list[object] = field(default_factory=list)
    """The same of the C++."""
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
        """What cannot be read or run in here leaves the level unverified."""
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
    """What does not depend on the launch is judged only in the first."""
    results: dict[str, list[LevelResult]] = field(default_factory=dict)
    """What each level has given so far."""
    computed: set[int] = field(default_factory=set)
    """The computations that have been tried on wide ranges."""
    _code_checks: list["CodeCheck"] = field(default_factory=list)

    def state(self, level: str) -> LevelState:
        return state_of(self.results.get(level, ()))

    @property
    def faults(self) -> list[NumericFault]:
        return [fault for results in self.results.values() for result in results for fault in result.faults]

    @property
    def code_checks(self) -> list["CodeCheck"]:
        """One for each version of the C++ that can be run. The engine and tree-sitter are imported only then."""
        versions = [version for version in self.kernel.code_versions.usable if not version.source.unusable]
        if versions and not self._code_checks:
            from ascir_dump.verification.generated.level import CodeCheck

            self._code_checks += (CodeCheck(self.kernel, version) for version in versions)
        return self._code_checks

    @cached_property
    def tiles(self) -> dict[CompileDump, Bindings]:
        """The sizes that some dumps really ran with, or are predicted to."""
        ran = self.launch.winning_dumps if self.launch.logged else []
        return {dump: self.launch.sizes(dump) for dump in (*ran, *self.dumps)} if self.launch.candidates else {}

    @cached_property
    def cases(self) -> list["Case"]:
        """One for each first graph."""
        cases = []
        for root in dict.fromkeys(dump.root for dump in self.dumps):
            own = [dump for dump in self.dumps if dump.root is root]
            own = list(dict.fromkeys([*own, *(body for dump in own for body in dump.bodies)]))
            cases.append(Case(self, self._reference(root), own, self.launch.bindings, self.tiles))
        return cases

    def _reference(self, root: CompileDump) -> Reference:
        first = self.programs[root]
        if self.against is None:
            return Reference(LogicalRunner(first, seed=self.seed), first, root)
        if callable(self.against):
            return Reference(FunctionRunner(self.against, first), first)
        other = self.against[min(root.subkernel, len(self.against) - 1)]
        return Reference(LogicalRunner(other, seed=self.seed), other)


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
    """The dumps that gave cause for a further case. Only if one of them is wrong there are the others judged again."""

    @property
    def root(self) -> CompileDump:
        return self.dumps[0].root

    @property
    def has_stages(self) -> bool:
        return self.dumps != [self.reference.dump] or not self.trial.programs[self.root].why_not_tiled

    @cached_property
    def judge(self) -> Judge | CannotRunError:
        """What compares its dumps with the reference, or else why the reference cannot be run."""
        if self.root.is_body:
            return CannotRunError("it is the body of a VectorFunc, and runs only through its caller")
        try:
            baseline = Baseline(self.reference, self.sizes, self.trial.seed, self.magnitude)
        except CannotRunError as error:
            return error
        return Judge(self.trial.kernel, self.trial.programs, baseline, self.tiles)

    @cached_property
    def code_runs(self) -> list["CandidatesCheck"]:
        """What each version of the C++ does in it. On wide ranges the library may overflow, so it is not run there."""
        dumps = self.dumps if self.suspects is None else [dump for dump in self.suspects if dump.final]
        if self.magnitude or not (dumps and self.trial.code_checks and isinstance(self.judge, Judge)):
            return []
        return [check.run(self.judge, dumps, self.trial.launch) for check in self.trial.code_checks]

    @cached_property
    def with_further_cases(self) -> list[tuple["Case", Judge]]:
        """Itself, and then other sizes and ranges. The first stage need not make sense at each of those."""
        if not isinstance(judge := self.judge, Judge):
            return []
        sound = [dump for dump in self.dumps if not dump.is_body and judge.verdict(dump).agrees]
        cases = [self, *self._at_other_sizes(judge, sound), *self._on_other_ranges(judge, sound)]
        return [(case, case.judge) for case in cases if isinstance(case.judge, Judge)]

    def _at_other_sizes(self, judge: Judge, sound: list[CompileDump]) -> Iterator["Case"]:
        baseline, suspects = judge.baseline, dict[tuple[str, int], list[CompileDump]]()
        for dump in (dump for dump in sound if not self.tiles and dump is not baseline.dump):
            tried = tile_sizes(dump.facts, baseline.shape)
            for size in variations.distinguishing_sizes(dump.facts, baseline.program.facts, tried, self.sizes):
                suspects.setdefault(size, []).append(dump)
        for (name, value), dumps in list(suspects.items())[:_MOST_OTHER_SIZES]:
            yield Case(self.trial, self.reference, sound, {**self.sizes, name: value}, {}, None, dumps)

    def _on_other_ranges(self, judge: Judge, sound: list[CompileDump]) -> Iterator["Case"]:
        """Each way to compute the outputs is tried once, in the first dump that has it."""
        first, computed, suspects = judge.baseline.program.facts, self.trial.computed, []
        if judge.baseline.graph:
            computed.update(variations.computations(first))
        for dump in (dump for dump in sound if not (dump.parent in sound and judge.is_unchanged(dump))):
            if new := variations.computations(dump.facts) - computed:
                computed.update(new)
                suspects.append(dump)
        if suspects:
            magnitude = variations.wide_magnitude([first, *(dump.facts for dump in suspects)])
            sizes, tiles = ({}, {}) if judge.sampled else (judge.baseline.shape, self.tiles)
            yield Case(self.trial, self.reference, sound, sizes, tiles, magnitude, suspects)
