"""The report of `verify`."""

import math
import shlex
from collections import Counter
from os.path import basename

from ascir_dump.documents.verify import VerifyDocument
from ascir_dump.model.names import dump_name, short_hash, short_name
from ascir_dump.verification.levels import level_named
from ascir_dump.verification.verdicts import (
    FaultInCode,
    KernelVerdict,
    NumericFault,
    OwnNotFinite,
    PrecisionLoss,
)
from ascir_dump.views.terminal.cells import from_lines, short_statement
from ascir_dump.views.terminal.coverage import left_out, skipped_lines
from ascir_dump.views.terminal.tables import dump_title, paragraphs
from ascir_dump.words import all_of, bindings_text, count, file_and_line, listing

_MOST_REASONS = 3
_MOST_NAMED = 20
_TILES = {
    "source": "the constant tiles",
    "either": "the predicted tiles",
    "log": "the logged tiles",
    "predicted": "the predicted tiles",
    "largest": "the largest tiles",
    "set": "the tiles",
}


def verify_lines(document: VerifyDocument) -> list[str]:
    kernels = document.kernels
    told = [(fault.launch, fault_lines(kernel, fault)) for kernel in kernels for fault in kernel.faults]
    told += [(own.launch, _not_finite_lines(kernel, own)) for kernel in kernels for own in kernel.not_finite]
    parts = [lines for _, lines in sorted(told, key=lambda pair: pair[0].order if pair[0] else math.inf)]
    parts += [_warning_lines(kernel, warning) for kernel in kernels for warning in kernel.warnings]
    for kernel in kernels:
        title = f"warning: the generated kernel of {kernel.kernel} may be wrong"
        parts += [[title, f"  --> {own.file}:{own.line}", f"   | {own.message}"] for own in kernel.code_warnings]
    rest = [*(f"unverified: {gap.file} {gap.reason}" for gap in document.unverified), *_unverified(kernels)]
    if len(kernels) <= _MOST_NAMED:
        rest += [_agreement(kernel) for kernel in kernels if kernel.verdict == "agrees"]
    notes: dict[str, list[str]] = {}
    for kernel in kernels:
        for note in kernel_notes(kernel):
            notes.setdefault(note, []).append(short_hash(kernel.kernel))
    rest += [f"note: {listing(dict.fromkeys(names), 2)}: {note}" for note, names in notes.items()]
    return paragraphs([*parts, rest + skipped_lines(document.skipped), [summary(document)]])


def kernel_notes(kernel: KernelVerdict) -> list[str]:
    sampled = ["only a sample of its cells was computed: it has many cells or tiles"] if kernel.sampled else []
    return kernel.notes + sampled


def kernel_summary(kernel: KernelVerdict) -> str:
    if kernel.verdict == "differs":
        builds = all(fault.generated is None or fault.generated.builds for fault in kernel.faults)
        what = "It computes wrong numbers" if builds else "Its C++ would not build"
        return f"{what}: {count(len(kernel.faults), 'fault')}."
    if kernel.verdict == "unverified":
        return f"Its numbers are unverified: {kernel.unverified[0].reason if kernel.unverified else 'no dump was run'}."
    if "front-end" in kernel.levels:
        return f"It computes what PyTorch's loop IR says, in {all_of(_links(kernel))}."
    what = "What ran computes" if kernel.only_logged else f"All {count(kernel.verified, 'dump')} compute"
    return f"{what} the same as the first stage."


def _links(kernel: KernelVerdict) -> list[str]:
    """Names the links that were run in full."""
    return list(dict.fromkeys(level_named(level).link.title for level in kernel.levels))


def _agreement(kernel: KernelVerdict) -> str:
    at = f", at {bindings_text(kernel.set)}" if kernel.set else ""
    shapes = f" at {listing((f'({bindings_text(shape)})' for shape in kernel.launches), 3)}" if kernel.set else ""
    if kernel.only_logged:
        return f"agrees: {kernel.kernel}: what ran{shapes} computes the same as the first stage"
    at += f"; and what the log shows to have run{shapes}" if kernel.launches else ""
    if "front-end" in kernel.levels:
        return f"agrees: {short_hash(kernel.kernel)}: {', '.join(_links(kernel))}{at}"
    code = f" and the C++ of {count(kernel.candidates_run, 'candidate')}" if kernel.candidates_run else ""
    return f"agrees: {kernel.kernel}: {count(kernel.verified, 'dump')}{code}{at}"


