"""A fault is looked for at small, awkward tiles. This tells whether the tiles of a real launch meet it too."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.errors import InputError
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
    if not any(fault.candidates for fault in verdict.faults):
        return verdict
    launches: list[Settings] = []
    with suppress(InputError):  # a log that was only found need not be of this compile
        launches = settings.launches(compile) if settings.log else []
    launches = launches or [replace(settings, log=None).with_tiles(compile)]

    def tried(fault: NumericFault) -> Iterator[TilesTried]:
        for launch in launches:
            if (plan := launch.plan) is None:
                continue
            for final in plan.winners if plan.logged else compile.finals:
                sizing = plan.sizings[final]
                if final.file in fault.candidates and sizing.source and sizing.fits is not False:
                    is_seen = launch.sizes(final).items() >= fault.set.items()
                    wrong, sampled = (True, False) if is_seen else _outcome(compile, programs, final, launch, seed)
                    yield TilesTried(
                        candidate=final.file, sizes=sizing.sizes, sizes_from=sizing.source, wrong=wrong, sampled=sampled
                    )

    faults = []
    for fault in verdict.faults:
        code = fault.generated
        is_known = fault.level == "logical" or (code and (code.in_real_launch is not None or not code.builds))
        faults.append(fault.model_copy(update={"tiles": [] if is_known else list(islice(tried(fault), _MOST_TRIED))}))
    return verdict.model_copy(update={"faults": faults})


def _outcome(
    compile: Compile, programs: Mapping[CompileDump, Program], final: CompileDump, launch: Settings, seed: int
) -> tuple[bool | None, bool]:
    """Whether it is wrong there, and whether that is judged on a sample."""
    first, (generated, _) = programs[final.root], kernel_level(compile)
    reference = Reference(LogicalRunner(first, seed=seed), first, final.root)
    tree = StageTree(compile, programs, [final], reference, set(), generated)
    tree.verify(launch.shape, {final: launch.sizes(final)}, seed)
    if tree.faults or (generated and generated.culprits):
        return True, tree.sampled
    return None if tree.unverified or (generated and not generated.agreeing) else False, tree.sampled
