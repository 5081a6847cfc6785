"""A fault is looked for at small, awkward tiles. This tells whether the tiles of a real launch meet it too."""

from collections.abc import Mapping

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.interpreter.outputs import LogicalRunner
from ascir_dump.interpreter.program import Program
from ascir_dump.launches.settings import Settings
from ascir_dump.verification.baseline import Reference
from ascir_dump.verification.generated.start import kernel_level
from ascir_dump.verification.stages import StageTree
from ascir_dump.verification.verdicts import KernelVerdict, NumericFault, TilesTried

_MOST_TRIED = 4


def with_real_tiles(
    verdict: KernelVerdict, compile: Compile, programs: Mapping[CompileDump, Program], settings: Settings, seed: int
) -> KernelVerdict:
    """With a log there is nothing more to run, since only what ran was judged."""
    if not any(fault.candidates for fault in verdict.faults):
        return verdict
    launches = [launch for launch in settings.launches(compile) if launch.plan] or [settings.with_tiles(compile)]

    def tried(fault: NumericFault, final: CompileDump) -> TilesTried | None:
        for launch in launches:
            sizing = launch.plan and launch.plan.sizings.get(final)
            if not (sizing and sizing.source and sizing.fits is not False):
                continue
            if settings.log is None:
                wrong = _is_wrong(compile, programs, final, launch, seed)
                return TilesTried(candidate=final.file, sizes=sizing.sizes, sizes_from=sizing.source, wrong=wrong)
            if launch.sizes(final).items() >= fault.set.items():
                return TilesTried(candidate=final.file, sizes=sizing.sizes, sizes_from=sizing.source, wrong=True)
        return None

    faults = []
    for fault in verdict.faults:
        finals = [final for final in compile.finals if final.file in fault.candidates][:_MOST_TRIED]
        is_known = fault.level == "logical" or (fault.generated and fault.generated.in_real_launch is not None)
        tiles = [] if is_known else [own for final in finals if (own := tried(fault, final))]
        faults.append(fault.model_copy(update={"tiles": tiles}))
    return verdict.model_copy(update={"faults": faults})


def _is_wrong(
    compile: Compile, programs: Mapping[CompileDump, Program], final: CompileDump, launch: Settings, seed: int
) -> bool | None:
    first, (generated, _) = programs[final.root], kernel_level(compile)
    reference = Reference(LogicalRunner(first, seed=seed), first, final.root)
    tree = StageTree(compile, programs, [final], reference, set(), generated)
    tree.verify(launch.shape, {final: launch.sizes(final)}, seed)
    if tree.faults or (generated and generated.culprits):
        return True
    return None if tree.unverified or (generated and not generated.agreeing) else False
