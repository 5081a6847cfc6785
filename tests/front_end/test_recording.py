"""`record` and the level `device`, on a transformer that trains with the real front end and a stand-in for the chip."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.front_end import train, wheels
from tests.support import ROOT, run

CHIPS = dict(zip(wheels.RELEASES, ("A2", "A5"), strict=True))


@pytest.fixture(scope="module", params=wheels.RELEASES)
def front_end(request, tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("front_end")
    wheels.unpack(wheels.download(request.param, pytestconfig.cache.mkdir("wheels")), CHIPS[request.param], folder)
    return folder


def losses(front_end, tmp_path, *options, records=True, launcher=()):
    record = [sys.executable, "-m", "ascir_dump", "record", "-o", tmp_path / "run", "--"] if records else []
    python = [sys.executable, *launcher, "-m", "tests.front_end.train", front_end, tmp_path / "scratch", *options]
    done = subprocess.run([*record, *python], cwd=ROOT, capture_output=True, text=True, check=True)
    return re.findall(r"^step \d+ loss (\S+)", done.stdout, re.MULTILINE)


def verified(tmp_path):
    result = run("verify", tmp_path / "run", "--json")
    return result.status, result.json["kernels"]


def marked(word):
    lines = Path(train.__file__).read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if word in line.partition("  # ")[2].split(", "))


def test_a_sound_run_keeps_its_losses_and_agrees(front_end, tmp_path):
    recorded = losses(front_end, tmp_path)
    assert len(recorded) == 20 and recorded == losses(front_end, tmp_path, records=False)
    status, kernels = verified(tmp_path)
    assert status == 0 and all("device" in kernel["levels"] and not kernel["not_finite"] for kernel in kernels)
    assert run("check", tmp_path / "run").status == 0


@pytest.mark.parametrize("options", [["--eager", "--dtype=bfloat16", "--times=4"], ["--dynamic"]], ids=str)
def test_other_roundings_and_dynamic_sizes_agree_too(front_end, options, tmp_path):
    losses(front_end, tmp_path, "--steps=2", *options)
    status, kernels = verified(tmp_path)
    assert status == 0 and all("device" in kernel["levels"] for kernel in kernels)


@pytest.mark.parametrize(
    ("plant", "level", "launch"),
    [("stand-in", "device", 1), ("script", "front-end", 1), ("call", "call", 1), ("late NaN", "device", 13)],
)
def test_a_planted_fault_has_its_kernel_launch_line_and_link(front_end, plant, level, launch, tmp_path):
    losses(front_end, tmp_path, "--plant", plant)
    status, kernels = verified(tmp_path)
    faults = [(fault, kernel["kernel"]) for kernel in kernels for fault in kernel["faults"]]
    fault, kernel = min(faults, key=lambda pair: pair[0]["launch"]["order"])
    assert (status, fault["level"], fault["launch"]["number"], "sqrt" in kernel) == (1, level, launch, True)
    assert marked(plant) in [line["line"] for line in fault["source_lines"]]


def test_the_log_of_a_negative_number_is_put_down_to_the_model(front_end, tmp_path):
    losses(front_end, tmp_path, "--plant", "log")
    status, kernels = verified(tmp_path)
    [own] = [own for kernel in kernels for own in kernel["not_finite"]]
    assert (status, own["op"], own["launch"]["number"]) == (0, "log", 7)
    assert [line["line"] for line in own["source_lines"]] == [marked("log")]


def test_torchrun_gives_each_rank_its_folder(front_end, tmp_path):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    losses(front_end, tmp_path, "--steps=1", launcher=launcher)
    status, kernels = verified(tmp_path)
    assert status == 0 and all("device" in kernel["levels"] for kernel in kernels)
    assert {path.parent.name for path in tmp_path.glob("run/*/launches_*")} == {"rank0", "rank1"}
