"""The report of `run`."""

import math
from os.path import basename

from ascir_dump.documents.run.schema import ArraySummary, RunDocument
from ascir_dump.verification.verdicts import Comparison, cell_text, value_text
from ascir_dump.views.terminal.tables import dump_title, graph_heading, paragraphs
from ascir_dump.words import all_of, bindings_text, count, listing


def run_lines(document: RunDocument, saved: str | None = None) -> list[str]:
    how = "tile by tile" if document.level == "tiled" else "as whole tensors"
    if document.candidates:
        how = f"as the generated C++ of {all_of(document.candidates)}"
    inputs = "the given inputs" if document.seed is None else f"inputs from seed {document.seed}"
    heading = [
        graph_heading(document.graph, document.kernel, document.file),
        f"Run {how}, on {inputs}" + (f", at {bindings_text(document.set)}" if document.set else ""),
    ]
    if document.partners and not document.candidates:
        heading.append(f"With its partners: {listing(map(dump_title, document.partners))}")
    arrays = [line for array in (*document.outputs, *document.nodes) for line in _array_lines(array, bool(saved))]
    remarks = [f"note: the first {entry.kind} comes from `{entry.node}` ({entry.op})" for entry in document.not_finite]
    remarks += [f"note: {note}" for note in document.notes]
    verdicts = [line for own in document.expected for line in _comparison_lines(own, basename(own.against))]
    verdicts += [line for own in document.first_stage for line in _comparison_lines(own, "the first stage")]
    verdicts += [f"wrong: {hazard}" for hazard in document.hazards]
    verdicts += [f"unverified: {reason}" for reason in document.unverified]
    return paragraphs([heading, arrays, remarks, verdicts, [f"Wrote {saved}"] if saved else []])


def _array_lines(array: ArraySummary, brief: bool) -> list[str]:
    facts = (
        [] if array.min is None or array.max is None else [f"from {value_text(array.min)} to {value_text(array.max)}"]
    )
    counts = {"NaN": array.nan, "inf": array.inf, "not written": array.unwritten}
    facts += [f"{number:,} {what}" for what, number in counts.items() if number]
    line = f"{array.name}  {array.dtype or '?'}[{','.join(map(str, array.shape))}]  {'; '.join(facts)}"
    more = ", …" if math.prod(array.shape) - array.unwritten > len(array.first) else ""
    return [line] if brief else [line, f"  {', '.join(map(value_text, array.first))}{more}"]


def _comparison_lines(comparison: Comparison, other: str) -> list[str]:
    within = (
        f"rtol {comparison.rtol:.2g}, atol {comparison.atol:.2g}" if comparison.rtol or comparison.atol else "exact"
    )
    cells, worst = count(comparison.compared, "cell"), comparison.worst
    if worst is None:
        return [f"agrees: {comparison.name} with {other}, in {cells} ({within})"]
    return [
        f"wrong: {comparison.name} differs from {other} in {comparison.differing:,} of {cells} ({within})",
        f"   | the worst: {cell_text(comparison.name, worst.index, worst.found, worst.expected)}",
        *([f"   | {comparison.pattern}"] if comparison.pattern else []),
    ]
