"""Join the launches in the profiler's tables to kernels, by name."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from ascir_dump.compiles.inventory import Unreadable
from ascir_dump.errors import InputError
from ascir_dump.model.names import normal_name
from ascir_dump.readers.profiles import ProfileTable, Timing, read_profile
from ascir_dump.words import count

_FUSED = ("autofused_", "autofuse_")
_TILING_KEY = re.compile(r"_[0-9]{1,20}$")


@dataclass
class Profile:
    """The sum of one or several tables."""

    files: list[str] = field(default_factory=list)
    kernels: dict[str, Timing] = field(default_factory=dict)
    """Those that were asked for, and all others that have a fused kernel's name."""
    rest: Timing = field(default_factory=Timing)
    notes: list[str] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)

    @property
    def total_us(self) -> float:
        return self.rest.total_us + sum(timing.total_us for timing in self.kernels.values())

    def add(self, table: ProfileTable) -> None:
        self.files.append(table.file)
        self.rest.add(table.rest)
        for kernel, timing in table.kernels.items():
            self.kernels.setdefault(kernel, Timing()).add(timing)
        if table.unused_rows:
            rows = count(table.unused_rows, "row is", "rows are")
            place = f"{table.file}:{table.first_unused_line}"
            self.notes.append(f"{place}: {rows} left out, as cut off or with no name or duration")


def read_profiles(files: Sequence[str], kernels: Iterable[str]) -> Profile:
    """The profiler writes the same launches in both of its forms, and they count once."""
    profile = Profile()
    kernel_of = partial(_kernel_of, {normal_name(kernel): kernel for kernel in kernels})
    read: dict[object, str] = {}
    real_paths = {os.path.realpath(file): file for file in files}
    for file in real_paths.values():
        twin = real_paths.get(_pytorch_twin(file))
        try:
            table = None if twin else read_profile(file, kernel_of)
        except InputError as error:
            profile.unreadable.append(Unreadable(file=file, line=error.line, message=error.message))
            continue
        if table and (twin := read.setdefault(_totals(table), file)) == file:
            profile.add(table)
        else:
            profile.notes.append(f"{file} is not counted, as it has the launches of {twin}")
    return profile


def _kernel_of(known: dict[str, str], name: str) -> str | None:
    """A fused kernel's function in the binary has its tiling key after its name."""
    normal = name if name.isalnum() and name[0].isalpha() else normal_name(name)
    if normal in known or not name.startswith(_FUSED):
        return known.get(normal)
    return known.get(_TILING_KEY.sub("", normal), name)


def _pytorch_twin(file: str) -> str:
    """Where PyTorch's table of the same run lies, if this is the `op_summary` in its profiler's folder."""
    run, folder = os.path.split(os.path.dirname(os.path.realpath(file)))
    if folder != "mindstudio_profiler_output":
        return ""
    return os.path.join(os.path.dirname(run), "ASCEND_PROFILER_OUTPUT", "kernel_details.csv")


def _totals(table: ProfileTable) -> object:
    timings = {"": table.rest, **table.kernels}
    return frozenset((name, timing.launches, round(timing.total_us, 3)) for name, timing in timings.items())
