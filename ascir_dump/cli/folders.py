"""Reading the kernels of a folder, and reporting the files in it that could not be read."""

from collections.abc import Iterable, Iterator, Sequence

import click

from ascir_dump.cli.terminal import message, progress
from ascir_dump.compare.catalog import Kernel
from ascir_dump.compare.reading import Family, Unreadable
from ascir_dump.model.stages import FINAL


def families(kernels: Sequence[Kernel], finals_only: bool = False) -> Iterator[Family]:
    """Read one kernel after another. Of a compile that finished, `finals_only` skips the other dumps."""
    sizes = [len(kernel.files) for kernel in kernels]
    for kernel in progress(zip(kernels, sizes, strict=True), sum(sizes), "Reading"):
        finished = finals_only and any(name.label == FINAL for name in kernel.names)
        yield Family(kernel, labels=(FINAL,) if finished else None)


def report_unreadable(files: Iterable[Unreadable]) -> None:
    """The rest of a folder has been dealt with, but the exit status must still say that some of it was unusable."""
    problems = [f"error: {problem}" for problem in files]
    for problem in problems:
        message(problem)
    if problems:
        raise click.exceptions.Exit(2)
