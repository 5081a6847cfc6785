import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ascir_dump.cli import folders
from ascir_dump.compiles import parallel
from ascir_dump.compiles.parallel import Workers
from tests.support import ROOT, copied, run


def with_pid(item):
    return item, os.getpid()


def test_much_work_goes_to_other_processes_and_comes_back_in_order():
    results = list(Workers(2).map(with_pid, range(100), files=lambda item: 10))
    assert [item for item, _ in results] == list(range(100))
    assert os.getpid() not in {pid for _, pid in results}
    assert {pid for _, pid in Workers(2).map(with_pid, range(3), files=lambda item: 10)} == {os.getpid()}


@pytest.mark.parametrize("command", ["check", "list", "passes"])
def test_a_large_folder_gives_the_same_result_on_several_cores(command, tmp_path, monkeypatch):
    for number in range(20):
        copied("wrap_bytes/bad", tmp_path / f"{number:02}")
    pools, pooled = [], parallel.Workers._pooled
    monkeypatch.setattr(parallel.Workers, "_pooled", lambda self, *args: pools.append(self) or pooled(self, *args))
    outputs = []
    for cores in (1, 2):
        monkeypatch.setattr(folders, "usable_cores", lambda cores=cores: cores)
        outputs.append(run(command, tmp_path, "--json").out)
    assert outputs[0] == outputs[1] and [workers.count for workers in pools] == [2]


SLOW = """
import sys, time
from ascir_dump.cli import folders, main
from ascir_dump.documents import check
folders.usable_cores = lambda: 2
def check_kernel(kernel):
    print("working", flush=True)
    time.sleep(60)
check.check_kernel = check_kernel
main()
"""


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    try:
        return status.read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux" or sys.version_info >= (3, 14), reason="it needs /proc and forked workers")
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_leaves_no_worker_behind(sent, status, tmp_path):
    for number in range(20):
        copied("wrap_bytes/bad", tmp_path / str(number))
    with subprocess.Popen(
        [sys.executable, "-c", SLOW, "check", tmp_path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=ROOT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        stats = (path for path in Path("/proc").glob("[0-9]*/stat"))
        workers = [path.parent.name for path in stats if parent_of(path) == process.pid]
        process.send_signal(sent)
        assert process.wait(20) == status and workers
        deadline = time.monotonic() + 20
        while any(map(is_running, workers)) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not any(map(is_running, workers)) and b"Traceback" not in process.stderr.read()


def parent_of(stat):
    try:
        return int(stat.read_text().rpartition(")")[2].split()[1])
    except OSError:
        return None
