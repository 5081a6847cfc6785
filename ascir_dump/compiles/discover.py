"""From the paths that a user gives to kernels. Each folder is walked once, and each file in it is accounted for."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ascir_dump.compiles.code_files import is_code_file, scripts_around, with_code
from ascir_dump.compiles.kernels import KernelFiles, join_scripts, kernels_in, lone_file
from ascir_dump.compiles.neighbours import KNOWN_FOLDERS, classify, head, holds_a_graph
from ascir_dump.compiles.problems import Skipped, Unreadable
from ascir_dump.errors import InputError
from ascir_dump.model.names import dump_name
from ascir_dump.readers.detect import looks_like_a_graph
from ascir_dump.readers.logs import is_log, log_blocks, looks_like_a_log
from ascir_dump.readers.source import STDIN, bytes_of

if TYPE_CHECKING:
    from ascir_dump.failures.record import Failure
    from ascir_dump.failures.search import SearchedLog

_NO_GRAPH = "is the C++ of a kernel whose graph is not here: give its dumps or its asc_graph.py too"
_ONLY_A_LOG = "is a log with no failed compile: --log takes its launches"
_ONLY_A_PROFILE = "is a table, which `list`, `tiling` and `report` read as a profile"


@dataclass
class Found:
    paths: list[str]
    kernels: list[KernelFiles] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    profiles: list[str] = field(default_factory=list)
    no_graphs: set[str] = field(default_factory=set)
    """The logs and profiles among the paths that have no dump printed in them."""
    inputs: list[str] = field(default_factory=list)
    """Every file that is a graph or one of the compiler's by-products. No command may write over one."""
    dropped: list[str] = field(default_factory=list)
    """The names of the kernels that --kernel has left out."""
    picked: bool = False
    """Whether --kernel was given."""
    code_files: list[str] = field(default_factory=list)
    searched: list["SearchedLog"] = field(default_factory=list)
    """The logs that have errors of the compiler."""
    unread_logs: list[Unreadable] = field(default_factory=list)
    """Those that lie in a folder. They are skipped, but `check` cannot tell that they hold no failure."""
    failures: list["Failure"] = field(default_factory=list)
    """The failed compiles whose graph is not here. The others are with their kernels."""


def discover(paths: Iterable[str]) -> Found:
    """A dump that is given by name brings its kernel along, so that its parent and its bodies are at hand."""
    found = Found(list(paths))
    walked: set[tuple[int, int]] = set()
    for path in filter(os.path.isdir, found.paths):
        _walk(path, found, walked)
    named_code = [path for path in found.paths if is_code_file(path) and os.path.isfile(path)]
    graphs = [own for path in found.paths for own in (scripts_around(path) if path in named_code else [path])]
    files = {os.path.abspath(path): path for path in graphs if not os.path.isdir(path)}
    for path in files.values():
        _note_evidence(path, found)
        if (path in found.logs or path in found.profiles) and not holds_a_graph(path):
            found.no_graphs.add(path)
    seen = {os.path.abspath(file.path) for kernel in found.kernels for file in kernel.files} if files else set()
    by_folder: dict[str, list[str]] = {}
    for path in (path for absolute, path in files.items() if absolute not in seen):
        folder, name = os.path.split(path)
        if dump_name(name) and os.path.isfile(path):
            by_folder.setdefault(folder, []).append(name)
        else:
            found.kernels.append(lone_file(path))
    for folder, names in by_folder.items():
        found.kernels += _kernels_around(folder, names)
    evidence = [kernel for kernel in found.kernels if kernel.files[0].path in found.no_graphs]
    graphs_only = join_scripts([kernel for kernel in found.kernels if kernel.files[0].path not in found.no_graphs])
    found.kernels, unclaimed = with_code(graphs_only, [*named_code, *found.code_files])
    found.skipped += [Skipped(file=file, reason=_NO_GRAPH) for file in unclaimed if file not in named_code]
    found.unreadable += [
        Unreadable(file=f, message=_NO_GRAPH) for f in named_code if f in unclaimed or not found.kernels
    ]
    found.kernels += evidence
    _add_failures(found)
    _set_aside_evidence(found)
    found.inputs += [file for kernel in found.kernels for file in kernel.code]
    found.inputs += [file.path for kernel in found.kernels if not kernel.whole for file in kernel.files]
    return found


