"""Check many kernels on several cores, with only a few of them in memory at a time."""

import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.kernels import Kernel
from ascir_dump.documents.check import CheckDocument, Settings, audit, merged

_FILES_A_BATCH = 50
_MOST_WORKERS = 8


class Batch(NamedTuple):
    report: CheckDocument
    symbols: list[str]
    files: int


def audit_in_batches(kernels: Iterable[Kernel], settings: Settings, parallel: bool) -> Iterator[Batch]:
    """In the order of `kernels`."""
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    if not parallel or workers == 1:
        yield from (_audit(batch, settings) for batch in _batches(kernels))
        return
    from concurrent.futures import Future, ProcessPoolExecutor

    # Ctrl-C is for this process to answer.
    with ProcessPoolExecutor(workers, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)) as pool:
        running: deque[Future[Batch]] = deque()
        for batch in _batches(kernels):
            running.append(pool.submit(_audit, batch, settings))
            if len(running) > 4 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _batches(kernels: Iterable[Kernel]) -> Iterator[list[Kernel]]:
    batch: list[Kernel] = []
    for kernel in kernels:
        batch.append(kernel)
        if sum(len(member.files) for member in batch) >= _FILES_A_BATCH:
            yield batch
            batch = []
    yield batch


def _audit(kernels: list[Kernel], settings: Settings) -> Batch:
    reports, symbols = [], []
    for family in map(Compile, kernels):
        reports.append(audit(family, settings))
        symbols += family.symbols if settings.bindings else []
    return Batch(merged(reports), symbols, sum(len(kernel.files) for kernel in kernels))
