"""No file is dropped on the way to a verdict."""

import ast
import os
import random
import shutil
import subprocess
import sys
from collections import Counter

import pytest

import ascir_dump
from ascir_dump import limits
from ascir_dump.compiles import scan as scanning
from ascir_dump.compiles.scan import KINDS, FileKind, scan
from ascir_dump.model.chips import CHIPS
from ascir_dump.readers import source
from ascir_dump.verification import levels
from ascir_dump.verification.trial import LevelResult
from tests.support import DATA, EXAMPLES, ROOT, copied, only, refusal, run

CPP = "argmax_dyn_op_kernel.cpp"
WRONG = ["argmax", "wrap_bytes/bad", "token_mask", "pytorch/torch_compile_debug/model__1_inference_1.1", "failed"]


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def renamed(path, rng):
    return path.with_name(
        rng.choice([f"{path.stem} (1){path.suffix}", f"{path.name}.txt", "saved", f"old_{path.name}"])
    )


CHANGES = {
    "delete": lambda path, rng: path.unlink(),
    "rename": lambda path, rng: path.rename(renamed(path, rng)),
    "double": lambda path, rng: shutil.copy(path, renamed(path, rng)),
    "cut": lambda path, rng: path.write_bytes(path.read_bytes()[: rng.randrange(path.stat().st_size)]),
}


def assert_each_file_is_accounted_for(folder, document):
    inventory = scan([str(folder)])
    assert sorted(inventory.files) == sorted({*map(str, files_in(folder)), *(f.file for f in inventory.unreadable)})
    told = Counter(entry.file for entry in (*inventory.unreadable, *inventory.skipped))
    told += Counter(file.path for file in inventory.open)
    assert {path: int(bool(file.reason)) for path, file in inventory.files.items()} == {
        p: told[p] for p in inventory.files
    }
    listed = {entry["file"] for key in ("unreadable", "skipped", "unverified") for entry in document[key]}
    assert listed >= set(told)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("example", WRONG)
def test_no_change_to_one_file_makes_a_wrong_kernel_pass(example, change, tmp_path):
    rng, count = random.Random(example + change), len(files_in(EXAMPLES / example))
    assert run("verify", EXAMPLES / example).status != 0
    for number in {*rng.sample(range(count), 2), 0, count - 1}:
        path = files_in(folder := copied(example, tmp_path / str(number) / "model"))[number]
        CHANGES[change](path, rng)
        result = run("verify", folder, "--json")
        assert result.status != 0, path
        if result.out:
            assert_each_file_is_accounted_for(folder, result.json)


@pytest.fixture
def sound(tmp_path):
    """A model of two kernels that agree."""
    folder = copied("pytorch/torch_compile_debug/model__0_inference_0.0", tmp_path / "model")
    assert run("verify", folder).status == 0
    return folder


@pytest.mark.parametrize("name", ["argmax (1).cpp", "notes.txt", "argmax_dyn_op_kernel (1).cpp"])
def test_cpp_of_any_name_is_run(name, tmp_path):
    (folder := copied("argmax", tmp_path / "k")).joinpath(CPP).rename(folder / name)
    assert [fault.file for fault in ascir_dump.verify(folder).kernels[0].faults] == [str(folder / name)]


def test_each_version_of_the_cpp_is_run_and_a_copy_only_once(tmp_path):
    folder = copied("argmax", tmp_path / "k")
    shutil.copy(folder / CPP, folder / "copy.cpp")
    assert ascir_dump.verify(folder).kernels[0].candidates_run == 2
    (folder / "copy.cpp").write_text("// another build\n" + (folder / CPP).read_text())
    [kernel] = ascir_dump.verify(folder).kernels
    assert (kernel.candidates_run, {fault.file for fault in kernel.faults}) == (
        4,
        {str(folder / CPP), str(folder / "copy.cpp")},
    )


def test_cpp_for_the_other_chip_is_a_gap():
    result = run("verify", EXAMPLES / "rms_norm_kernel", "--arch", "2201")
    assert result.status == 3 and "is for arch 3510" in result.out


def test_cpp_of_which_no_candidate_fits_is_a_gap(monkeypatch):
    tiny = {arch: chip._replace(ub_bytes=8) for arch, chip in CHIPS.items()}
    monkeypatch.setattr("ascir_dump.verification.cpp.check.CHIPS", tiny)
    [kernel] = ascir_dump.verify(DATA / "kernels" / "cat_dyn").kernels
    assert kernel.verdict == "unverified" and "no tiling fits the chip" in kernel.unverified[0].reason


def test_the_cpp_shows_that_the_last_final_dump_is_gone(tmp_path):
    only(folder := copied("argmax", tmp_path / "k"), "*_00010_*").unlink()
    assert "whose final dump is missing" in ascir_dump.verify(folder).kernels[0].unverified[0].reason


