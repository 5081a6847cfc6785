"""Rules about the ops, dtypes and attributes that a chip's code generation accepts, in dumps and in scripts."""

from itertools import chain

from ascir_dump.analysis.facts import Facts
from ascir_dump.checks.rule import INPUT, RuleContext, Verdicts, rule
from ascir_dump.checks.rules.dtypes import ports_by_letter
from ascir_dump.compiles import Finding
from ascir_dump.model import Chip, Dataflow, Stage, dtypes, ops
from ascir_dump.model.chips import wrong_arch
from ascir_dump.model.ops.record import Accepted
from ascir_dump.readers.infer import with_dtypes
from ascir_dump.words import count

_NEEDED_ATTRIBUTES = {"Gather": "axis", "LeakyRelu": "negative_slope", "Axpy": "alpha"}
_HALVES = {"f16", "bf16"}
_TO_INTEGER = ("Cast", "RoundToInt", "TruncToInt")


def _judged_for_another_chip(context: RuleContext) -> bool:
    """Whether it was scheduled for another chip than --arch. That chip's compiler would make another graph of it."""
    return bool(wrong_arch(context.facts.scheduled_for, context.chips))


@rule("error", "chip", remedy="compute that op outside the fused kernel, or compile for a chip that has it")
def op_not_on_chip(context: RuleContext) -> Verdicts:
    """The chip does not have an op, so the compile stops at AfterDtypeConsistency.

    3510 lists Square and a few more, and cannot generate their code. A node that nothing reads is exempt: it is removed
    before that, unless a script has its dtype inferred.

    Bad:  Cos, on 2201
    Good: Cos, on 3510
    """
    if _judged_for_another_chip(context):
        return
    for name in sorted(context.facts.ops & context.ops.keys()):
        chips = [chip for chip in context.chips if _lacks(context.ops[name], chip)]
        nodes = [i for i, node in context.facts.compute if node.op == name] if chips and name != "Unsupported" else []
        if users := [i for i in nodes if context.flow.uses(i) or i in context.facts.dump.inferred]:
            faults = {chip: _missing_op(context, users, chip) for chip in chips}
            yield from context.on_chips(f"there is no {name}", faults)


def _lacks(op: ops.Op, chip: Chip) -> bool:
    return chip.platform not in op.accepted or ops.Trait.NO_EMITTER in op.traits


def _missing_op(context: RuleContext, users: list[int], chip: Chip) -> Finding[int]:
    node, x = context.nodes[users[0]], context.flow.operand(users[0])
    if node.has(ops.Trait.NO_EMITTER):
        message = f"`{node.name}` does {node.op}, for which no chip's compiler can generate code"
        return Finding(users, message, "multiply the value by itself" if node.op == "Square" else None)
    of = f" on {x.dtype}" if x and x.dtype else ""
    elsewhere = [f"arch {arch} accepts {_spelled(table)}" for arch, table in context.ops[node.op].accepted.items()]
    message = f"`{node.name}` does {node.op}{of}, and arch {chip.arch} accepts no {node.op}, of any dtype"
    return Finding(users, message, evidence=elsewhere)


@rule("error", "chip", remedy="cast its operands to a dtype that the chip accepts")
def dtype_not_on_chip(context: RuleContext) -> Verdicts:
    """The chip has an op, but not for these dtypes, so code generation refuses the graph.

    It holds for final graphs and the bodies of their VectorFuncs. Before that, a pass may still insert Casts, so only a
    64-bit integer counts, in an op that takes floats alone.

    Bad:  Mul(bf16, bf16), on 2201
    Good: Mul(f32, f32), between Casts
    """
    if _judged_for_another_chip(context):
        return
    final = context.subgraph or context.facts.stage == Stage.ALLOCATED
    users: dict[tuple[str, tuple[tuple[str, str], ...]], list[int]] = {}
    for index, node in enumerate(context.nodes):
        if node.op in context.ops and not node.has(ops.Trait.PARAMETER) and (final or _beyond_casts(context, index)):
            given = tuple(dtypes_by_letter(context.flow, index).items())
            users.setdefault((node.op, given), []).append(index)
    for (op, given), indexes in users.items():
        failing = [chip for chip in context.chips if refuses(context.ops[op], dict(given), chip)]
        faults = {chip: refusal(context, indexes, dict(given), chip) for chip in failing}
        yield from context.on_chips(f"{op} on {' → '.join(dtype for _, dtype in given)} is refused", faults)