def _unverified(kernels: list[KernelVerdict]) -> list[str]:
    """Says why kernels are unverified. A reason that is the only one of many kernels is said once."""
    alike: dict[object, list[KernelVerdict]] = {}
    for position, kernel in enumerate(kernels):
        reasons = {entry.reason for entry in kernel.unverified}
        alike.setdefault(reasons.pop() if len(reasons) == 1 else position, []).append(kernel)
    lines = []
    for reason, own in alike.items():
        if len(own) > 2:
            names = listing((short_hash(kernel.kernel) for kernel in own), 2)
            lines.append(f"unverified: {count(len(own), 'kernel')} ({names}): {reason}")
        else:
            lines += [line for kernel in own for line in unverified_lines(kernel)]
    return lines


def unverified_lines(kernel: KernelVerdict) -> list[str]:
    files: dict[str, list[str]] = {}
    for entry in kernel.unverified:
        files.setdefault(entry.reason, []).append(entry.file)
    lines = [
        f"unverified: {kernel.kernel}{_where(own)}: {reason}" for reason, own in list(files.items())[:_MOST_REASONS]
    ]
    if len(files) > _MOST_REASONS:
        lines.append(f"unverified: {kernel.kernel}: {len(files) - _MOST_REASONS} more reasons, which --json lists")
    return lines


def _where(files: list[str]) -> str:
    """Names the dumps among these paths. A folder is not named."""
    named = [dump_title(file) for file in files if "." in basename(file).strip(".")]
    return f", {listing(named, 3)}" if named else ""


def _candidate(file: str) -> str:
    name = dump_name(basename(file))
    return short_name(name.graph) if name else basename(file)


def fault_title(kernel: KernelVerdict, fault: NumericFault) -> str:
    names = {"kernel": kernel.kernel, "short_name": short_hash(kernel.kernel), "stage": fault.stage}
    heading = level_named(fault.level).heading.format_map(names)
    if fault.generated is None:
        return heading
    what = "would not build" if not fault.generated.builds else "computes something else" if fault.cell else "fails"
    return f"{heading} {what}"


def fault_lines(kernel: KernelVerdict, fault: NumericFault) -> list[str]:
    place = file_and_line(fault.file, fault.line)
    if fault.generated and fault.generated.candidate:
        place += f", candidate {fault.generated.candidate}"
    lines = [f"wrong: {fault_title(kernel, fault)}", *from_lines(fault.source_lines), f"  --> {place}"]
    lines += [f"   | {text}" for text in (statement_text(kernel, fault), fault.message) if text]
    if seen := seen_text(fault):
        lines.append(f"   | {seen}")
    lines += [f"   = note: {note}" for note in fault_notes(fault)]
    lines += [f"   = help: {fault.help}"] if fault.help else []
    return lines + [f"   = help: ascir-dump {shlex.join(command)}" for command in (fault.run, fault.slice) if command]


def seen_text(fault: NumericFault) -> str:
    """Words the wrong cell, and the sizes at which it is wrong."""
    at = f"at {bindings_text(fault.set)}" if fault.set else None
    return ", ".join(filter(None, [fault.cell.text if fault.cell else None, at, fault.inputs]))


def statement_text(kernel: KernelVerdict, fault: NumericFault) -> str | None:
    """Quotes the line of C++ or the call that is at fault."""
    if fault.generated:
        return short_statement(fault.code or "")
    return fault.code and fault.code.replace(kernel.kernel, short_hash(kernel.kernel))


def _not_finite_lines(kernel: KernelVerdict, own: OwnNotFinite) -> list[str]:
    article = "an" if own.kind == "inf" else "a"
    return [
        f"warning: the model itself makes {article} {own.kind} in {short_hash(kernel.kernel)}",
        *from_lines(own.source_lines),
        f"  --> {own.launch.file}",
        f"   | {own.message}",
        "   = note: PyTorch's loop IR gives it too on these inputs, so the kernel is right",
    ]


