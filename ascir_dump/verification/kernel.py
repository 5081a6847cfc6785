"""The verdict on one kernel: each launch, and each of its sub-kernels, against a reference."""

from collections.abc import Mapping
from dataclasses import replace

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.function import Function, FunctionRunner
from ascir_dump.interpreter.kernel import kernel_programs
from ascir_dump.interpreter.outputs import LogicalRunner
from ascir_dump.interpreter.program import Program
from ascir_dump.launches.settings import Settings
from ascir_dump.verification.baseline import Reference
from ascir_dump.verification.stages import StageTree
from ascir_dump.verification.verdicts import KernelVerdict, Unverified


def verify_kernel(
    compile: Compile, settings: Settings, seed: int = 0, against: Facts | Function | None = None
) -> KernelVerdict:
    """With a log, only the candidates that ran are judged, at the sizes that they ran with."""
    programs = kernel_programs(compile, settings.target)
    trees: list[StageTree] = []

    def verify(dumps: list[CompileDump], shape: Bindings, tiles: Mapping[CompileDump, Bindings]) -> None:
        for root in dict.fromkeys(dump.root for dump in dumps):
            reference = _reference(root, programs[root], against, seed)
            trees.append(StageTree(compile, programs, [dump for dump in dumps if dump.root is root], reference))
            trees[-1].verify(shape, tiles, seed)

    given = [dump for dump in compile.given if settings.graph in (None, dump.name)]
    if settings.log is None:
        verify(given, settings.bindings, {})
        return _kernel_verdict(compile, trees, [])
    reasons = []
    for plan in settings.plans(compile):
        launch = replace(settings, plan=plan)
        dumps = plan.winners if compile.files.whole and settings.graph is None else given
        if plan.outcome == "chosen":
            verify(dumps, launch.shape, {dump: launch.sizes(dump) for dump in (*plan.winners, *dumps)})
        else:
            what = "is cut off" if plan.outcome == "cut off" else "failed, so nothing ran"
            reasons.append(f"the tiling at line {plan.logged and plan.logged.line} {what}")
    reasons = reasons if trees or reasons else ["it has no launch in the log"]
    return _kernel_verdict(compile, trees, [Unverified(file=settings.log.file, reason=reason) for reason in reasons])


def _reference(root: CompileDump, first: Program, against: Facts | Function | None, seed: int) -> Reference:
    if against is None:
        return Reference(LogicalRunner(first, seed=seed), first, root)
    if isinstance(against, Facts):
        return Reference(LogicalRunner(other := Program(against), seed=seed), other)
    return Reference(FunctionRunner(against, first), first)


def _kernel_verdict(compile: Compile, trees: list[StageTree], of_log: list[Unverified]) -> KernelVerdict:
    """Several launches may show one fault."""
    faults = list({(fault.file, *fault.nodes[:1]): fault for tree in trees for fault in tree.faults}.values())
    unverified = [*{(entry.file, entry.reason): entry for tree in trees for entry in tree.unverified}.values(), *of_log]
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
