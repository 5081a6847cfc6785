"""The dtype table, applied to a script as it is written: before any pass has had the chance to insert a Cast."""

from ascir_dump.analysis.facts import Facts
from ascir_dump.checks.rule import RuleContext, Verdicts, rule
from ascir_dump.checks.rules.chip import dtypes_by_letter, refusal, refuses
from ascir_dump.compiles.finding import Finding
from ascir_dump.model import dtypes
from ascir_dump.model.chips import Chip
from ascir_dump.model.dataflow import Dataflow
from ascir_dump.readers.infer import with_dtypes

_HALVES = {"f16", "bf16"}
_TO_INTEGER = ("Cast", "RoundToInt", "TruncToInt")


@rule("script-dtype-refused", "error", "chip", remedy="cast its operands to a dtype that the chip accepts")
def script_dtype_refused(context: RuleContext) -> Verdicts:
    """A script gives an op dtypes that the chip does not accept.

    After `infer_dtypes()` every node counts as it is written. There, a truth value with no dtype of its own is bool on
    3510, and u8 on 2201. Without inference, what the passes remove or widen is exempt.
    So is a script with stub ops.

    Bad:  Add(i64, i64), on 2201
    Good: Add(i32, i32), between Casts
    """
    dump = context.facts.dump
    if not (dump.inferred or dump.compiles) or context.facts.has_stubs:
        return
    faults = {chip: _refusals(context, chip) for chip in context.chips}
    for key in dict.fromkeys(key for found in faults.values() for key in found):
        failing = {chip: found[key] for chip, found in faults.items() if key in found}
        yield from context.on_chips(f"{key} is refused", failing)


def _refusals(context: RuleContext, chip: Chip) -> dict[str, Finding[int]]:
    """One for each dtype: what is refused in one op is mostly refused in the next too."""
    flow = _typed_for(context.facts, chip)
    faults: dict[str, Finding[int]] = {}
    for index, node in enumerate(flow.nodes):
        if node.op not in context.ops or chip.platform not in context.ops[node.op].accepted:
            continue
        given = dtypes_by_letter(flow, index)
        if not set(given.values()) <= dtypes.DTYPES.keys():
            continue
        if fault := _inference(context, flow, index, chip) or _table(context, index, given, chip):
            key = f"{node.op} on {' → '.join(given.values())}"
            same = (
                known for known, first in faults.items() if _dtype_in(flow, first.nodes[0]) == _dtype_in(flow, index)
            )
            first = faults.setdefault(key := next(same, key), fault)
            faults[key] = first._replace(nodes=list(dict.fromkeys([*first.nodes, index])))
    return faults


def _dtype_in(flow: Dataflow, index: int) -> str | None:
    return next(iter(dtypes_by_letter(flow, index).values()), None)


def _typed_for(facts: Facts, chip: Chip) -> Dataflow:
    """The reader has inferred what both chips accept."""
    undeclared = facts.dump.undeclared
    truths = (y.dtype in ("u8", None) for index in undeclared for y in facts.nodes[index].outputs)
    if not any(truths):
        return facts.flow
    nodes = list(facts.nodes)
    for index in undeclared:
        outputs = tuple(y.model_copy(update={"dtype": None}) for y in nodes[index].outputs)
        nodes[index] = nodes[index].model_copy(update={"outputs": outputs})
    return Dataflow(with_dtypes(facts.graph.model_copy(update={"nodes": tuple(nodes)}), undeclared, chip.platform))


def _inference(context: RuleContext, flow: Dataflow, index: int, chip: Chip) -> Finding[int] | None:
    """What `infer_dtypes()` refuses although the table has the op's dtypes."""
    node, x = flow.nodes[index], flow.operand(index)
    if index not in context.facts.dump.inferred or not (x and x.dtype and node.outputs):
        return None
    result = node.outputs[0].dtype
    if result is None and node.op in _TO_INTEGER and not refuses(context.ops[node.op], {"a": x.dtype}, chip):
        return Finding([index], f"`{node.name}` does not say what it converts {x.dtype} to", "set its y.dtype")
    if context.july and (node.op, x.dtype, chip.platform) == ("Broadcast", "i64", "2201"):
        return Finding([index], f"`{node.name}` does Broadcast on i64, which dtype inference refuses on arch 2201")
    if node.op in ("Output", "Store") and result not in (None, x.dtype):
        message = f"`{node.name}` is declared {result}, and is given {x.dtype}"
        makers = flow.producers(index)
        nodes = [index, *(flow.producers(makers[0]) if node.op == "Output" else makers)]
        if (x.dtype, result) == ("i1", "u8"):
            return Finding(nodes, f"{message}: arch 3510 infers a truth value as bool", "declare the comparison u8")
        return Finding(nodes, message, f"declare it {x.dtype}, or cast the value before it is stored")
    return None


def _table(context: RuleContext, index: int, given: dict[str, str], chip: Chip) -> Finding[int] | None:
    dump, op = context.facts.dump, context.ops[context.nodes[index].op]
    if index not in dump.inferred and not _reaches_codegen(context, index, given, chip):
        return None
    if dump.preprocessed and op.name in ("RoundToInt", "TruncToInt") and given.get("a") == "f16":
        widened = given | {"a": "f32"}
        if refuses(op, widened, chip) and not refuses(op, given, chip):
            fault = refusal(context, [index], widened, chip)
            return fault._replace(evidence=["the precision pass widens its f16 operand to f32", *fault.evidence])
    if op.name == "MaskedFill" and dump.bare_route and given.get("a") == "bf16":
        return Finding([index], f"`{context.nodes[index].name}` becomes a Select, which no chip has for bf16")
    return refusal(context, [index], given, chip) if refuses(op, given, chip) else None


def _reaches_codegen(context: RuleContext, index: int, given: dict[str, str], chip: Chip) -> bool:
    """Whether a node that was not inferred arrives there with the dtypes that it is written with."""
    op, used = context.nodes[index].op, set(given.values())
    if not context.facts.dump.compiles or index not in context.facts.live:
        return False
    if context.facts.dump.preprocessed and any(map(dtypes.is_float, used)):
        return False
    removed = (op == "Cast" and len(used) == 1) or (op == "Transpose" and chip.platform == "3510")
    return not removed


@rule("casts-merge-into-missing-cast", "error", "chip", remedy="convert between f16 and bf16 outside the kernel")
def casts_merge_into_missing_cast(context: RuleContext) -> Verdicts:
    """A script loads f16 and stores it as bf16 by way of f32, or the reverse, and computes nothing in between.

    On the inductor's route the precision pass replaces both Casts by a direct one, which no chip has.

    Bad:  Load(f16) → Cast(f32) → Cast(bf16) → Store
    Good: Load(f16) → Cast(f32) → Abs → Cast(bf16) → Store
    """
    flow = context.flow
    for load in context.live("Load") if context.facts.dump.preprocessed else ():
        chain = [load]
        while len(chain) < 4 and (reader := flow.sole_consumer(chain[-1], 0)) is not None:
            chain.append(reader)
        if [context.nodes[index].op for index in chain] == ["Load", "Cast", "Cast", "Store"]:
            start, middle, end = (x and x.dtype for x in map(flow.operand, chain[1:]))
            if middle == "f32" and {start, end} == _HALVES:
                first, second = context.facts.names(chain[1:3])
                message = f"the compiler merges `{first}` and `{second}` into a Cast from {start} to {end}"
                yield Finding(chain[1:3], f"{message}, which no chip has")
