"""Where the time goes: a profile's shares, and a line for each kernel, with a key that tells what was measured."""

from os.path import basename

from ascir_dump.costs.profile import ProfileSummary
from ascir_dump.costs.unfused import UnfusedOp
from ascir_dump.documents.tiling.schema import RankedBy, RankedKernel
from ascir_dump.model.names import short_hash
from ascir_dump.readers.inductor.source_lines import SourceLine
from ascir_dump.views.terminal.tables import cells, number, table
from ascir_dump.words import count, listing

PIPES = {
    "AIV_MTE2": "loads",
    "AIV_MTE3": "stores",
    "AIV_VEC": "vector ops",
    "AIV_SCALAR": "scalar ops",
    "AIC_MAC": "cube ops",
    "AIC_MTE2": "cube loads",
}
UNFUSED_TITLE = "Ops that are not fused, by the bytes of their inputs and results:"
_WASTES_BELOW, _MOST_UNFUSED = 3, 8
_TRACED = "(t): at the sizes that PyTorch traced."
_TITLES: dict[RankedBy, str] = {
    "time": "Kernels by measured time:",
    "cost": "Kernels by the cost model's cycles (a profile would give their times):",
    "bytes": "Kernels by the bytes that they must move (a profile would give their times):",
}
_FIGURES: dict[RankedBy, list[str]] = {
    "time": ["us", "share", "GB/s"],
    "cost": ["cycles", "bytes"],
    "bytes": ["bytes", "calls"],
}


def microseconds(time: float) -> str:
    return f"{time:,.1f}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def profile_lines(profile: ProfileSummary | None, has_kernels: bool) -> list[str]:
    """Shows the shares of the profile. `has_kernels` is whether any graphs were given."""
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


def ranking_lines(kernels: list[RankedKernel], by: RankedBy, limit: int | None) -> list[str]:
    """Shows the ranking. In a narrow terminal the last columns go, and the first wastes follow below."""
    headings = ["kernel", *_FIGURES[by], "cores", "bound by", "from", "largest waste"]
    rows = [headings, *([own[heading] for heading in headings] for own in map(ranking_cells, kernels))]
    numbers = range(1, len(_FIGURES[by]) + 2)
    for dropped in ("from", "largest waste"):
        if limit is not None and max(map(cells, table(rows, numbers))) > limit:
            column = rows[0].index(dropped)
            rows = [row[:column] + row[column + 1 :] for row in rows]
    below = [] if "largest waste" in rows[0] else [own for own in map(ranking_cells, kernels) if own["largest waste"]]
    wastes = [
        f"⚠ {', from '.join(filter(None, (own['kernel'], own['from'])))}: {own['largest waste']}"
        for own in below[:_WASTES_BELOW]
    ]
    return [_TITLES[by], *table(rows, numbers, limit=limit), *(f"  {line}" for line in (*wastes, *_key(kernels, by)))]


def unfused_lines(ops: list[UnfusedOp], limit: int | None) -> list[str]:
    """Shows the largest ops that are not fused, each with the line that has the most of its bytes."""
    if not ops:
        return []
    shown, rows = ops[:_MOST_UNFUSED], [["op", "bytes", "calls", "from"]]
    for op in shown:
        more = f" +{len(op.source_lines) - 1}" if len(op.source_lines) > 1 else ""
        rows.append([op.op, bytes_cell(op.bytes, op.traced), f"{op.calls:,}", _first_place(op.source_lines) + more])
    lines = [UNFUSED_TITLE, *table(rows, (1, 2), limit=limit), *unfused_key(shown)]
    if any(len(op.source_lines) > 1 for op in shown):
        lines.append("  +: more source lines, which `list` shows.")
    if len(ops) > len(shown):
        lines.append(f"  {count(len(ops) - len(shown), 'more op')}, which `list` shows.")
    return lines


def unfused_key(ops: list[UnfusedOp]) -> list[str]:
    entries = {
        "?: cannot tell which nodes of the FX graph these are, or their sizes.": any(op.bytes is None for op in ops),
        _TRACED: any(op.traced and op.bytes is not None for op in ops),
    }
    return [f"  {text}" for text, applies in entries.items() if applies]


def bytes_cell(size: int | None, is_traced: bool) -> str:
    return number(size) + (" (t)" if is_traced and size is not None else "")


def _first_place(origins: list[SourceLine]) -> str:
    return f"{basename(origins[0].file)}:{origins[0].line}" if origins else ""


def ranking_cells(kernel: RankedKernel) -> dict[str, str]:
    cores = "" if kernel.cores is None else "/".join(str(n) for n in (kernel.cores, kernel.available_cores) if n)
    pipe = PIPES.get(kernel.bound_by or "", kernel.bound_by or "")
    if kernel.bound_from:
        pipe += " (m)" if kernel.bound_share is None else f" {kernel.bound_share:.0%}"
    return {
        "kernel": short_hash(kernel.kernel),
        "us": microseconds(kernel.measured.total_us) if kernel.measured else "-",
        "share": percent(kernel.time_share),
        "GB/s": _rate(kernel),
        "cycles": "?" if kernel.cost is None else f"{kernel.cost:,.0f}",
        "bytes": bytes_cell(kernel.least_bytes, kernel.shape_from == "traced"),
        "calls": "" if kernel.calls is None else f"{kernel.calls:,}",
        "cores": cores + (" (p)" if kernel.cores_from == "predicted" else ""),
        "bound by": pipe,
        "from": _first_place(kernel.source_lines),
        "largest waste": "".join(kernel.wastes[:1]) + (" (p)" if kernel.wastes_from == "predicted" else ""),
    }


def _rate(kernel: RankedKernel) -> str:
    if kernel.bytes_per_second is None:
        return "?" if kernel.measured else ""
    rate = kernel.bytes_per_second / 1e9
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:.1f}" if rate >= 1 else f"{rate:.3f}"


def _key(kernels: list[RankedKernel], by: RankedBy) -> list[str]:
    timed = [kernel for kernel in kernels if kernel.measured]
    entries = {
        "us: of all its launches together.": timed,
        "GB/s: the bytes that a kernel must move, over its measured time.": timed,
        "?: GB/s needs the kernel's graph, and one known shape for all its launches.": any(
            kernel.bytes_per_second is None for kernel in timed
        ),
        "bound by: the pipe that was busy for the largest share of that time.": any(k.bound_share for k in timed),
        "-: not launched in the profile.": timed and len(timed) < len(kernels),
        "cycles: of all its launches. bytes: the least that one must move.": by == "cost",
        "?: its cost is not in the log, or is negative.": by == "cost" and any(k.cost is None for k in kernels),
        "(m): by the cost model, and not measured.": any(k.bound_from == "cost model" for k in kernels),
        "(p): predicted from the dumps.": any("predicted" in (k.cores_from, k.wastes_from) for k in kernels),
        _TRACED: not timed and any(k.shape_from == "traced" for k in kernels),
    }
    return [text for text, applies in entries.items() if applies]
