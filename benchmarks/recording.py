"""What `record` adds to a training step, with stand-ins that cost what eager PyTorch does. It needs PyTorch."""

import importlib.util
import os
import re
import statistics
import subprocess
import sys

from benchmarks.timing import Figure, command
from tests.front_end import wheels


def _step_seconds(words):
    """Gives the median of the steps after the first launches."""
    uncached = os.environ | {"TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1"}
    done = subprocess.run(words, env=uncached, capture_output=True, text=True, check=True)
    return statistics.median(map(float, re.findall(r"^step \d+ loss \S+ (\S+)", done.stdout, re.MULTILINE)[2:]))


def recording(scratch):
    if importlib.util.find_spec("torch") is None:
        return
    wheels.unpack(wheels.download(wheels.RELEASES[-1], scratch), "A5", scratch / "front_end")
    for times, steps in ((1, 200), (8, 30)):
        train = [sys.executable, "-m", "tests.front_end.train", scratch / "front_end", scratch / "plain", "--eager"]
        train += [f"--times={times}", f"--steps={steps}"]
        recorded = ([*command("record", "-o", scratch / f"run{times}-{n}", "--"), *train] for n in range(3))
        plain, own = map(min, zip(*((_step_seconds(train), _step_seconds(words)) for words in recorded), strict=True))
        yield Figure(f"`record`, a step of a transformer of width {32 * times}", own / plain, 1.5, "× without", own)
