"""The verdict on one kernel: each launch, and each of its sub-kernels, against a reference."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ascir_dump import limits
from ascir_dump.compiles.compile import FORCED, Compile, CompileDump
from ascir_dump.compiles.discover import Found
from ascir_dump.compiles.kernels import KernelFiles
from ascir_dump.compiles.selection import one_of_each_subkernel, pick
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.function import Function, FunctionRunner
from ascir_dump.interpreter.kernel import kernel_programs
from ascir_dump.interpreter.outputs import LogicalRunner
from ascir_dump.interpreter.program import Program
from ascir_dump.launches.settings import Settings
from ascir_dump.verification.baseline import Reference
from ascir_dump.verification.gaps import missing_dumps
from ascir_dump.verification.generated.start import kernel_level
from ascir_dump.verification.pytorch.chain import PyTorchLinks
from ascir_dump.verification.real_tiles import with_real_tiles
from ascir_dump.verification.stages import StageTree
from ascir_dump.verification.verdicts import KernelVerdict, Unverified
from ascir_dump.words import count

_FAILED = "its compile failed, so there is no kernel to run: `check` tells why"


def verify_kernel(
    compile: Compile,
    settings: Settings,
    seed: int = 0,
    against: Sequence[Program] | Function | None = None,
    real: Settings | None = None,
) -> KernelVerdict:
    """With a log, only the candidates that ran are judged, at the sizes that they ran with.

    A fault is also tried at the tiles that `real` has, or else the settings.
    """
    programs = kernel_programs(compile, settings.target)
    trees: list[StageTree] = []
    computed: set[int] = set()
    generated, gaps = kernel_level(compile)
    gaps += [Unverified(file=own.file, reason=_FAILED) for own in compile.files.failures[:1]]

    def verdict(reasons: list[str], file: str) -> KernelVerdict:
        of_graphs = _kernel_verdict(compile, trees, [Unverified(file=file, reason=reason) for reason in reasons], gaps)
        whole = pytorch.before(generated.added_to(of_graphs) if generated else of_graphs)
        return whole if against else with_real_tiles(whole, compile, programs, real or settings, seed)

    def verify(dumps: list[CompileDump], shape: Bindings, tiles: Mapping[CompileDump, Bindings]) -> None:
        for root in dict.fromkeys(dump.root for dump in dumps):
            reference = _reference(root, programs[root], against, seed)
            own = [dump for dump in dumps if dump.root is root]
            trees.append(StageTree(compile, programs, own, reference, computed, generated))
            trees[-1].verify(shape, tiles, seed)

    pytorch = PyTorchLinks(compile, settings.bindings, seed, wanted=against is None and settings.graph is None)
    if generated:
        pytorch.lone = []  # the C++ is compared with the script
    given = [dump for dump in compile.given if settings.graph in (None, dump.name) and dump not in pytorch.lone]
    given = [dump for dump in given if not dump.part] or given
    if compile.forced:
        return verdict([FORCED], compile.files.folder)
    if settings.log is None:
        verify(given, settings.bindings, {})
        only_code = generated and len(compile.dumps) == 1  # the first dump then stands for the script
        missing = [] if only_code else missing_dumps(compile, generated.joined if generated else None)
        return verdict(missing, compile.files.folder)
    reasons = []
    if generated and not compile.finals:
        reasons += generated.judge_log(settings, lambda shape: verify(given, shape, {given[0]: {}}))
    for plan in settings.plans(compile, limits.LAUNCHES):
        launch = replace(settings, plan=plan)
        reasons += plan.omissions
        dumps = plan.winners if compile.files.whole and settings.graph is None else given
        if plan.outcome == "chosen" and plan.is_whole:
            verify(dumps, launch.shape, {dump: launch.sizes(dump) for dump in (*plan.winners, *dumps)})
        elif plan.outcome == "failed":
            reasons.append(f"the tiling at line {plan.logged and plan.logged.line} failed, so nothing ran")
    reasons = reasons if trees or reasons else ["it has no launch in the log"]
    return verdict(reasons, settings.log.file)


def _reference(root: CompileDump, first: Program, against: Sequence[Program] | Function | None, seed: int) -> Reference:
    if against is None:
        return Reference(LogicalRunner(first, seed=seed), first, root)
    if callable(against):
        return Reference(FunctionRunner(against, first), first)
    other = against[min(root.subkernel, len(against) - 1)]
    return Reference(LogicalRunner(other, seed=seed), other)


def verify_against(
    compile: Compile, settings: Settings, seed: int, others: Mapping[str, KernelFiles], graph: str | None
) -> KernelVerdict:
    """Against the first graphs of the kernel that `others` has for its first file."""
    if (files := others.get(compile.files.files[0].path)) is None:
        reason = "--against has no kernel that pairs with it, by name or by content"
        return _kernel_verdict(compile, [], [Unverified(file=compile.files.folder, reason=reason)])
    picked = pick(Found([files.folder], [files]), graph, None, "first", "all" if len(files.graphs) > 1 else "given")
    firsts, programs = one_of_each_subkernel(picked), kernel_programs(picked.compile, settings.target)
    if len(firsts) > 1 and len(firsts) != len(compile.files.graphs):
        reason = f"--against has it as {len(firsts)} sub-kernels, which do not pair with its own"
        return _kernel_verdict(compile, [], [Unverified(file=compile.files.folder, reason=reason)])
    return verify_kernel(compile, settings, seed, [programs[dump] for dump in firsts])


def _kernel_verdict(
    compile: Compile, trees: list[StageTree], of_all: list[Unverified], of_code: Sequence[Unverified] = ()
) -> KernelVerdict:
    """Several launches may show one fault."""
    faults = list({(fault.file, *fault.nodes[:1]): fault for tree in trees for fault in tree.faults}.values())
    unverified = [*{(entry.file, entry.reason): entry for tree in trees for entry in tree.unverified}.values(), *of_all]
    unverified += [
        Unverified(file=file.file, reason=f"it cannot be read: {file.message}") for file in compile.unreadable
    ]
    unverified += of_code
    parts = sum(dump.part for dump in compile.given) if any(not tree.root.part for tree in trees) else 0
    notes = [f"{count(parts, 'dump')} of its sub-graphs are not run: the first graph is the one that joins them"]
    levels = [] if of_all or compile.unreadable else [tree.levels for tree in trees]
    return KernelVerdict(
        kernel=compile.name,
        verdict="differs" if faults else "unverified" if unverified or not trees else "agrees",
        levels=[level for level in ("logical", "tiled") if levels and level in set.intersection(*levels)],
        verified=sum(tree.verified for tree in trees),
        dumps=sum(len(tree.dumps) for tree in trees) + len(compile.unreadable) + parts,
        set={name: value for tree in trees for name, value in tree.shape.items()},
        launches=[tree.shape for tree in trees if tree.logged and tree.root is trees[0].root],
        sampled=any(tree.sampled for tree in trees),
        faults=faults,
        unverified=unverified,
        warnings=[warning for tree in trees for warning in tree.warnings],
        notes=list(dict.fromkeys(note for tree in trees for note in tree.notes)) + (notes if parts else []),
    )
