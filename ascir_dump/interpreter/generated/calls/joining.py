"""Concat and Split. Each of the library's forms lays rows side by side, and has its own names for their sizes."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.generated.calls.table import Call, means, u32
from ascir_dump.interpreter.generated.machine.registers import REGISTER
from ascir_dump.interpreter.generated.machine.tensors import BLOCK, Extents, Tensor

Struct = dict[str, Any]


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


def _pieces(sources: Sequence[Tensor], widths: Extents, sizes: Struct) -> list[_Piece]:
    if "src_row_strides" not in sizes:
        return [_Piece(source, width, width) for source, width in zip(sources, widths, strict=True)]
    padding = sizes["src_row_strides"], sizes["gather_mask_dim_sizes"], sizes["src_second_last_dim_strides"]
    return [_Piece(*fields) for fields in zip(sources, widths, *padding, strict=True)]


def _starts(widths: Extents) -> list[int]:
    return [0, *accumulate(widths)][:-1]


def _join(to: Tensor, rows: int, width: int, pieces: Sequence[_Piece], starts: Extents | None = None) -> None:
    """Only the whole has to be aligned, so the pieces are put together before they are written."""
    rows, starts = u32(rows), starts or _starts([piece.width for piece in pieces])
    used = max(start + piece.width for start, piece in zip(starts, pieces, strict=True))
    joined = to.read((rows, used), (width, 1)).copy()
    for start, piece in zip(starts, pieces, strict=True):
        joined[:, start : start + piece.width] = piece.read(rows).view(joined.dtype)
    to.write(joined, joined.shape, (width, 1))


@means("ConcatAllAligned")
def _concat_aligned(call: Call, rows: int, sizes: Struct, to: Tensor, sources: list[Tensor]) -> None:
    _join(to, rows, sizes["dst_col_size"], _pieces(sources, sizes["src_col_sizes"], sizes), sizes["dst_offsets"])


@means("ConcatExtendV2")
def _concat_static(call: Call, context: Struct, sizes: Struct, to: Tensor) -> None:
    pieces = _pieces(context["input_list"]["src_tensor_base_addrs"], sizes["src_dim_sizes"], {})
    padding = zip(sizes.get("gather_mask_repeat_strides", ()), sizes.get("gather_mask_dim_sizes", ()), strict=True)
    for number, (blocks, run) in enumerate(padding):
        if blocks:
            piece, run_pitch = pieces[number], blocks * BLOCK // to.element.size
            pieces[number] = piece._replace(pitch=-(-piece.width // run) * run_pitch, run=run, run_pitch=run_pitch)
    _join(to, context["total_row_num"], sizes["dst_dim_size"], pieces)


@means("ConcatExtendV2Dyn")
def _concat_dynamic(call: Call, context: Struct, sizes: Struct, to: Tensor) -> None:
    pieces = _pieces(context["input_list"]["src_tensor_base_addrs"], sizes["src_cols"], sizes)
    _join(to, context["total_row_num"], sizes["dst_cols"], pieces)


@means("concat::ConcatExtend", "concat::ConcatExtendDyn")
def _concat(call: Call, to: Tensor, sources: list[Tensor], sizes: Struct) -> None:
    _join(to, sizes["num_rows"], sizes["num_dst_cols"], _pieces(sources, sizes["num_srcs_cols"], sizes))


@means("concat::ConcatExtendByGather")
def _concat_equal(call: Call, to: Tensor, sources: list[Tensor], sizes: Struct) -> None:
    _join(to, sizes["num_rows"], sizes["num_dst_cols"], _pieces(sources, [sizes["num_src_cols"]] * len(sources), sizes))


@means("concat::ConcatOneAxis")
def _concat_one_row(call: Call, to: Tensor, sources: list[Tensor], sizes: Struct) -> None:
    """Each piece passes through one register, and lands at any alignment."""
    for source, width, start in zip(sources, sizes["src_col_sizes"], sizes["dst_col_offsets"], strict=True):
        width = min(width, REGISTER // to.element.size)
        before = (to[start].offset % BLOCK) // to.element.size
        block = to[start - before]
        block.write(np.concatenate([block.read((before,)), source.read((width,))]), (before + width,))


@means("ConcatExtend")
def _concat_strided(call: Call, to: Struct, sources: list[Struct], axis: int) -> None:
    joined = np.concatenate([source["tensor"].read(source["shape"], source["stride"]) for source in sources], axis)
    to["tensor"].write(joined, joined.shape, to["stride"])


def _cut(source: Tensor, rows: int, width: int, pieces: Sequence[Tensor], widths: Extents, starts: Extents) -> None:
    used = max(start + own for start, own in zip(starts, widths, strict=True))
    whole = source.read((u32(rows), used), (width, 1)).copy()
    for piece, own, start in zip(pieces, widths, starts, strict=True):
        piece.write(whole[:, start : start + own], (u32(rows), own), (own, 1))


@means("SplitAllAligned")
def _split_aligned(call: Call, rows: int, sizes: Struct, source: Tensor, pieces: list[Tensor]) -> None:
    _cut(source, rows, sizes["src_col_size"], pieces, sizes["dst_col_sizes"], sizes["src_offsets"])


@means("split::SplitExtend")
def _split(call: Call, source: Tensor, pieces: list[Tensor], sizes: Struct) -> None:
    widths = sizes["num_dsts_cols"]
    _cut(source, sizes["num_rows"], sizes["num_src_cols"], pieces, widths, _starts(widths))
