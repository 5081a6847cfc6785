"""Time the commands and the library against baselines, in one run: `python -m benchmarks.run [PART...]`.

The exit status is 1 if a figure is past its budget. Rows that need `../shared/corpus` are left out without it.
"""

import shutil
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import ascir_dump
from benchmarks import inputs
from benchmarks.inputs import EXAMPLES, SOFTMAX
from benchmarks.kernels import kernels
from benchmarks.page import page
from benchmarks.recording import recording
from benchmarks.timing import FLOOR, Figure, best, command, megabytes, once, over_floor

CORPUS = EXAMPLES.parent.parent / "shared" / "corpus"


def graphs(scratch):
    small, edited, large = scratch / "small.txt", scratch / "edited.txt", scratch / "large.txt"
    for file, text in (
        (small, inputs.chain(2_000)),
        (edited, inputs.chain(2_000, True)),
        (large, inputs.chain(20_000)),
    ):
        file.write_text(text)
    typical = next((EXAMPLES / "bias_gelu").glob("*S0G0C0*"))
    for name, budget in (("show", 1.5), ("memory", 2), ("trace", 2)):
        flags = ["-v"] if name == "show" else []
        jobs = (command(name, *flags, file) for file in (typical, small, large))
        floor, start, tenth, whole = (timing.seconds for timing in best(FLOOR, *jobs, rounds=7))
        yield Figure(f"`{name}`, a typical dump", start / floor, budget, "× floor", start)
        if name == "show":
            yield Figure("`show`, 20,000 nodes", whole / floor, 12, "× floor", whole)
            yield Figure("`show`, 20,000 nodes, peak memory", megabytes(name, *flags, large), 500, "MB")
        yield Figure(f"`{name}`, work for 20,000 nodes over that for 2,000", (whole - start) / (tenth - start), 12, "×")
    yield over_floor("`passes`, one kernel", 3, "passes", EXAMPLES / "bias_gelu")
    yield over_floor("`diff`, two graphs of 2,000 nodes", 6, "diff", small, edited)


def report(scratch):
    file, wide = scratch / "report.html", scratch / "wide.json"
    yield over_floor(
        "`report`, 60 dumps", 10, "report", inputs.compile_of(60, scratch / "compile"), "-o", file, rounds=5
    )
    yield Figure("`report`, 60 dumps, size", file.stat().st_size / 2**20, 2, "MiB")
    wide.write_text(inputs.sum_of(2_700))
    yield Figure("`report`, a sum of 2,700 inputs, peak memory", megabytes("report", wide, "-o", file), 1000, "MB")


def folders(scratch):
    yield over_floor("`verify`, a typical compile", 6, "verify", EXAMPLES / "bias_gelu")
    if not CORPUS.is_dir():
        return
    runs, good = CORPUS / "runs", CORPUS / "numbers" / "good"
    floor, check, listed = (t.seconds for t in best(FLOOR, command("check", runs), command("list", runs), rounds=3))
    yield Figure("`check`, 3,293 dumps", check / floor, 40, "× floor", check)
    yield Figure("`list` of the same", listed / check, 1.05, "× `check`", listed)
    copies = [shutil.copytree(runs, scratch / f"copy_{n}", copy_function=shutil.copyfile) for n in range(4)]
    growth = megabytes("check", *copies) / megabytes("check", runs)
    yield Figure("`check`, peak memory for four times the dumps", growth, 1.25, "×")
    check, verify = best(command("check", good), command("verify", good), rounds=1)
    yield Figure("`verify`, 3,961 dumps, CPU time", verify.cpu / check.cpu, 4, "× `check`", verify.cpu)
    slowest = max(ascir_dump.kernels(runs, good, CORPUS / "tiling"), key=lambda k: once(partial(ascir_dump.verify, k)))
    seconds = once(command("verify", slowest.folder)).seconds
    yield Figure("`verify`, the slowest compile of the corpus", seconds, 5, "s")


def pytorch(scratch):
    models = [inputs.model_of(kernels, scratch / f"model_{kernels}") for kernels in (2, 100, 1000)]
    start, tenth, whole = best(*(command("verify", model) for model in models), rounds=2)
    growth = (whole.cpu - start.cpu) / (tenth.cpu - start.cpu)
    yield Figure("`verify`, CPU time for 1,000 PyTorch kernels over that for 100", growth, 12, "×", whole.seconds)
    if not CORPUS.is_dir():
        return
    good = [folder for folder in sorted((CORPUS / "pytorch" / "good").iterdir()) if "2024" not in folder.name]
    check, verify = best(command("check", *good), command("verify", *good), rounds=5)
    yield Figure("`verify`, 97 PyTorch kernels, CPU time", verify.cpu / check.cpu, 4, "× `check`", verify.cpu)
    large = CORPUS / "pytorch" / "good" / "big-rmsnorm-master"
    yield over_floor("`verify`, a PyTorch RMS norm at a real model's size", 10, "verify", large, rounds=5)


def models(scratch):
    folder = inputs.launched(1000, scratch / "launched")
    seconds = once(command("verify", folder, "--log", folder / "plog.txt")).cpu
    yield Figure("`verify`, 1,000 distinct launches, of which 32 are run", seconds, 10, "s")
    if not CORPUS.is_dir():
        return
    real = CORPUS / "models"
    check, verify = best(command("check", real), command("verify", real), rounds=2)
    yield Figure("`verify`, 222 kernels of real models, CPU time", verify.cpu / check.cpu, 5, "× `check`", verify.cpu)
    yield Figure("`verify` of those, peak memory", megabytes("verify", real), 1000, "MB")
    slowest = max(once(partial(ascir_dump.verify, kernel)).cpu for kernel in ascir_dump.kernels(real))
    yield Figure("`verify`, the slowest of them", slowest, 3, "s")
    reduce = command("verify", CORPUS / "kernels/good/r031_transred-3510", "--set", "s0=8192,s1=4096")
    yield Figure("`verify`, a transposed reduce of 8,192 × 4,096", once(reduce).cpu, 3, "s")


