"""Fill in the `tiling` document: each kernel's launches from the best source that there is, and the kernels by cost."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.compiles import Kernel, KernelFiles, Launch, Source
from ascir_dump.compiles.matching import matched, static_launch
from ascir_dump.compiles.solver import open_sizes
from ascir_dump.costs.profile import Profile, measured, profile_summary, time_share
from ascir_dump.costs.unfused import ranked_unfused
from ascir_dump.costs.wastes import Waste, idle_cores_waste, sum_if_known, waste_fields
from ascir_dump.documents.request import Request
from ascir_dump.documents.tiling.launch import launch_tiling, least_traffic
from ascir_dump.documents.tiling.schema import LaunchTiling, RankedBy, RankedKernel, ShapeSource, TilingDocument
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.names import DEBUG_FLAGS, short_hash
from ascir_dump.readers.inductor.source_lines import SourceLine
from ascir_dump.readers.profiles import Timing
from ascir_dump.words import count, listing

_FIGURES: dict[RankedBy, Callable[[RankedKernel], float | None]] = {
    "time": lambda kernel: kernel.measured.total_us if kernel.measured else None,
    "cost": lambda kernel: kernel.cost,
    "bytes": lambda kernel: kernel.least_bytes and kernel.least_bytes * (1 if kernel.calls is None else kernel.calls),
}
_TO_GET_DUMPS = f"compile with {DEBUG_FLAGS}, and add DIR"


@dataclass
class KernelTiling:
    """The launches of a kernel, and what ranks it."""

    name: str
    launches: list[LaunchTiling] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why a log or its source is not used."""
    lack: str | None = None
    """Why it has no launches, in words that follow its name."""
    has_dumps: bool = False
    has_code: bool = False
    source_lines: list[SourceLine] = field(default_factory=list)
    calls: int | None = None
    least_bytes: int | None = None
    """Read and written in one launch. None too where its launches have several shapes."""
    shape_from: ShapeSource | None = None

    @property
    def notes(self) -> list[str]:
        return [*self.problems, f"{self.name} {self.lack}"] if self.lack else self.problems


def kernel_tiling(kernel: Kernel) -> KernelTiling:
    has_code, given = not kernel.finals and kernel.code is not None, kernel.settings.bindings
    tiling, traced = KernelTiling(kernel.name, has_dumps=bool(kernel.finals), has_code=has_code), {}
    if pytorch := kernel.pytorch:
        tiling.source_lines, traced = pytorch.source_lines, pytorch.traced
        tiling.calls = pytorch.times_called
    logged, shape = kernel.logged(), {**traced, **given}
    if kernel.log_problem:
        tiling.problems.append(f"a log is not used: {kernel.log_problem}")
    launches = logged or list(_constant_launches(kernel, tiling.problems))
    if launches:
        shape = launches[0].shape
    elif kernel.finals:
        tiling.lack = _lack(kernel, shape)
        launches = [] if tiling.lack else [_predicted_launch(kernel, shape)]
    tiling.launches = [launch_tiling(kernel, launch) for launch in launches]

    if (constant := sum_if_known(least_traffic(kernel, {}))) is not None:
        tiling.least_bytes, tiling.shape_from = constant, "static"
    elif all(launch.shape == shape for launch in logged):
        tiling.least_bytes = sum_if_known(least_traffic(kernel, shape))
        tiling.shape_from = "log" if logged else "traced" if None in least_traffic(kernel, given) else "set"
    return tiling


def _lack(kernel: Kernel, shape: Bindings) -> str | None:
    """Says why no launch is predicted, if none is."""
    if kernel.log and kernel.log.is_named:
        return "has no launch in the log"
    names = open_sizes(kernel, shape)
    return f"needs a shape: --log FILE, or {set_hint(names)}" if names else None


def _predicted_launch(kernel: Kernel, shape: Bindings) -> Launch:
    launch = kernel.with_tiles(replace(kernel.usual, given=shape))
    if open_sizes(kernel, kernel.settings.bindings):
        launch.notes.append("the shape is the one that PyTorch traced: --set or a log gives another")
    return launch


def _constant_launches(kernel: Kernel, notes: list[str]) -> Iterator[Launch]:
    """Yields the launches in a static kernel's source. Tile sizes that the user sets take their place."""
    if kernel.settings.bindings:
        return
    versions, problems = kernel.code_versions
    notes += [f"the generated C++ is not used: {problem}" for problem in problems]
    builds = [build for version in versions if not version.source.unusable for build in version.builds]
    constants = list(filter(None, map(static_launch, builds)))
    if len(constants) > 1:
        notes.append(f"PyTorch built it with {len(constants)} tilings, and keeps the fastest on the device")
    for constant in constants:
        try:
            if (launch := matched(kernel.usual, kernel.candidates, constant)).winners:
                yield launch
        except InputError as error:
            notes.append(f"the constant tiling data is not used: {error}")


