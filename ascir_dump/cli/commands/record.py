import glob
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

import click

from ascir_dump.cli.terminal import message
from ascir_dump.compiles.recordings import NO_KERNEL, gaps_of
from ascir_dump.readers.recording import RUN, SUFFIX, RecordedRun, RecordingSummary, read_summary
from ascir_dump.recording import recorder
from ascir_dump.recording.session import Pick, record
from ascir_dump.words import count

_EXAMPLES = """\b
Examples:
  ascir-dump record -o run -- python train.py --steps 20
  ascir-dump record -o run --limit 8GB -- torchrun --nproc-per-node 8 train.py
  ascir-dump record -o run --launch 5a3d71:100-104 -- python train.py
"""
_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}


def _bytes(context: click.Context, option: click.Parameter, text: str) -> int:
    if not (size := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([KMGT]?)B?", text.upper())):
        raise click.BadParameter("give a size such as 500MB or 8GB")
    return int(float(size[1]) * _UNITS[size[2]])


def _picks(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[Pick]:
    picks = []
    for text in texts:
        pick = re.fullmatch(r"(?:(\w*):)?([1-9][0-9]{0,11})(?:-([0-9]{1,12}))?", text)
        if not pick or int(pick[3] or pick[2]) < int(pick[2]):
            raise click.BadParameter("give a part of a kernel's name and numbers from 1, as in 5a3d71:7 or softmax:7-9")
        picks.append(Pick(pick[1] or "", int(pick[2]), int(pick[3] or pick[2])))
    return picks


@click.command("record", epilog=_EXAMPLES, context_settings={"allow_interspersed_args": False})
@click.option("-o", "--output", "folder", metavar="DIR", required=True, help="A new or empty folder.")
@click.option("--limit", metavar="SIZE", default="2GB", callback=_bytes, help="Of all launches. Default: 2GB.")
@click.option("--launch", "picks", metavar="[KERNEL:]N[-M]", multiple=True, callback=_picks, help="Keep these too.")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
def command(folder: str, limit: int, picks: list[Pick], words: tuple[str, ...]) -> None:
    """Run your model, and keep what a diagnosis needs.

    It sets the debug variables, and keeps the console. Of each fused kernel it keeps the first launch, and the first
    in which a NaN or an inf appears. The exit status is the command's.
    """
    status = record(words, folder, limit, picks)
    files = sorted(glob.glob(os.path.join(glob.escape(folder), "**", "launches_pid_*", "*"), recursive=True))
    summaries = [read_summary(path) for path in files if path.endswith(recorder.SUMMARY)]
    run = RecordedRun(format=1, status=status, processes=len(summaries))
    with suppress(OSError):
        recorder.write_whole(os.path.join(folder, RUN), [run.model_dump_json().encode()])
    for line in _closing_lines(folder, picks, summaries, [path for path in files if path.endswith(SUFFIX)]):
        message(line)
    raise click.exceptions.Exit(status)


def _closing_lines(folder: str, picks: list[Pick], summaries: list[RecordingSummary], kept: list[str]) -> Iterator[str]:
    kernels = {name for summary in summaries for name in summary.launches}
    size = f"{sum(map(os.path.getsize, kept)) / 1e6:,.1f} MB"
    yield f"record: kept {count(len(kept), 'launch', 'launches')} of {count(len(kernels), 'kernel')}, {size}"
    yield from (f"record: {gap}" for gap in dict.fromkeys(gap for summary in summaries for gap in gaps_of(summary)))
    if captured := sum(summary.in_captures for summary in summaries):
        yield f"record: {count(captured, 'launch', 'launches')} went into a device graph, whose replays are not seen"
    for pick in (pick for pick in picks if kernels and not any(pick.words in name for name in kernels)):
        yield f"record: no kernel has `{pick.words}` in its name"
    if not summaries:
        yield f"record: {NO_KERNEL}"
        yield "record: it needs torch.compile with torch_npu, and no cpp_wrapper or `python -I`"
    yield f"next: ascir-dump {shlex.quote(folder)}"
