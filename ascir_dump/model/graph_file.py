"""`graph.json`: one graph, or a list of them."""

from typing import Literal

from ascir_dump.model.fields import Record
from ascir_dump.model.graph import AscGraph


class GraphFile(AscGraph):
    """A graph.json that holds one graph."""

    format: Literal[1]


class GraphsFile(Record):
    """A graph.json that holds several graphs."""

    format: Literal[1]
    graphs: tuple[AscGraph, ...]
