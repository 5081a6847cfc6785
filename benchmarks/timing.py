"""Time processes and calls side by side, so that a slow spell of the machine hits all alike."""

import resource
import subprocess
import sys
import time
from typing import NamedTuple

FLOOR = [sys.executable, "-c", "import click, networkx; from pydantic import BaseModel"]

# A child's peak memory starts from its parent's, so it is taken by a go-between that is itself small.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))"""


class Figure(NamedTuple):
    what: str
    value: float
    budget: float
    unit: str
    seconds: float | None = None


class Timing(NamedTuple):
    seconds: float
    cpu: float


def command(*args):
    return [sys.executable, "-m", "ascir_dump", *map(str, args)]


def _cpu():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def once(job):
    """A job is a function, or the arguments of a process."""
    start, cpu = time.perf_counter(), _cpu()
    if callable(job):
        job()
    else:
        done = subprocess.run(job, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
        if done.returncode not in (0, 1, 3) or b"Traceback" in done.stderr:
            sys.exit(done.stderr.decode())
    return Timing(time.perf_counter() - start, _cpu() - cpu)


def best(*jobs, rounds=9):
    """The best time of each. Every round runs them all."""
    return [min(times) for times in zip(*([once(job) for job in jobs] for _ in range(rounds)), strict=True)]


def over_floor(what, budget, *args, rounds=9):
    floor, own = best(FLOOR, command(*args), rounds=rounds)
    return Figure(what, own.seconds / floor.seconds, budget, "× floor", own.seconds)


def megabytes(*args):
    return float(subprocess.check_output([sys.executable, "-c", PEAK, *command(*args)]))
