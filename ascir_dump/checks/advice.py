"""Word the way out of a fault for a PyTorch user, who can change only their Python, and find their line."""

from collections.abc import Sequence

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.fit import whole_rows
from ascir_dump.checks.findings import RuleFault
from ascir_dump.checks.rule import RULES
from ascir_dump.checks.rules.binding import COMPILE_FAILED
from ascir_dump.compiles import Kernel
from ascir_dump.failures.cures import ASKS_FOR_A_LOG, TO_CANN, TO_TORCH_NPU, Cure, upgrade_for
from ascir_dump.failures.nodes import input_nodes_for
from ascir_dump.failures.record import OUTSIDE_THE_COMPILER
from ascir_dump.model import Node, dtypes, names
from ascir_dump.readers.inductor.source_lines import SourceLine

_SETS_UP = ("unknown-platform", "op-not-bound", "attribute-not-bound", "incomplete-dump", "unknown-op")
"""The rules whose own remedy is for any user."""
_PARTED_AT_A_REDUCE = ("row-too-long", "reduces-disagree", "full-reduce-not-alone", "concat-of-reduce")
_REFUSES_A_DTYPE = ("dtype-not-on-chip", "script-dtype-refused", "needs-later-cann")
_BY_OP = {"Concat": Cure.NO_CAT, "IndirectLoad": Cure.NO_GATHER, "MatMul": Cure.NO_MATMUL}


def is_from_pytorch(kernel: Kernel) -> bool:
    """Whether the inductor made it. Only that ends a name with a hash, or writes its loop IR into a script."""
    return names.without_hash(kernel.name) != kernel.name or bool(kernel.pytorch and kernel.pytorch.script.loop_ir)


def advised(fault: RuleFault, kernel: Kernel) -> RuleFault:
    """Gives the fault with the model's line, and with a cure in the place of the compiler's own remedy."""
    is_for_all = fault.rule in _SETS_UP or fault.phase in OUTSIDE_THE_COMPILER or fault.help in ASKS_FOR_A_LOG
    if is_for_all or not is_from_pytorch(kernel):
        return fault.model_copy(update={"source_lines": kernel.source_lines})
    is_a_limit = RULES[fault.rule].topic in ("chip", "fusion") or fault.rule == "row-too-long"
    in_script = fault.phase in ("input", None) and kernel.pytorch and fault.file == kernel.pytorch.script.file
    report = None if is_a_limit else TO_TORCH_NPU if in_script else TO_CANN
    upgrade = upgrade_for(fault.fixed_by) or (fault.help if fault.rule == "needs-later-cann" else None)
    cures, lines = advice(kernel, fault.nodes, fault.rule)
    is_general = cures == [Cure.LEAVE_OUT] and not upgrade and fault.cause_known is not False
    notes = [*fault.notes, f"to mend the graph itself: {fault.help}"] if is_general and fault.help else fault.notes
    return fault.model_copy(update={"help": help_text(upgrade or report, cures), "source_lines": lines, "notes": notes})


def advice(kernel: Kernel, nodes: Sequence[str], rule: str = "") -> tuple[list[Cure], list[SourceLine]]:
    """Gives the cures for a fault at these nodes of any stage, and the model's lines that the first comes from."""
    graphs = [root.facts for root in kernel.roots]
    inputs = [(facts, index) for facts in graphs for name in nodes for index in input_nodes_for(name, facts)]
    lines = kernel.pytorch.source_of_node(inputs[0][0].nodes[inputs[0][1]].name) if kernel.pytorch and inputs else []
    return _cures(kernel, inputs, rule), lines or kernel.source_lines


def help_text(first: str | None, cures: Sequence[Cure]) -> str:
    edits = ", or ".join(cure.value for cure in cures)
    return f"{first}. Until then, {edits}" if first else edits


def _cures(kernel: Kernel, inputs: Sequence[tuple[Facts, int]], rule: str) -> list[Cure]:
    if rule == "store-to-two-outputs":
        return [Cure.COMPUTE_ONCE]
    if not inputs:
        return [Cure.LEAVE_OUT]
    facts, index = inputs[0]
    node, x = facts.nodes[index], facts.flow.operand(index)
    if node.op == "Cast" and x and x.dtype and dtypes.is_float(x.dtype) and _makes_truths(kernel, node):
        return [Cure.COMPARE]
    if rule == "op-not-on-chip" and node.op == "Floor":
        return [Cure.FLOOR]
    is_narrow = x is not None and x.dtype in ("f16", "bf16") and node.op != "Cast"
    if rule == "dtype-mismatch" or (rule in _REFUSES_A_DTYPE and is_narrow):
        return [Cure.FLOAT]
    may_overflow = rule == "ub-overflow" or (rule == COMPILE_FAILED and node.kind == "reduce")
    if rule in _PARTED_AT_A_REDUCE or (may_overflow and whole_rows(facts)):
        return _parting(kernel)
    by_option = (_BY_OP[op] for graph, index in inputs if (op := graph.nodes[index].op) in _BY_OP)
    return [next(by_option, Cure.LEAVE_OUT) if kernel.pytorch and kernel.pytorch.from_torch_npu else Cure.LEAVE_OUT]


def _makes_truths(kernel: Kernel, cast: Node) -> bool:
    """Whether a cast stands for `.bool()`. Only the loop IR tells that from `.to(torch.uint8)`."""
    loop_ir = "".join(text for _, text in kernel.pytorch.script.loop_ir) if kernel.pytorch else ""
    return any(y.dtype == "i1" or (y.dtype == "u8" and "torch.uint8" not in loop_ir) for y in cast.outputs)


def _parting(kernel: Kernel) -> list[Cure]:
    """Gives the way to end a kernel at its reduce, or both ways where the folder does not tell the direction."""
    direction = kernel.files.model.direction if kernel.files.model else None
    if direction is None:
        return [Cure.BREAK, Cure.SMALL_KERNELS]
    return [Cure.SMALL_KERNELS if direction == "backward" else Cure.BREAK]
