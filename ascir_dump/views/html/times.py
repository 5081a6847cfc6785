"""What the page says of a kernel's time: its row of the ranking of `tiling`."""

from collections.abc import Sequence

from ascir_dump.documents.tiling.build import what_runs
from ascir_dump.documents.tiling.schema import LaunchTiling, RankedKernel
from ascir_dump.views.html.places import Json
from ascir_dump.views.terminal.tiling import SOURCES
from ascir_dump.views.terminal.times import ranking_cells
from ascir_dump.words import listing


def time_cells(kernel: RankedKernel, launches: Sequence[LaunchTiling], has_profile: bool) -> Json:
    """Gives the figures, and the terminal's texts. A waste counts by its kernel's time, or else by its cost."""
    cells, measured = ranking_cells(kernel), kernel.measured
    time = measured.total_us if measured else None
    figures = {"cores", "cores_from", "available_cores", "bytes_per_second", "winners", "wastes", "wastes_from"}
    return kernel.model_dump(include=figures) | {
        "time": time,
        "timeText": f"{cells['us']} us" if measured else "",
        "timeShare": cells["share"],
        "launchCount": measured.launches if measured else None,
        "rateText": cells["GB/s"],
        "boundBy": cells["bound by"],
        "otherCores": _other_cores(kernel, launches),
        "wasteWeight": kernel.waste_weight * ((time or 0) if has_profile else kernel.cost or 1),
    }


def _other_cores(kernel: RankedKernel, launches: Sequence[LaunchTiling]) -> str:
    """Says so if the profile's cores are not those that the tiles give."""
    sized = [own for launch in launches for own in launch.winners or launch.candidates if own.cores]
    computed = {own.cores for own in sized if own.cores}
    together = {what_runs([launch]).cores for launch in launches}
    if kernel.cores_from != "profile" or not computed or kernel.cores in computed | together:
        return ""
    tiles = f"its tiles ({SOURCES[sized[0].sizes_from or 'set']}) use {listing(sorted(computed))}"
    return f"{kernel.cores} cores were measured, but {tiles}, so other tiles were timed"
