"""`trace`: the loop nest with its bounds and call counts, or one core's run unrolled."""

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.analysis.loops.walk import Step
from ascir_dump.documents.trace import GraphTrace, LoopTrace, NodeTrace, Split
from ascir_dump.views.terminal.tables import graph_heading, number, paragraphs, table
from ascir_dump.words import bindings_text, clip, count


def trace_lines(trace: GraphTrace) -> list[str]:
    lines = [graph_heading(trace.graph, trace.kernel, trace.file)]
    if trace.set:
        lines.append(f"at {bindings_text(trace.set)}")
    lines += [f"note: {note}" for note in trace.notes] + [f"warning: {text}" for text in trace.warnings]
    if not trace.loops:
        return lines
    if trace.unbound:
        lines.append(f"For numbers: {set_hint(trace.unbound)}")
    lines += ["", f"Cores used: {trace.cores}", *table([_split(split) for split in trace.splits])]
    if trace.unrolled is not None:
        nodes = {node.index: node for node in trace.nodes}
        return [*lines, "", f"Run of core {trace.core}", *(_step(step, nodes) for step in trace.unrolled)]

    inputs = [[clip(i.name, 40), *map(", ".join, (i.broadcast, i.reduce, i.non_reduce))] for i in trace.inputs]
    if any(any(row[1:]) for row in inputs):
        rows = [[cell or "-" for cell in row] for row in inputs]
        lines += ["", "Axes of each input", *table([["input", "broadcast", "reduce", "non-reduce"], *rows])]
    return [*lines, "", f"Calls on core {trace.core}", *_nest(trace)]


def estimated(node: NodeTrace) -> str:
    value = node.estimated_calls
    return f"{value:,.2f}" if isinstance(value, float) else number(value, node.estimated_formula)


def _split(split: Split) -> list[str]:
    noun = "block" if split.across_cores else "tile"
    pieces = count(split.pieces.value, noun) if split.pieces.value is not None else f"{split.pieces} {noun}s"
    short = split.last.value is not None and split.last != split.piece
    tail = f", the last of {split.last}" if short else ""
    return [f"{split.axis} = {split.outer} × {split.inner}", f"{split.size} in {pieces} of {split.piece}{tail}"]


def _nest(trace: GraphTrace) -> list[str]:
    """Formulas and reasons are long and shared by many nodes, so they stand below the table, under a letter."""
    footnotes: dict[str, str] = {}

    def footnote(text: str) -> str:
        return footnotes.setdefault(text, f"({_letters(len(footnotes))})")

    def cell(text: str) -> str:
        return text if len(text) <= 14 else footnote(text)

    opened: dict[int, list[LoopTrace]] = {}
    for loop in trace.loops:
        opened.setdefault(loop.first_node, []).append(loop)
    rows, headings = [["", "", "estimated", "calls", ""]], {}
    for node in trace.nodes:
        headings[len(rows)] = [_heading(loop, trace.core) for loop in opened.get(node.index, ())]
        counts = [cell(estimated(node)), cell(number(node.calls, node.calls_formula))]
        explained = node.calls_reason and (node.guard or not node.calls_formula) and not trace.notes
        reasons = [f"estimated: {node.estimated_reason}"] if node.estimated_reason and not trace.notes else []
        reasons += [f"calls: {node.calls_reason}"] if explained else []
        name = f"{'  ' * len(node.loops)}[{node.index}] {clip(node.name, 32)}"
        rows.append([name, node.op, *counts, " ".join(map(footnote, reasons))])
    lines = []
    for position, line in enumerate(table(rows, right=(2, 3))):
        lines += [*headings.get(position, ()), line]
    return paragraphs([lines, [f"  {mark} {text}" for text, mark in footnotes.items()]])


def _letters(position: int) -> str:
    return (_letters(position // 26 - 1) if position >= 26 else "") + chr(ord("a") + position % 26)


def _heading(loop: LoopTrace, core: int) -> str:
    indent = "  " * (loop.depth + 1)
    if loop.block:
        return f"{indent}on core {core} of {loop.trips} (%{loop.axis})"
    return f"{indent}for %{loop.axis} in {loop.trips}"


def _step(step: Step, nodes: dict[int, NodeTrace]) -> str:
    indent = "  " * (step.depth + 1)
    if step.node is not None:
        node = nodes[step.node]
        operands = ", ".join("?" if operand is None else f"[{operand}]" for operand in node.operands)
        call = f"[{step.node}] {node.name} = {node.op}({operands})"
        return f"{indent}if {step.condition}: {call}  # {step.reason}" if step.condition else indent + call
    if step.kind == "loop":
        return f"{indent}for %{step.axis} in {step.value} {{  # not unrolled: {step.reason}"
    if step.kind == "skip":
        return f"{indent}# {step.value} skipped by {'its guard' if step.value == '1' else 'their guards'}"
    return f"{indent}}}" if step.kind == "end" else f"{indent}# %{step.axis} = {step.value}"
