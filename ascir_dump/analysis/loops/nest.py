"""The loop nest of the generated kernel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix

from ascir_dump.model import AxisTree, Dataflow, Node, Trait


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
    """Builds the nest. Each node keeps the open loops that its path starts with, and a closed loop never resumes."""
    nest = NestBuilder()
    current: tuple[str, ...] = ()
    for index, (node, wanted) in enumerate(zip(nodes, paths, strict=True)):
        if node.has(Trait.PARAMETER):
            continue
        if wanted != current and node.kind != "buffer":
            shared = len(commonprefix([current, wanted]))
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


def planned_paths(nodes: Sequence[Node], flow: Dataflow, tree: AxisTree) -> list[tuple[str, ...]]:
    """The paths that the scheduler will give a graph that is tiled, and has no loop axes yet.

    A node loops over its last axis that is not vectorized. After a reduce it also leaves the loops along which an
    operand has one element, unless the reduce has all its input at once.
    """
    paths: list[tuple[str, ...]] = []
    first_reduce = next((index for index, node in enumerate(nodes) if node.has(Trait.COLLAPSES)), len(nodes))
    in_tiles = len(tree.of_type("tile_inner")) > 1
    for index, node in enumerate(nodes):
        excluded = {axis for y in node.outputs for axis in y.vectorized_axes}
        if index >= first_reduce and in_tiles:
            for x in filter(None, map(flow.tensor, flow.sources(index))):
                view = zip(x.axes, x.repeats, x.strides, strict=False)
                excluded.update(axis for axis, repeat, stride in view if repeat.is_one and stride.is_zero)
        axes = () if node.kind == "buffer" else node.axes or ()
        while axes and not _spans_cores(tree, axes[-1]) and _is_made_of(tree, axes[-1], excluded):
            axes = axes[:-1]
        paths.append(axes)
    return paths


def _spans_cores(tree: AxisTree, axis: str) -> bool:
    return tree.type(axis) in ("block_outer", "block_inner") or tree.partial_results in tree.parts(axis)


def _is_made_of(tree: AxisTree, name: str, excluded: set[str]) -> bool:
    if name in excluded:
        return True
    axis = tree.get(name)
    return bool(axis and axis.parents and all(_is_made_of(tree, parent, excluded) for parent in axis.parents))
