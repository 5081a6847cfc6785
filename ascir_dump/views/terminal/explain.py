"""`explain`: one node on one screen."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.documents.explain import Access, Explanation, IndirectAccess, NodeRef, Stored, Value
from ascir_dump.readers.inductor.source_lines import SourceLine
from ascir_dump.views.terminal.cells import from_lines, short_statement
from ascir_dump.views.terminal.tables import cells, names_kernel, number, table
from ascir_dump.views.terminal.trace import estimated
from ascir_dump.words import bindings_text, clip, file_and_line, listing

Row = tuple[str, str]

_LONGEST_REPEATED = 14  # a longer cell that equals its left neighbour is not spelled out again


def explain_lines(node: Explanation, width: int, origins: Sequence[SourceLine] = ()) -> list[str]:
    place = file_and_line(node.file, node.line)
    lines = [f"[{node.index}] {node.name} : {node.op}", *from_lines(origins), f"  --> {place}"]
    if not names_kernel(node.graph, node.kernel, node.file):
        lines.append(f"  in kernel {node.kernel}")
    if node.inside:
        lines.append(f"  in the body of {node.inside}")
    lines += [f"warning: {text}" for text in node.warnings]
    if node.set:
        lines.append(f"  at {bindings_text(node.set)}")
    if node.unbound:
        lines.append(f"  For numbers: {set_hint(node.unbound)}")
    return lines + detail_lines(node, width)


def detail_lines(node: Explanation, width: int) -> list[str]:
    lines = [*_side_by_side(node, width), "", *(f"  {label:11} {text}" for label, text in _rows(node))]
    if node.body is not None:
        lines += ["", "Body"]
        for step in node.body:
            call = f"{step.op}({', '.join(step.operands)})"
            lines.append(f"  {step.writes or step.name} = {call} → {step.dtype or '?'}")
    if node.code:
        lines += ["", f"C++ in {node.code[0].file}"]
        lines += [f"  {line.line:>5}  {short_statement(line.text, max(width - 9, 40))}" for line in node.code]
    return lines + [f"note: {note}" for note in node.notes]


def _side_by_side(node: Explanation, width: int) -> list[str]:
    """Gives each operand and result a column. Those that do not fit go into a further table."""
    values = [(f"in {port}", value) for port, value in enumerate(node.operands)]
    values += [("out" if len(node.results) == 1 else f"out {port}", value) for port, value in enumerate(node.results)]
    groups: list[list[tuple[str, Value]]] = []
    for value in values:
        if groups and max(map(cells, _table([*groups[-1], value]))) <= width:
            groups[-1].append(value)
        else:
            groups.append([value])
    return [line for group in groups for line in ("", *_table(group))]


def _table(values: list[tuple[str, Value]]) -> list[str]:
    """Tabulates repeats and strides within one call. The address formula has those outside it."""
    columns = []
    for _, value in values:
        tiled = any(dim.vectorized_stride for dim in value.dimensions)
        strides = {dim.axis: dim.vectorized_stride if tiled else dim.stride for dim in value.dimensions}
        columns.append(
            {d.axis: f"{d.repeat} @ {strides[d.axis]}" if strides[d.axis] else d.repeat for d in value.dimensions}
        )
    vectorized = {dim.axis for _, value in values for dim in value.dimensions if dim.vectorized_stride}
    axes = dict.fromkeys(axis for column in columns for axis in column)
    for axis in axes:
        for left, right in reversed(list(pairwise(columns))):
            if len(right.get(axis, "")) > _LONGEST_REPEATED and right[axis] == left.get(axis):
                right[axis] = "same"
    return table(
        [
            ["repeat @ stride" if axes else "", *(f"{title}: {clip(value.name, 18)}" for title, value in values)],
            ["dtype", *(value.dtype or "?" for _, value in values)],
            *([f"{a} (vector)" if a in vectorized else a, *(column.get(a, "") for column in columns)] for a in axes),
        ]
    )


def _rows(node: Explanation) -> Iterator[Row]:
    yield from (("attribute", f"{key} = {value}") for key, value in sorted(node.attrs.items()))
    if node.broadcasts:
        yield "broadcasts", ", ".join(node.broadcasts)
    if node.reduces:
        yield "reduces", ", ".join(node.reduces)
    if node.permutes:
        yield "permutes", " → ".join(f"({', '.join(order)})" for order in node.permutes)
    if node.access:
        yield from _access(node.access, "writes" if node.op == "Store" else "reads")
    if node.indirect:
        yield from _indirect(node.indirect)
    if node.op != "Store":
        yield from (
            ("result", f"{y.name}: {y.layout}" if len(node.results) > 1 else y.layout) for y in node.results if y.layout
        )
    yield "producers", _refs(node.producers)
    yield "consumers", _refs(node.consumers)
    yield from (("storage", stored_text(y.storage)) for y in node.results if y.storage)
    yield from (("scratch", stored_text(scratch)) for scratch in node.scratch)
    if run := node.run:
        if run.loops or run.calls is not None:
            yield "loops", " > ".join(run.loops) or "none"
        if run.calls_reason and run.calls_reason == run.estimated_reason:
            yield "calls", f"cannot tell: {run.calls_reason}"
        else:
            why = run.guard if run.calls_formula else run.calls_reason
            yield "calls", _because(f"{number(run.calls, run.calls_formula)} on core 0", why)
            yield "estimated", _because(f"{estimated(run)} on each core", run.estimated_reason)


def _because(text: str, reason: str | None) -> str:
    return f"{text} ({reason})" if reason else text


def _refs(refs: list[NodeRef]) -> str:
    return listing((f"[{ref.index}] {ref.name}" for ref in refs), 12) or "none"


def _where(where: dict[str, str]) -> Iterator[Row]:
    return (("", f"where {name} = {formula}") for name, formula in where.items())


def _access(access: Access, verb: str) -> Iterator[Row]:
    yield verb, f"{access.tensor}[{access.address or '?'}]"
    yield from _where(access.where)
    size = access.tensor_elements
    whole = f"its {size}" if size.value is not None or size.formula else "a tensor whose size is not recorded"
    yield "range", f"elements {access.first} to {access.last} of {whole}"
    yield "each call", access.layout


def _indirect(access: IndirectAccess) -> Iterator[Row]:
    yield "first", f"i = {access.index_tensor}[{access.index_address or '?'}]"
    yield "then", f"{access.table}[{access.table_address or '?'}]"
    yield from _where(access.where)


def stored_text(stored: Stored) -> str:
    home = f"{stored.container} {stored.position.upper()}" if stored.position else stored.container
    size = number(stored.bytes.value, stored.bytes.formula)
    parts = [home, f"{size} B", f"lives [{stored.first}..{'?' if stored.last is None else stored.last}]"]
    parts += [f"in place of {stored.in_place_of}"] if stored.in_place_of else []
    parts += [f"pinned ({stored.pinned})"] if stored.pinned else []
    return ", ".join(parts)
