"""How far a graph has come, as its content shows."""

from enum import IntEnum

from ascir_dump.model.graph import AscGraph


class Stage(IntEnum):
    UNSCHEDULED = 0
    TILED = 1
    LOOPED = 2
    ALLOCATED = 3

    def __str__(self) -> str:
        return self.name.lower()


def stage_of(graph: AscGraph) -> Stage:
    """From the content alone: a failure dump can be further on than its label."""
    mems = (y.mem for node in graph.nodes for y in node.outputs if y.mem)
    if any(mem.tensor_id is not None or mem.contained for mem in mems):
        return Stage.ALLOCATED
    if graph.is_subgraph or any(node.loop_axis is not None and node.kind != "buffer" for node in graph.nodes):
        return Stage.LOOPED
    if any(axis.type.endswith(("outer", "inner")) for axis in graph.axes):
        return Stage.TILED
    return Stage.UNSCHEDULED
