"""The graph, how far it has come, and the strides that follow from its repeats. The model checks shape only.

Axes and nodes are referred to by name. Where a field says "null: not recorded", the file's format left it out, which
is not the same as empty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PrivateAttr, model_validator

from ascir_dump import limits
from ascir_dump.expr import ZERO, Expr, Formula, parse, product
from ascir_dump.expr.size import NAME, NULL, spell
from ascir_dump.model import dtypes, names, ops
from ascir_dump.model.fields import AttrValue, Int, Record, Size

# The words of each of these stand in the order of the compiler's numbers for them, by which AscGraphDef is read.
AxisType = Literal["original", "block_outer", "block_inner", "tile_outer", "tile_inner", "merged", "unknown"]
Position = Literal["gm", "vecin", "vecout", "veccalc", "unknown"]
Hardware = Literal["gm", "ub", "unknown"]
Unit = Literal["none", "mte1", "mte2", "mte3", "scalar", "vector", "cube"]
ExecCondition = Literal[
    "no_cache", "cache_block_split_fused_brc_axis", "cache_block_split_origin_brc_axis", "invalid", "unknown"
]
COMPUTE_TYPES = "load store reduce_store elewise broadcast reduce transpose concat gather cube split".split()  # noqa: SIM905
AxisNames = Annotated[tuple[str, ...], Field(max_length=limits.RANK)]


class SizeVar(Record):
    """An entry of the size list: a symbol, or a constant (whose name is empty in practice)."""

    name: str = ""
    value: Size | None = None


class Axis(Record):
    """One dimension of the iteration space. A split or merged axis names the axes that it comes `from`."""

    name: str
    id: Int | None = Field(None, description="Only where it is not the axis's position in the list.")
    type: AxisType = "original"
    size: Size
    parents: AxisNames = Field((), alias="from")


class Queue(Record):
    """A tensor's place in a queue."""

    id: Int
    buf_num: Int | None = Field(2, description="The slots that this tensor wants. null: not recorded.")
    depth: Int = 2


class Buffer(Record):
    """A tensor's place in a buffer."""

    id: Int


class Mem(Record):
    """Where a tensor lives: in a queue or a buffer on chip, or with neither in global memory."""

    tensor_id: Int | None = None
    position: Position = "gm"
    queue: Queue | None = None
    buffer: Buffer | None = None
    reuse_id: Int | None = Field(None, description="Equal in one queue: side by side in one slot.")
    hardware: Hardware | None = Field(None, description="Only where it is not what the queue or buffer implies.")

    @model_validator(mode="after")
    def _one_container(self) -> Self:
        if self.queue and self.buffer:
            raise ValueError("expected a queue or a buffer, not both")
        return self

    @property
    def contained(self) -> bool:
        return self.queue is not None or self.buffer is not None

    @property
    def memory(self) -> Hardware:
        return self.hardware or ("ub" if self.contained else "gm")


class Tensor(Record):
    """One output of a node. `repeats` and `strides` go with `axes`; one call covers the vectorized axes."""

    dtype: Annotated[str, AfterValidator(dtypes.canonical)] | None = Field("f32", description="null: not recorded.")
    axes: AxisNames = ()
    repeats: tuple[Size, ...] = ()
    strides: tuple[Size, ...] = ()
    vectorized_axes: AxisNames = ()
    vectorized_strides: tuple[Size, ...] = ()
    mem: Mem | None = Field(None, description="null: unallocated, or in global memory and not recorded.")

    def repeat(self, axis: str) -> Expr | None:
        return dict(zip(self.axes, self.repeats, strict=False)).get(axis)

    def stride(self, axis: str) -> Expr | None:
        return dict(zip(self.axes, self.strides, strict=False)).get(axis)

    def vectorized_stride(self, axis: str) -> Expr | None:
        return dict(zip(self.vectorized_axes, self.vectorized_strides, strict=False)).get(axis)

    @property
    def ranks_agree(self) -> bool:
        """Whether each axis has one repeat and one stride."""
        return len(self.axes) == len(self.repeats) == len(self.strides)

    @property
    def single(self) -> bool:
        """Whether it is one element, whatever the sizes."""
        return bool(self.repeats) and all(repeat.is_one for repeat in self.repeats)

    @property
    def sizes(self) -> tuple[Expr, ...]:
        return self.repeats + self.strides + self.vectorized_strides


