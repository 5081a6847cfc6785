"""The rule about what only a later release of the compiler accepts."""

from copy import copy

from ascir_dump.checks.rule import RuleContext, Verdicts, rule
from ascir_dump.checks.rules.binding import op_not_bound
from ascir_dump.checks.rules.chip import dtype_not_on_chip, op_not_on_chip
from ascir_dump.checks.rules.script_dtypes import script_dtype_refused
from ascir_dump.compiles.finding import Finding


@rule("needs-later-cann", "warning", "chip", remedy="upgrade CANN, unless it is later than that already")
def needs_later_cann(context: RuleContext) -> Verdicts:
    """The compiler of July 2026 refuses an op or its dtypes, and a later one accepts them.

    It is an error for a dtype in a script of torchair, which goes with the older compilers. A graph is exempt if it
    shows that it is for a later one, as the scripts of torch_npu do. Where a log tells of a failed compile, the rule
    that finds the refusal reports it.

    Bad:  Cast(f32) → u8, on 3510
    Good: the same, in a script that sets graph.sched.axis
    """
    dump, in_july = context.facts.dump, copy(context)
    in_july.july = True
    for check in (op_not_bound, op_not_on_chip, dtype_not_on_chip, script_dtype_refused):
        if not (refused := _faults(check(in_july))) or context.is_later:
            continue
        still_refused = {node for fault in _faults(check(context)) for node in fault.nodes}
        of_torchair = check is script_dtype_refused and dump.preprocessed and dump.inferred
        for fault in refused:
            if fault.nodes[0] not in still_refused:
                message = f"`{context.nodes[fault.nodes[0]].name}` needs a compiler after July 2026"
                evidence = [f"until then: {fault.message}"]
                yield Finding(fault.nodes, message, evidence=evidence, severity="error" if of_torchair else None)


def _faults(verdicts: Verdicts) -> list[Finding[int]]:
    return [verdict for verdict in verdicts if isinstance(verdict, Finding)]
