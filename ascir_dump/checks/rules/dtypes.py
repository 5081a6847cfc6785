"""Rules about what an op accepts: dtypes and scalars."""

import math
from collections import Counter
from typing import NamedTuple

from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.model import Dataflow, Stage, Trait, dtypes, ops
from ascir_dump.model.fields import scalar_value


class _Port(NamedTuple):
    """An operand or a result, by the node that makes it."""

    dtype: str | None
    node: int
    output: int | None


def ports_by_letter(flow: Dataflow, index: int) -> dict[str, list[_Port]]:
    """A node's operands and results, under the letters of its op's signature."""
    node, op = flow.nodes[index], ops.OPS[flow.nodes[index].op]
    ports: dict[str, list[_Port]] = {}
    for letter, edge in zip(ops.letters(op.inputs, len(node.inputs)), flow.sources(index), strict=False):
        if edge:
            ports.setdefault(letter, []).append(_Port(flow.dtype(edge), edge.producer, edge.output))
    for port, (letter, y) in enumerate(zip(ops.letters(op.outputs, len(node.outputs)), node.outputs, strict=False)):
        ports.setdefault(letter, []).append(_Port(y.dtype, index, port))
    ports.pop("?", None)
    return ports


@rule("error", "dtypes", remedy="insert a Cast, or correct the dtype that was left unset")
def dtype_mismatch(context: RuleContext) -> Verdicts:
    """Operands or results that the op's signature ties together differ in dtype.

    Before allocation it is a warning, unless a script has the dtypes inferred, or compiles mixed operands as they are.
    A bare Scalar's dtype does not count for that. An Output's own dtype is often unset, and is ignored.

    Bad:  Add(f16, f32)
    Good: Add(Cast(f16) → f32, f32)
    """
    for index, node in enumerate(context.nodes):
        if node.op not in ops.OPS or not node.inputs or node.op == "Output":
            continue
        for ports in ports_by_letter(context.flow, index).values():
            found = {port.dtype for port in ports}
            if len(found - {None}) > 1:
                yield _mixed(context, index, ports)
            elif None in found and len(ports) > 1:
                yield Unsure(f"the file does not settle the dtypes around `{node.name}`")


def _mixed(context: RuleContext, index: int, ports: list[_Port]) -> Finding[int]:
    node, counts = context.nodes[index], Counter(port.dtype for port in ports if port.dtype)
    usual = counts.most_common(1)[0][0] if counts.total() > 2 else None
    operands = {port.dtype for port in ports if port.node != index and context.nodes[port.node].kind != "buffer"}
    tensors = {port.dtype for port in ports if not context.nodes[port.node].op.startswith("Scalar")}
    judged = tensors if index in context.facts.dump.inferred else operands if context.facts.dump.bare_route else set()
    refused = len(judged - {None}) > 1 and not context.facts.has_stubs
    return Finding(
        [index, *(port.node for port in ports if port.dtype not in (usual, None))],
        f"`{node.name}` mixes {' and '.join(counts)}, and {node.op} needs one dtype there",
        evidence=[f"{context.nodes[p.node].output_name(p.output)} is {p.dtype or '?'}" for p in ports[:8]],
        also_affects=context.flow.consumers(index),
        severity="error" if context.facts.stage == Stage.ALLOCATED or refused else "warning",
    )


@rule("error", "dtypes", remedy="use a dtype that kernels support")
def unusable_dtype(context: RuleContext) -> Verdicts:
    """A tensor has a dtype that no kernel can use, such as f64.

    Before allocation only a name that is no dtype at all counts, as a warning.

    Bad:  .y: f64
    Good: .y: f32
    """
    allocated = context.facts.stage == Stage.ALLOCATED
    users: dict[str, list[int]] = {}
    for index, node in context.facts.compute:
        for y in node.outputs:
            if y.dtype and (y.dtype not in dtypes.DTYPES or (allocated and not dtypes.DTYPES[y.dtype].usable)):
                users.setdefault(y.dtype, []).append(index)
    for dtype, indexes in users.items():
        message = f"`{context.nodes[indexes[0]].name}` has the dtype {dtype}, which no kernel can use"
        yield Finding(indexes, message, severity="error" if allocated else "warning")


