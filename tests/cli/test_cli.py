"""What only a real process shows: pipes, terminals, encodings and files."""

import os
import shutil
import subprocess
import sys

import pytest

import ascir_dump
from ascir_dump.cli import cli
from tests.support import EXAMPLES, GRAPH, ROOT, Draft, refusal, run

COMMAND = [sys.executable, "-m", "ascir_dump"]
HOSTILE = "[bold]a[/bold]\x1b[2J\x9b\n\u202e"


def on_terminal(*args, rows=500, columns=100, **env):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (rows, columns))
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", **env}
    with subprocess.Popen([*COMMAND, *map(str, args)], stdin=writer, stdout=writer, stderr=writer, env=env, cwd=ROOT):
        os.close(writer)
        seen = b""
        try:
            while chunk := os.read(reader, 65536):
                seen += chunk
        except OSError:
            pass
    os.close(reader)
    return seen.decode()


def test_colour_only_on_a_terminal():
    assert "\x1b[" in on_terminal(GRAPH)
    assert "\x1b[" not in on_terminal(GRAPH, NO_COLOR="1") + on_terminal(GRAPH, "--no-color") + run(GRAPH).out
    assert "\x1b[" in run(GRAPH, "--color").out


def test_long_output_is_paged(tmp_path):
    pager = tmp_path / "pager"
    pager.write_text("#!/bin/sh\necho PAGED; cat\n")
    pager.chmod(0o755)
    assert "PAGED" in on_terminal(GRAPH, rows=10, PAGER=str(pager))
    assert "PAGED" not in on_terminal(GRAPH, "--no-pager", rows=10, PAGER=str(pager)) + on_terminal(
        GRAPH, PAGER=str(pager)
    )


def test_a_progress_bar_on_a_terminal(tmp_path):
    for number in range(10):
        shutil.copytree(EXAMPLES / "bias_gelu", tmp_path / str(number))
    assert "Reading 130 files" in on_terminal("check", tmp_path)
    assert run("check", tmp_path).err == ""


def test_a_closed_pipe_ends_quietly():
    with subprocess.Popen(
        [*COMMAND, *[str(GRAPH)] * 50], stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=ROOT
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_output_is_utf_8_and_the_same_on_every_run():
    def output(seed):
        env = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONHASHSEED": seed}
        return subprocess.check_output(
            [*COMMAND, "report", "-o", "-", EXAMPLES / "bias_gelu"], env=env, cwd=ROOT
        ).decode()

    assert output("1") == output("2")
    assert "✗" in output("3")


@pytest.mark.parametrize(
    "args",
    [
        ["show", "-v"],
        ["memory"],
        ["trace"],
        ["explain", "5"],
        ["check"],
        ["check", "--json"],
        ["convert"],
        ["diff", GRAPH],
    ],
    ids=str,
)
def test_text_from_a_dump_stays_text(args):
    draft = Draft.of()
    draft.rename("add", HOSTILE)
    draft.node("relu")["op"] = "Tanh"
    out = run(args[0], "-", *args[1:], "--color", stdin=draft).out
    assert "[bold]a" in out
    assert not any(raw in out for raw in ("\x1b[2J", "\x9b", "\u202e"))


def test_the_input_is_never_the_output(tmp_path):
    path = shutil.copy(GRAPH, tmp_path)
    (tmp_path / "link").symlink_to(path)
    for command in ("convert", "report"):
        assert "is the input" in refusal(command, path, "-o", tmp_path / "link")
    assert (tmp_path / "graph.json").read_bytes() == GRAPH.read_bytes()


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    resource = pytest.importorskip("resource")
    out = tmp_path / "out.json"
    out.write_text("old")
    done = subprocess.run(
        [*COMMAND, "convert", GRAPH, "-o", out],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        cwd=ROOT,
    )
    assert done.returncode == 2 and b"cannot be written" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_output_keeps_its_permissions(tmp_path):
    out = tmp_path / "out.json"
    out.touch(0o600)
    assert run("convert", GRAPH, "-o", out).status == 0
    assert (out.stat().st_mode & 0o777, ascir_dump.load(out)) == (0o600, ascir_dump.load(GRAPH))


def test_show_imports_nothing_heavy():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], GRAPH], capture_output=True, cwd=ROOT
    ).stderr
    assert b"networkx" in imported
    assert not any(name in imported for name in (b" rich", b"google.protobuf", b"fast_sugiyama"))


def test_version_and_help():
    assert run("--version").out == f"ascir-dump {ascir_dump.__version__}\n"
    for command in ([], *([name] for name in cli.list_commands(None))):
        assert "Examples:" in run(*command, "--help").out


def test_a_mistyped_command():
    result = run("chek", GRAPH)
    assert result.status == 2 and "did you mean check" in result.err
