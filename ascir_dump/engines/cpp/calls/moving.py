"""The calls that move elements and compute none: copies, broadcasts, transposes, and joining and splitting tiles."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ascir_dump.engines import Array
from ascir_dump.engines.cpp.calls.table import Call, field, means, scalar, u32
from ascir_dump.engines.cpp.machine.gm import Input
from ascir_dump.engines.cpp.machine.registers import REGISTER
from ascir_dump.engines.cpp.machine.tensors import BLOCK, PACKED, Element, Extents, Tensor
from ascir_dump.engines.cpp.machine.ub import elements_to_end, slot_of
from ascir_dump.engines.memory import dense
from ascir_dump.errors import KernelFaultError, require

MARK_STORED = "<mark stored>"
"""Our own call: a Store with no source, which writes zeros."""
Struct = dict[str, Any]
_PADDING = ("src_row_strides", "gather_mask_dim_sizes", "src_second_last_dim_strides")


@means("DataCopyNddma")
def _copy(call: Call, to: Tensor, source: Tensor, shape: Extents, strides: Extents, steps: Extents) -> None:
    """Copies bytes. `steps` are the source's strides. The destination is checked first, since it bounds the work."""
    if 0 in shape:
        return
    if to.element.size != source.element.size:
        raise KernelFaultError(f"copies {source.element.dtype} to {to.element.dtype}")
    if not source.storage.in_ub:
        slot_of(to).end_of(to, shape, strides, "writes")
    to.write(source.read(shape, steps).view(to.element.numpy), shape, strides)


@means("DataCopyPadExtend")
def _copy_rows(
    call: Call, to: Tensor, source: Tensor, rows: int, length: int, source_gap: int, gap: int, loops: Extents = ()
) -> None:
    """Copies rows between GM and UB. In UB each row starts a block, unless the copy is `Compact`."""
    rows, length, loads, element = u32(rows), u32(length), to.storage.in_ub, to.element
    ub_gap, gm_gap = map(u32, (gap, source_gap) if loads else (source_gap, gap))
    compact, per_block = "Compact" in call.templates, BLOCK // element.size
    ub_pitch = length if compact else element.up(length) + ub_gap // per_block * per_block
    pitch, source_pitch = (ub_pitch, length + gm_gap) if loads else (length + gm_gap, ub_pitch)
    counts, source_steps, steps = _loops(loops, element)
    if 0 in (rows, length, *counts):
        return
    run, runs = (rows * length, 1) if compact else (length, rows)
    if loads and run % per_block:
        junk = np.frombuffer(bytes([call.frame.core.chip.junk]) * element.size, element.numpy)
        to.write(junk, (*counts, runs, element.up(run)), (*steps, pitch, 1))
    _copy(call, to, source, (*counts, rows, length), (*steps, pitch, 1), (*source_steps, source_pitch, 1))


@means(MARK_STORED)
def _mark_stored(call: Call, to: Tensor, rows: int, length: int, ub_gap: int, gap: int, loops: Extents = ()) -> None:
    counts, _, steps = _loops(loops, to.element)
    if 0 not in (shape := (*counts, u32(rows), u32(length))):
        to.write(np.zeros((), to.element.numpy), shape, (*steps, u32(length) + u32(gap), 1))