@rule("error", "dtypes", since=Stage.ALLOCATED, remedy="give them one dtype, or separate ids")
def aliased_dtypes_differ(context: RuleContext) -> Verdicts:
    """Tensors with one `tensor_id` are one variable of the kernel, yet differ in dtype.

    An Output's own dtype is ignored.

    Bad:  two Data with tensor_id=0, one f16 and one f32
    Good: both f16
    """
    first: dict[int, tuple[int, str]] = {}
    for index, node in enumerate(context.nodes):
        if node.op == "Output":
            continue
        for y in node.outputs:
            if y.mem and y.mem.tensor_id is not None and y.dtype and not y.mem.contained:
                other, dtype = first.setdefault(y.mem.tensor_id, (index, y.dtype))
                if dtype != y.dtype:
                    both = f"`{node.name}` ({y.dtype}) and `{context.nodes[other].name}` ({dtype})"
                    yield Finding([index, other], f"{both} are both tensor {y.mem.tensor_id}")


@rule("error", "dtypes", remedy="cast the index to int32 or int64")
def index_not_integer(context: RuleContext) -> Verdicts:
    """The index of a Gather or IndirectLoad, its second input, is neither int32 nor int64.

    Bad:  Gather(f16, f32)
    Good: Gather(f16, i64)
    """
    for index, node in context.facts.of_kind("gather").items():
        if edge := context.flow.source(index, 1):
            x, source = context.flow.tensor(edge), context.nodes[edge.producer].name
            if x is None or x.dtype is None:
                yield Unsure(f"the file does not settle the dtype of `{source}`, the index of `{node.name}`")
            elif x.dtype not in ("i32", "i64"):
                message = f"the index of `{node.name}`, `{source}`, is {x.dtype} and must be int32 or int64"
                yield Finding([index, edge.producer], message)


@rule("error", "dtypes", remedy="use a finite value, such as the dtype's least or greatest")
def scalar_not_finite(context: RuleContext) -> Verdicts:
    """A Scalar is infinite or nan, and is neither f32 nor f16. Code generation cannot spell it.

    A bf16 is exempt while the precision pass may still widen it.

    Bad:  a Scalar of -inf, as i32
    Good: a Scalar of -2147483648, as i32
    """
    settled = context.facts.stage == Stage.ALLOCATED or context.facts.dump.bare_route
    for index in () if context.subgraph else context.live("Scalar"):
        node = context.nodes[index]
        value, dtype = scalar_value(node.attrs.get("value", 0)), node.outputs[0].dtype if node.outputs else None
        exempt = dtype in (None, "f32", "f16") or (dtype == "bf16" and not settled)
        if isinstance(value, float) and not math.isfinite(value) and not exempt:
            yield Finding([index], f"`{node.name}` is {value} as {dtype}, and only f32 and f16 can have that value")


@rule("error", "shapes", remedy="put a Broadcast between them")
def scalar_operand_not_allowed(context: RuleContext) -> Verdicts:
    """A Scalar or ScalarData feeds an input that needs a tensor.

    It holds for allocated graphs, and for scripts that skip the inductor's passes, which would insert the Broadcast.
    Cube graphs are exempt.

    Bad:  Scalar → Exp
    Good: Scalar → Broadcast → Exp
    """
    allocated = context.facts.stage == Stage.ALLOCATED
    if context.facts.has_cube or not (allocated or context.facts.dump.bare_route):
        return
    for edge in (edge for index in context.facts.of_op("Scalar", "ScalarData") for edge in context.flow.uses(index)):
        if not (allocated or edge.consumer in context.facts.live):
            continue
        scalar, node = context.nodes[edge.producer], context.nodes[edge.consumer]
        if node.kind in ("buffer", "unknown") or node.has(Trait.TAKES_SCALARS):
            continue
        problem = f"input {edge.input} of `{node.name}` is the scalar `{scalar.name}`"
        fault = Finding([edge.consumer, edge.producer], f"{problem}, and {node.op} needs a tensor there")
        if node.op == "Remainder":
            yield from context.on_platform("2201", f"the scalar operand of `{node.name}` is refused", fault)
        elif not (edge.input and node.has(Trait.TAKES_LATER_SCALARS)):
            yield fault