def _beyond_casts(context: RuleContext, index: int) -> bool:
    x = context.flow.operand(index)
    if x is None or x.dtype not in ("i64", "u64") or not context.flow.uses(index):
        return False
    alternatives = chain(*context.ops[context.nodes[index].op].accepted.values())
    return all(dtypes.is_float(dtype) for each in alternatives for dtype in next(iter(each.values()), []))


def dtypes_by_letter(flow: Dataflow, index: int) -> dict[str, str]:
    return {letter: ports[0].dtype for letter, ports in ports_by_letter(flow, index).items() if ports[0].dtype}


def refuses(op: ops.Op, given: dict[str, str], chip: Chip) -> bool:
    table = op.accepted.get(chip.platform)
    return table is not None and not any(_fits(given, alternative) for alternative in table)


def _fits(given: dict[str, str], alternative: dict[str, list[str]]) -> bool:
    return all(dtype in alternative.get(letter, [dtype]) for letter, dtype in given.items())


def refusal(context: RuleContext, users: list[int], given: dict[str, str], chip: Chip) -> Finding[int]:
    node = context.nodes[users[0]]
    op = context.ops[node.op]
    table = op.accepted[chip.platform]
    first = dict(list(given.items())[:1])
    nearest = [alternative for alternative in table if _fits(first, alternative)] or table
    everywhere = len(context.chips) > 1 and all(refuses(op, given, other) for other in context.chips)
    refuser = "the chips do not" if everywhere else f"arch {chip.arch} does not"
    does = f"is a {node.op} of" if node.kind == "buffer" else f"does {node.op} on"
    return Finding(
        users,
        f"`{node.name}` {does} {' → '.join(given.values())}, which {refuser} accept",
        help=_way_round(op, given, chip),
        evidence=[f"for {node.op}, arch {chip.arch} accepts {_spelled(nearest)}"],
    )


def _way_round(op: ops.Op, given: dict[str, str], chip: Chip) -> str | None:
    if op.kind in ("buffer", "load"):
        return "declare it u8: the chip has no bool" if given.get("a") == "i1" else "convert it outside the kernel"
    if op.name != "Cast" or len(set(given.values())) != 2:
        return None
    for middle in ("i32", "f32", "f16"):
        steps = {"a": given["a"], "b": middle}, {"a": middle, "b": given["b"]}
        if not any(refuses(op, step, chip) for step in steps) and set(given.values()) != {"f16", "bf16"}:
            return f"cast to {middle} first, if that can hold the values"
    return "convert it outside the kernel"


def _usable(names: list[str]) -> str:
    return ", ".join(name for name in names if dtypes.DTYPES[name].usable)


def _spelled(table: Accepted) -> str:
    return "; ".join(" → ".join(map(_usable, alternative.values())) or "any dtype" for alternative in table)