class WhatRuns(NamedTuple):
    """The winners of a kernel's costliest launch, and what they use."""

    cores: int | None = None
    sizes_from: Source | None = None
    bound_by: str | None = None
    """The slowest pipe, by the cost model."""
    wastes: Sequence[Waste] = ()
    winners: Sequence[str] = ()


def ranked(
    kernels: Sequence[KernelTiling], profile: Profile | None, cores: int | None
) -> tuple[list[RankedKernel], RankedBy | None]:
    """Ranks the kernels by the best figure that any of them has. Those that lack it follow, by the next best."""
    entries = [ranked_kernel(kernel, profile, cores) for kernel in kernels]
    entries.sort(key=lambda entry: [-(figure(entry) or 0) for figure in _FIGURES.values()])
    known = (by for by, figure in _FIGURES.items() if any(figure(entry) is not None for entry in entries))
    return entries, next(known, None)


def ranked_kernel(kernel: KernelTiling, profile: Profile | None, cores: int | None = None) -> RankedKernel:
    """Makes its row, in which a measured figure goes before any other. `cores` are the chip's, if the user said."""
    timing = profile.kernels.get(kernel.name, Timing()) if profile else Timing()
    runs = what_runs(kernel.launches)
    is_another_launch = bool(timing.cores) and runs.cores is not None and runs.cores not in timing.cores
    if is_another_launch and runs.sizes_from not in ("log", "source"):
        runs = WhatRuns()
    available = next((launch.cores for launch in kernel.launches if launch.cores), cores)
    most_cores = max(timing.cores, default=None)
    wastes = list(runs.wastes)
    if most_cores and available and runs.sizes_from is None:
        wastes = idle_cores_waste(most_cores, available)
    has_one_shape = kernel.shape_from == "static" or (
        kernel.shape_from != "traced" and len(timing.shapes) <= 1 and len(timing.cores) <= 1 and not is_another_launch
    )
    rate = None
    if has_one_shape and kernel.least_bytes is not None and timing.total_us:
        rate = kernel.least_bytes * timing.launches / timing.total_us * 1e6
    pipe = max(timing.busy_us, key=timing.busy_us.__getitem__, default=None) if timing.total_us else None
    costs = [cost * (launch.count or 1) for launch in kernel.launches if (cost := _cost(launch)) is not None]
    is_negative = any(winner.negative_costs for launch in kernel.launches for winner in launch.winners)
    return RankedKernel(
        kernel=kernel.name,
        source_lines=kernel.source_lines,
        calls=kernel.calls,
        measured=measured(profile, kernel.name),
        time_share=time_share(profile, kernel.name),
        cost=sum(costs) if costs and not is_negative else None,
        least_bytes=kernel.least_bytes,
        shape_from=None if kernel.least_bytes is None else kernel.shape_from,
        bytes_per_second=rate,
        cores=most_cores or runs.cores,
        cores_from="profile" if most_cores else runs.sizes_from if runs.cores else None,
        available_cores=available,
        bound_by=pipe or runs.bound_by,
        bound_from="profile" if pipe else "cost model" if runs.bound_by else None,
        bound_share=timing.busy_us[pipe] / timing.total_us if pipe else None,
        winners=list(runs.winners),
        **waste_fields(wastes),
        wastes_from=(runs.sizes_from or "profile") if wastes else None,
    )


def what_runs(launches: Sequence[LaunchTiling]) -> WhatRuns:
    """Finds what the costliest launch runs. That is nothing where no winner is known."""
    decided = [launch for launch in launches if launch.winners]
    if not decided:
        return WhatRuns()
    launch = max(decided, key=lambda launch: (_cost(launch) or 1) * (launch.count or 1))
    winners = sorted(launch.winners, key=lambda winner: -(winner.cost or 0))
    idle = [winner.idle_cores for winner in winners if winner.idle_cores is not None]
    cores = winners[0].cores if len(winners) == 1 else launch.cores - min(idle) if launch.cores and idle else None
    wastes = {text: Waste(winner.waste_weight, text) for winner in winners for text in winner.wastes}
    ids = sorted(winner.id for winner in winners)
    return WhatRuns(cores, winners[0].sizes_from, winners[0].bound_by, list(wastes.values()), ids)


def _cost(launch: LaunchTiling) -> float | None:
    """Gives the chosen result's cost, where it is logged: groups that run side by side cost less than their sum."""
    winners = launch.winners
    if not winners or any(winner.cost is None for winner in winners):
        return None
    return launch.result_costs.get(winners[0].id.partition("G")[0], sum(winner.cost or 0 for winner in winners))


def tiling_document(request: Request) -> TilingDocument:
    kernels = [] if request.has_only_times else request.gather(kernel_tiling, "ends")
    document = tiling_of(request, kernels)
    if not (document.launches or document.profile or request.unreadable):
        if request.log and request.log.is_named:
            raise request.no_launch()
        is_model = len(kernels) > 1 or any(kernel.calls is not None for kernel in kernels)
        if not (is_model and document.ranked_by):
            reasons = (note for kernel in kernels for note in kernel.notes or [f"{kernel.name} has no final candidate"])
            raise InputError(listing(reasons, 2), file=request.inventory.paths[0])
    return document.model_copy(update={"unfused_ops": ranked_unfused(request.inventory.models)})