def summary(scratch):
    folders = {"the examples": EXAMPLES, "one small kernel": EXAMPLES / "token_mask"}
    folders |= {"222 kernels of real models": CORPUS / "models"} if CORPUS.is_dir() else {}
    for what, path in folders.items():
        check, verify, own = best(*(command(name, path) for name in ("check", "verify", "summary")), rounds=2)
        ratio = own.cpu / (check.cpu + verify.cpu)
        yield Figure(f"The summary of {what}, CPU time", ratio, 1.2, "× `check` and `verify`", own.cpu)


def _peak(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def numbers(scratch):
    x = np.random.default_rng(0).standard_normal((4096, 4096), np.float32)
    cases = {
        "an RMS norm": (
            ascir_dump.load(EXAMPLES / "rms_norm.json"),
            [x, x[0]],
            lambda: x * (1 / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6)) * x[0],
        ),
        "a GELU": (inputs.gelu(), [x], lambda: x / (1 + np.exp(-1.595769121 * (x + 0.044715 * x * x * x)))),
    }
    for name, (graph, arrays, plain) in cases.items():
        ours = partial(ascir_dump.run, graph, arrays)
        theirs, own = best(plain, ours)
        yield Figure(f"`run`, {name} of 16 million elements", own.seconds / theirs.seconds, 1.5, "× NumPy", own.seconds)
        yield Figure(f"`run`, {name}, peak memory", _peak(ours) / _peak(plain), 2, "× NumPy")


def logs(scratch):
    log = scratch / "plog.txt"
    search = [sys.executable, "-c", f"print(sum('[PROF]' in line for line in open({str(log)!r})))"]
    inputs.write_log(log, megabytes=500)
    plain, own = best(search, command("tiling", SOFTMAX, "--log", log), rounds=3)
    yield Figure("`tiling`, a log of 500 MB", own.seconds / plain.seconds, 3, "× a plain search", own.seconds)
    large = megabytes("tiling", SOFTMAX, "--log", log)
    inputs.write_log(log, megabytes=5)
    yield Figure(
        "`tiling`, peak memory over that for 5 MB", large / megabytes("tiling", SOFTMAX, "--log", log), 1.1, "×"
    )
    inputs.write_tiling_lines(log, megabytes=1000)
    plain, own = best(search, command("tiling", inputs.SLOW, "--log", log), rounds=3)
    yield Figure("`tiling`, 1 GB of tiling lines, CPU time", own.cpu / plain.cpu, 4, "× a plain search", own.cpu)
    yield over_floor("`tiling`, 4 × 10¹² elements", 3, "tiling", SOFTMAX, "--set", "s0=4000000000,s1=1000")


def failures(scratch):
    log, script = scratch / "plog.log", EXAMPLES / "failed" / "asc_graph.py"
    search = [sys.executable, "-c", f"print(sum('[ERROR]' in line for line in open({str(log)!r})))"]
    inputs.write_failed_log(log, megabytes=500)
    plain, own = best(search, command("check", log, script), rounds=3)
    yield Figure("`check`, a plog of 500 MB, CPU time", own.cpu / plain.cpu, 3, "× a plain search", own.cpu)
    large = megabytes("check", log, script)
    inputs.write_failed_log(log, megabytes=5)
    yield Figure("`check`, peak memory over that for 5 MB", large / megabytes("check", log, script), 1.1, "×")
    for size in (50, 500):  # only the smaller could also hold a graph
        inputs.write_console_log(log, megabytes=size)
        plain, own, rest = best(search, command("check", log, script), command("check", script), rounds=3)
        title = f"`check`, a console's {size} MB, added CPU time"
        yield Figure(title, (own.cpu - rest.cpu) / plain.cpu, 3, "× a plain search", own.cpu - rest.cpu)
    yield over_floor("`check`, a failed compile", 3, "check", EXAMPLES / "failed")


def profiles(scratch):
    table = scratch / "op_summary.csv"
    loop = [sys.executable, "-c", f"import csv\nfor row in csv.reader(open({str(table)!r}, newline='')): pass"]
    inputs.write_profile(table, rows=1_000_000)
    plain, own = best(loop, command("list", table), rounds=3)
    yield Figure("`list`, a profile of a million rows, CPU time", own.cpu / plain.cpu, 2, "× `csv.reader`", own.cpu)
    large = megabytes("list", table)
    inputs.write_profile(table, rows=50_000)
    yield Figure("`list`, peak memory over that for 50,000 rows", large / megabytes("list", table), 1.1, "×")


PARTS = {
    part.__name__: part
    for part in (
        *(graphs, report, page, folders, pytorch, models, summary),
        *(numbers, kernels, logs, failures, profiles, recording),
    )
}


def main():
    over = False
    print("| What | Measured | Budget | Seconds |\n|---|---|---|---|")
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            for what, value, budget, unit, seconds in PARTS[name](Path(scratch)):
                over |= value > budget
                limit, took = f"{budget} **over**" if value > budget else budget, f"{seconds:.2g}" if seconds else ""
                print(f"| {what} | {value:.3g} {unit} | {limit} | {took} |", flush=True)
    sys.exit(over)


if __name__ == "__main__":
    main()
