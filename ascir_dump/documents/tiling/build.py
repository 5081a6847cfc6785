"""Fill in the `tiling` document."""

from ascir_dump.compiles.kernel import Kernel
from ascir_dump.compiles.kernels import KernelFiles
from ascir_dump.documents.profile import profile_summary
from ascir_dump.documents.request import Request
from ascir_dump.documents.tiling.kernel import KernelTiling, kernel_tiling
from ascir_dump.documents.tiling.ranking import ranked
from ascir_dump.documents.tiling.schema import TilingDocument
from ascir_dump.errors import InputError
from ascir_dump.launches.profile import Profile
from ascir_dump.model.names import DEBUG_FLAGS, short_hash
from ascir_dump.words import count, listing

_TO_GET_DUMPS = f"compile with {DEBUG_FLAGS}, and add DIR"


def tiling_document(request: Request) -> TilingDocument:
    settings, log = request.settings, request.log
    kernels = [] if request.has_only_times else request.gather(kernel_tiling, "ends")
    names = [kernel.name for kernel in kernels]
    profile, others = request.times(names)
    kernels += [kernel_tiling(Kernel(KernelFiles(name, "", []), "ends", settings, log)) for name in others]
    launches = [launch for kernel in kernels for launch in kernel.launches]
    ranking, ranked_by = ranked(kernels, profile, settings.target.cores)
    for kernel in kernels:
        _note_other_cores(kernel, profile)
    is_model = len(kernels) > 1 or any(kernel.calls is not None for kernel in kernels)
    if not (launches or profile or request.unreadable):
        if log and log.is_named:
            raise request.no_launch()
        if not (is_model and ranked_by):
            reasons = (note for kernel in kernels for note in kernel.notes or [f"{kernel.name} has no final candidate"])
            raise InputError(listing(reasons, 2), file=request.inventory.paths[0])
    return TilingDocument(
        launches=launches,
        ranking=ranking,
        ranked_by=ranked_by,
        profile=profile_summary(profile, names),
        notes=[*(note for kernel in kernels for note in kernel.notes), *_of_missing_dumps(kernels)],
        **request.coverage,
    )


def _note_other_cores(kernel: KernelTiling, profile: Profile | None) -> None:
    measured = profile.kernels[kernel.name].cores if profile and kernel.name in profile.kernels else set()
    for launch in kernel.launches:
        if measured and not launch.outcome and measured.isdisjoint(own.cores for own in launch.candidates):
            launch.notes.append(
                f"{short_hash(kernel.name)} used {listing(sorted(measured))} cores in the profile, so these sizes and "
                "wastes are not those that ran. A tiling log has them: run with ASCEND_GLOBAL_LOG_LEVEL=1"
            )


def _of_missing_dumps(kernels: list[KernelTiling]) -> list[str]:
    bare = [kernel for kernel in kernels if not kernel.has_dumps]
    if not bare:
        return []
    which = f"{bare[0].name} has" if len(bare) == 1 else f"{count(len(bare), 'kernel')} have"
    notes = [f"{which} no final dumps here. To see all that a tiling wastes, {_TO_GET_DUMPS}"]
    if any(launch.log_line for kernel in bare if not kernel.has_code for launch in kernel.launches):
        notes.append("with no dumps, candidates are numbered as in the log. Their dumps' names may have higher numbers")
    return notes
