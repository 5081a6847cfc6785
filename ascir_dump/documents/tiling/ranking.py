"""The kernels of a model in the order of what they take, each with what could be gained."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ascir_dump.documents.profile import measured, time_share
from ascir_dump.documents.tiling.kernel import KernelTiling
from ascir_dump.documents.tiling.schema import LaunchTiling, RankedBy, RankedKernel
from ascir_dump.documents.tiling.wastes import Waste, idle_cores_waste, waste_fields
from ascir_dump.launches.launch import Source
from ascir_dump.launches.profile import Profile
from ascir_dump.readers.profiles import Timing

_FIGURES: dict[RankedBy, Callable[[RankedKernel], float | None]] = {
    "time": lambda kernel: kernel.measured.total_us if kernel.measured else None,
    "cost": lambda kernel: kernel.cost,
    "bytes": lambda kernel: kernel.least_bytes and kernel.least_bytes * (1 if kernel.calls is None else kernel.calls),
}


class WhatRuns(NamedTuple):
    """Of a kernel's costliest launch."""

    cores: int | None = None
    sizes_from: Source | None = None
    bound_by: str | None = None
    """By the cost model."""
    wastes: Sequence[Waste] = ()
    winners: Sequence[str] = ()


def ranked(
    kernels: Sequence[KernelTiling], profile: Profile | None, cores: int | None
) -> tuple[list[RankedKernel], RankedBy | None]:
    """By the best figure that any of them has. Those that lack it follow, by the next best."""
    entries = [ranked_kernel(kernel, profile, cores) for kernel in kernels]
    entries.sort(key=lambda entry: [-(figure(entry) or 0) for figure in _FIGURES.values()])
    known = (by for by, figure in _FIGURES.items() if any(figure(entry) is not None for entry in entries))
    return entries, next(known, None)


def ranked_kernel(kernel: KernelTiling, profile: Profile | None, cores: int | None = None) -> RankedKernel:
    """What was measured takes the place of what is modelled or predicted. `cores` are the chip's, if the user said."""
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
    return RankedKernel(
        kernel=kernel.name,
        source_lines=kernel.source_lines,
        calls=kernel.calls,
        measured=measured(profile, kernel.name),
        time_share=time_share(profile, kernel.name),
        cost=sum(costs) if costs else None,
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
    """Empty where no winner is known."""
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
    """That of the chosen result, where it is logged: groups that run side by side cost less than their sum."""
    winners = launch.winners
    if not winners or any(winner.cost is None for winner in winners):
        return None
    return launch.result_costs.get(winners[0].id.partition("G")[0], sum(winner.cost or 0 for winner in winners))
