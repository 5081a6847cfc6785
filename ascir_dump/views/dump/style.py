"""Every way in which our three views differ from the compiler's. It is one renderer, with these choices."""

from typing import NamedTuple


class Style(NamedTuple):
    kernel_loops: bool
    """Nest loops as the generated kernel does, not by axis type."""
    whole_names: bool
    """Do not cut an operand's name at its first `.y`."""
    every_output: bool
    """Show each output of a node that has several, not just the first."""
    queue_headings: bool
    """Head a queue with its own position and slots, not with its first tenant's."""
    gaps: bool
    """Mark what is missing, and print `?`, not `0.0f`, for a Scalar with no value."""
    last_line_empty: bool
    bodies_in_order: bool = False
    """Print a VectorFunc's body in the order in which it runs, not grouped by loop axis."""


OURS = Style(
    kernel_loops=True, whole_names=True, every_output=True, queue_headings=True, gaps=True, last_line_empty=False
)
COMPILER = Style(
    kernel_loops=False, whole_names=False, every_output=False, queue_headings=False, gaps=False, last_line_empty=True
)

Line = tuple[str, int | None]
"""A line of a view, and the index of the node that it is about."""

GAP = "# !! "