class TmpBuffer(Record):
    """Scratch space that a node needs, in bytes."""

    id: Int | None = Field(-1, description="The buffer that holds it. -1: unallocated. null: not recorded.")
    size: Size
    life_cycle: Int | None = Field(-1, description="-1: this call. 0 or more: the whole kernel. null: not recorded.")


class Input(Record):
    """The tensor that an input reads."""

    node: str
    output: Int | None = Field(0, description="Which of the node's outputs. null: not recorded.")


def _read_input(value: Any) -> Any:
    return {"node": value} if isinstance(value, str) else value


def _write_input(value: Input | None) -> Any:
    return value and (value.node if value.output == 0 else {"node": value.node, "output": value.output})


ShortInput = Annotated[
    Input | None, BeforeValidator(_read_input, json_schema_input_type=str | Input | None), PlainSerializer(_write_input)
]


class Node(Record):
    """One operation. It runs inside the loops `axes`, up to and including `loop_axis`."""

    name: str
    op: str
    inputs: tuple[ShortInput, ...] = Field((), description="A name is that node's first output; null is unconnected.")
    attrs: dict[str, AttrValue] = {}  # noqa: RUF012 (pydantic copies it)
    axes: AxisNames | None = Field((), description="null: not recorded.")
    loop_axis: str | None = None
    exec_condition: ExecCondition = "no_cache"
    unit: Unit | None = Field(None, description="null: not recorded, or not set yet.")
    compute_type: str | None = Field(None, description="null: not recorded, or not set yet.")
    tmp_buffers: tuple[TmpBuffer, ...] = ()
    outputs: tuple[Tensor, ...] = Field(default_factory=lambda: (Tensor(),))

    @property
    def kind(self) -> ops.Kind:
        if (known := ops.OPS.get(self.op)) and known.kind != "unknown":
            return known.kind
        return "buffer" if self.unit == "none" else "unknown"

    def has(self, trait: ops.Trait) -> bool:
        return self.op in ops.OPS and trait in ops.OPS[self.op].traits

    @property
    def cached(self) -> bool:
        return self.exec_condition.startswith("cache")

    @property
    def sizes(self) -> list[Expr]:
        """Every size expression of its tensors, its scratch space and its attributes, except its offset."""
        in_attrs = [value for name, value in self.attrs.items() if isinstance(value, Expr) and name != "offset"]
        return [size for y in self.outputs for size in y.sizes] + [tmp.size for tmp in self.tmp_buffers] + in_attrs

    @property
    def offset(self) -> Expr:
        """Where in its tensor a Load or Store starts, in elements."""
        offset = self.attrs.get("offset", 0)
        if isinstance(offset, Expr):
            return offset
        return parse(str(offset) if type(offset) is int and abs(offset) < 2**64 else NULL)

    @property
    def argument(self) -> int | None:
        """Which of the kernel's inputs or outputs it is; in a VectorFunc's body, which of the caller's."""
        index = self.attrs.get("index")
        return index if type(index) is int and index >= 0 else None

    def output_name(self, output: int | None) -> str:
        """Names an output `name.y`, or `name.y[1]` where there are several."""
        if len(self.outputs) <= 1 and not output:
            return f"{self.name}.y"
        return f"{self.name}.y[{'?' if output is None else output}]"


def _read_size_var(value: Any) -> Any:
    if isinstance(value, SizeVar | dict):
        return value
    return {"name": value} if isinstance(value, str) and NAME.fullmatch(value) else {"value": value}


def _write_size_var(var: SizeVar) -> Any:
    spelled = var.model_dump(exclude_defaults=True)
    short = spelled.get("name", spelled.get("value"))
    return short if _read_size_var(short) == spelled else spelled


ShortSizeVar = Annotated[
    SizeVar,
    BeforeValidator(_read_size_var, json_schema_input_type=str | float | SizeVar),
    PlainSerializer(_write_size_var),
]


