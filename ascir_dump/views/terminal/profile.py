"""Where a profile's time went, below `list` and the ranking of `tiling`."""

from ascir_dump.documents.profile import ProfileSummary
from ascir_dump.views.terminal.tables import table
from ascir_dump.words import count, listing


def microseconds(time: float) -> str:
    return f"{time:,.1f}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def profile_lines(profile: ProfileSummary | None, has_kernels: bool) -> list[str]:
    """`has_kernels`: whether any graphs were given."""
    if profile is None:
        return []
    total, others = profile.total_us, "other fused kernel" if has_kernels else "fused kernel"
    parts = [
        (profile.kernels_us, profile.kernels and f"in {profile.kernels:,} of these kernels"),
        (profile.other_fused_us, profile.other_fused and f"in {count(profile.other_fused, others)}"),
        (profile.not_fused_us, "not in fused kernels"),
    ]
    rows = [[f"{microseconds(us)} us", percent(us / total if total else None), text] for us, text in parts if text]
    lines = [
        f"Profile: {listing(profile.files, 2)}",
        f"  {microseconds(total)} us measured in {count(profile.launches, 'launch', 'launches')}, of which",
        *table(rows, right=(0, 1)),
    ]
    if not (profile.kernels or profile.other_fused):
        lines.append("note: the profile has no fused kernel: was the model compiled with AutoFuse in that run?")
    elif has_kernels and not profile.kernels:
        lines.append("note: the profile has none of these kernels, so it may be of another model or compile")
    return lines + [f"note: {note}" for note in profile.notes]
