"""Rules about what an op accepts: dtypes and scalars."""

from ascir_dump.checks.rule import Fault, RuleContext, Unsure, Verdicts, rule
from ascir_dump.model import dtypes, ops
from ascir_dump.model.ops import Trait
from ascir_dump.model.stages import Stage


@rule("dtype-mismatch", "error", "dtypes", remedy="insert a Cast, or correct the dtype that was left unset")
def dtype_mismatch(context: RuleContext) -> Verdicts:
    """Operands or results that the op's signature ties together differ in dtype. A warning before allocation.

    An Output's own dtype is often unset, and is ignored. Which dtypes each chip supports for an op is not checked.
    """
    for index, node in enumerate(context.nodes):
        op = ops.OPS.get(node.op)
        if op is None or not node.inputs or node.op == "Output":
            continue
        tied: dict[str, list[tuple[str | None, int, int | None]]] = {}  # letter: (dtype, node, output)
        for letter, edge in zip(ops.letters(op.inputs, len(node.inputs)), context.flow.sources(index), strict=False):
            if edge:
                choices = {y.dtype for y in context.nodes[edge.producer].outputs} if edge.output is None else set()
                x = context.flow.tensor(edge)
                dtype = x.dtype if x else choices.pop() if len(choices) == 1 else None
                tied.setdefault(letter, []).append((dtype, edge.producer, edge.output))
        for port, letter in enumerate(ops.letters(op.outputs, len(node.outputs))[: len(node.outputs)]):
            tied.setdefault(letter, []).append((node.outputs[port].dtype, index, port))

        for letter, group in tied.items():
            found = [dtype for dtype, _, _ in group]
            if letter == "?" or len(group) == 1 or (len(set(found)) == 1 and found[0]):
                continue
            if len(known := [dtype for dtype in dict.fromkeys(found) if dtype]) < 2:
                yield Unsure(f"the file does not settle the dtypes around {node.name}")
                continue
            usual = max(known, key=found.count)
            odd = [owner for dtype, owner, _ in group if dtype not in (usual, None) or len(group) == 2]
            yield Fault(
                [index, *odd],
                f"{node.name} mixes {' and '.join(known)}, and {node.op} needs one dtype there",
                evidence=[
                    f"{context.nodes[owner].output_name(port)} is {dtype or '?'}" for dtype, owner, port in group[:8]
                ],
                severity="error" if context.facts.stage == Stage.ALLOCATED else "warning",
            )


@rule("unusable-dtype", "error", "dtypes", remedy="use a dtype that kernels support")
def unusable_dtype(context: RuleContext) -> Verdicts:
    """A tensor has a dtype that no kernel can use, such as f64.

    Before allocation only a name that is no dtype at all counts, as a warning.
    """
    allocated = context.facts.stage == Stage.ALLOCATED
    users: dict[str, list[int]] = {}
    for index, node in context.facts.compute:
        for y in node.outputs:
            if y.dtype and (y.dtype not in dtypes.DTYPES or (allocated and not dtypes.DTYPES[y.dtype].usable)):
                users.setdefault(y.dtype, []).append(index)
    for dtype, indexes in users.items():
        message = f"{context.nodes[indexes[0]].name} has the dtype {dtype}, which no kernel can use"
        yield Fault(indexes, message, severity="error" if allocated else "warning")


@rule("aliased-dtypes-differ", "error", "dtypes", since=Stage.ALLOCATED, remedy="give them one dtype, or separate ids")
def aliased_dtypes_differ(context: RuleContext) -> Verdicts:
    """Tensors with one `tensor_id` are one variable of the kernel, yet differ in dtype.

    An Output's own dtype is ignored.
    """
    first: dict[int, tuple[int, str]] = {}
    for index, node in enumerate(context.nodes):
        for y in node.outputs if node.op != "Output" else ():
            if y.mem and y.mem.tensor_id is not None and y.dtype and not y.mem.contained:
                other, dtype = first.setdefault(y.mem.tensor_id, (index, y.dtype))
                if dtype != y.dtype:
                    both = f"{node.name} ({y.dtype}) and {context.nodes[other].name} ({dtype})"
                    yield Fault([index, other], f"{both} are both tensor {y.mem.tensor_id}")


@rule("index-not-integer", "error", "dtypes", remedy="cast the index to int32 or int64")
def index_not_integer(context: RuleContext) -> Verdicts:
    """The index of a Gather or IndirectLoad, its second input, is neither int32 nor int64."""
    for index, node in context.facts.compute:
        if node.kind == "gather" and (edge := context.flow.source(index, 1)):
            x, source = context.flow.tensor(edge), context.nodes[edge.producer].name
            if x is None or x.dtype is None:
                yield Unsure(f"the file does not settle the dtype of {source}, the index of {node.name}")
            elif x.dtype not in ("i32", "i64"):
                message = f"the index of {node.name}, {source}, is {x.dtype} and must be int32 or int64"
                yield Fault([index, edge.producer], message)


@rule("scalar-operand-not-allowed", "error", "shapes", since=Stage.ALLOCATED, remedy="put a Broadcast between them")
def scalar_operand_not_allowed(context: RuleContext) -> Verdicts:
    """A Scalar or ScalarData feeds an input that needs a tensor.

    Cube graphs are exempt. Earlier stages may have it, as later passes insert the Broadcast.
    """
    for edge in () if context.facts.has_cube else context.flow.edges:
        scalar, node = context.nodes[edge.producer], context.nodes[edge.consumer]
        if (
            scalar.op not in ("Scalar", "ScalarData")
            or node.kind in ("buffer", "unknown")
            or node.has(Trait.TAKES_SCALARS)
        ):
            continue
        message = f"input {edge.input} of {node.name} is the scalar {scalar.name}, and {node.op} needs a tensor there"
        fault = Fault([edge.consumer, edge.producer], message)
        if node.op == "Remainder":
            yield from _on_2201(context, f"the scalar operand of {node.name} is refused", fault)
        elif not (edge.input and node.has(Trait.TAKES_LATER_SCALARS)):
            yield fault


def _on_2201(context: RuleContext, problem: str, fault: Fault) -> Verdicts:
    return context.on_chips(lambda chip: chip.arch == "2201", problem, lambda _: fault)
