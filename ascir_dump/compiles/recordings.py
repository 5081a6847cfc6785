"""Give each recorded launch to its kernel, and leave open what a recording says that it lacks."""

import os
from dataclasses import replace

from ascir_dump.compiles.files import KernelFiles
from ascir_dump.compiles.inventory import File, Inventory
from ascir_dump.errors import InputError
from ascir_dump.model.names import short_hash
from ascir_dump.readers.recording import (
    RUN,
    SUFFIX,
    RecordedLaunch,
    RecordingSummary,
    read_launch,
    read_run,
    read_summary,
)
from ascir_dump.words import count

NO_KERNEL = "no fused kernel could be hooked, so no launch was kept"


def place_recordings(inventory: Inventory, files: list[File]) -> Inventory:
    by_name: dict[str | None, list[KernelFiles]] = {}
    for kernel in inventory.kernels:
        for name in set(kernel.script_names):
            by_name.setdefault(name, []).append(kernel)
    placed, launches, failed = [], dict[int, list[RecordedLaunch]](), dict[str, int]()
    for file in files:
        try:
            if file.name == RUN:
                run = read_run(file.path)
                placed.append(file.used() if run.processes else replace(file, reason=NO_KERNEL))
                failed |= {file.path: run.status} if run.has_failed else {}
            elif not file.name.endswith(SUFFIX):
                lacking = gaps_of(read_summary(file.path))
                placed.append(replace(file, reason="; ".join(lacking)) if lacking else file.used())
            elif owner := _owner(launch := read_launch(file.path), by_name.get(launch.kernel, [])):
                launches.setdefault(id(owner), []).append(launch)
                placed.append(file.used())
        except InputError as error:
            placed.append(file.broken(error.message))
    kernels = (replace(kernel, recorded=tuple(launches.get(id(kernel), ()))) for kernel in inventory.kernels)
    runs = tuple(file.path for file in files if file.name == RUN)
    return inventory.with_files(placed, kernels=tuple(kernels), recorded_runs=runs, failed_runs=failed)


def _owner(launch: RecordedLaunch, kernels: list[KernelFiles]) -> KernelFiles | None:
    """Picks among the graphs and ranks that have a kernel of this name: the one of its folder, or the nearest."""
    model = os.path.abspath(os.path.join(os.path.dirname(launch.file), launch.model or ""))

    def likeness(kernel: KernelFiles) -> tuple[bool, int]:
        folder = os.path.abspath(kernel.model.path if kernel.model else kernel.folder)
        return os.path.basename(folder) == os.path.basename(model), len(os.path.commonpath([folder, model]))

    return max(kernels, key=likeness, default=None)


def gaps_of(summary: RecordingSummary) -> list[str]:
    """Words what a process should have recorded, and did not."""
    gaps = []
    for kernel, reason in list(summary.left_out.items())[:1]:
        others = len(summary.left_out) - 1
        more = f", as were launches of {count(others, 'more kernel')}" if others else ""
        gaps.append(f"a launch of {short_hash(kernel)} was left out{more}: {reason}")
    if summary.in_captures and 0 in summary.launches.values():
        gaps.append("some kernels ran only in a captured device graph, where nothing can be recorded")
    return gaps
