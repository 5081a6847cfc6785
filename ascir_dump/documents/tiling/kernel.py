"""One kernel's launches, from the best that there is: a log, the constants in its source, or else its dumps alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.compiles.kernel import Kernel
from ascir_dump.documents.tiling.launch import launch_tiling, least_traffic, sum_if_known
from ascir_dump.documents.tiling.schema import LaunchTiling, ShapeSource
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.launches.launch import Launch
from ascir_dump.launches.matching import matched, static_launch
from ascir_dump.launches.plan import open_sizes
from ascir_dump.readers.inductor.source_lines import SourceLine


@dataclass
class KernelTiling:
    name: str
    launches: list[LaunchTiling] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Why it has no launches, or not those of a log or its source."""
    has_dumps: bool = False
    has_code: bool = False
    source_lines: list[SourceLine] = field(default_factory=list)
    calls: int | None = None
    least_bytes: int | None = None
    """Read and written in one launch. None too where its launches have several shapes."""
    shape_from: ShapeSource | None = None


def kernel_tiling(kernel: Kernel) -> KernelTiling:
    has_code, given = not kernel.finals and kernel.code is not None, kernel.settings.bindings
    tiling, traced = KernelTiling(kernel.name, has_dumps=bool(kernel.finals), has_code=has_code), {}
    if pytorch := kernel.pytorch:
        tiling.source_lines, traced = pytorch.source_lines, pytorch.traced
        tiling.calls = None if pytorch.calls is None else len(pytorch.calls)
    logged, shape = kernel.logged(), {**traced, **given}
    if kernel.log_problem:
        tiling.notes.append(f"a log is not used: {kernel.log_problem}")
    launches = logged or list(_constant_launches(kernel, tiling.notes))
    if launches:
        shape = launches[0].shape
    elif kernel.finals:
        launches = list(_predicted_launch(kernel, shape, tiling.notes))
    tiling.launches = [launch_tiling(kernel, launch) for launch in launches]

    if (constant := sum_if_known(least_traffic(kernel, {}))) is not None:
        tiling.least_bytes, tiling.shape_from = constant, "static"
    elif all(launch.shape == shape for launch in logged):
        tiling.least_bytes = sum_if_known(least_traffic(kernel, shape))
        tiling.shape_from = "log" if logged else "traced" if None in least_traffic(kernel, given) else "set"
    return tiling


def _predicted_launch(kernel: Kernel, shape: Bindings, notes: list[str]) -> Iterator[Launch]:
    if kernel.log and kernel.log.is_named:
        notes.append(f"{kernel.name} has no launch in the log")
    elif names := open_sizes(kernel, shape):
        notes.append(f"{kernel.name} needs a shape: --log FILE, or {set_hint(names)}")
    else:
        launch = kernel.with_tiles(replace(kernel.usual, given=shape))
        if open_sizes(kernel, kernel.settings.bindings):
            launch.notes.append("the shape is the one that PyTorch traced: --set or a log gives another")
        yield launch


def _constant_launches(kernel: Kernel, notes: list[str]) -> Iterator[Launch]:
    """Those of a static kernel's source. Tile sizes that the user sets take their place."""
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
