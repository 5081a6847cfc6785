"""Time the commands against the cost of importing their libraries, in one run: `python -m benchmarks.run`.

The exit status is 1 if a figure is past its budget. Rows that need `../shared/corpus` are left out without it.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.inputs import EXAMPLES, chain, compile_of

CORPUS = EXAMPLES.parent.parent / "shared" / "corpus"
RUNS = CORPUS / "runs"
FLOOR = ["-c", "import click, networkx; from pydantic import BaseModel"]
ROUNDS = 15

# A child's peak memory starts from its parent's, so it is taken by a go-between that is itself small.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))"""


class Timing(NamedTuple):
    seconds: float
    floor: float

    @property
    def ratio(self):
        return self.seconds / self.floor


def command(*args):
    return [sys.executable, "-m", "ascir_dump", *map(str, args)]


def once(argv):
    start = time.perf_counter()
    done = subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    if done.returncode > 1 or b"Traceback" in done.stderr:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start


def timed_together(*commands):
    """The best of several rounds. Each round runs the floor and every command, so that a slow spell hits all alike."""
    argvs = [[sys.executable, *FLOOR], *(command(*args) for args in commands)]
    floor, *best = map(min, zip(*([once(argv) for argv in argvs] for _ in range(ROUNDS)), strict=True))
    return [Timing(seconds, floor) for seconds in best]


def timed(*args):
    return timed_together(args)[0]


def megabytes(*args):
    return float(subprocess.check_output([sys.executable, "-c", PEAK, *command(*args)]))


def figures(scratch):
    """(what, figure, budget, unit)"""
    files = {}
    for nodes, edited in ((2_000, False), (2_000, True), (20_000, False)):
        files[nodes, edited] = scratch / f"chain_{nodes}_{edited}.txt"
        files[nodes, edited].write_text(chain(nodes, edited))
    small, large = files[2_000, False], files[20_000, False]
    typical = next((EXAMPLES / "bias_gelu").glob("*S0G0C0*"))

    for name, budget in (("show", 1.5), ("memory", 2), ("trace", 2)):
        flags = ["-v"] if name == "show" else []
        start, tenth, whole = timed_together(*((name, *flags, file) for file in (typical, small, large)))
        yield f"`{name}`, a typical dump", start.ratio, budget, "× floor"
        if name == "show":
            yield "`show`, 20,000 nodes", whole.ratio, 12, "× floor"
            yield "`show`, 20,000 nodes, peak memory", megabytes(name, *flags, large), 500, "MB"
        growth = (whole.seconds - start.seconds) / (tenth.seconds - start.seconds)
        yield f"`{name}`, work for 20,000 nodes over that for 2,000", growth, 12, "×"
    yield "`passes`, one kernel", timed("passes", EXAMPLES / "bias_gelu").ratio, 3, "× floor"
    yield "`diff`, two graphs of 2,000 nodes", timed("diff", small, files[2_000, True]).ratio, 6, "× floor"
    page = scratch / "report.html"
    yield "`report`, 60 dumps", timed("report", compile_of(60, scratch / "compile"), "-o", page).ratio, 10, "× floor"
    yield "`report`, 60 dumps, size", page.stat().st_size / 2**20, 2, "MiB"
    if RUNS.is_dir():
        yield "`check`, 3,293 dumps", timed("check", RUNS).ratio, 40, "× floor"
        copies = [shutil.copytree(RUNS, scratch / f"copy_{n}", copy_function=shutil.copyfile) for n in range(4)]
        growth = megabytes("check", *copies) / megabytes("check", RUNS)
        yield "`check`, peak memory for four times the dumps", growth, 1.25, "×"


def main():
    over = False
    print("| What | Measured | Budget |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for what, figure, budget, unit in figures(Path(scratch)):
            over |= figure > budget
            print(f"| {what} | {figure:.3g} {unit} | {budget}{' **over**' * (figure > budget)} |", flush=True)
    sys.exit(over)


if __name__ == "__main__":
    main()
