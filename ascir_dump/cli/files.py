"""Reading the graphs of one file, and writing the file that a command is asked for."""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress

from ascir_dump import readers
from ascir_dump.analysis.facts import Facts
from ascir_dump.cli.terminal import message, write
from ascir_dump.errors import InputError
from ascir_dump.model.names import is_compilers_file
from ascir_dump.readers.source import STDIN

_DESCRIPTOR = re.compile(r"/dev/(?:stdout|stderr|fd/)|/proc/[^/]+/fd/")


def open_graphs(path: str, graph_name: str | None) -> list[Facts]:
    if os.path.isdir(path):
        raise InputError("is a folder, and this command takes one of the files in it", file=path)
    dumps = readers.pick(readers.read(path), graph_name)
    for dump in dumps:
        for note in (*dump.notes, *dump.graph.omissions):
            message(f"note: {dump.file}: {note}")
    return [Facts(dump) for dump in dumps]


def write_file(path: str, content: str | memoryview, inputs: Iterable[str]) -> None:
    """Replaces the file in one step, so that a failure leaves the old one whole. `-` is standard output."""
    if path == "-" and isinstance(content, str):
        write(content)
        return
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    existing = _status(path)
    if existing and stat.S_ISREG(existing.st_mode) and (reason := _why_kept(path, existing, inputs)):
        raise InputError(f"{reason}; name another output", file=path)
    try:
        # A device, or a file that the shell has opened for us, is written where it stands: it may be appended to.
        if existing and (not stat.S_ISREG(existing.st_mode) or _DESCRIPTOR.match(os.path.abspath(path))):
            with open(path, "ab") as stream:
                stream.write(data)
        else:
            _replace(os.path.realpath(path), data, existing)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", file=path) from None


def _why_kept(path: str, existing: os.stat_result, inputs: Iterable[str]) -> str | None:
    if any(_is_file(existing, 0 if own in ("-", STDIN) else own) for own in inputs):
        return "is the input, which is never changed"
    if is_compilers_file(os.path.basename(os.path.realpath(path))):
        return "is a file of the compiler's, which is never changed"
    return None if existing.st_mode & 0o222 and os.access(path, os.W_OK) else "is read-only"


def _status(file: str | int) -> os.stat_result | None:
    try:
        return os.stat(file)
    except OSError:
        return None


def _is_file(status: os.stat_result, file: str | int) -> bool:
    other = _status(file)
    return other is not None and os.path.samestat(status, other)


def _replace(target: str, data: bytes | memoryview, existing: os.stat_result | None) -> None:
    draft = f"{os.path.dirname(target)}/.ascir-dump-{os.urandom(6).hex()}"
    try:
        with open(draft, "xb") as stream:
            if existing:
                os.chmod(draft, stat.S_IMODE(existing.st_mode))
            stream.write(data)
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.remove(draft)