def _walk(root: str, found: Found, walked: set[tuple[int, int]]) -> None:
    """Links are followed, and a folder that two ways lead to is taken once."""
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in walked:
                continue
            walked.add((status.st_dev, status.st_ino))
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            found.unreadable.append(Unreadable(file=folder, message=f"cannot be read: {error.strerror}"))
            continue
        graphs, subfolders = [], []
        for entry in entries:
            try:
                if entry.is_dir():
                    subfolders += [] if entry.name in KNOWN_FOLDERS else [entry.path]
                    continue
                verdict, regular = classify(entry), entry.is_file()
            except OSError as error:
                found.unreadable.append(Unreadable(file=entry.path, message=f"cannot be read: {error.strerror}"))
                continue
            if verdict.kind != "skipped":
                found.inputs.append(entry.path)
            if regular:
                _note_evidence(entry.path, found)
            if regular and is_code_file(entry.name):
                found.code_files.append(entry.path)
            elif verdict.kind == "graph" and regular:
                graphs.append(entry.name)
            elif verdict.kind == "graph":
                found.unreadable.append(Unreadable(file=entry.path, message="is not a regular file"))
            elif verdict.kind == "skipped":
                found.skipped.append(Skipped(file=entry.path, reason=verdict.reason))
        for kernel in kernels_in(folder, graphs):
            if clash := kernel.clash:
                found.unreadable.append(Unreadable(file=folder, message=clash))
            else:
                found.kernels.append(kernel)
        folders += reversed(subfolders)


def _note_evidence(path: str, found: Found) -> None:
    if path.endswith(".csv"):
        found.profiles.append(path)
    elif not path.endswith((".py", ".cpp", ".h", ".json")) and not dump_name(os.path.basename(path)) and is_log(path):
        found.logs.append(path)


def _add_failures(found: Found) -> None:
    """A log that has errors of the compiler is neither a graph nor skipped, unless a dump is printed in it."""
    piped = _read_piped(found)
    if not (found.logs or looks_like_a_log(piped)):
        return
    from ascir_dump.compiles.failed import join_failures, search_piped
    from ascir_dump.failures.search import failures_in, search

    searched = [search_piped(piped)] if looks_like_a_log(piped) else []
    for path in dict.fromkeys(found.logs):
        try:
            searched.append(search(path, log_blocks(path)))
        except InputError as error:
            problems = found.unreadable if path in found.paths else found.unread_logs
            problems.append(Unreadable(file=path, line=error.line, message=error.message))
    found.searched = [log for log in searched if log.parts or log.harmless]
    unusable = {file.file for file in found.unreadable}
    used = {log.file for log in found.searched} | unusable
    with_script = {log.file for log in searched if any(part.script for part in log.parts)} | unusable

    def is_only_a_log(kernel: KernelFiles) -> bool:
        file = STDIN if kernel.piped else kernel.files[0].path
        if file not in used or file in with_script:
            return file in used
        if b"ascir.HintGraph(" in (kernel.piped or head(file).encode()):
            return True
        return not looks_like_a_graph(kernel.piped) if kernel.piped else file in found.no_graphs

    found.unread_logs = [log for log in found.unread_logs if any(log.file == file.file for file in found.skipped)]
    causes = {log.file: Skipped(file=log.file, reason=log.message) for log in found.unread_logs}
    found.skipped = [causes.get(file.file, file) for file in found.skipped if file.file not in used]
    found.inputs += [log.file for log in found.searched]
    kernels = [kernel for kernel in found.kernels if not is_only_a_log(kernel)]
    found.kernels, found.failures = join_failures(kernels, failures_in(found.searched))


def _set_aside_evidence(found: Found) -> None:
    """A log or a profile that is named beside graphs is no broken graph."""
    reasons = dict.fromkeys(found.logs, _ONLY_A_LOG) | dict.fromkeys(found.profiles, _ONLY_A_PROFILE)
    aside = [kernel.files[0].path for kernel in found.kernels if kernel.files[0].path in found.no_graphs]
    if len(aside) < len(found.kernels):
        found.kernels = [kernel for kernel in found.kernels if kernel.files[0].path not in aside]
        found.skipped += [Skipped(file=file, reason=reasons[file]) for file in aside]


def _read_piped(found: Found) -> bytes:
    """Standard input can be read only once, and may be a log or a graph."""
    for position, kernel in enumerate(found.kernels):
        if kernel.files[0].path == "-":
            with suppress(InputError):  # which is told when the kernel is read
                found.kernels[position] = replace(kernel, piped=(data := bytes_of("-")))
                return data
    return b""


def _kernels_around(folder: str, given: list[str]) -> list[KernelFiles]:
    try:
        beside = [entry.name for entry in os.scandir(folder or ".") if dump_name(entry.name) and entry.is_file()]
    except OSError:
        beside = []
    wanted = {os.path.join(folder, name) for name in given}
    kernels: list[KernelFiles] = []
    for kernel in kernels_in(folder, {*beside, *given}):
        own = [file.path for file in kernel.files if file.path in wanted]
        if own and kernel.clash:
            kernels += map(lone_file, own)
        elif own:
            kernels.append(kernel.narrowed_to(wanted))
    return kernels
