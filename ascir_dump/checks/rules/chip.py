"""Rules about the ops, dtypes and attributes that a chip's code generation accepts."""

from functools import partial

from ascir_dump.analysis.shapes import permutation
from ascir_dump.checks.rule import Fault, RuleContext, Unsure, Verdicts, rule
from ascir_dump.checks.rules.dtypes import ports_by_letter
from ascir_dump.model import dtypes, ops
from ascir_dump.model.chips import Chip, wrong_arch
from ascir_dump.model.ops.record import Accepted
from ascir_dump.model.stages import Stage


def _judged_for_another_chip(context: RuleContext) -> bool:
    """A graph that one chip's compiler has scheduled is not what the other's would make of it."""
    return bool(wrong_arch(context.facts.scheduled_for, context.chips))


@rule("op-not-on-chip", "error", "chip", remedy="write it with ops that the chip has, or keep it out of the fusion")
def op_not_on_chip(context: RuleContext) -> Verdicts:
    """The chip does not have an op, so the compile stops at AfterDtypeConsistency.

    A node that nothing reads is exempt: it is removed before that.

    Bad:  Cos, on 2201
    Good: Cos, on 3510
    """
    if _judged_for_another_chip(context):
        return
    for name in sorted(context.facts.ops & ops.OPS.keys()):
        archs = ops.OPS[name].dtypes
        if archs is None:
            yield Unsure(f"{name} is an op of a later compiler: we do not know which chips and dtypes it is for")
        elif any(chip.platform not in archs for chip in context.chips):
            users = [i for i, node in context.facts.compute if node.op == name and context.flow.uses(i)]
            if users:
                fault = partial(_missing_op, context, users)
                yield from context.on_chips(partial(_lacks, name), f"there is no {name}", fault)


def _lacks(op: str, chip: Chip) -> bool:
    return chip.platform not in ops.OPS[op].accepted


def _missing_op(context: RuleContext, users: list[int], chip: Chip) -> Fault:
    node, x = context.nodes[users[0]], context.flow.operand(users[0])
    of = f" on {x.dtype}" if x and x.dtype else ""
    elsewhere = [f"arch {arch} accepts {_spelled(table)}" for arch, table in ops.OPS[node.op].accepted.items()]
    message = f"`{node.name}` does {node.op}{of}, and arch {chip.arch} accepts no {node.op}, of any dtype"
    return Fault(users, message, evidence=elsewhere)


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
        if node.op in ops.OPS and not node.has(ops.Trait.PARAMETER) and (final or _beyond_casts(context, index)):
            given = tuple((name, p[0].dtype) for name, p in ports_by_letter(context, index).items() if p[0].dtype)
            users.setdefault((node.op, given), []).append(index)
    for (op, given), indexes in users.items():
        problem = f"{op} on {' → '.join(dtype for _, dtype in given)} is refused"
        fault = partial(_refused_dtypes, context, indexes, dict(given))
        yield from context.on_chips(partial(_refuses, op, dict(given)), problem, fault)


def _beyond_casts(context: RuleContext, index: int) -> bool:
    x = context.flow.operand(index)
    if x is None or x.dtype not in ("i64", "u64") or not context.flow.uses(index):
        return False
    tables = ops.OPS[context.nodes[index].op].accepted.values()
    first_letter = [
        dtype for table in tables for alternative in table for dtype in next(iter(alternative.values()), [])
    ]
    return all(map(dtypes.is_float, first_letter))


def _refuses(op: str, given: dict[str, str], chip: Chip) -> bool:
    table = ops.OPS[op].accepted.get(chip.platform)
    return table is not None and not any(_fits(given, alternative) for alternative in table)


def _fits(given: dict[str, str], alternative: dict[str, list[str]]) -> bool:
    return all(dtype in alternative.get(letter, [dtype]) for letter, dtype in given.items())


def _refused_dtypes(context: RuleContext, users: list[int], given: dict[str, str], chip: Chip) -> Fault:
    node = context.nodes[users[0]]
    table = ops.OPS[node.op].accepted[chip.platform]
    first = dict(list(given.items())[:1])
    nearest = [alternative for alternative in table if _fits(first, alternative)] or table
    refuser = f"arch {chip.arch} does not" if len(context.chips) == 1 else "the chips do not"
    return Fault(
        users,
        f"`{node.name}` does {node.op} on {' → '.join(given.values())}, which {refuser} accept",
        evidence=[f"for {node.op}, arch {chip.arch} accepts {_spelled(nearest)}"],
    )


def _usable(names: list[str]) -> str:
    return ", ".join(name for name in names if dtypes.DTYPES[name].usable)


def _spelled(table: Accepted) -> str:
    return "; ".join(" → ".join(map(_usable, alternative.values())) or "any dtype" for alternative in table)


@rule("missing-attribute", "error", "chip", remedy="set it under ir_attr")
def missing_attribute(context: RuleContext) -> Verdicts:
    """A Gather has no `axis` or, on 3510, no `negative_index_support`. Code generation has no default for them.

    Bad:  a Gather with only .ir_attr.axis, on 3510
    Good: one with .ir_attr.negative_index_support = b: false as well
    """
    for index, node in context.facts.compute:
        if node.op != "Gather":
            continue
        if "axis" not in node.attrs:
            yield Fault([index], f"`{node.name}` has no attribute axis")
        elif "negative_index_support" not in node.attrs:
            problem = f"`{node.name}` has no attribute negative_index_support"
            fault = Fault([index], f"{problem}, which arch 3510 needs")
            yield from context.on_platform("3510", f"{problem}, which is an error", fault)


@rule("transpose-not-on-chip", "error", "chip", since=Stage.ALLOCATED, remedy="transpose in two steps, or in the Load")
def transpose_not_on_chip(context: RuleContext) -> Verdicts:
    """On 2201, a Transpose reverses four vectorized axes. Code generation has no routine for that order.

    Bad:  (z0, z1, z2, z3) → (z3, z2, z1, z0)
    Good: (z0, z1, z2, z3) → (z0, z2, z1, z3)
    """
    for index, node in context.facts.compute:
        if node.op == "Transpose" and (orders := permutation(context.facts, index)):
            before, after = ([axis for axis in order if axis in node.outputs[0].vectorized_axes] for order in orders)
            if len(before) == 4 and before == after[::-1]:
                problem = f"`{node.name}` reverses the four axes {', '.join(before)}"
                fault = Fault([index], f"{problem}, and arch 2201 has no such Transpose")
                yield from context.on_platform("2201", f"{problem}, which is an error", fault)


@rule("transpose-of-dynamic-rows", "warning", "chip", since="AfterMergeAxis", remedy="make that axis's size a constant")
def transpose_of_dynamic_rows(context: RuleContext) -> Verdicts:
    """A Transpose leaves its last axis in place, and that axis has no constant size.

    The compiler scores its templates by the bytes of a row, and the compile stops where those are no number.

    Bad:  (z1, z0, z2) → (z0, z1, z2), with z2 of size s2
    Good: the same, with z2 of size 64
    """
    if context.facts.stage != Stage.UNSCHEDULED:
        return
    for index, node in context.facts.compute:
        if node.op == "Transpose" and (orders := permutation(context.facts, index)):
            last = orders[1][-1]
            if last == orders[0][-1] and (repeat := node.outputs[0].repeat(last)) and repeat.symbols:
                yield Fault([index], f"`{node.name}` keeps its last axis {last}, whose size {repeat} is no constant")
