"""A loop body for a Concat or a MatMul, for which torch_npu writes none.

Each `MemoryDep` tells which cells an operand reads, but they are sorted by name and their loops are merged. The layout
lines have the buffers in the order of the operands. The FX fragment has the axis, the shapes and the repeats.
"""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.readers.inductor.index import Index, Layout, index_of
from ascir_dump.readers.inductor.loop_body import Block, LoopBody, Result, Step
from ascir_dump.readers.inductor.source_lines import FxNode, fx_fragment
from ascir_dump.readers.positions import parse_python

CONCAT, MATMULS = "NPUConcatBuffer", ("NPUMatmulBuffer", "NPUBatchMatmulBuffer")
_READS = re.compile(r"met_dependencies =\s*(\[.*?\])\s*\n\s*op\w+\.", re.S)
_VIEWS = ("slice", "select", "permute", "expand")
_Shape = Sequence[Index]


class _Read(NamedTuple):
    buffer: str
    address: Index
    loops: dict[str, Index]

    def at(self, position: str, copies: str = "1") -> Index:
        """Gives the address of the element at this position in C order. Each has `copies` that it has no loop for."""
        sizes = list(self.loops.values())
        variables = {
            name: f"ModularIndexing({position}, ({copies})*{_product(sizes[dim + 1 :])}, {sizes[dim]})"
            for dim, name in enumerate(self.loops)
        }
        return Index(re.sub(r"\w+", lambda word: variables.get(word[0], word[0]), self.address.text))


def template_body(kind: str, text: str, comments: str, result: tuple[str, Layout], line: int) -> LoopBody:
    """Builds the body of the scheduler node `text`, which writes the buffer `result`. Each step is put at `line`."""
    name, layout = result
    fragment, builder = fx_fragment(comments), _Builder(layout.shape, line)
    ops = ("cat",) if kind == CONCAT else ("mm", "addmm", "bmm", "baddbmm", "matmul")
    fitting = [n for n in fragment.values() if n.op in ops and _count(n.shape) == _count(layout.shape)]
    if not fitting or not fitting[-1].arguments:
        raise InputError(f"the FX fragment does not show the operands of {name}")
    build = builder.concat if kind == CONCAT else builder.matmul
    value = build(fitting[-1], fragment, _reads(text, name))
    address = " + ".join(f"({stride})*p{dim}" for dim, stride in enumerate(layout.strides))
    builder.step("store", name, builder.index(Index(address)), value, None)
    builder.body.blocks["body"] = Block(builder.steps, None)
    return builder.body


def _reads(text: str, written: str) -> list[_Read]:
    """Lists a scheduler node's reads, in the order in which its layout lines name their buffers."""
    by_buffer: dict[str, list[_Read]] = defaultdict(list)
    for call in (part for listed in _READS.findall(text) for part in ast.walk(parse_python(listed))):
        match call:
            case ast.Call(ast.Name("MemoryDep"), [ast.Constant(str(buffer)), index, ast.Dict(names, sizes), *_]):
                loops = {index_of(name).text: index_of(n) for name, n in zip(names, sizes, strict=True) if name}
                by_buffer[buffer].append(_Read(buffer, index_of(index), loops))
    order = [buffer for buffer in re.findall(r"^ *(\w+)_layout = ", text, re.M) if buffer != written]
    if sorted(order) != sorted(read.buffer for reads in by_buffer.values() for read in reads):
        raise InputError(f"the buffers that {written} is made from are not all listed")
    return [by_buffer[buffer].pop(0) for buffer in order]


def _operands(names: Sequence[str], fragment: dict[str, FxNode], reads: list[_Read]) -> list[_Read]:
    """Pairs each operand with its read. Views of one buffer pair by the order of their strides and offsets."""
    equal = {repr(fragment[name]): name for name in names if name in fragment and fragment[name].op in _VIEWS}
    names = [equal.get(repr(fragment.get(name)), name) for name in names]
    if len(distinct := list(dict.fromkeys(names))) != len(reads):
        raise InputError("the FX fragment has other operands than the scheduler node reads")
    paired: dict[str, _Read] = {}
    for buffer in {read.buffer for read in reads}:
        views = [name for name, read in zip(distinct, reads, strict=True) if read.buffer == buffer]
        of_buffer = [read for read in reads if read.buffer == buffer]
        if len(views) > 1:
            views.sort(key=lambda name: _place_of_view(name, fragment))
            of_buffer.sort(key=_place_of_read)
        paired |= dict(zip(views, of_buffer, strict=True))
    return [paired[name] for name in names]


def _place_of_read(read: _Read) -> tuple[int, int]:
    """Gives the distance from its first element to its second, and its offset."""
    first, second = (_generic(read.at(position)) for position in "01")
    return second - first, first


def _place_of_view(name: str, fragment: dict[str, FxNode]) -> tuple[int, int]:
    """Gives a view's innermost stride and its offset. The pieces of a split, which are not listed, go by number."""
    if name not in fragment:
        return 0, int(re.sub(r"\D", "", name)[:9] or 0)
    node, offset = fragment[name], 0
    moving = [stride for size, stride in zip(node.shape, node.strides, strict=False) if _generic(size) > 1]
    for _ in fragment:
        if not node.arguments or (parent := fragment.get(str(node.arguments[0]))) is None:
            break
        match node.op, node.arguments[1:]:
            case "slice" | "select", [int(dim), start, *_] if -len(parent.strides) <= dim < len(parent.strides):
                if not isinstance(start, int | None):
                    raise InputError(f"we cannot tell where {name} starts")
                offset += (start or 0) % (_generic(parent.shape[dim]) or 1) * _generic(parent.strides[dim])
        node = parent
    return _generic(moving[-1]) if moving else 0, offset


