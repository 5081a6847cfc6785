"""A graph together with where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os.path import basename
from typing import Generic, Literal, NamedTuple, TypeVar

from ascir_dump.model.chips import platform_of
from ascir_dump.model.graph import AscGraph
from ascir_dump.model.names import DumpName, dump_name

_Node = TypeVar("_Node")

BufferId = tuple[Literal["in", "out", "workspace"], int | str]
"""An input or output by its number, or a Workspace by its name."""


class Mention(NamedTuple, Generic[_Node]):
    """A name in a script, with the node that it is about and its line."""

    node: _Node
    name: str
    line: int


@dataclass(frozen=True)
class Dump:
    graph: AscGraph
    line: int | None = None
    node_lines: tuple[int, ...] = ()
    file: str = "<graph>"
    notes: tuple[str, ...] = ()
    """What a reader of the views should know about how the file was read."""
    flat: bool = False
    """Whether it is a flat dump, as the compilers before 9.1 write."""
    script: bool = False
    """Whether it is a builder script, and so the compiler's input."""
    preprocessed: bool = False
    """Whether that script takes the inductor's route through the compiler."""
    kernel: str | None = None
    """The name of a script's FusedGraph."""
    aten_ops: tuple[str, ...] = ()
    """The ATen ops that a script's comments name."""
    loop_ir: tuple[tuple[int, str], ...] = ()
    """The docstrings in which the inductor states what the whole script must compute, each after its line."""
    wiring: Mapping[BufferId, BufferId] = field(default_factory=dict, hash=False)
    """Which buffer of the kernel its FusedGraph connects to each of this graph's own inputs and outputs."""
    unbound: tuple[Mention[int], ...] = ()
    """The attributes that a script sets, and that the compiler's Python binding does not have."""
    undefined: tuple[Mention[int | None], ...] = ()
    """The names that a script uses in a size, of a node or else of an axis, and never defines."""
    compiles: bool = False
    """Whether a script goes on to compile its graph."""
    platform: str | None = None
    """What a script passes to `set_platform`."""
    later: bool = False
    """Whether a script shows that it is for a compiler after July 2026, as by the graph's loop order or its arch."""
    inferred: frozenset[int] = frozenset()
    """The nodes whose dtypes a script has the binding infer and check."""
    undeclared: frozenset[int] = frozenset()
    """The inferred nodes to which the script gives no dtype itself."""

    @property
    def arch(self) -> str | None:
        return platform_of(self.platform or "")

    @property
    def bare_route(self) -> bool:
        """Whether a script compiles its graph without the passes that widen floats and broadcast Scalars."""
        return self.compiles and not self.preprocessed

    @property
    def from_torch_npu(self) -> bool:
        """Whether a script takes the inductor's route through a later compiler, as none of torchair's does."""
        return self.preprocessed and self.later

    @cached_property
    def name(self) -> DumpName | None:
        """What the file's name says, if it is still the one that the compiler gave it."""
        return dump_name(basename(self.file), self.graph.name)

    @property
    def label(self) -> str | None:
        return self.name.label if self.name else None

    def line_of(self, node: int | None) -> int | None:
        return self.node_lines[node] if node is not None and node < len(self.node_lines) else self.line