def fault_notes(fault: NumericFault) -> list[str]:
    sentences = [f"it shows in {fault.launch.text}"] if fault.launch else []
    if fault.generated:
        return sentences + _code_notes(fault, fault.generated) + tile_notes(fault)
    sentences += [*fault.notes, *([f"only if {fault.only_if}"] if fault.only_if else [])]
    sentences += tile_notes(fault)
    sentences += filter(None, [level_named(fault.level).cause])
    finals = count(fault.all_candidates, "final candidate")
    if fault.candidates:
        sentences.append(
            f"inherited by {len(fault.candidates)} of {finals}: {listing(map(_candidate, fault.candidates))}"
        )
    if fault.also_in:
        sentences.append(f"the same fault begins in {listing(map(dump_title, fault.also_in), 3)}")
    if fault.nodes[1:]:
        sentences.append(f"look also at {listing(f'`{name}`' for name in fault.nodes[1:])}")
    return sentences


def tile_notes(fault: NumericFault) -> list[str]:
    """Says whether a real launch is affected."""
    if fault.generated and (is_affected := fault.generated.in_real_launch) is not None:
        return [f"your real launch is {'affected' if is_affected else 'not affected'}"]
    outcomes = {True: "are affected", False: "are not affected", None: "could not be run"}
    return [
        f"{_TILES[own.sizes_from]} of {_candidate(own.candidate)} ({bindings_text(own.sizes)}) {outcomes[own.wrong]}"
        + (", in a sample of the cells" if own.sampled and own.wrong is False else "")
        for own in fault.tiles
        if own.sizes
    ]


def _code_notes(fault: NumericFault, code: FaultInCode) -> list[str]:
    sentences = ["that cell comes from bytes that were freed or never written"] if code.reads_junk else []
    if code.in_library:
        sentences.append("the call is right, so the fault is in the chip's library")
    elif code.graph_is_right is None:
        sentences.append("the compiler's dumps would tell whether a pass or code generation is at fault")
    elif code.graph_is_right:
        sentences.append("the graph is right, so the fault is in code generation")
    else:
        sentences.append("the candidate's final graph is wrong too")
    if len(fault.candidates) > 1:
        where = f"{len(fault.candidates)} of {count(fault.all_candidates, 'candidate')}"
        if code.other_lines or not code.builds:
            lines = f" (see also {'lines' if code.other_lines[1:] else 'line'} {listing(code.other_lines, 4)})"
            names = listing(map(_candidate, fault.candidates))
            sentences.append(f"found in {where}: {names}{lines if code.other_lines else ''}")
        else:
            sentences.append(f"it lies in one of {listing(map(_candidate, fault.candidates))}, which ran together")
    if fault.nodes[1:]:
        sentences.append(f"look also at {listing(f'`{name}`' for name in fault.nodes[1:])}")
    return sentences


def _warning_lines(kernel: KernelVerdict, warning: PrecisionLoss) -> list[str]:
    return [
        f"warning: {kernel.kernel} loses precision from stage {warning.stage} on",
        f"  --> {warning.file}",
        f"   | {warning.message}",
        f"   = note: this stage made {listing((f'`{name}`' for name in warning.nodes), 3)} compute in a narrow float",
    ]


def summary(document: VerifyDocument) -> str:
    kernels = document.kernels
    verdicts = Counter[str](kernel.verdict for kernel in kernels)
    words = {
        "differs": ("differs", "differ"),
        "agrees": ("agrees", "agree"),
        "unverified": ("is unverified", "are unverified"),
    }
    said = [
        f"{verdicts[key]} {one if verdicts[key] == 1 else many}" for key, (one, many) in words.items() if verdicts[key]
    ]
    ran, total = sum(kernel.verified for kernel in kernels), sum(kernel.dumps for kernel in kernels)
    clauses = [f"Of {count(len(kernels), 'kernel')}, {', '.join(said)}", f"{ran:,} of {count(total, 'dump')} run"]
    if candidates := sum(kernel.candidates_run for kernel in kernels):
        clauses.append(f"the C++ of {count(candidates, 'candidate')} run")
    if document.unverified:
        clauses.append(f"{count(len(document.unverified), 'file')} not judged")
    if warnings := sum(len(own.warnings) + len(own.code_warnings) + len(own.not_finite) for own in kernels):
        clauses.append(count(warnings, "warning"))
    return "; ".join(clauses + left_out(document.unreadable, document.skipped)) + "."
