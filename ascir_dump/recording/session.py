"""Run a command as a shell would, while its console is kept and the recorder is in its Python."""

import json
import os
import selectors
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.recording import recorder

CONSOLE = "console.log"

_FORCED = {"TORCH_COMPILE_DEBUG": "1", "TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1"}
_UNLESS_SET = dict.fromkeys(
    ["DUMP_GE_GRAPH", "ASCEND_GLOBAL_LOG_LEVEL", "ASCEND_SLOG_PRINT_TO_STDOUT", "ASCEND_LOG_PRINT_TO_STDOUT"], "1"
) | {"PYTHONUNBUFFERED": "1"}  # as its output goes to a pipe
_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
"""The signals that the command gets too. They go by name, since `--help` imports this module on Windows too."""
_CHUNK = 1 << 16


class Pick(NamedTuple):
    """Launches that the user wants kept."""

    words: str
    """A part of the kernels' names."""
    first: int
    last: int


def record(command: Sequence[str], folder: str, limit: int, picks: Sequence[Pick]) -> int:
    """Runs the command with the recorder, and gives its exit status as a shell reports it."""
    if shutil.which(command[0]) is None:
        raise InputError("is not a command that can be run", file=command[0])
    _make_private(folder)
    folder = os.path.abspath(folder)
    with tempfile.TemporaryDirectory(prefix="ascir-dump-") as site, open(f"{folder}/{CONSOLE}", "xb", 0) as log:
        os.fchmod(log.fileno(), 0o600)
        shutil.copyfile(recorder.__file__, f"{site}/sitecustomize.py")
        environment = {**_UNLESS_SET, **os.environ, **_FORCED, **recorder.debug_folders(folder, os.environ)}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")]))
        (ledger := Path(site, "ledger")).touch()
        settings = {"folder": folder, "limit": limit, "ledger": str(ledger), "picks": picks}
        environment[recorder.SETTINGS] = json.dumps(settings)
        try:
            child = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except OSError as error:
            raise InputError(f"cannot be run: {error.strerror}", file=command[0]) from None
        with child, _passing_signals(child):
            _show_and_keep(child, log)
            status = child.wait()
        if status < 0:
            for descriptor in (2, log.fileno()):
                _write(descriptor, f"\n{signal.strsignal(-status)}\n".encode())
    return status if status >= 0 else 128 - status


def _make_private(folder: str) -> None:
    try:
        if ";" in os.path.abspath(folder):
            raise InputError("has a `;` in its path, which AUTOFUSE_DFX_FLAGS cannot hold", file=folder)
        os.makedirs(folder, 0o700, exist_ok=True)
        if os.listdir(folder):
            raise InputError("is not empty, and two runs would be mixed: name a new folder", file=folder)
        os.chmod(folder, 0o700)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", file=folder) from None


@contextmanager
def _passing_signals(child: "subprocess.Popen[bytes]") -> Iterator[None]:
    def pass_on(number: int, frame: object) -> None:
        if not (number in (signal.SIGINT, signal.SIGQUIT) and _has_the_keyboard()):
            child.send_signal(number)

    numbers = (signal.Signals[name] for name in _PASSED_ON)
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, pass_on) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _has_the_keyboard() -> bool:
    """Whether a terminal sends its Ctrl-C to this process, and so to the command too."""
    with suppress(OSError), open("/dev/tty", "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _show_and_keep(child: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    """Passes the command's output on, and logs it in whole lines, so that the two streams do not mix.

    A daemon that keeps the streams open is not waited for.
    """
    assert child.stdout and child.stderr
    unfinished, reads_left = {1: b"", 2: b""}, 64
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ, 1)
        selector.register(child.stderr, selectors.EVENT_READ, 2)
        while selector.get_map() and reads_left:
            has_ended = child.poll() is not None
            ready = selector.select(timeout=0.2)
            if has_ended:
                reads_left = reads_left - 1 if ready else 0
            for key, _ in ready:
                if not (chunk := os.read(key.fd, _CHUNK)):
                    selector.unregister(key.fileobj)
                _write(key.data, chunk)
                text = unfinished[key.data] + chunk
                end = text.rfind(b"\n") + 1 if len(text) < 16 * _CHUNK else len(text)
                _write(log.fileno(), text[:end])
                unfinished[key.data] = text[end:]
    _write(log.fileno(), b"".join(rest + b"\n" for rest in unfinished.values() if rest))


def _write(descriptor: int, data: bytes) -> None:
    """Writes all of the data if it can. A full disk or a closed terminal must not stop the user's run."""
    with suppress(OSError):
        while data:
            data = data[os.write(descriptor, data) :]