def _generic(size: Index) -> int:
    """Gives its value where each symbol is a large number of its own, to compare sizes by."""
    return size.as_int({name: 720 * (1 + sum(map(ord, name)) * len(name) % 89) for name in size.symbols})


def _product(sizes: _Shape) -> str:
    return "*".join(f"({size})" for size in sizes) or "1"


def _count(sizes: _Shape) -> int:
    return math.prod(map(_generic, sizes))


def _position(indexes: Sequence[str], sizes: _Shape) -> str:
    """Spells the position of these indexes in C order. A dimension of 1 is stretched."""
    pairs = enumerate(zip(indexes, sizes, strict=True))
    return " + ".join(f"({at})*{_product(sizes[dim + 1 :])}" for dim, (at, n) in pairs if n.text != "1") or "0"


class _Builder:
    def __init__(self, shape: _Shape, line: int) -> None:
        self.shape, self.line, self.loops = list(shape), line, [f"p{dim}" for dim in range(len(shape))]
        self.body = LoopBody(dict(zip(self.loops, shape, strict=True)), {}, {})
        self.steps: list[Step] = []

    def step(self, method: str, *arguments: Any) -> Result:
        self.steps.append(Step(f"{method}_{len(self.body.indexes)}", method, arguments, self.line))
        return Result(self.steps[-1].result)

    def index(self, index: Index) -> Result:
        self.body.indexes[name := f"index{len(self.body.indexes)}"] = index
        return self.step("get_index", name)

    def concat(self, node: FxNode, fragment: dict[str, FxNode], reads: list[_Read]) -> Result | int:
        """Adds the steps of a Concat, which load each part under a mask."""
        parts, dim = *node.arguments[:1], *(node.arguments[1:2] or [0])
        if not (isinstance(parts, list) and isinstance(dim, int) and -len(self.shape) <= dim < len(self.shape)):
            raise InputError("the FX fragment does not show the axis of the Concat")
        parts, dim, start = list(map(str, parts)), dim % len(self.shape), "0"
        value: Result | int = 0
        for number, (name, read) in enumerate(zip(parts, _operands(parts, fragment, reads), strict=True)):
            shape, indexes, cells = list(self.shape), list(self.loops), _product(list(read.loops.values()))
            known = fragment[name].shape if name in fragment else ()
            others = _product([*shape[:dim], *shape[dim + 1 :]])
            shape[dim] = known[dim] if len(known) == len(shape) else Index(f"{cells} // ({others})")
            indexes[dim], outer, self.steps = f"p{dim} - {start}", self.steps, []
            address = read.at(_position(indexes, shape), f"{_product(shape)} // ({cells})")
            self.body.blocks[f"part{number}"] = Block(self.steps, self.step("load", read.buffer, self.index(address)))
            self.steps, end = outer, str(_generic(Index(f"{start} + {shape[dim]}")))
            inside = self.index(Index(f"(p{dim} >= {start}) * (p{dim} < {end})"))
            value, start = self.step("masked_subblock", f"part{number}", inside, value), end
        if start != self.shape[dim].text:
            raise InputError("the parts of the Concat do not add up to its result")
        return value

    def matmul(self, node: FxNode, fragment: dict[str, FxNode], reads: list[_Read]) -> Result:
        """Adds the steps of a MatMul. The inductor may have moved the bias out of an addmm."""
        given = list(map(str, node.arguments))
        names = given[-2:] + (given[:-2] if len(reads) > len(set(given[-2:])) else [])
        if len(self.shape) < 2 or len(names) < 2:
            raise InputError("the FX fragment does not show the operands of the MatMul")
        a, b, *bias = zip(names, _operands(names, fragment, reads), strict=True)
        *batch, m, n = self.shape
        self.body.ranges["k"] = k = Index(f"{_product(list(a[1].loops.values()))} // ({_product([*batch, m])})")

        def load(name: str, read: _Read, indexes: list[str], shape: _Shape) -> Result:
            shapes = (shape, fragment[name].shape if name in fragment else shape)
            cells = _count(list(read.loops.values()))
            found = next((s for s in shapes if _count(s) == cells and _stretches_to(s, shape)), None)
            if found is None:
                raise InputError(f"we cannot tell how the MatMul reads {read.buffer}")
            address = read.at(_position(indexes[len(indexes) - len(found) :], found))
            return self.step("load", read.buffer, self.index(address))

        *outer, row, column = self.loops
        left = load(*a, [*outer, row, "k"], [*batch, m, k])
        product = self.step("mul", left, load(*b, [*outer, "k", column], [*batch, k, n]))
        total = self.step("reduction", "f32", "f32", "sum", product)
        return self.step("add", total, load(*bias[0], self.loops, self.shape)) if bias else total


def _stretches_to(shape: _Shape, full: _Shape) -> bool:
    pairs = zip(reversed(shape), reversed(full), strict=False)
    return len(shape) <= len(full) and all(x.text == "1" or _generic(x) == _generic(y) for x, y in pairs)
