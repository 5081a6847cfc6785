"""What a command did not look at. A clean verdict names it, and counts it in its last line."""

from collections import Counter
from collections.abc import Sequence

from ascir_dump.compiles import Skipped, Unreadable
from ascir_dump.documents.request import FolderDocument, LaunchesDocument
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.words import count

_MOST_NAMED = 3


def skipped_lines(skipped: Sequence[Skipped], lister: str | None = "--json") -> list[str]:
    """Names skipped files, the rarest reasons first. `lister` is the option that lists all; None to do so here."""
    reasons = Counter(file.reason for file in skipped)
    shown = sorted(skipped, key=lambda file: reasons[file.reason])[: _MOST_NAMED if lister else None]
    lines = [f"skipped: {file.file} {file.reason}" for file in shown]
    if len(skipped) > len(shown):
        lines.append(f"skipped: {count(len(skipped) - len(shown), 'more file')}, which {lister} lists")
    return lines


def unreadable_lines(unreadable: Sequence[Unreadable]) -> list[str]:
    """Names the unreadable files. What holds for many of them is said once."""
    by_message: dict[str, list[Unreadable]] = {}
    for file in unreadable:
        by_message.setdefault(file.message, []).append(file)
    lines = []
    for files in by_message.values():
        if len(files) <= _MOST_NAMED or any(file.line for file in files):
            lines += [f"error: {file}" for file in files]
        else:
            lines.append(f"error: {files[0]} (and so for {len(files) - 1:,} more files, which --json lists)")
    return lines


def left_out(unreadable: Sequence[Unreadable], skipped: Sequence[Skipped]) -> list[str]:
    clauses = [f"{count(len(unreadable), 'file')} could not be read"] if unreadable else []
    return clauses + ([f"{count(len(skipped), 'file')} skipped"] if skipped else [])


def with_coverage(lines: list[str], document: FolderDocument) -> list[str]:
    """Adds what was left out to a view that has no last line of its own."""
    if lines and isinstance(document, LaunchesDocument):
        lines = paragraphs([lines, [f"note: {omission}" for omission in document.left_out]])
    if not lines or not (clauses := left_out(document.unreadable, document.skipped)):
        return lines
    return paragraphs([lines, [*skipped_lines(document.skipped), "; ".join(clauses) + "."]])
