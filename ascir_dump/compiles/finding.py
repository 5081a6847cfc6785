"""What is wrong with a kernel. Rules, levels and blames all give this, and a document adds where it lies."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

if TYPE_CHECKING:
    from ascir_dump.engines.memory import Mismatch

Severity = Literal["error", "warning"]

_Node = TypeVar("_Node")
"""A node: its position for a rule, as a broken graph may have a name twice, and its name for a run."""


class Finding(NamedTuple, Generic[_Node]):
    nodes: Sequence[_Node]
    """The node at fault first, then the others that the message is about."""
    message: str
    help: str | None = None
    evidence: Sequence[str] = ()
    severity: Severity | None = None
    """The severity, if it is not that of its rule."""
    also_affects: Sequence[_Node] = ()
    """Further nodes that look wrong only because of this fault."""
    gone: Sequence[str] = ()
    """Nodes that the message is about, and that this graph no longer has."""
    line: int | None = None
    """Its place, where that is not the line of its first node."""
    sizes: Mapping[str, int] = {}
    """The sizes of the run that shows it."""
    mismatch: "Mismatch | None" = None
    """The wrong cells of that run."""
    inputs: str | None = None
    """Which inputs that run had, if not the usual ones."""
    level: str = "logical"
    """The level that shows a fault in a dump: "logical" for its whole tensors, or "tiled"."""
