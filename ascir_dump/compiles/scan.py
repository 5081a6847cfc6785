"""From the paths that a user gives to an inventory. Each file is classified once, by one table of all its kinds."""

import filecmp
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ascir_dump.compiles.code_files import place_code, place_headers, scripts_around
from ascir_dump.compiles.files import place_graphs
from ascir_dump.compiles.inventory import File, Inventory
from ascir_dump.compiles.pytorch.folder import place_models
from ascir_dump.readers.logs import NO_TILING_LINES
from ascir_dump.readers.profiles import is_profile
from ascir_dump.readers.source import ARCHIVE, is_archive

if TYPE_CHECKING:
    from ascir_dump.failures.search import SearchedLog

NO_GRAPH = "holds no graph"
_NEVER_ENTERED = ("__pycache__", "__MACOSX", ".git", ".ipynb_checkpoints")
_BACKUP = re.compile(r"(~|\.bak|\.orig|\.old)$")


class FileKind(NamedTuple):
    names: str
    """A regular expression for the names that tell it."""
    shows_in: Callable[[File], object]
    """Whether a file whose name tells nothing is of this kind, by its contents."""
    place: Callable[[Inventory, list[File]], Inventory]
    """Marks the files that it can use. It sees what the rows above it have placed."""
    if_left: str = "is not used"
    """What is said of a file that it leaves open."""


def _never(file: File) -> bool:
    return False


def _holds_a_graph(file: File) -> bool:
    """Whether a file has a graph. A script in a log with errors is that of a traceback, and belongs to its failure."""
    return file.contents.has_graph and not (file.contents.errors and file.contents.has_script)


def _is_a_profile(file: File) -> bool:
    signs = file.is_named, file.name.endswith(".csv")
    return all(signs) or (any(signs) and file.contents.piped is None and is_profile(file.path))


def _place_profiles(inventory: Inventory, files: list[File]) -> Inventory:
    return inventory.with_files(map(File.used, files), profiles=tuple(file.path for file in files))


def _place_recordings(inventory: Inventory, files: list[File]) -> Inventory:
    if not files:
        return inventory
    from ascir_dump.compiles.recordings import place_recordings

    return place_recordings(inventory, files)


def _place_logs(inventory: Inventory, files: list[File]) -> Inventory:
    """Places the logs, and the failures in them. The errors count also in a log that was taken for its graph."""
    recordings = set(map(os.path.dirname, inventory.recorded_runs))
    inventory = inventory.with_files(_as_a_log(file, is_recorded=file.folder in recordings) for file in files)
    return with_failures(inventory, inventory.searched)


def with_failures(inventory: Inventory, searched: "list[SearchedLog]") -> Inventory:
    """Gives the failed compiles of these logs to their kernels."""
    if not searched:
        return inventory
    from ascir_dump.compiles.failed import join_failures
    from ascir_dump.failures.search import failures_in

    kernels, failures = join_failures(inventory.kernels, failures_in(searched))
    return replace(inventory, kernels=tuple(kernels), failures=(*inventory.failures, *failures))


def _as_a_log(file: File, is_recorded: bool) -> File:
    """Marks a log as used if it tells something. A recording's console does so also by having no errors."""
    contents = file.contents
    if contents.problem:
        return replace(file, reason=contents.problem.message)
    if contents.errors or contents.has_launches or contents.is_front_end_log or is_recorded:
        return file.used()
    return file.unrelated(f"holds no graph and no failed compile, and {NO_TILING_LINES}" if file.is_named else NO_GRAPH)


def _pass_over(inventory: Inventory, files: list[File]) -> Inventory:
    return inventory.with_files(map(File.unrelated, files))


