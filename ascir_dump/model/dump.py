"""A graph together with where it came from."""

from dataclasses import dataclass
from os.path import basename

from ascir_dump.model.graph import AscGraph
from ascir_dump.model.stages import dump_name


@dataclass(frozen=True)
class Dump:
    graph: AscGraph
    line: int | None = None
    node_lines: tuple[int, ...] = ()
    file: str = "<graph>"
    notes: tuple[str, ...] = ()
    """What a reader of the views should know about how the file was read."""

    @property
    def label(self) -> str | None:
        """The compiler's name for the stage, if the file still has the name that the compiler gave it."""
        name = dump_name(basename(self.file))
        return name.label if name else None

    def line_of(self, node: int | None) -> int | None:
        return self.node_lines[node] if node is not None and node < len(self.node_lines) else self.line
