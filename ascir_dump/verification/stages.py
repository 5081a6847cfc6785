"""The dumps that descend from one first graph: judge each, and trace each wrong one back to the first."""

from collections.abc import Mapping

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.partners import is_group
from ascir_dump.compiles.schedules import group_of, schedule_results
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.tiled.runner import TiledRunner
from ascir_dump.model import labels
from ascir_dump.model.stages import Stage
from ascir_dump.verification.baseline import Baseline, Evidence, Reference, Verdict
from ascir_dump.verification.faults import described_fault
from ascir_dump.verification.logical import Judge, missing_from_result
from ascir_dump.verification.precision import precision_losses
from ascir_dump.verification.tiled import TiledCheck, has_huge_tiles, tiled_verdict
from ascir_dump.verification.verdicts import NumericFault, PrecisionLoss, Unverified


class StageTree:
    def __init__(
        self, compile: Compile, programs: Mapping[CompileDump, Program], dumps: list[CompileDump], reference: Reference
    ) -> None:
        self.compile = compile
        self.programs = programs
        self.root = dumps[0].root
        self.dumps = list(dict.fromkeys([*dumps, *(body for dump in dumps for body in dump.bodies)]))
        self.reference = reference
        self.faults: list[NumericFault] = []
        self.unverified: list[Unverified] = []
        self.warnings: list[PrecisionLoss] = []
        self.notes: list[str] = []
        self.shape: dict[str, int] = {}
        self.verified = 0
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
        self.notes += self._gaps()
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
        self._report({dump: verdict.evidence for dump, verdict in verdicts.items() if verdict.evidence})
        self._check_results(verdicts)
        self.warnings += precision_losses(self.judge, [dump for dump, verdict in verdicts.items() if verdict.agrees])
        self.sampled = self.judge.sampled

    @property
    def _is_alone(self) -> bool:
        return self.dumps == [self.reference.dump] and bool(self.programs[self.root].why_not_tiled)

    def _lacks(self) -> list[str]:
        if self._is_alone:
            return ["there is no other stage to compare it with: give the compiler's dumps, or --against FILE"]
        if self.reference.dump and (is_group(self.root) or self.root.facts.stage > Stage.UNSCHEDULED):
            return ["the kernel's first stage is not here, so this dump stands in for it"]
        return []

    def _gaps(self) -> list[str]:
        """The ends of the compile that are not in the folder."""
        gaps, compile = [], self.compile
        if compile.is_tree and self.reference.dump and self.root.label not in (None, *labels.FIRST_LABELS):
            gaps.append(f"its dumps before {compile.title(self.root)} are missing, so a fault in those does not show")
        if compile.is_tree and compile.files.whole and not compile.finals:
            gaps.append("it has no final candidate here, so no queue or buffer was put to the test")
        return gaps

    def _verdict(self, dump: CompileDump) -> Verdict:
        """An earlier tiling is run tile by tile only to find where a final graph's fault began."""
        verdict = self.judge.verdict(dump)
        last_word = dump.final or (dump.label == labels.LOOPED and not dump.children)
        counts = last_word or not self.compile.files.whole or not self.compile.finals
        if not (verdict.agrees and counts) or dump.facts.stage == Stage.UNSCHEDULED:
            return verdict
        huge = "at this shape their tiles are far too large for any UB" if has_huge_tiles(self.judge, dump) else None
        if reason := self.programs[dump].why_not_tiled or huge:
            self.notes.append(f"some dumps were run as whole tensors only: {reason}")
            return verdict
        return tiled_verdict(self.judge, dump)

    def _origin(self, dump: CompileDump, evidence: Evidence) -> tuple[CompileDump, Evidence]:
        """The first of an unbroken line of wrong ancestors."""
        for parent in dump.ancestors:
            verdict = self.judge.verdict(parent)
            if verdict.agrees and evidence.level == TiledRunner.name and not self.programs[parent].why_not_tiled:
                verdict = tiled_verdict(self.judge, parent, evidence.sizes)
            if verdict.evidence is None:
                break
            dump, evidence = parent, verdict.evidence
        return dump, evidence

    def _report(self, wrong: dict[CompileDump, Evidence]) -> None:
        """Each fault once. A tiling is no fault unless a wrong final graph comes from it."""
        affected_finals: dict[CompileDump, list[CompileDump]] = {}
        origins: dict[CompileDump, Evidence] = {}
        for dump, evidence in wrong.items():
            tiling = dump.label in (labels.TILING, labels.LOOPED) and not dump.final
            if tiling and self.compile.files.whole and self.compile.finals:
                if dump.parent not in wrong and not any(final in wrong for final in dump.finals):
                    title = self.compile.title(dump)
                    self.notes.append(
                        f"{title} computes something else, but no final candidate that is here inherits that"
                    )
                continue
            known = next(
                (
                    d
                    for d in dump.ancestors
                    if d in origins and evidence.level != TiledRunner.name and dump.parent in wrong
                ),
                None,
            )
            origin, first = (known, origins[known]) if known else self._origin(dump, evidence)
            origins.setdefault(origin, first)
            affected_finals.setdefault(origin, []).extend([dump] if dump.final else [])
        alike: dict[object, tuple[Evidence, list[CompileDump]]] = {}
        for origin in sorted(origins, key=self.compile.dumps.index):
            evidence = self._explained(origin, origins[origin])
            nodes = [name.removeprefix(origin.name) for name in evidence.nodes[:1]]
            alike.setdefault((origin.label, *nodes), (evidence, []))[1].append(origin)
        for evidence, dumps in alike.values():
            finals = [final for dump in dumps for final in affected_finals[dump]]
            self.faults.append(described_fault(self.judge, dumps, evidence, finals))

    def _explained(self, dump: CompileDump, evidence: Evidence) -> Evidence:
        if evidence.level == TiledRunner.name:
            return TiledCheck(self.judge, dump, evidence.sizes).explained(evidence)
        return self.judge.explained(dump, evidence)

    def _check_results(self, verdicts: dict[CompileDump, Verdict]) -> None:
        """The groups of each schedule result must together write every cell that the first stage does."""
        if not (self.compile.is_tree and self.compile.files.whole) or self.compile.unreadable or is_group(self.root):
            return
        for result in schedule_results(self.compile):
            members = [
                next((d for d in group.candidates if d in verdicts), group.candidates[0]) for group in result.groups
            ]
            if not all(member in verdicts and self.judge.verdict(member).agrees for member in members):
                continue
            if (evidence := missing_from_result(self.judge, members)) is None:
                continue
            if lost := _groups_without_finals(self.compile, members):
                reason = f"no final candidate of this group is here, so result S{result.number} is not whole"
                self.unverified += [Unverified(file=dump.file, reason=reason) for dump in lost]
            else:
                finals = [candidate for group in result.groups for candidate in group.candidates]
                self.faults.append(described_fault(self.judge, members[:1], evidence, finals))


def _groups_without_finals(compile: Compile, members: list[CompileDump]) -> list[CompileDump]:
    """Siblings of these groups that the result needs, and whose later dumps are missing from the folder."""
    groups = [group for member in members if (group := group_of(member))]
    siblings = {child for group in groups if group.parent for child in group.parent.children}
    names = {group.name for group in groups}
    return [
        d for d in compile.dumps if d in siblings and d.label == labels.GROUP and not d.finals and d.name not in names
    ]
