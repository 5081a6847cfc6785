"""Rules about the ops, dtypes and attributes that a chip's code generation accepts."""

from ascir_dump.checks.rule import INPUT, RuleContext, Verdicts, rule
from ascir_dump.checks.rules.dtypes import ports_by_letter
from ascir_dump.compiles.finding import Finding
from ascir_dump.model import dtypes, ops
from ascir_dump.model.chips import Chip, wrong_arch
from ascir_dump.model.dataflow import Dataflow
from ascir_dump.model.ops.record import Accepted
from ascir_dump.model.stages import Stage
from ascir_dump.words import count

_NEEDED_ATTRIBUTES = {"Gather": "axis", "LeakyRelu": "negative_slope", "Axpy": "alpha"}


def _judged_for_another_chip(context: RuleContext) -> bool:
    """A graph that one chip's compiler has scheduled is not what the other's would make of it."""
    return bool(wrong_arch(context.facts.scheduled_for, context.chips))


@rule("op-not-on-chip", "error", "chip", remedy="write it with ops that the chip has, or keep it out of the fusion")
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
        if name != "Unsupported" and chips:
            users = [i for i, node in context.facts.compute if node.op == name]
            users = [i for i in users if context.flow.uses(i) or i in context.facts.dump.inferred]
            if users:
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


@rule("dtype-not-on-chip", "error", "chip", remedy="cast its operands to a dtype that the chip accepts")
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
    tables = context.ops[context.nodes[index].op].accepted.values()
    first_letter = [
        dtype for table in tables for alternative in table for dtype in next(iter(alternative.values()), [])
    ]
    return all(map(dtypes.is_float, first_letter))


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


@rule("missing-attribute", "error", "chip", remedy="set it under ir_attr")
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


@rule("gather-axis-out-of-range", "error", "chip", since=INPUT, remedy="correct its attribute axis")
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
