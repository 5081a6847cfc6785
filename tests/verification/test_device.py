"""The level `device`: a recorded launch is judged by the loop IR, and a difference goes to its first link."""

import random
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from ascir_dump.compiles import Kernel
from ascir_dump.compiles.programs import kernel_programs
from ascir_dump.compiles.scan import scan
from ascir_dump.engines import Port
from ascir_dump.verification.levels.device import _of_the_compiler
from ascir_dump.verification.pytorch import device
from ascir_dump.verification.trial import Trial
from tests.documents.test_report import assert_as_the_commands
from tests.pytorch_folders import ADAM, FOLDERS, OUTER, copy_of, edited
from tests.recordings import write_launch
from tests.support import DATA, EXAMPLES, only, refusal, run

UPDATE = "sqrt"
"""Adam's kernel with the square root. It works in place."""


def setting(port, index, value):
    return lambda memories: memories[port].__setitem__(index, value)


def judged(folder, words=""):
    result = run("verify", folder, "--json")
    return result.status, next(kernel for kernel in result.json["kernels"] if words in kernel["kernel"])


@pytest.mark.parametrize("original", [ADAM, OUTER, FOLDERS / "shared_wrapper", FOLDERS / "gradient_norm"], ids=str)
def test_a_sound_launch_agrees_and_run_takes_it(original, tmp_path):
    launch = write_launch(folder := copy_of(original, tmp_path))
    _, kernel = judged(folder, launch.name[:-9])
    assert (kernel["states"]["device"], "device" in kernel["levels"]) == ("agrees", True)
    result = run("run", folder, "--kernel", kernel["kernel"], "--input", launch, "--expect", launch, "--json")
    assert result.status == 0 and all(own["compared"] for own in result.json["expected"]), result


def test_a_recording_of_format_1_opens():
    status, kernel = judged(EXAMPLES / "recorded", "log")
    assert (status, kernel["levels"]) == (0, ["front-end", "call", "device"])
    assert [(own["op"], own["launch"]["number"]) for own in kernel["not_finite"]] == [("log", 3)]


@pytest.mark.parametrize("seed", range(4))
def test_one_wrong_cell_is_put_down_to_the_library_with_its_launch(seed, tmp_path):
    folder, cell = copy_of(OUTER, tmp_path), random.Random(seed).randrange(20)
    write_launch(folder)
    launch = write_launch(
        folder, number=13, spoil=lambda after: setting("out0", cell, after["out0"][cell] * 1.001)(after)
    )
    status, kernel = judged(folder)
    [fault] = kernel["faults"]
    assert (status, fault["level"], fault["launch"]["number"], fault["cell"]["differing"]) == (1, "device", 13, 1)
    assert "library or the hardware" in fault["notes"][0] and "Mul" in fault["notes"][1] and fault["source_lines"]
    assert run(*fault["run"]).status == 1 and fault["file"] == str(launch)


def test_a_difference_of_rounding_is_no_fault(tmp_path):
    def nudge(after):
        after["out0"][:] = np.nextafter(after["out0"], 99)

    write_launch(folder := copy_of(OUTER, tmp_path), spoil=nudge)
    assert judged(folder)[0] == 0


def test_a_large_output_is_sampled_with_its_ends_and_its_nans(tmp_path, monkeypatch):
    monkeypatch.setattr(device, "_MOST_WORK", 16)
    monkeypatch.setattr("ascir_dump.engines.loop_ir.runner.IN_FULL", 16)
    for number, spoil in enumerate([None, setting("out0", -1, 9), setting("out0", 11, np.nan)]):
        write_launch(folder := copy_of(OUTER, tmp_path / str(number)), spoil=spoil)
        status, kernel = judged(folder)
        assert (status, kernel["sampled"]) == (bool(spoil), True)


def test_a_kernel_that_changes_an_input_is_wrong(tmp_path):
    write_launch(folder := copy_of(OUTER, tmp_path), spoil=setting("in1", 2, 0))
    [fault] = judged(folder)[1]["faults"]
    assert (fault["level"], fault["cell"]["buffer"], fault["cell"]["found"]) == ("device", "in1", 0)


def test_a_wrong_script_is_told_once_with_its_launch(tmp_path):
    write_launch(folder := edited(OUTER, tmp_path, "*/asc_graph.py", ("ops.Mul(", "ops.Add(")))
    _, kernel = judged(folder)
    assert [(fault["level"], fault["launch"]["number"]) for fault in kernel["faults"]] == [("front-end", 1)]
    assert kernel["states"]["device"] == "inherits"


def test_a_script_that_is_wrong_only_on_the_real_inputs_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("ascir_dump.verification.levels.front_end.disagreement", lambda *_: None)
    write_launch(folder := edited(OUTER, tmp_path, "*/asc_graph.py", ("ops.Mul(", "ops.Add(")))
    _, kernel = judged(folder)
    [fault] = kernel["faults"]
    assert (fault["nodes"][0], fault["launch"]["number"]) == ("graph_hint/mul", 1)
    assert kernel["states"]["front-end"] == "differs"