def _loops(loops: Extents, element: Element) -> tuple[Extents, Extents, Extents]:
    """The counts of the two loops around a copy, and the strides of its source and destination, in elements."""
    if not loops:
        return (), (), ()
    require(len(loops) == 6)
    inner, outer, *strides = loops
    if any(stride % element.size for stride in strides):
        raise KernelFaultError(f"has a stride in bytes that is not a whole number of {element.dtype} elements")
    source_inner, to_inner, source_outer, to_outer = (stride // element.size for stride in strides)
    return (outer, inner), (source_outer, source_inner), (to_outer, to_inner)


@means("DataCopy", "DataCopyExtend")
def _copy_blocks(call: Call, to: Tensor, source: Tensor, count: int) -> None:
    per_block = BLOCK // to.element.size
    _copy(call, to, source, (u32(count) // per_block * per_block,), PACKED, PACKED)


@means("Duplicate")
def _fill(call: Call, to: Tensor, value: float, count: int) -> None:
    """Fills a tensor. The library's own form for bytes, which takes scratch, ignores the count."""
    fills_slot = to.element.dtype == "u8" and call.has_scratch
    to.write(scalar(value, to.element), (elements_to_end(to) if fills_slot else u32(count),))


@means("RemovePadExtend")
def _pack_rows(call: Call, to: Tensor, source: Tensor, length: int, pitch: int, rows: int) -> None:
    _copy(call, to, source, (u32(rows), u32(length)), (u32(length), 1), (u32(pitch), 1))


@means("Pad", "ConfusionTranspose")
def _lay_out_anew(call: Call, to: Tensor, source: Tensor, *from_the_host: object) -> None:
    """Pads or transposes. The host's struct is not in the kernel, so the layouts of both tensors stand in for it."""
    layout, (new, old) = call.frame.core.chip.layout, call.variables[:2]
    require(layout and new and old)
    assert layout and new and old
    kind = next((str(x) for x in from_the_host if isinstance(x, str)), "").rpartition("_")[2]
    _copy(call, to, source, *layout(call.frame, new, old, "10" if kind == "ONLY" else kind))


@means("TransposeExtend")
def _transpose(call: Call, to: Tensor, source: Tensor, shape: Extents, steps: Extents, strides: Extents) -> None:
    outer = len(shape) - call.number(0)
    _copy(call, to, source, shape, [*strides[:outer], *dense(tuple(shape[outer:])).strides], steps)


@means("Broadcast")
def _broadcast(call: Call, to: Tensor, source: Tensor, *numbers: int) -> None:
    """Broadcasts. `numbers` are the old shape, the new one, and the source's step where its last axis is 1."""
    require(len(numbers) % 2 and any(map(u32, numbers[:-1])))
    *both, step = map(u32, numbers)
    axes = [(old, new) for old, new in zip(both[: len(both) // 2], both[len(both) // 2 :], strict=True) if old or new]
    old, new = [max(extent, 1) for extent, _ in axes], [extent for _, extent in axes]
    _stretch(call, to, source, new, old, step=step if old[-1] == 1 else 1)


@means("BroadcastExtend")
def _stretch(call: Call, to: Tensor, source: Tensor, shape: Extents, old_shape: Extents, *, step: int = 1) -> None:
    old = dense(tuple(old_shape))
    steps = [0 if n == 1 else stride * step for n, stride in zip(old.shape, old.strides, strict=True)]
    _copy(call, to, source, shape, dense(tuple(shape)).strides, steps)


@means("GatherExtend")
def _gather(call: Call, to: Tensor, table: Tensor, indexes: Tensor, length: int, count: int) -> None:
    length, count = u32(length), u32(count)
    slot_of(to).end_of(to, (count,), PACKED, "writes")
    if count:
        require(indexes.element.numpy.kind in "iu")
        positions = indexes.read((count,))
        if (outside := (positions < 0) | (positions >= length)).any():
            raise KernelFaultError(f"takes element {positions[outside][0]:,} of a table of {length:,}")
        to.write(_picked(table, positions), (count,))


@means("GatherExtend")
def _gather_along_axis(call: Call, to: Tensor, table: Tensor, indexes: Tensor, *numbers: Any) -> None:
    """Arch 3510's Gather. The table is [outer, length, inner], and the output [outer, picks, inner]."""
    require(len(numbers) > 8 and len(numbers) % 3 == 2)
    _count, start, picks, length, inner, _scratch_bytes, _table_elements, _rank, *axes = numbers
    require(all(type(number) is int for number in (start, picks, length, inner, *axes)))
    shape, strides, output_strides = axes[0::3], axes[1::3], axes[2::3]
    slot_of(to).end_of(to, shape, strides, "writes")
    if 0 in shape:
        return
    if picks < 1 or inner < 1:
        raise KernelFaultError("divides by zero")
    row, column = np.divmod(start + np.tensordot(np.array(output_strides, np.int64), np.indices(shape), 1), inner)
    index = _picked(indexes, row % picks).astype(np.int64)
    if call.templates[4:] in (("1",), ("true",)):  # it admits negative indexes; 9.0 lacks that argument
        index = np.where(index < 0, index + length, index)
    inside = (index >= 0) & (index < length)
    values = _picked(table, (row // picks * length + np.where(inside, index, 0)) * inner + column)
    to.write(np.where(inside, values, np.zeros((), values.dtype)), shape, strides)


def _picked(source: Tensor, positions: Array) -> Array:
    if not isinstance(source.storage, Input):
        low = int(positions.min())
        return np.asarray(source[low].read((int(positions.max()) - low + 1,))[positions - low])
    return source.storage.pick(source, positions)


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
    """Concatenates. Only the result has to be aligned, so the pieces are put together before they are written."""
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
    """Concatenates one row. Each piece passes through one register, and lands at any alignment."""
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
