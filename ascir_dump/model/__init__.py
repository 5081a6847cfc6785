"""The IR: an `AscGraph`, its dataflow and axis tree, and the tables of ops, dtypes, stages and chips."""

from ascir_dump.model.axes import AxisTree
from ascir_dump.model.chips import CHIPS, TILING_MARGIN, Chip, Target
from ascir_dump.model.dataflow import Dataflow, Edge
from ascir_dump.model.dump import Dump
from ascir_dump.model.fields import Attr, Record
from ascir_dump.model.graph import AscGraph, Axis, Buffer, Input, Mem, Node, Queue, SizeVar, Stage, Tensor, TmpBuffer
from ascir_dump.model.ops import Trait

__all__ = ["AscGraph", "Axis", "Buffer", "Input", "Mem", "Node", "Queue", "SizeVar", "Stage", "Tensor", "TmpBuffer"]
__all__ += ["CHIPS", "TILING_MARGIN", "Attr", "AxisTree", "Chip", "Dataflow", "Dump", "Edge", "Record", "Target"]
__all__ += ["Trait"]
