"""Concat and Split. Each of the library's forms lays rows side by side, and has its own names for their sizes."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ascir_dump.engines.arithmetic import Array
from ascir_dump.engines.cpp.calls.table import Call, field, means, u32
from ascir_dump.engines.cpp.machine.core import require
from ascir_dump.engines.cpp.machine.registers import REGISTER
from ascir_dump.engines.cpp.machine.tensors import BLOCK, Extents, Tensor

Struct = dict[str, Any]
_PADDING = ("src_row_strides", "gather_mask_dim_sizes", "src_second_last_dim_strides")


class _Piece(NamedTuple):
    """One source of a Concat. Where it is padded, each of its rows is runs of `run` elements, `run_pitch` apart."""

    tensor: Tensor
    width: int
    pitch: int
    run: int = 0
    run_pitch: int = 0

    def read(self, rows: int) -> Array:
        if not self.run or not self.run_pitch:
            return self.tensor.read((rows, self.width), (self.pitch, 1))
        runs = -(-self.width // self.run)
        values = self.tensor.read((rows, runs, self.run), (self.pitch, self.run_pitch, 1))
        return values.reshape(rows, runs * self.run)[:, : self.width]


def _columns(*lists: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Pairs up lists that have an item for each piece. None of their numbers is negative."""
    require(lists[0] and all(len(items) == len(lists[0]) for items in lists))
    require(all(item >= 0 for items in lists for item in items if isinstance(item, int)))
    return list(zip(*lists, strict=True))


def _pieces(sources: Sequence[Tensor], widths: Extents, sizes: Struct) -> list[_Piece]:
    padding = [field(sizes, name, Extents) for name in _PADDING] if _PADDING[0] in sizes else [widths]
    return [_Piece(*fields) for fields in _columns(sources, widths, *padding)]


def _starts(widths: Extents) -> list[int]:
    return [0, *accumulate(widths)][:-1]


def _join(to: Tensor, rows: int, width: int, pieces: Sequence[_Piece], starts: Extents = ()) -> None:
    """Only the result has to be aligned, so the pieces are put together before they are written."""
    require(all(piece.tensor.element.size == to.element.size for piece in pieces))
    placed = _columns(starts or _starts([piece.width for piece in pieces]), pieces)
    joined = to.read((u32(rows), max(start + piece.width for start, piece in placed)), (width, 1)).copy()
    for start, piece in placed:
        joined[:, start : start + piece.width] = piece.read(u32(rows)).view(joined.dtype)
    to.write(joined, joined.shape, (width, 1))


@means("ConcatAllAligned")
def _concat_aligned(call: Call, rows: int, sizes: Struct, to: Tensor, sources: list[Tensor]) -> None:
    pieces = _pieces(sources, field(sizes, "src_col_sizes", Extents), sizes)
    _join(to, rows, field(sizes, "dst_col_size"), pieces, field(sizes, "dst_offsets", Extents))


def _sources(context: Struct) -> Any:
    return field(field(context, "input_list", Struct), "src_tensor_base_addrs", list[Tensor])


@means("ConcatExtendV2")
def _concat_static(call: Call, context: Struct, sizes: Struct, to: Tensor) -> None:
    pieces = _pieces(_sources(context), field(sizes, "src_dim_sizes", Extents), {})
    if sizes.get("gather_mask_repeat_strides"):
        padding = (field(sizes, name, Extents) for name in ("gather_mask_repeat_strides", "gather_mask_dim_sizes"))
        for number, (piece, blocks, run) in enumerate(_columns(pieces, *padding)):
            if run_pitch := blocks * BLOCK // to.element.size:
                require(run)
                pieces[number] = piece._replace(pitch=-(-piece.width // run) * run_pitch, run=run, run_pitch=run_pitch)
    _join(to, field(context, "total_row_num"), field(sizes, "dst_dim_size"), pieces)


@means("ConcatExtendV2Dyn")
def _concat_dynamic(call: Call, context: Struct, sizes: Struct, to: Tensor) -> None:
    pieces = _pieces(_sources(context), field(sizes, "src_cols", Extents), sizes)
    _join(to, field(context, "total_row_num"), field(sizes, "dst_cols"), pieces)


@means("concat::ConcatExtend", "concat::ConcatExtendDyn", "concat::ConcatExtendByGather")
def _concat(call: Call, to: Tensor, sources: list[Tensor], sizes: Struct) -> None:
    are_equal = call.name.endswith("ByGather")
    widths = [field(sizes, "num_src_cols")] * len(sources) if are_equal else field(sizes, "num_srcs_cols", Extents)
    _join(to, field(sizes, "num_rows"), field(sizes, "num_dst_cols"), _pieces(sources, widths, sizes))


@means("concat::ConcatOneAxis")
def _concat_one_row(call: Call, to: Tensor, sources: list[Tensor], sizes: Struct) -> None:
    """Each piece passes through one register, and lands at any alignment."""
    widths, starts = field(sizes, "src_col_sizes", Extents), field(sizes, "dst_col_offsets", Extents)
    for source, width, start in _columns(sources, widths, starts):
        require(source.element == to.element)
        width = min(width, REGISTER // to.element.size)
        before = (to[start].offset % BLOCK) // to.element.size
        block = to[start - before]
        block.write(np.concatenate([block.read((before,)), source.read((width,))]), (before + width,))


@means("ConcatExtend")
def _concat_strided(call: Call, to: Struct, sources: list[Struct], axis: int) -> None:
    parts = [field(x, "tensor", Tensor).read(field(x, "shape", Extents), field(x, "stride", Extents)) for x in sources]
    require(len({(part.dtype, part.shape[:axis], part.shape[axis + 1 :]) for part in parts}) == 1)
    require(all(0 <= axis < part.ndim for part in parts))
    joined = np.concatenate(parts, axis)
    field(to, "tensor", Tensor).write(joined, joined.shape, field(to, "stride", Extents))


def _cut(source: Tensor, rows: int, width: int, pieces: Sequence[Tensor], widths: Extents, starts: Extents) -> None:
    placed = _columns(pieces, widths, starts)
    full = source.read((u32(rows), max(start + length for _, length, start in placed)), (width, 1)).copy()
    for piece, length, start in placed:
        piece.write(full[:, start : start + length], (u32(rows), length), (length, 1))


@means("SplitAllAligned")
def _split_aligned(call: Call, rows: int, sizes: Struct, source: Tensor, pieces: list[Tensor]) -> None:
    widths, starts = field(sizes, "dst_col_sizes", Extents), field(sizes, "src_offsets", Extents)
    _cut(source, rows, field(sizes, "src_col_size"), pieces, widths, starts)


@means("split::SplitExtend")
def _split(call: Call, source: Tensor, pieces: list[Tensor], sizes: Struct) -> None:
    widths = field(sizes, "num_dsts_cols", Extents)
    _cut(source, field(sizes, "num_rows"), field(sizes, "num_src_cols"), pieces, widths, _starts(widths))
