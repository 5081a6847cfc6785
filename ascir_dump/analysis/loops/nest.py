"""The loop nest of the generated kernel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ascir_dump.model import Node
from ascir_dump.model.ops import Trait


@dataclass(eq=False)
class Loop:
    axis: str
    body: "Body" = field(default_factory=list)


Body = list[Loop | int]
"""Loops and node indexes, in the order in which they run."""


def path(node: Node) -> tuple[str, ...]:
    """The node's axes up to its loop axis. Where that is not among them, those that it does not vectorize."""
    if node.loop_axis is None or not node.axes or node.kind == "buffer":
        return ()
    if node.loop_axis in node.axes:
        return node.axes[: node.axes.index(node.loop_axis) + 1]
    return tuple(axis for axis in node.axes if all(axis not in y.vectorized_axes for y in node.outputs))


class NestBuilder:
    def __init__(self) -> None:
        self.root: Body = []
        self.open: list[Loop] = []

    def place(self, item: Loop | int) -> None:
        (self.open[-1].body if self.open else self.root).append(item)

    def enter(self, axis: str) -> None:
        self.place(loop := Loop(axis))
        self.open.append(loop)


def kernel_nest(nodes: Sequence[Node], paths: Sequence[tuple[str, ...]]) -> Body:
    """Each node keeps the open loops that its path starts with. A loop that was closed is never resumed."""
    nest = NestBuilder()
    current: tuple[str, ...] = ()
    for index, (node, wanted) in enumerate(zip(nodes, paths, strict=True)):
        if node.has(Trait.PARAMETER):
            continue
        if wanted != current and node.kind != "buffer":
            shared = 0
            while shared < min(len(current), len(wanted)) and current[shared] == wanted[shared]:
                shared += 1
            del nest.open[shared:]
            for axis in wanted[shared:]:
                nest.enter(axis)
            current = wanted
        nest.place(index)
    return nest.root


def walk(body: Body) -> Iterator[tuple[int, Loop | int | None]]:
    """Each loop and node with its depth, and None where a loop ends."""
    stack = [iter(body)]
    while stack:
        item = next(stack[-1], None)
        if item is None:
            stack.pop()
        if stack:
            yield len(stack) - 1, item
        if isinstance(item, Loop):
            stack.append(iter(item.body))
