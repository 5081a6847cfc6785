"""What a profile measured, as `list` and `tiling` show it."""

from collections.abc import Collection

from pydantic import Field

from ascir_dump.launches.profile import Profile
from ascir_dump.model.fields import Record

_DIGITS = 6  # of a microsecond: more than the profiler writes, and fewer than the rounding of a sum reaches


class Measured(Record):
    launches: int
    total_us: float


class ProfileSummary(Record):
    files: list[str]
    launches: int
    total_us: float = Field(description="The sum of all durations. Launches on different streams may overlap.")
    kernels_us: float = Field(description="In the kernels whose graphs were given and picked.")
    other_fused_us: float = Field(description="In other fused kernels.")
    not_fused_us: float
    kernels: int = Field(description="How many of the given kernels were launched.")
    other_fused: int
    notes: list[str]


def measured(profile: Profile | None, kernel: str) -> Measured | None:
    """None with no profile, and for a kernel that was not launched in it."""
    timing = profile.kernels.get(kernel) if profile else None
    return Measured(launches=timing.launches, total_us=round(timing.total_us, _DIGITS)) if timing else None


def time_share(profile: Profile | None, kernel: str) -> float | None:
    """Of the whole profile."""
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
