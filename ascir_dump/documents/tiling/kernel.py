"""One kernel's launches, from the best that there is: a log, the constants in its source, or else its dumps alone."""

from dataclasses import dataclass, field

from ascir_dump import limits
from ascir_dump.analysis.bindings import set_hint
from ascir_dump.compiles.code import code_of
from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.pytorch.kernel import pytorch_kernel
from ascir_dump.documents.tiling.launch import launch_tiling, least_traffic, sum_if_known
from ascir_dump.documents.tiling.schema import LaunchTiling, ShapeSource
from ascir_dump.documents.tiling.without_dumps import bare_tiling
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.launches.code import static_launch
from ascir_dump.launches.matching import matched, name_in_log
from ascir_dump.launches.plan import later_launches, open_sizes, planned
from ascir_dump.launches.settings import Settings
from ascir_dump.readers.cpp.source import KernelSource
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


def kernel_tiling(compile: Compile, settings: Settings, log_is_named: bool = True) -> KernelTiling:
    """A log that the user has named must be of this compile. One that was only found need not be."""
    kernel, traced = KernelTiling(compile.name, has_dumps=bool(compile.finals)), {}
    if pytorch := pytorch_kernel(compile):
        kernel.source_lines, traced = pytorch.source_lines, pytorch.traced
        kernel.calls = None if pytorch.calls is None else len(pytorch.calls)
    try:
        kernel.launches = _logged(compile, settings, kernel)
    except InputError as error:
        if log_is_named:
            raise
        kernel.notes.append(f"a log is not used: {error}")
    is_logged, shape = bool(kernel.launches), {**traced, **settings.bindings}
    if not is_logged:
        kernel.launches = _static(compile, settings, kernel)
    if kernel.launches:
        shape = kernel.launches[0].set
    elif compile.finals:
        _plan(kernel, compile, settings, shape, log_is_named)

    if (constant := sum_if_known(least_traffic(compile, {}))) is not None:
        kernel.least_bytes, kernel.shape_from = constant, "static"
    elif all(launch.set == shape for launch in kernel.launches) or not is_logged:
        kernel.least_bytes = sum_if_known(least_traffic(compile, shape))
        is_set = None not in least_traffic(compile, settings.bindings)
        kernel.shape_from = "log" if is_logged else "set" if is_set else "traced"
    return kernel


def logged_kernel(name: str, settings: Settings) -> KernelTiling:
    """Of a kernel whose graph is not here."""
    return KernelTiling(name, _bare_launches(name, settings, None, None))


def _plan(kernel: KernelTiling, compile: Compile, settings: Settings, shape: Bindings, log_is_named: bool) -> None:
    if settings.log and log_is_named:
        kernel.notes.append(f"{compile.name} has no launch in the log")
    elif names := open_sizes(compile, shape):
        kernel.notes.append(f"{compile.name} needs a shape: --log FILE, or {set_hint(names)}")
    else:
        plan = planned(compile, shape, settings.target)
        if open_sizes(compile, settings.bindings):
            plan.notes.append("the shape is the one that PyTorch traced: --set or a log gives another")
        kernel.launches = [launch_tiling(compile, plan, settings)]


def _logged(compile: Compile, settings: Settings, kernel: KernelTiling) -> list[LaunchTiling]:
    if compile.finals:
        return [launch_tiling(compile, plan, settings) for plan in settings.plans(compile)]
    if settings.log is None or (name := name_in_log(compile, settings.log)) is None:
        return []
    return _bare_launches(name, settings, compile, next(iter(_builds(compile, kernel)), None))


def _bare_launches(
    name: str, settings: Settings, compile: Compile | None, source: KernelSource | None
) -> list[LaunchTiling]:
    if settings.log is None or name not in settings.log.launches:
        return []
    logged = settings.log.launches[name]
    launches = [bare_tiling(launch, settings, compile, source) for launch in logged[: limits.LAUNCHES_SHOWN]]
    launches[-1].notes.extend(later_launches(settings.log.left_out.get(name, 0) + len(logged) - len(launches)))
    return launches


def _static(compile: Compile, settings: Settings, kernel: KernelTiling) -> list[LaunchTiling]:
    """Tile sizes that the user sets take the place of the source's."""
    builds = [] if settings.bindings else _builds(compile, kernel)
    if len(builds) > 1:
        kernel.notes.append(f"PyTorch built it with {len(builds)} tilings, and keeps the fastest on the device")
    return [launch for build in builds for launch in _of_build(compile, settings, kernel, build)]


def _of_build(compile: Compile, settings: Settings, kernel: KernelTiling, source: KernelSource) -> list[LaunchTiling]:
    if (launch := static_launch(source)) is None:
        return []
    if not compile.finals:
        return [bare_tiling(launch, settings, compile, source)]
    try:
        plan = matched(compile, launch, {}, settings.target)
    except InputError as error:
        kernel.notes.append(f"the constant tiling data is not used: {error}")
        return []
    return [launch_tiling(compile, plan, settings)] if plan.outcome == "chosen" else []


def _builds(compile: Compile, kernel: KernelTiling) -> list[KernelSource]:
    try:
        code = code_of(compile)
    except InputError as error:
        kernel.notes.append(f"the generated C++ is not used: {error}")
        return []
    kernel.has_code = code is not None
    return code.builds if code and not code.source.unusable else []