GRAPH = FileKind(r"ascgraph_.*|asc_graph\.py", _holds_a_graph, place_graphs)
BY_PRODUCT = FileKind(
    r"(ge_onnx|py_code|api_param)_.*\.(pbtxt|py|txt)"  # the compiler's
    r"|(benchmark|asc_tiling|fx_graph_\w+|NpuKernel\d+_benchmark)\.py|ir_pre_fusion\.txt"  # PyTorch's
    r"|inductor_\w+\.json|.*\.reference\.json|.*\.prologue\.eager\.py|dedicated_log_torch_trace_.*"
    r"|aot_\w*_debug\.log|fuse_summary\.csv|Model\.csv"
    r"|\.draft-\d+|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini",
    lambda file: file.path.endswith("torchdynamo/debug.log"),
    _pass_over,
)
KINDS = (
    GRAPH,
    FileKind(
        r"output_code.*|ir_post_fusion.*|fx_graph_(transformed|readable)\.py",
        _never,
        place_models,
        "is a copy of one of PyTorch's files, or was renamed: we read output_code.py and ir_post_fusion.txt",
    ),
    FileKind(
        r"asc_kernel.*\.py.*|(kernel|[^.].*_op_kernel.*)\.cpp(\.gz|\.xz|\.bz2|\.zip)?",
        lambda file: file.contents.entry and file.contents.piped is None,
        place_code,
        "is the C++ of a kernel whose graph is not here: give its dumps or its asc_graph.py too",
    ),
    FileKind(r"autofuse_tiling_data\.h", _never, place_headers, "is the header of a kernel whose C++ is not here"),
    FileKind(
        r".*\.launch|recording\.json|recorded_run\.json",
        _never,
        _place_recordings,
        "is a recorded launch of a kernel whose script is not here",
    ),
    BY_PRODUCT,
    FileKind(r"(op_summary|kernel_details).*\.csv", _is_a_profile, _place_profiles),
    FileKind("", lambda file: file.contents.is_log or file.contents.is_front_end_log, _place_logs),
)


def kind_by_name(file: File) -> FileKind | None:
    return next((kind for kind in KINDS if re.fullmatch(kind.names, file.name)), None)


def scan(paths: Iterable[str]) -> Inventory:
    paths = tuple(paths)
    classified = [_classified(file, is_alone=len(paths) == 1) for file in _files(paths)]
    inventory = Inventory(paths, {file.path: file for file, _ in classified})
    for kind in KINDS:
        inventory = kind.place(inventory, [file for file, its_kind in classified if its_kind is kind])
    return inventory


def _files(paths: Sequence[str]) -> Iterable[File]:
    """Lists each file once, however many paths lead to it. A file of C++ brings its scripts along."""
    walked: set[tuple[int, int]] = set()
    real = cache(os.path.realpath)
    files = {(real(f.folder), f.name): f for path in filter(os.path.isdir, paths) for f in _walk(path, walked)}
    for path in (each for given in paths if not os.path.isdir(given) for each in (*scripts_around(given), given)):
        place = real(os.path.dirname(path)), os.path.basename(path)
        files[place] = File(files[place].path if place in files else path, is_named=True, is_found=place in files)
    return files.values()


def _walk(root: str, walked: set[tuple[int, int]]) -> Iterator[File]:
    """Yields the files below a folder. Links are followed, and a folder that two ways lead to is taken once."""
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
            yield File(folder).broken(f"cannot be read: {error.strerror}")
            continue
        if not entries and folder == root:
            yield File(root).unrelated("is an empty folder")
        subfolders = []
        for entry in entries:
            file = File(entry.path, is_found=True)
            try:
                if entry.is_dir():
                    subfolders += [] if entry.name in _NEVER_ENTERED else [entry.path]
                elif entry.is_file():
                    yield file
                elif not (os.path.exists(entry.path) or entry.name.startswith(".")):
                    reason = "is a link to something that is not there"
                    yield replace(file, reason=reason, is_broken=bool(kind_by_name(file)))
                else:
                    yield (file.broken if kind_by_name(file) else file.unrelated)("is not a regular file")
            except OSError as error:
                yield file.broken(f"cannot be read: {error.strerror}")
        folders += reversed(subfolders)


def _classified(file: File, is_alone: bool) -> tuple[File, FileKind | None]:
    """Finds a file's kind. One that cannot be read is an error, and so is a named file that is of no kind.

    A by-product that the user names may hold a graph, as `py_code_*.py` does. If not, it came with others by a `*`.
    """
    if file.reason:
        return file, None
    original = _BACKUP.sub("", file.path)
    with suppress(OSError):
        if original != file.path and not file.is_named and filecmp.cmp(original, file.path, shallow=False):
            return file.unrelated(f"is a copy of {os.path.basename(original)}"), None
    kind = kind_by_name(file) if file.is_found or os.path.isfile(file.path) else None
    if kind is None or (kind is BY_PRODUCT and file.is_named):
        file = file.looked_through()
        otherwise = kind if kind and not is_alone else GRAPH if file.is_named else None
        kind = next((kind for kind in KINDS if kind.shows_in(file)), otherwise)
    if kind:
        return replace(file, reason=kind.if_left), kind
    if is_archive(file.path):
        return file.unrelated(ARCHIVE), None
    problem = file.contents.problem
    return file.broken(problem.message) if problem else file.unrelated(NO_GRAPH), None