@rule("error", "chip", remedy="set it under ir_attr")
def missing_attribute(context: RuleContext) -> Verdicts:
    """An op lacks an attribute for which code generation has no default.

    Those are a LeakyRelu's slope, an Axpy's alpha, and a Gather's `axis` and, on 3510, its `negative_index_support`.

    Bad:  a Gather with only .ir_attr.axis, on 3510
    Good: one with .ir_attr.negative_index_support = b: false as well
    """
    for index, node in context.facts.of_op(*_NEEDED_ATTRIBUTES).items():
        if node.op != "Gather" and context.subgraph:
            continue
        if _NEEDED_ATTRIBUTES[node.op] not in node.attrs:
            yield Finding([index], f"`{node.name}` has no attribute {_NEEDED_ATTRIBUTES[node.op]}")
        elif node.op == "Gather" and "negative_index_support" not in node.attrs:
            problem = f"`{node.name}` has no attribute negative_index_support"
            way_out = "keep the Gather out of the fusion: no script can set that" if context.facts.dump.script else None
            fault = Finding([index], f"{problem}, which arch 3510 needs", way_out)
            yield from context.on_platform("3510", f"{problem}, which is an error", fault)


@rule("error", "chip", since=INPUT, remedy="correct its attribute axis")
def gather_axis_out_of_range(context: RuleContext) -> Verdicts:
    """A Gather picks along an axis that its table does not have.

    Bad:  .ir_attr.axis = 2, on a table of (5000, 128)
    Good: .ir_attr.axis = 0
    """
    for index in context.live("Gather"):
        node, table = context.nodes[index], context.flow.operand(index)
        if table and isinstance(axis := node.attrs.get("axis"), int) and 0 < len(table.axes) <= axis:
            rank = count(len(table.axes), "axis", "axes")
            yield Finding([index], f"`{node.name}` gathers along axis {axis}, and its table has only {rank}")


@rule("error", "chip", remedy="cast its operands to a dtype that the chip accepts")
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
    """Gives one fault for each dtype, as what is refused in one op is mostly refused in the next too."""
    flow = _typed_for(context.facts, chip)
    faults: dict[str, Finding[int]] = {}
    for index, node in enumerate(flow.nodes):
        if node.op not in context.ops or chip.platform not in context.ops[node.op].accepted:
            continue
        given = dtypes_by_letter(flow, index)
        if not set(given.values()) <= dtypes.DTYPES.keys():
            continue
        if fault := _inference(context, flow, index, chip) or _table(context, index, given, chip):
            same = (key for key in faults if _dtype_in(flow, faults[key].nodes[0]) == _dtype_in(flow, index))
            key = next(same, f"{node.op} on {' → '.join(given.values())}")
            first = faults.setdefault(key, fault)
            faults[key] = first._replace(nodes=list(dict.fromkeys([*first.nodes, index])))
    return faults


def _dtype_in(flow: Dataflow, index: int) -> str | None:
    return next(iter(dtypes_by_letter(flow, index).values()), None)


def _typed_for(facts: Facts, chip: Chip) -> Dataflow:
    """Infers the undeclared dtypes again for one chip. The reader has inferred what both chips accept."""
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
    """Finds what `infer_dtypes()` refuses, although the table has the op's dtypes."""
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


@rule("error", "chip", remedy="convert between f16 and bf16 outside the kernel")
def casts_merge_into_missing_cast(context: RuleContext) -> Verdicts:
    """A script loads f16 and stores it as bf16 by way of f32, or the reverse, and computes nothing in between.

    On the inductor's route the precision pass replaces both Casts by a direct one, which no chip has.

    Bad:  Load(f16) → Cast(f32) → Cast(bf16) → Store
    Good: Load(f16) → Cast(f32) → Abs → Cast(bf16) → Store
    """
    flow = context.flow
    for load in context.live("Load") if context.facts.dump.preprocessed else ():
        path = [load]
        while len(path) < 4 and (reader := flow.sole_consumer(path[-1], 0)) is not None:
            path.append(reader)
        if [context.nodes[index].op for index in path] == ["Load", "Cast", "Cast", "Store"]:
            start, middle, end = (x and x.dtype for x in map(flow.operand, path[1:]))
            if middle == "f32" and {start, end} == _HALVES:
                first, second = context.facts.names(path[1:3])
                message = f"the compiler merges `{first}` and `{second}` into a Cast from {start} to {end}"
                yield Finding(path[1:3], f"{message}, which no chip has")