def test_a_called_kernel_with_no_script_is_a_gap_unless_another_is_asked_for(sound):
    shutil.rmtree(only(sound, "*_sqrt_*"))
    assert run("verify", sound).status == 3
    assert run("verify", sound, "--kernel", "pow").status == run("verify", only(sound, "autofused*")).status == 0


def test_so_is_a_compile_that_stopped_before_its_first_kernel(sound):
    (other := sound.with_name("model__1")).mkdir()
    shutil.copy(sound / "ir_post_fusion.txt", other)
    result = run("verify", sound.parent)
    assert result.status == 3 and "compile that stopped" in result.out


def test_so_is_a_script_that_is_cut_before_its_fused_graph(tmp_path):
    script = copied("rms_norm_kernel", tmp_path / "k") / "asc_graph.py"
    script.write_text(script.read_text().partition("# --------------------autofused")[0])
    assert "cut off before its FusedGraph" in run("verify", script.parent).out


def test_a_failure_late_in_any_text_is_found_and_verify_tells_of_it(sound):
    (sound / "out.txt").write_text("loss 0.5\n" * 100_000 + (EXAMPLES / "failed" / "plog.log").read_text())
    assert (run("check", sound).status, run("verify", sound).status) == (1, 3)


@pytest.mark.parametrize(("file", "status"), [("failed/plog.log", 1), ("graph.json", 0)])
def test_a_pipe_is_read_like_a_file(file, status):
    command = f'"{sys.executable}" -m ascir_dump check <(cat "{EXAMPLES / file}")'
    assert subprocess.run(["bash", "-c", command], cwd=ROOT, capture_output=True).returncode == status


def test_a_log_in_the_folder_comes_on_top_of_the_usual_sizes():
    folder = EXAMPLES / "softmax"
    [kernel] = ascir_dump.verify(folder).kernels
    assert (kernel.set, kernel.launches) == ({"s0": 23, "s1": 37}, [{"s0": 4096, "s1": 1024}, {"s0": 4, "s1": 8192}])
    assert ascir_dump.verify(folder, log=folder / "4x8192.log").kernels[0].launches == [{"s0": 4, "s1": 8192}]
    assert [graph.set.get("s1") for graph in ascir_dump.trace(folder).graphs] == [None, None, 1024, 8192]
    assert [graph.set["s1"] for graph in ascir_dump.memory(folder).graphs if graph.chosen] == [1024, 8192]


def test_a_link_to_a_kernels_folder_is_that_folder(sound, tmp_path):
    (link := tmp_path / "elsewhere" / "link").parent.mkdir()
    link.symlink_to(only(sound, "*_sqrt_*"))
    assert ascir_dump.verify(link).kernels[0].levels == ["front-end", "call"]


def test_a_link_to_a_script_brings_its_calls_and_its_cpp(sound, tmp_path):
    for target, due in (only(sound, "*_sqrt_*"), ["front-end", "call"]), (EXAMPLES / "rms_norm_kernel", ["kernel"]):
        (link := tmp_path / target.name / "asc_graph.py").parent.mkdir()
        link.symlink_to(target / "asc_graph.py")
        assert set(due) <= set(ascir_dump.verify(link).kernels[0].levels)


def test_a_link_that_leads_nowhere_is_a_gap(sound):
    (sound / "rank1").symlink_to("gone")
    result = run("verify", sound)
    assert result.status == 3 and "not there" in result.out


def test_a_glob_gives_the_verdict_of_its_folder(sound, tmp_path):
    only(folder := copied("row_sum", tmp_path / "k"), "*_00002_*").unlink()
    assert run("verify", folder).status == run("verify", *folder.iterdir()).status == 3
    assert run("verify", *sound.iterdir()).status == run("verify", *only(sound, "*_sqrt_*").iterdir()).status == 0


def test_cpp_that_is_packed_or_pasted_behind_a_graph_is_a_gap(sound):
    (sound / f"{CPP}.gz").write_bytes(b"\x1f\x8b")
    assert run("verify", sound).status == 3
    (sound / f"{CPP}.gz").unlink()
    pasted = only(EXAMPLES / "argmax", "*_00000_*").read_text() + (EXAMPLES / "argmax" / CPP).read_text()
    (sound / "issue.txt").write_text(pasted)
    assert run("verify", sound).status in (2, 3)


def test_backups_and_resource_forks_change_nothing(tmp_path):
    first = only(folder := copied("row_sum", tmp_path / "k"), "*_00000_*")
    shutil.copy(first, f"{first}~")
    (folder / f"._{CPP}").write_bytes(b"\0\5")
    (empty := tmp_path / "empty").mkdir()
    document = (result := run("verify", folder, empty, "--json")).json
    assert (result.status, len(document["kernels"])) == (0, 1)
    assert [entry["file"] for entry in document["skipped"]] == [f"{first}~", str(empty)]


