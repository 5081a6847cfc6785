"""Run a function on many kernels, on all cores, with only a few kernels in memory at a time."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

Progress = Callable[[int], AbstractContextManager[Callable[[int], None]]]
"""Opens a progress bar for a number of files. The bar is then told of each few files that are done."""

_MOST_WORKERS = 16
_BATCHES_WORTH_A_POOL = 4
_jobs: list[Callable[[], object]] = []
"""A worker's jobs, one for each batch."""


def no_progress(total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda files: None)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS)


@dataclass(frozen=True)
class Workers:
    count: int = 1
    progress: Progress = no_progress

    def map(
        self, work: Callable[[_Item], _Result], items: Sequence[_Item], files: Callable[[_Item], int], batch: int = 50
    ) -> Iterator[_Result]:
        """Yields the results in order. `batch` is the number of files that are worth sending to another process."""
        total = sum(map(files, items))
        alone = self.count == 1 or len(items) == 1 or total < _BATCHES_WORTH_A_POOL * batch
        batches = list(_batches(items, files, 1 if alone else batch))
        run = partial(_run_batch, work)
        with self.progress(total) as advance:
            for done, results in zip(batches, map(run, batches) if alone else self._pooled(run, batches), strict=True):
                advance(sum(map(files, done)))
                yield from results

    def _pooled(self, run: Callable[[_Item], _Result], batches: list[_Item]) -> Iterator[_Result]:
        """Runs the batches in workers. Each gets all of them as it starts, so what kernels share is sent only once."""
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        others = set(multiprocessing.active_children())
        with ProcessPoolExecutor(min(self.count, len(batches)), None, _start_worker, (run, batches)) as pool:
            try:
                running = deque(pool.submit(_run_job, position) for position in range(len(batches)))
                while running:
                    yield running.popleft().result()
            except BaseException:
                for worker in set(multiprocessing.active_children()) - others:
                    worker.kill()
                raise


def _start_worker(run: Callable[[_Item], object], batches: list[_Item]) -> None:
    """Sets up a worker that leaves Ctrl-C to its parent, and ends with the parent, however that ends."""
    import multiprocessing
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    _jobs[:] = [partial(run, batch) for batch in batches]


def _run_job(position: int) -> Any:
    return _jobs[position]()


def _run_batch(work: Callable[[_Item], _Result], batch: list[_Item]) -> list[_Result]:
    results = [work(item) for item in batch]
    gc.collect(1)  # a compile's dumps refer to each other, and are still young
    return results


def _batches(items: Sequence[_Item], files: Callable[[_Item], int], size: int) -> Iterator[list[_Item]]:
    batch: list[_Item] = []
    held = 0
    for item in items:
        batch.append(item)
        held += files(item)
        if held >= size:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch
