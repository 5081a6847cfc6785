"""From the paths that a user gives to an inventory. Each folder is walked once, and each file is classified once."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from ascir_dump.compiles.code_files import scripts_around
from ascir_dump.compiles.file_kinds import GRAPH, KINDS, NO_GRAPH, FileKind, kind_by_name
from ascir_dump.compiles.inventory import File, Inventory
from ascir_dump.readers.source import ARCHIVE, is_archive

_NEVER_ENTERED = ("__pycache__", "__MACOSX", ".git")


def scan(paths: Iterable[str]) -> Inventory:
    paths = tuple(paths)
    classified = [_classified(file) for file in _files(paths)]
    inventory = Inventory(paths, {file.path: file for file, _ in classified})
    for kind in KINDS:
        inventory = kind.place(inventory, [file for file, own in classified if own is kind])
    return inventory


def _files(paths: Sequence[str]) -> Iterable[File]:
    """Lists each file once, however many paths lead to it. A file of C++ brings its scripts along."""
    walked: set[tuple[int, int]] = set()
    real = cache(os.path.realpath)
    files = {(real(f.folder), f.name): f for path in filter(os.path.isdir, paths) for f in _walk(path, walked)}
    for path in (own for given in paths if not os.path.isdir(given) for own in (*scripts_around(given), given)):
        place = real(os.path.dirname(path)), os.path.basename(path)
        files[place] = File(files[place].path if place in files else path, is_named=True, is_found=place in files)
    return files.values()


def _walk(root: str, walked: set[tuple[int, int]]) -> Iterator[File]:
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
            yield File(folder).broken(f"cannot be read: {error.strerror}")
            continue
        subfolders = []
        for entry in entries:
            file = File(entry.path, is_found=True)
            try:
                if entry.is_dir():
                    subfolders += [] if entry.name in _NEVER_ENTERED else [entry.path]
                elif entry.is_file():
                    yield file
                else:
                    yield (file.broken if kind_by_name(file) else file.unrelated)("is not a regular file")
            except OSError as error:
                yield file.broken(f"cannot be read: {error.strerror}")
        folders += reversed(subfolders)


def _classified(file: File) -> tuple[File, FileKind | None]:
    """What looks like a graph and cannot be read is an error, and so is a named file that is of no kind."""
    if file.reason:
        return file, None
    kind = kind_by_name(file) if file.is_found or os.path.isfile(file.path) else None
    if kind is None:
        file = file.looked_through()
        kind = next((kind for kind in KINDS if kind.shows_in(file)), GRAPH if file.is_named else None)
    if kind:
        return replace(file, reason=kind.if_left), kind
    if is_archive(file.path):
        return file.unrelated(ARCHIVE), None
    problem = file.contents.problem
    return file.broken(problem.message) if problem else file.unrelated(NO_GRAPH), None
