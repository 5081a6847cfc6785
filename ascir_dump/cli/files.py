"""Reading the graphs that a command is given, and writing the file that it is asked for."""

import gc
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import click

from ascir_dump import readers
from ascir_dump.analysis.facts import Facts
from ascir_dump.cli.terminal import message, progress
from ascir_dump.compiles.compile import Compile, Unreadable
from ascir_dump.compiles.kernels import Kernel
from ascir_dump.errors import InputError
from ascir_dump.model.labels import FINAL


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


def families(kernels: Sequence[Kernel], finals_only: bool = False) -> Iterator[Compile]:
    """Read one kernel after another. Of a compile that finished, `finals_only` skips the other dumps."""
    sizes = [len(kernel.files) for kernel in kernels]
    for kernel in progress(zip(kernels, sizes, strict=True), sum(sizes), "Reading"):
        finished = finals_only and any(name.label == FINAL for name in kernel.names)
        yield Compile(kernel, labels=(FINAL,) if finished else None)


def report_unreadable(files: Iterable[Unreadable]) -> None:
    """The rest of a folder has been dealt with, but the exit status must still say that some of it was unusable."""
    problems = [f"error: {problem}" for problem in files]
    for problem in problems:
        message(problem)
    if problems:
        raise click.exceptions.Exit(2)
