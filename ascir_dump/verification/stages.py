"""The dumps that descend from one first graph: judge each, and trace each wrong one back to the first."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.finding import Finding
from ascir_dump.compiles.partners import is_group
from ascir_dump.compiles.schedules import schedule_results
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.inputs.sizes import tile_sizes
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.tiled.runner import TiledRunner
from ascir_dump.model import labels
from ascir_dump.model.names import reduce_phase
from ascir_dump.model.stages import Stage
from ascir_dump.verification import variations
from ascir_dump.verification.baseline import Baseline, Reference, Verdict
from ascir_dump.verification.faults import described_fault
from ascir_dump.verification.gaps import missing_dumps
from ascir_dump.verification.logical import Judge, missing_from_result
from ascir_dump.verification.precision import precision_losses
from ascir_dump.verification.tiled import TiledCheck, has_huge_tiles, tiled_verdict
from ascir_dump.verification.verdicts import NumericFault, PrecisionLoss, Unverified

if TYPE_CHECKING:
    from ascir_dump.verification.generated.level import KernelLevel

_MOST_OTHER_SIZES = 4


class StageTree:
    def __init__(
        self,
        compile: Compile,
        programs: Mapping[CompileDump, Program],
        dumps: list[CompileDump],
        reference: Reference,
        computed: set[int],
        generated: "KernelLevel | None" = None,
    ) -> None:
        self.compile = compile
        self.programs = programs
        self.root = dumps[0].root
        self.dumps = list(dict.fromkeys([*dumps, *(body for dump in dumps for body in dump.bodies)]))
        self.reference = reference
        self.computed = computed
        """What other launches have already tried on wide ranges."""
        self.generated = generated
        self.run_as_code: set[CompileDump] = set()
        """The final dumps whose generated C++ agrees. That has the last word, so they need no tiled run."""
        self.faults: list[NumericFault] = []
        self.unverified: list[Unverified] = []
        self.warnings: list[PrecisionLoss] = []
        self.notes: list[str] = []
        self.shape: dict[str, int] = {}
        self.verified = 0
        self.levels: set[str] = set()
        """Those at which all of its dumps were judged."""
        self.sampled = self.logged = False

    def verify(self, shape: Bindings, tiles: Mapping[CompileDump, Bindings], seed: int) -> None:
        first, self.logged = self.reference.program.facts, bool(tiles)
        try:
            if self.root.is_body:
                raise CannotRunError("it is the body of a VectorFunc, and runs only through its caller")
            baseline = Baseline(self.reference, shape, seed)
        except CannotRunError as error:
            state = "is ill-formed" if isinstance(error, IllFormedError) else "cannot be run"
            self.unverified.append(Unverified(file=first.dump.file, reason=f"the first stage {state}: {error}"))
            return
        self.judge = Judge(self.compile, self.programs, baseline, tiles)
        self.shape = {name: value for name, value in baseline.shape.items() if name in first.symbols}
        if not tiles:
            self.shape |= {name: value for name, value in shape.items() if name in self.compile.symbols}
        reasons = baseline.case.unverified_reasons + self._lacks()
        self.unverified += [Unverified(file=first.dump.file, reason=reason) for reason in reasons]
        if self._is_alone:
            return
        self._run_code(self.dumps)
        verdicts = {dump: self._verdict(dump) for dump in self.dumps if not dump.is_body}
        for dump in self.dumps:
            verdict = verdicts.get(dump.parent if dump.is_body and dump.parent else dump)
            if verdict and verdict.unverified_reason is None:
                self.verified += 1
            elif not dump.is_body or verdict is None:
                lone_body = "it is the body of a VectorFunc whose caller is not here"
                self.unverified.append(
                    Unverified(file=dump.file, reason=(verdict and verdict.unverified_reason) or lone_body)
                )
        self._report({dump: verdict.finding for dump, verdict in verdicts.items() if verdict.finding})
        self._check_results(verdicts)
        self.warnings += precision_losses(self.judge, [dump for dump, verdict in verdicts.items() if verdict.agrees])
        self.sampled = self.judge.sampled or self.judge.cut_short
        self.levels = set() if self.unverified or self._has_no_stages else {"logical", *self.levels}
        sound = [dump for dump, verdict in verdicts.items() if verdict.agrees]
        self._try_other_sizes(sound, shape)
        self._try_other_ranges(sound)
        del self.judge  # and with it all arrays: a log may have thousands of launches

    def _try_other_sizes(self, sound: list[CompileDump], given: Bindings) -> None:
        baseline, suspects = self.judge.baseline, dict[tuple[str, int], list[CompileDump]]()
        for dump in (dump for dump in sound if not self.logged and dump is not baseline.dump):
            tried = tile_sizes(dump.facts, baseline.shape)
            for size in variations.telling_sizes(dump.facts, baseline.program.facts, tried, given):
                suspects.setdefault(size, []).append(dump)
        for (name, value), dumps in list(suspects.items())[:_MOST_OTHER_SIZES]:
            self._try(sound, dumps, {**given, name: value}, None)

    def _try_other_ranges(self, sound: list[CompileDump]) -> None:
        """Each way to compute the outputs is tried once, in the first dump that has it."""
        first, suspects = self.judge.baseline.program.facts, []
        if self.judge.baseline.graph:
            self.computed.update(variations.computations(first))
        for dump in (dump for dump in sound if not (dump.parent in sound and self.judge.is_unchanged(dump))):
            if new := variations.computations(dump.facts) - self.computed:
                self.computed.update(new)
                suspects.append(dump)
        if suspects:
            magnitude = variations.magnitude([first, *(dump.facts for dump in suspects)])
            self._try(sound, suspects, {} if self.judge.sampled else self.judge.baseline.shape, magnitude)

    def _try(
        self, sound: list[CompileDump], suspects: list[CompileDump], sizes: Bindings, magnitude: int | None
    ) -> None:
        """If a suspect turns out wrong, all that were sound are judged again. Those that are not leave `sound`."""
        usual = self.judge
        with suppress(CannotRunError):  # the first stage need not make sense at every size, nor on every input
            baseline = Baseline(self.reference, sizes, usual.baseline.seed, magnitude)
            self.judge = Judge(self.compile, self.programs, baseline, {} if usual.sampled else usual.tiles)
            verdict = self.judge.verdict if magnitude else self._verdict
            self._run_code([] if magnitude else [dump for dump in suspects if dump.final])
            if any(verdict(dump).finding for dump in suspects if dump in sound):
                wrong = {dump: finding for dump in sound if (finding := verdict(dump).finding)}
                self._report(wrong)
                sound[:] = [dump for dump in sound if dump not in wrong]
        self.judge = usual

    def _run_code(self, dumps: list[CompileDump]) -> None:
        self.run_as_code = self.generated.judge(self.judge, dumps) if self.generated and dumps else set()

    @property
    def _is_alone(self) -> bool:
        return self._has_no_stages and not self.generated

    @property
    def _has_no_stages(self) -> bool:
        return self.dumps == [self.reference.dump] and bool(self.programs[self.root].why_not_tiled)

    def _lacks(self) -> list[str]:
        if self._is_alone:
            return ["there is no other stage to compare it with: give the compiler's dumps, or --against FILE"]
        if self.reference.dump and (is_group(self.root) or self.root.facts.stage > Stage.UNSCHEDULED):
            return ["the kernel's first stage is not here, so this dump stands in for it"]
        if self.reference.dump and self.compile.is_tree and self.root.label not in (None, *labels.FIRST_LABELS):
            return [f"its dumps before {self.compile.title(self.root)} are missing, so a fault in those does not show"]
        return []

    def _verdict(self, dump: CompileDump) -> Verdict:
        """An earlier tiling is run tile by tile only to find where a final graph's fault began."""
        verdict = self.judge.verdict(dump)
        last_word = dump.final or (dump.label == labels.LOOPED and not dump.children)
        counts = last_word or not self.compile.files.whole or not self.compile.finals
        if not (verdict.agrees and counts) or dump.facts.stage == Stage.UNSCHEDULED or dump in self.run_as_code:
            return verdict
        huge = "at this shape their tiles are far too large for any UB" if has_huge_tiles(self.judge, dump) else None
        if reason := self.programs[dump].why_not_tiled or huge:
            self.notes.append(f"some dumps were run as whole tensors only: {reason}")
            return verdict
        if not self.run_as_code:
            self.levels.add(TiledRunner.name)
        return tiled_verdict(self.judge, dump)

    def _origin(self, dump: CompileDump, finding: Finding[str]) -> tuple[CompileDump, Finding[str]]:
        """The first of an unbroken line of wrong ancestors."""
        for parent in dump.ancestors:
            verdict = self.judge.verdict(parent)
            if verdict.agrees and finding.level == TiledRunner.name and not self.programs[parent].why_not_tiled:
                verdict = tiled_verdict(self.judge, parent, finding.sizes)
            if verdict.finding is None:
                break
            dump, finding = parent, verdict.finding
        return dump, finding

    def _report(self, wrong: dict[CompileDump, Finding[str]]) -> None:
        """Each fault once. A tiling is no fault unless a wrong final graph comes from it."""
        affected_finals: dict[CompileDump, list[CompileDump]] = {}
        origins: dict[CompileDump, Finding[str]] = {}
        for dump, finding in wrong.items():
            tiling = dump.label in (labels.TILING, labels.LOOPED) and not dump.final
            if tiling and self.compile.files.whole and self.compile.finals:
                if not dump.finals and dump.parent not in wrong:
                    reason = "it computes something else, and no final dump is here to show whether that is mended"
                    self.unverified.append(Unverified(file=dump.file, reason=reason))
                elif dump.parent not in wrong and not any(final in wrong for final in dump.finals):
                    self.notes.append(
                        f"{self.compile.title(dump)} computes something else, but its final candidates do not"
                    )
                continue
            known = next(
                (
                    d
                    for d in dump.ancestors
                    if d in origins and finding.level != TiledRunner.name and dump.parent in wrong
                ),
                None,
            )
            origin, first = (known, origins[known]) if known else self._origin(dump, finding)
            origins.setdefault(origin, first)
            affected_finals.setdefault(origin, []).extend([dump] if dump.final else [])
        alike: dict[object, tuple[Finding[str], list[CompileDump]]] = {}
        for origin in sorted(origins, key=self.compile.dumps.index):
            finding = self._explained(origin, origins[origin])
            nodes = [name.removeprefix(origin.name) for name in finding.nodes[:1]]
            alike.setdefault((origin.label, *nodes), (finding, []))[1].append(origin)
        for finding, dumps in alike.values():
            finals = [final for dump in dumps for final in affected_finals[dump]]
            self.faults.append(described_fault(self.judge, dumps, finding, finals))

    def _explained(self, dump: CompileDump, finding: Finding[str]) -> Finding[str]:
        if finding.level == TiledRunner.name:
            return TiledCheck(self.judge, dump, finding.sizes).explained(finding)
        return self.judge.explained(dump, finding)

    def _check_results(self, verdicts: dict[CompileDump, Verdict]) -> None:
        """The groups of each schedule result must together write every cell that the first stage does."""
        if not (self.compile.is_tree and self.compile.files.whole) or self.compile.unreadable or is_group(self.root):
            return
        if missing_dumps(self.compile):
            return
        for result in schedule_results(self.compile):
            members = [
                next((d for d in group.candidates if d in verdicts), group.candidates[0]) for group in result.groups
            ]
            if not all(member in verdicts and self.judge.verdict(member).agrees for member in members):
                continue
            if (finding := missing_from_result(self.judge, members)) is None:
                continue
            if lost := [dump for dump in self.compile.dumps if dump.label == labels.GROUP and not dump.finals]:
                reason = f"no final candidate of this group is here, so result S{result.number} is not whole"
                self.unverified += [Unverified(file=dump.file, reason=reason) for dump in lost]
            elif self.compile.dumps[-1] in members and any(reduce_phase(member.name) for member in members):
                reason = f"result S{result.number} leaves cells unwritten, but its last final dump may be missing"
                self.unverified.append(Unverified(file=self.compile.dumps[-1].file, reason=reason))
            else:
                finals = [candidate for group in result.groups for candidate in group.candidates]
                self.faults.append(described_fault(self.judge, members[:1], finding, finals))
