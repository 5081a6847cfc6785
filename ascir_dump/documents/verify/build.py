"""Fill in the `verify` document: judge each dump, and trace each wrong one back to the first."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.discover import Found
from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.partners import is_group
from ascir_dump.compiles.schedules import group_of, schedule_results
from ascir_dump.documents.gather import gather
from ascir_dump.documents.settings import Settings
from ascir_dump.documents.values import cell_value
from ascir_dump.documents.verify.faults import described_fault
from ascir_dump.documents.verify.schema import KernelVerdict, NumericFault, PrecisionLoss, Unverified, VerifyDocument
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.memory import Port
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.programs import Programs
from ascir_dump.interpreter.stages import precision
from ascir_dump.interpreter.stages.evidence import Evidence
from ascir_dump.interpreter.stages.experiment import Experiment
from ascir_dump.interpreter.stages.judge import Judge, Verdict, missing_from_result
from ascir_dump.interpreter.stages.trials import Trial, has_huge_tiles, tiled_verdict
from ascir_dump.interpreter.tiled.run import why_not_tiled
from ascir_dump.model import labels
from ascir_dump.model.stages import Stage

_FILES_A_BATCH = 12


def verify_document(
    found: Found, settings: Settings, workers: Workers, seed: int = 0, against: Facts | None = None
) -> VerifyDocument:
    work = partial(verify_compile, settings=settings, seed=seed, against=against)
    gathered = gather(found, work, workers, "all", _FILES_A_BATCH).checked(settings.bindings)
    return VerifyDocument(seed=seed, kernels=gathered.parts, unreadable=gathered.unreadable, skipped=gathered.skipped)


def verify_compile(compile: Compile, settings: Settings, seed: int = 0, against: Facts | None = None) -> KernelVerdict:
    """With a log, only the candidates that ran are judged, at the sizes that they ran with."""
    given = [dump for dump in compile.given if settings.graph in (None, dump.name)]
    if settings.log is None:
        return _kernel_verdict(compile, _verify(compile, given, settings.bindings, {}, seed, against), [])
    trees, doubts = [], []
    for plan in settings.plans(compile):
        launch = replace(settings, plan=plan)
        dumps = plan.winners if compile.files.whole and settings.graph is None else given
        if plan.outcome == "chosen":
            tiles = {dump: launch.sizes(dump) for dump in (*plan.winners, *dumps)}
            trees += _verify(compile, dumps, launch.shape, tiles, seed, against)
        else:
            what = "is cut off" if plan.outcome == "cut off" else "failed, so nothing ran"
            doubts.append(f"the tiling at line {plan.logged and plan.logged.line} {what}")
    reasons = doubts if trees or doubts else ["it has no launch in the log"]
    return _kernel_verdict(compile, trees, [Unverified(file=settings.log.file, reason=reason) for reason in reasons])


def _verify(
    compile: Compile,
    dumps: list[CompileDump],
    shape: Bindings,
    tiles: Mapping[CompileDump, Bindings],
    seed: int,
    against: Facts | None,
) -> list["_Tree"]:
    by_root: dict[CompileDump, list[CompileDump]] = {}
    for dump in dumps:
        by_root.setdefault(dump.root, []).append(dump)
    programs = Programs(compile)
    trees = [_Tree(programs, root, own, against) for root, own in by_root.items()]
    for tree in trees:
        tree.verify(shape, tiles, seed)
    return trees


def _kernel_verdict(compile: Compile, trees: list["_Tree"], doubts: list[Unverified]) -> KernelVerdict:
    """Several launches may show one fault."""
    faults = list({(fault.file, *fault.nodes[:1]): fault for tree in trees for fault in tree.faults}.values())
    unverified = [*{(entry.file, entry.reason): entry for tree in trees for entry in tree.unverified}.values(), *doubts]
    unverified += [
        Unverified(file=file.file, reason=f"it cannot be read: {file.message}") for file in compile.unreadable
    ]
    return KernelVerdict(
        kernel=compile.name,
        verdict="differs" if faults else "unverified" if unverified or not trees else "agrees",
        verified=sum(tree.verified for tree in trees),
        dumps=sum(len(tree.dumps) for tree in trees) + len(compile.unreadable),
        set={name: value for tree in trees for name, value in tree.shape.items()},
        launches=[tree.shape for tree in trees if tree.logged and tree.root is trees[0].root],
        sampled=any(tree.sampled for tree in trees),
        faults=faults,
        unverified=unverified,
        warnings=[warning for tree in trees for warning in tree.warnings],
        notes=list(dict.fromkeys(note for tree in trees for note in tree.notes)),
    )


class _Tree:
    """Some dumps that descend from one first graph."""

    def __init__(self, programs: Programs, root: CompileDump, dumps: list[CompileDump], against: Facts | None) -> None:
        self.programs = programs
        self.compile = programs.compile
        self.root = root
        self.dumps = list(dict.fromkeys([*dumps, *(body for dump in dumps for body in dump.bodies)]))
        self.first = programs[root] if against is None else Program(against)
        self.faults: list[NumericFault] = []
        self.unverified: list[Unverified] = []
        self.warnings: list[PrecisionLoss] = []
        self.notes: list[str] = []
        self.shape: dict[str, int] = {}
        self.verified = 0
        self.sampled = self.logged = False

    def verify(self, shape: Bindings, tiles: Mapping[CompileDump, Bindings], seed: int) -> None:
        first_file, self.logged = self.first.facts.dump.file, bool(tiles)
        try:
            if self.root.is_body:
                raise CannotRunError("it is the body of a VectorFunc, and runs only through its caller")
            experiment = Experiment(self.first, shape, seed)
        except CannotRunError as error:
            state = "is ill-formed" if isinstance(error, IllFormedError) else "cannot be run"
            self.unverified.append(Unverified(file=first_file, reason=f"the first stage {state}: {error}"))
            return
        self.judge = Judge(self.programs, experiment, tiles)
        self.shape = {name: value for name, value in experiment.shape.items() if name in self.first.facts.symbols}
        if not tiles:
            self.shape |= {name: value for name, value in shape.items() if name in self.compile.symbols}
        self.unverified += [Unverified(file=first_file, reason=doubt) for doubt in experiment.doubts + self._lacks()]
        if self._is_alone:
            return
        self.notes += self._gaps()
        verdicts = {dump: self._verdict(dump) for dump in self.dumps if not dump.is_body}
        for dump in self.dumps:
            verdict = verdicts.get(dump.parent if dump.is_body and dump.parent else dump)
            if verdict and verdict.doubt is None:
                self.verified += 1
            elif not dump.is_body or verdict is None:
                reason = verdict.doubt if verdict else "it is the body of a VectorFunc whose caller is not here"
                self.unverified.append(Unverified(file=dump.file, reason=reason or ""))
        self._report({dump: verdict.evidence for dump, verdict in verdicts.items() if verdict.evidence})
        self._check_results(verdicts)
        self._check_precision([dump for dump, verdict in verdicts.items() if verdict.agrees])
        self.sampled = self.judge.sampled

    @property
    def _is_alone(self) -> bool:
        return self.first.facts is self.root.facts and self.dumps == [self.root] and bool(why_not_tiled(self.first))

    def _lacks(self) -> list[str]:
        if self.first.facts is not self.root.facts:
            return []
        if self._is_alone:
            return ["there is no other stage to compare it with: give the compiler's dumps, or --against FILE"]
        if is_group(self.root) or self.root.facts.stage > Stage.UNSCHEDULED:
            return ["the kernel's first stage is not here, so this dump stands in for it"]
        return []

    def _gaps(self) -> list[str]:
        """The ends of the compile that are not in the folder."""
        gaps, compile = [], self.compile
        if (
            compile.is_tree
            and self.first.facts is self.root.facts
            and self.root.label not in (None, *labels.FIRST_LABELS)
        ):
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
        if reason := why_not_tiled(self.programs[dump]) or huge:
            self.notes.append(f"some dumps were run as whole tensors only: {reason}")
            return verdict
        return tiled_verdict(self.judge, dump)

    def _origin(self, dump: CompileDump, evidence: Evidence) -> tuple[CompileDump, Evidence]:
        """The first of an unbroken line of wrong ancestors."""
        for parent in dump.ancestors:
            verdict = self.judge.verdict(parent)
            if verdict.agrees and evidence.tiled and not why_not_tiled(self.programs[parent]):
                verdict = tiled_verdict(self.judge, parent, evidence.sizes)
            if verdict.evidence is None:
                break
            dump, evidence = parent, verdict.evidence
        return dump, evidence

    def _report(self, wrong: dict[CompileDump, Evidence]) -> None:
        """Each fault once. A tiling is no fault unless a wrong final graph comes from it."""
        heirs: dict[CompileDump, list[CompileDump]] = {}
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
                (d for d in dump.ancestors if d in origins and not evidence.tiled and dump.parent in wrong), None
            )
            origin, first = (known, origins[known]) if known else self._origin(dump, evidence)
            origins.setdefault(origin, first)
            heirs.setdefault(origin, []).extend([dump] if dump.final else [])
        alike: dict[object, tuple[Evidence, list[CompileDump]]] = {}
        for origin in sorted(origins, key=self.compile.dumps.index):
            evidence = self._explained(origin, origins[origin])
            nodes = [name.removeprefix(origin.name) for name in evidence.nodes[:1]]
            alike.setdefault((origin.label, *nodes), (evidence, []))[1].append(origin)
        for evidence, dumps in alike.values():
            finals = [final for dump in dumps for final in heirs[dump]]
            self.faults.append(described_fault(self.judge, dumps, evidence, finals))

    def _explained(self, dump: CompileDump, evidence: Evidence) -> Evidence:
        if evidence.tiled:
            return Trial(self.judge, dump, evidence.sizes).explained(evidence)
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

    def _check_precision(self, dumps: list[CompileDump]) -> None:
        warned: set[CompileDump] = set()
        for dump in dumps:
            before = dump.parent.facts if dump.parent else self.first.facts
            new = precision.narrow_floats(dump.facts) - precision.narrow_floats(before)
            if not new or warned.intersection(dump.ancestors):
                continue
            for port, error in precision.rounding_errors(self.judge.run(dump)).items():
                if dump not in warned and precision.is_worse(error, self._first_errors.get(port, 0)):
                    warned.add(dump)
                    self.warnings.append(
                        PrecisionLoss(
                            file=dump.file,
                            stage=dump.label or str(dump.facts.stage),
                            nodes=sorted(name for name, _ in new),
                            buffer=str(port),
                            error=cell_value(error),
                            first_stage_error=cell_value(self._first_errors.get(port, 0)),
                        )
                    )

    @cached_property
    def _first_errors(self) -> dict[Port, float]:
        return precision.rounding_errors(self.judge.experiment.reference)


def _groups_without_finals(compile: Compile, members: list[CompileDump]) -> list[CompileDump]:
    """Siblings of these groups that the result needs, and whose later dumps are missing from the folder."""
    groups = [group for member in members if (group := group_of(member))]
    siblings = {child for group in groups if group.parent for child in group.parent.children}
    names = {group.name for group in groups}
    return [
        d for d in compile.dumps if d in siblings and d.label == labels.GROUP and not d.finals and d.name not in names
    ]
