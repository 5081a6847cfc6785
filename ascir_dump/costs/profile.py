"""Join the launches in the profiler's tables to kernels by name, and sum up what was measured."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from pydantic import Field

from ascir_dump.compiles import Unreadable
from ascir_dump.errors import InputError
from ascir_dump.model import Record
from ascir_dump.model.names import normal_name
from ascir_dump.readers.profiles import ProfileTable, Timing, read_profile
from ascir_dump.words import count

_FUSED = ("autofused_", "autofuse_")
_TILING_KEY = re.compile(r"_[0-9]{1,20}$")
_DIGITS = 6  # of a microsecond: more than the profiler writes, and fewer than the rounding of a sum reaches


@dataclass
class Profile:
    """The sum of one or several tables."""

    files: list[str] = field(default_factory=list)
    kernels: dict[str, Timing] = field(default_factory=dict)
    """The kernels that were asked for, and all others that have a fused kernel's name."""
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
    """Adds up the tables. The profiler writes the same launches in both of its forms, and they count once."""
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
    """Names the fused kernel of a launch, whose function in the binary has the tiling key after that name."""
    normal = name if name.isalnum() and name[0].isalpha() else normal_name(name)
    if normal in known or not name.startswith(_FUSED):
        return known.get(normal)
    return known.get(_TILING_KEY.sub("", normal), name)


def _pytorch_twin(file: str) -> str:
    """Gives the path of PyTorch's table of the same run, if this is the `op_summary` in its profiler's folder."""
    run, folder = os.path.split(os.path.dirname(os.path.realpath(file)))
    if folder != "mindstudio_profiler_output":
        return ""
    return os.path.join(os.path.dirname(run), "ASCEND_PROFILER_OUTPUT", "kernel_details.csv")


def _totals(table: ProfileTable) -> object:
    timings = {"": table.rest, **table.kernels}
    return frozenset((name, timing.launches, round(timing.total_us, 3)) for name, timing in timings.items())


class Measured(Record):
    launches: int
    total_us: float


class ProfileSummary(Record):
    files: list[str]
    launches: int
    total_us: float = Field(description="The sum of all durations. Launches on different streams may overlap.")
    kernels_us: float = Field(description="The time in the kernels whose graphs were given and picked.")
    other_fused_us: float = Field(description="The time in other fused kernels.")
    not_fused_us: float
    kernels: int = Field(description="How many of the given kernels were launched.")
    other_fused: int
    notes: list[str]


def measured(profile: Profile | None, kernel: str) -> Measured | None:
    """Gives a kernel's launches and time. None with no profile, and if it was not launched in it."""
    timing = profile.kernels.get(kernel) if profile else None
    return Measured(launches=timing.launches, total_us=round(timing.total_us, _DIGITS)) if timing else None


def time_share(profile: Profile | None, kernel: str) -> float | None:
    """Gives a kernel's share of the whole profile."""
    timing = profile.kernels.get(kernel) if profile else None
    return timing.total_us / profile.total_us if profile and timing and profile.total_us else None


def profile_summary(profile: Profile | None, kernels: Collection[str]) -> ProfileSummary | None:
    if profile is None or not profile.files:
        return None
    given = set(kernels)
    ours = [timing.total_us for name, timing in profile.kernels.items() if name in given]
    others = [timing.total_us for name, timing in profile.kernels.items() if name not in given]
    several = [f"the times of {len(profile.files)} files are added up"] if len(profile.files) > 1 else []
    return ProfileSummary(
        files=profile.files,
        launches=profile.rest.launches + sum(timing.launches for timing in profile.kernels.values()),
        total_us=round(profile.total_us, _DIGITS),
        kernels_us=round(sum(ours), _DIGITS),
        other_fused_us=round(sum(others), _DIGITS),
        not_fused_us=round(profile.rest.total_us, _DIGITS),
        kernels=len(ours),
        other_fused=len(others),
        notes=[*several, *profile.notes],
    )