def tiling_of(request: Request, read: list[KernelTiling]) -> TilingDocument:
    """Ranks the kernels that were read, together with those that only a log or a profile has."""
    settings, names = request.settings, [kernel.name for kernel in read]
    profile, others = request.times(names)
    bare = (Kernel(KernelFiles(name, "", []), "ends", settings, request.log) for name in others)
    by_name: dict[str, list[KernelTiling]] = {}
    for kernel in (*read, *map(kernel_tiling, bare)):
        by_name.setdefault(kernel.name, []).append(kernel)
    kernels = list(map(_joined, by_name.values()))
    ranking, ranked_by = ranked(kernels, profile, settings.target.cores)
    for kernel in kernels:
        _note_other_cores(kernel, profile)
    return TilingDocument(
        launches=[launch for kernel in kernels for launch in kernel.launches],
        ranking=ranking,
        ranked_by=ranked_by,
        profile=profile_summary(profile, names),
        notes=[*_each_said_once(kernels), *_of_missing_dumps(kernels)],
        **request.coverage,
    )


def _joined(copies: list[KernelTiling]) -> KernelTiling:
    """Makes one kernel of those of one name, from several graphs, compiles or ranks. A log or a profile has one."""
    if len(copies) == 1:
        return copies[0]
    first = max(copies, key=lambda copy: (copy.has_dumps, copy.has_code))
    best = [copy for copy in copies if (copy.has_dumps, copy.has_code) == (first.has_dumps, first.has_code)]
    lines = list(dict.fromkeys(line for copy in copies for line in copy.source_lines))
    launches = {_identity(launch): launch for copy in best for launch in copy.launches}
    calls = [copy.calls for copy in copies if copy.calls is not None]
    least_bytes, shape_from = _joined_bytes(copies)
    return replace(
        first,
        launches=[launch.model_copy(update={"source_lines": lines}) for launch in launches.values()],
        problems=[problem for copy in best for problem in copy.problems],
        lack=None if launches else first.lack,
        source_lines=lines,
        calls=sum(calls) if calls else None,
        least_bytes=least_bytes,
        shape_from=shape_from,
    )


def _joined_bytes(copies: list[KernelTiling]) -> tuple[int | None, ShapeSource | None]:
    """Gives the bytes of one launch. Where graphs were traced at other sizes, that is the mean of their calls."""
    sizes = [copy.least_bytes for copy in copies if copy.least_bytes is not None for _ in range(copy.calls or 1)]
    sources = {copy.shape_from for copy in copies if copy.least_bytes is not None}
    if "traced" in sources:
        return round(sum(sizes) / len(sizes)), "traced"
    return (sizes[0], min(filter(None, sources))) if len(set(sizes)) == 1 else (None, None)


def _identity(launch: LaunchTiling) -> Hashable:
    """Gives a key that is equal for one launch as two copies of a kernel have it."""
    if launch.log_line:
        return launch.file, launch.log_line
    return launch.model_dump_json(exclude={"file": True, "source_lines": True, "candidates": {"__all__": {"file"}}})


def _each_said_once(kernels: list[KernelTiling]) -> list[str]:
    lacking: dict[str, list[str]] = {}
    for kernel in kernels:
        if kernel.lack:
            lacking.setdefault(kernel.lack, []).append(kernel.name)
    notes = list(dict.fromkeys(problem for kernel in kernels for problem in kernel.problems))
    for lack, names in lacking.items():
        which = short_hash(names[0]) if len(names) == 1 else f"each of {len(names):,} kernels"
        notes.append(f"{which} {lack}")
    return notes


def _note_other_cores(kernel: KernelTiling, profile: Profile | None) -> None:
    measured = profile.kernels[kernel.name].cores if profile and kernel.name in profile.kernels else set()
    for launch in kernel.launches:
        if measured and not launch.outcome and measured.isdisjoint(own.cores for own in launch.candidates):
            launch.notes.append(
                "the profile has other cores, so the sizes and wastes from the dumps are not those that ran. "
                "A tiling log has them: run with ASCEND_GLOBAL_LOG_LEVEL=1"
            )


def _of_missing_dumps(kernels: list[KernelTiling]) -> list[str]:
    bare = [kernel for kernel in kernels if not kernel.has_dumps]
    if not bare:
        return []
    which = f"{short_hash(bare[0].name)} has" if len(bare) == 1 else f"{count(len(bare), 'kernel')} have"
    notes = [f"{which} no final dumps here. To see all that a tiling wastes, {_TO_GET_DUMPS}"]
    if any(launch.log_line for kernel in bare if not kernel.has_code for launch in kernel.launches):
        notes.append("with no dumps, candidates are numbered as in the log. Their dumps' names may have higher numbers")
    return notes