def test_a_failure_in_the_log_of_the_option_is_told(tmp_path):
    folder = only(EXAMPLES / "softmax", "auto*")
    texts = [(EXAMPLES / name).read_text() for name in ("softmax/4x8192.log", "failed/plog.log")]
    (log := tmp_path / "plog.log").write_text("".join(texts))
    assert run("check", folder, "--log", log, "--json").json["findings"][0]["phase"]
    assert "`check` tells why" in run("verify", folder, "--log", log).out


def test_a_bare_script_is_the_first_stage_of_its_own_dumps_only(tmp_path):
    folder = copied("row_sum", tmp_path / "k")
    (folder / "build.py").write_text(ascir_dump.to_py(folder))
    assert len(ascir_dump.kernels(folder)) == 1
    (folder / "build.py").write_text((folder / "build.py").read_text().replace("abs_0", "other"))
    assert len(ascir_dump.kernels(folder)) == 2


def test_no_output_replaces_a_file_that_was_read(sound, tmp_path):
    logs = copied("softmax", tmp_path / "logs")
    kernel = only(sound, "*_sqrt_*")
    assert "never changed" in refusal("report", kernel, "--no-verify", "-o", sound / "ir_post_fusion.txt")
    assert "never changed" in refusal(
        "report", only(logs, "auto*"), "--log", logs, "--no-verify", "-o", logs / "4x8192.log"
    )


def test_the_page_names_no_folder_above_those_of_the_graphs(tmp_path):
    first, second = copied("row_sum", tmp_path / "home" / "alice" / "a"), copied("argmax", tmp_path / "data" / "b")
    (profile := tmp_path / "prof").mkdir()
    shutil.copy(EXAMPLES / "slow" / "op_summary_invented.csv", profile)
    for paths in ([first, profile], [first, second]):
        assert "alice" not in run("report", *paths, "--no-verify", "-o", "-").out


def test_an_output_code_may_be_larger_than_any_graph(sound, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    (sound / "output_code.py").write_text((sound / "output_code.py").read_text() + "#" * 200_000)
    assert run("verify", sound).status == 0


@pytest.mark.parametrize("example", ["pytorch", "rms_norm_kernel", "argmax", "slow"])
def test_a_report_parses_each_file_once(example, monkeypatch):
    reads, parses, read, parse = Counter(), Counter(), source._bytes_of, ast.parse
    monkeypatch.setattr(
        source, "_bytes_of", lambda path, most: reads.update([os.path.realpath(path)]) or read(path, most)
    )
    monkeypatch.setattr(ast, "parse", lambda text, *a, **k: parses.update([text]) or parse(text, *a, **k))
    monkeypatch.setattr("ascir_dump.cli.folders.usable_cores", lambda: 1)
    assert run("report", EXAMPLES / example, "-o", "-").status == 0
    assert set(reads.values()) == {1}
    assert all(parses[path.read_text()] <= 1 for path in (EXAMPLES / example).rglob("*.py"))
    assert set(reads) >= {str(path) for path in (EXAMPLES / example).rglob("*.py")}


def test_a_new_kind_of_file_is_one_row_and_is_a_gap_until_it_is_used(sound, monkeypatch):
    (sound / "launch.recording").write_text("")
    kinds = [
        *KINDS,
        FileKind(r".*\.recording", lambda file: False, lambda inventory, files: inventory, "is not played"),
    ]
    monkeypatch.setattr(scanning, "KINDS", kinds)
    result = run("verify", sound)
    assert result.status == 3 and "launch.recording is not played" in result.out


def judge(trial):
    result = LevelResult()
    result.cannot_tell("device", f"{trial.kernel.name} has no recording")
    return result


def test_a_new_level_is_one_module_and_one_row(monkeypatch):
    monkeypatch.setitem(sys.modules, f"{levels.__name__}.device", sys.modules[__name__])
    row = levels.Level("device", "device", levels.LEVELS[-1].link._replace(title="On the chip"), "")
    monkeypatch.setattr("ascir_dump.verification.driver.LEVELS", [*levels.LEVELS, row])
    [kernel] = ascir_dump.verify(EXAMPLES / "row_sum").kernels
    assert (kernel.verdict, kernel.states["device"], kernel.states["tiled"]) == ("unverified", "not judged", "agrees")


KILLED = """
import os
from ascir_dump.cli import folders, main
from ascir_dump.documents import check
folders.usable_cores = lambda: 2
check.check_kernel = lambda kernel: os.kill(os.getpid(), 9)
main()
"""


@pytest.mark.skipif(sys.platform != "linux" or sys.version_info >= (3, 14), reason="it needs forked workers")
def test_a_killed_worker_is_told_as_such(tmp_path):
    for number in range(20):
        copied("wrap_bytes/bad", tmp_path / str(number))
    result = subprocess.run([sys.executable, "-c", KILLED, "check", tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 2 and "was killed" in result.stderr and "bug" not in result.stderr
