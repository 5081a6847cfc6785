"""How far a graph has come: the stage that its content shows, and the label that its file name gives."""

import re
from enum import IntEnum
from typing import NamedTuple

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


FINAL = "AutoFuseAfterOptimize"
SUBGRAPH = "_Subgraph_"
INPUT_LABELS = (
    "AutoFuseBeforeRemoveDanglingNodes",
    "AutoFuseBeforeOptimize",
    "AfterPreProcess",
    "AfterDtypeConsistency",
    "AfterGraphPass",
    "AfterMergeAxis",
)
"""The dumps of a kernel before it branches, which carry its plain name."""
TRUNK_LABELS = ("AfterDeserialize", *INPUT_LABELS)
"""All dumps from before the kernel branches."""
TEMPLATE_LABELS = (
    "BeforeUnfoldAscBackend",
    "AfterUnfoldAscBackend",
    "AfterSplitConcat",
    "AfterConcatInputUnificationPass",
    "AfterConvertConcatToStore",
    "AfterConvertSplitToLoad",
    "AfterConvertTranspose",
    "before_partition",
    "after_partition",
    "phase2graph_construct",
    "BeforeGroupPartition",
)
LABELS = (
    *TRUNK_LABELS,
    *TEMPLATE_LABELS,
    "BeforeAutoSchedule",
    "AfterDoTiling",
    "BeforePartition",
    FINAL,
    SUBGRAPH,
)
"""In the order of a compile."""


class DumpName(NamedTuple):
    seq: int
    graph: str
    label: str


_DUMP_NAME = re.compile(rf"ascgraph_([0-9]{{1,12}})_(.*?)_({'|'.join(LABELS)}|[^_]+)_[0-9]+\.txt")


def dump_name(file_name: str) -> DumpName | None:
    """Take `ascgraph_<seq>_<graph>_<label>_<n>.txt` apart."""
    m = _DUMP_NAME.fullmatch(file_name)
    return DumpName(int(m[1]), m[2], m[3]) if m else None