@pytest.mark.parametrize(("value", "stages"), [(77, []), (-77, ["AfterDtypeConsistency"])])
def test_the_stages_are_run_on_the_real_inputs_alone(value, stages):
    """That stage is wrong only for negative numbers."""
    kernel = Kernel(scan([str(EXAMPLES / "wrap_bytes" / "bad")]).kernels[0], "all")
    first = Trial(kernel, kernel_programs(kernel, kernel.settings.target), 0, None, kernel.usual, kernel.given, True)
    launch = SimpleNamespace(sizes={}, inputs={Port("in", 0): np.full(44 * 128, value, np.int8)})
    assert [fault.stage for fault in filter(None, [_of_the_compiler(launch, first)])] == stages


def test_so_is_the_cpp(monkeypatch):
    """A fault that other inputs show would be laid at this launch, and hide a fault of the device."""
    monkeypatch.setattr("ascir_dump.verification.cpp.check._other_inputs", lambda _: pytest.fail("other inputs"))
    kernel = Kernel(scan([str(DATA / "kernels" / "all_static")]).kernels[0], "all")
    first = Trial(kernel, kernel_programs(kernel, kernel.settings.target), 0, None, kernel.usual, kernel.given, True)
    launch = SimpleNamespace(sizes={}, inputs={Port("in", 0): np.ones(6 * 30, np.float32)})
    assert _of_the_compiler(launch, first) is None


def test_a_nan_that_the_loop_ir_gives_too_is_the_model_s(tmp_path):
    folder = copy_of(ADAM, tmp_path)

    def negative(before):
        for cells in before.values():
            cells[cells.size > 1 :] *= -50

    write_launch(folder, UPDATE, 7, inputs=negative)
    status, kernel = judged(folder, UPDATE)
    [own] = kernel["not_finite"]
    assert (status, own["kind"], own["op"], own["launch"]["number"]) == (0, "NaN", "sqrt", 7)
    assert {"sqrt" in line["code"] for line in own["source_lines"]} == {True}
    assert "`sqrt` makes the first NaN, in launch 7" in run("verify", folder).out


def test_a_nan_that_comes_in_is_not_made_here(tmp_path):
    write_launch(folder := copy_of(OUTER, tmp_path), inputs=setting("in0", 1, np.nan))
    assert (judged(folder)[0], judged(folder)[1]["not_finite"]) == (0, [])


@pytest.mark.parametrize("sign", [1, -1])
def test_an_infinity_of_the_other_sign_that_comes_in_hides_no_overflow(sign, tmp_path):
    def overflow(before):
        before["in0"][:2], before["in1"][0] = (-sign * np.inf, sign * 1e30), 1e30

    write_launch(folder := copy_of(OUTER, tmp_path), inputs=overflow)
    assert [(own["kind"], own["op"]) for own in judged(folder)[1]["not_finite"]] == [(str(sign * np.inf), "mul")]


def test_an_infinity_that_changes_its_sign_is_put_down_to_the_op_that_makes_it(tmp_path):
    folder = copy_of(next((EXAMPLES / "recorded").glob("model__*")), tmp_path)
    for file in (only(folder, "*log*/asc_graph.py"), folder / "ir_post_fusion.txt"):
        file.write_text(file.read_text().replace("ops.Mul(", "ops.Sub(").replace("ops.mul(", "ops.sub("))
    write_launch(folder, "log", inputs=setting("in0", 1, 0))  # 0 - log(0)
    assert [(own["kind"], own["op"]) for own in judged(folder, "log")[1]["not_finite"]] == [("-inf", "log")]


def test_the_launch_that_went_wrong_first_is_told_first(tmp_path):
    for first, second in (("pow_8", UPDATE), (UPDATE, "pow_8")):
        folder = copy_of(ADAM, tmp_path / first)
        for number, words in enumerate((first, second), 1):
            write_launch(folder, words, number, spoil=setting("out0", 0, 77))
        assert first in run("verify", folder).out.split("\n")[0]


def test_a_launch_that_cannot_be_used_is_no_pass(tmp_path):
    launch = write_launch(folder := copy_of(OUTER, tmp_path))
    shutil.copy(launch, copy_of(ADAM, tmp_path / "other"))
    assert run("verify", tmp_path / "other").status == 3
    assert "give that kernel's script" in refusal("run", ADAM, "--kernel", UPDATE, "--input", launch)
    whole = launch.read_bytes()
    launch.write_bytes(whole.replace(b'format\\": 1', b'format\\": 2'))
    assert "later format" in run("verify", folder).err
    launch.write_bytes(whole[:-5])
    assert "not a complete recorded launch" in run("verify", folder).err


@pytest.mark.parametrize("seed", range(30))
def test_a_garbled_description_gives_no_traceback(seed, tmp_path):
    launch, draw = write_launch(folder := copy_of(OUTER, tmp_path)), random.Random(seed)
    data = bytearray(launch.read_bytes())
    end = int.from_bytes(data[:8], "little")
    data[draw.choice([at for at in range(8, end) if chr(data[at]).isdigit()])] = ord(draw.choice("0123456789"))
    launch.write_bytes(data)
    assert "a bug" not in run("verify", folder).err


def test_the_page_has_the_fault_and_none_of_the_other_cells(tmp_path):
    folder = copy_of(OUTER, tmp_path)
    write_launch(folder, inputs=setting("in0", 3, 123456), spoil=setting("out0", 0, 77))
    [row] = assert_as_the_commands(folder)
    assert "is 77" in str(row) and "123456" not in str(row)
