"""The rule about what only a later release of the compiler accepts."""

from copy import copy

from ascir_dump.checks.rule import Fault, RuleContext, Verdicts, rule
from ascir_dump.checks.rules.binding import op_not_bound
from ascir_dump.checks.rules.chip import dtype_not_on_chip, op_not_on_chip
from ascir_dump.checks.rules.script_dtypes import script_dtype_refused


@rule("needs-later-cann", "warning", "chip", remedy="nothing, if your CANN is later than that; else upgrade it")
def needs_later_cann(context: RuleContext) -> Verdicts:
    """The compiler of July 2026 refuses an op or its dtypes, and a later one accepts them.

    A graph is exempt if it shows that it is for a later compiler, as the scripts of torch_npu do. Where a log tells
    of a failed compile, the refusal is an error of the rule that finds it.

    Bad:  Cast(f32) → u8, on 3510
    Good: the same, in a script that sets graph.sched.axis
    """
    if context.july or context.facts.is_later:
        return
    in_july = copy(context)
    in_july.july = True
    for check in (op_not_bound, op_not_on_chip, dtype_not_on_chip, script_dtype_refused):
        for fault in check(in_july):
            if isinstance(fault, Fault):
                yield from _if_accepted_later(context, fault, check(context))


def _if_accepted_later(context: RuleContext, fault: Fault, later: Verdicts) -> Verdicts:
    if not any(isinstance(still, Fault) and fault.nodes[0] in still.nodes for still in later):
        node = context.nodes[fault.nodes[0]]
        message = f"`{node.name}`, a {node.op}, needs a compiler after July 2026"
        yield Fault(fault.nodes, message, evidence=[f"until then: {fault.message}"])
