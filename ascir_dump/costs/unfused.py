"""The ops that a model leaves to the library, by the bytes of their tensors.

`output_code.py` tells which ops those are. Their shapes and source lines are in the FX graph.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import Field

from ascir_dump.compiles.pytorch.folder import ModelFolder
from ascir_dump.costs.wastes import sum_if_known
from ascir_dump.model import Record
from ascir_dump.readers.inductor.fx_graph import FxStatement
from ascir_dump.readers.inductor.source_lines import SourceLine, fx_nodes


def _aten(names: str) -> frozenset[str]:
    return frozenset(f"aten.{name}" for name in names.split())


_VIEWS = _aten(
    "_unsafe_view alias as_strided detach diagonal expand narrow permute reshape select slice split split_with_sizes "
    "squeeze t transpose unbind unfold unsqueeze view view_as_complex view_as_real"
)
_MOVE_NOTHING = _VIEWS | _aten("empty empty_like empty_strided new_empty sym_size") | {"_c10d_functional.wait_tensor"}
_READ_NOTHING = _aten("fill full_like new_full new_ones new_zeros ones_like rand_like randn_like zeros_like")
_READ_A_PART = _aten("embedding gather index index_select nll_loss_forward")


class UnfusedOp(Record):
    op: str = Field(description="Such as `aten.mm`, with all its overloads.")
    calls: int = Field(description="Its calls in all of PyTorch's graphs.")
    bytes: int | None = Field(description="The bytes that all those calls take and give. null: cannot tell.")
    traced: bool = Field(description="Whether a graph of them is dynamic, and is taken at the sizes of its trace.")
    source_lines: list[SourceLine] = Field(description="The one with the most bytes first.")


class _Call(NamedTuple):
    op: str
    bytes: int | None = None
    traced: bool = False
    origin: SourceLine | None = None


def ranked_unfused(models: Iterable[ModelFolder]) -> list[UnfusedOp]:
    """Ranks the ops by their bytes. Those whose bytes are not known go last, and views are left out."""
    by_op: dict[str, list[_Call]] = {}
    for call in (call for model in models for call in _calls(model)):
        by_op.setdefault(call.op, []).append(call)
    return sorted(map(_summed, by_op.values()), key=lambda op: -(op.bytes or 0))


def _summed(calls: list[_Call]) -> UnfusedOp:
    by_line: Counter[SourceLine] = Counter()
    for call in calls:
        if call.origin:
            by_line[call.origin] += call.bytes or 0
    return UnfusedOp(
        op=calls[0].op,
        calls=len(calls),
        bytes=sum_if_known(call.bytes for call in calls),
        traced=any(call.traced for call in calls),
        source_lines=[line for line, _ in by_line.most_common()],
    )


def _calls(model: ModelFolder) -> Iterator[_Call]:
    """Pairs the calls of each op with its FX nodes: with all, or else with those that no kernel has."""
    code = model.output_code
    if code is None or not (called := Counter(op for op in code.library_calls if op not in _MOVE_NOTHING)):
        return
    fused = {node for calls in model.calls.values() for call in calls for node in fx_nodes(call.comments)}
    tensors = _Tensors(model.statements, code.traced)
    for op, times in called.items():
        nodes = [node for node in model.statements if node.op == op]
        if len(nodes) != times:
            nodes = [node for node in nodes if node.name not in fused]
        if len(nodes) == times:
            yield from (
                _Call(op, tensors.moved(node), bool(code.traced), model.origins.get(node.name)) for node in nodes
            )
        else:
            yield from [_Call(op)] * times


class _Tensors:
    """The bytes of the tensors of one FX graph."""

    def __init__(self, statements: list[FxStatement], sizes: dict[str, int]) -> None:
        self.held: dict[str, int | None] = {}
        """An expanded view holds no more than what it views."""
        self.parts: dict[str, list[int | None]] = {}
        """The results of each op that has several."""
        for node in statements:
            own, viewed = node.bytes_at(sizes), self._inputs(node)[:1]
            self.held[node.name] = _least(own, *viewed) if node.op in _VIEWS else own
            if node.op == "getitem" and node.inputs:
                self.parts.setdefault(node.inputs[0], []).append(own)

    def _inputs(self, node: FxStatement) -> list[int | None]:
        return [self.held[name] for name in dict.fromkeys(node.inputs) if name in self.held]

    def moved(self, node: FxStatement) -> int | None:
        """Adds up its inputs and results. A lookup reads no more of its table than it gives."""
        written = sum_if_known(self.parts.get(node.name, [self.held[node.name]]))
        read = self._inputs(node)
        if node.op in _READ_NOTHING:
            read = read[1:]
        elif node.op in _READ_A_PART and read:
            read[0] = _least(read[0], written)
        return sum_if_known([*read, written])


def _least(own: int | None, other: int | None = None) -> int | None:
    return own if own is None or other is None else min(own, other)
