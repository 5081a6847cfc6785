"""Reading the graphs that a command is given, and writing the file that it is asked for."""

import gc
import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from ascir_dump import readers
from ascir_dump.analysis.facts import Facts
from ascir_dump.cli.terminal import message
from ascir_dump.errors import InputError


def open_graphs(path: str, graph_name: str | None) -> list[Facts]:
    if os.path.isdir(path):
        raise InputError("is a folder, and this command takes one of the files in it", file=path)
    gc.disable()  # all that is read from one file stays alive, so a search for garbage would find none
    dumps = readers.pick(readers.read(path), graph_name)
    for dump in dumps:
        for note in dump.notes:
            message(f"note: {dump.file}: {note}")
    return [Facts(dump) for dump in dumps]


def write_file(path: str, text: str, inputs: Iterable[str]) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    exists = os.path.exists(path)
    if exists and any(os.path.exists(source) and os.path.samefile(source, path) for source in inputs):
        raise InputError("is the input, which is never changed; name another output", file=path)
    device = exists and not os.path.isfile(path)
    target = os.path.realpath(path)
    draft = path if device else f"{os.path.dirname(target)}/.ascir-dump-{os.urandom(6).hex()}"
    try:
        with open(draft, "w" if device else "x", encoding="utf-8", newline="\n") as stream:
            if exists and not device:
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
            stream.write(text)
        if not device:
            os.replace(draft, target)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", file=path) from None
    finally:
        if not device:
            with suppress(OSError):
                os.remove(draft)