_DERIVED = {
    "buf_num": "this form does not record buf_num: it is derived from each tensor's position and caching",
    "reuse_id": "this form does not record reuse_id: it is derived from the consumers, and may be numbered differently",
    "names": "this form stores some nodes under an earlier name: the current names are derived from their consumers",
}
_UNRECORDED = {
    "loop_axes": "this form does not record the nodes' loop axes",
    "tmp_buffers": "this form does not record the nodes' scratch space",
    "axes": "this dump has no axis table: it was trimmed to its nodes",
    "end": "this graph may be incomplete: it was not built to the end, or its file is cut off",
}


@dataclass(frozen=True)
class Origin:
    """Where the library read a graph. It is no part of the graph's value, so any two are equal."""

    nodes: tuple[Node, ...] = field(default=(), compare=False)
    """The nodes that were read. A copy of the graph that has other nodes has no origin."""
    file: str | None = field(default=None, compare=False)
    label: str | None = field(default=None, compare=False)
    lines: tuple[int, ...] = field(default=(), compare=False)


class AscGraph(Record):
    """A kernel at some stage of compilation. The order of `nodes` is the order of execution."""

    name: str
    sizes: tuple[ShortSizeVar, ...] = ()
    axes: tuple[Axis, ...] = Field((), max_length=limits.AXES)
    nodes: tuple[Node, ...]
    derived: tuple[Literal["buf_num", "reuse_id", "names"], ...] = Field(
        (), description="Fields that the source did not record, and that were rebuilt by the compiler's rules."
    )
    unrecorded: tuple[Literal["loop_axes", "tmp_buffers", "axes", "end"], ...] = Field(
        (), description="What the source left out, and what is therefore unknown, and not empty."
    )

    _origin: Origin = PrivateAttr(Origin())

    @property
    def origin(self) -> Origin:
        return self._origin if self._origin.nodes is self.nodes else Origin()

    def with_origin(self, file: str, label: str | None, lines: tuple[int, ...]) -> Self:
        graph = self.model_copy()
        graph._origin = Origin(self.nodes, file, label, lines)
        return graph

    @property
    def is_subgraph(self) -> bool:
        """Whether this is the body of a VectorFunc."""
        return names.is_body(self.name)

    @property
    def symbols(self) -> list[str]:
        """The size symbols, the declared ones first."""
        used = {axis.size.symbols for axis in self.axes} | {node.offset.symbols for node in self.nodes if node.attrs}
        used |= {size.symbols for node in self.nodes for size in node.sizes}
        declared = [var.name for var in self.sizes if var.value is None]
        return list(dict.fromkeys([*declared, *sorted(frozenset().union(*used))]))

    @property
    def derivations(self) -> list[str]:
        """A sentence for each derived field."""
        return [_DERIVED[name] for name in self.derived]

    @property
    def omissions(self) -> list[str]:
        """A sentence for each part that is not recorded."""
        return [_UNRECORDED[part] for part in self.unrecorded]

    def axis_id(self, position: int) -> int:
        explicit = self.axes[position].id
        return position if explicit is None else explicit


class Stage(IntEnum):
    UNSCHEDULED = 0
    TILED = 1
    LOOPED = 2
    ALLOCATED = 3

    def __str__(self) -> str:
        return self.name.lower()


def stage_of(graph: AscGraph) -> Stage:
    """Tells the stage from the content alone, since a failure dump can be further on than its label."""
    mems = (y.mem for node in graph.nodes for y in node.outputs if y.mem)
    if any(mem.tensor_id is not None or mem.contained for mem in mems):
        return Stage.ALLOCATED
    if graph.is_subgraph or any(node.loop_axis is not None and node.kind != "buffer" for node in graph.nodes):
        return Stage.LOOPED
    if any(axis.type.endswith(("outer", "inner")) for axis in graph.axes):
        return Stage.TILED
    return Stage.UNSCHEDULED


def dense_strides(repeats: Sequence[Expr]) -> tuple[Expr, ...]:
    """Gives the strides of C order, with 0 where the repeat is 1, as the front ends write them."""
    steps = packed_strides([repeat.formula for repeat in repeats])
    strides = (ZERO if repeat.is_one else step for repeat, step in zip(repeats, steps, strict=True))
    return tuple(parse(spell(stride) if stride.known else NULL) for stride in strides)


def packed_strides(repeats: Sequence[Formula]) -> list[Formula]:
    """Gives the strides of C order. A repeat of 1 gets a stride too."""
    return [product(reversed(repeats[position + 1 :])) for position in range(len(repeats))]
