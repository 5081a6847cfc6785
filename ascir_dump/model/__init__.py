"""The IR: an `AscGraph`, its dataflow and axis tree, and the tables of ops, dtypes, stages and chips."""

from ascir_dump.model.graph import AscGraph, Axis, Buffer, Input, Mem, Node, Queue, SizeVar, Tensor, TmpBuffer

__all__ = ["AscGraph", "Axis", "Buffer", "Input", "Mem", "Node", "Queue", "SizeVar", "Tensor", "TmpBuffer"]
