"""Mangled code is wrong or is not supported. Only a bug of ours ends in another exception, and is told as a bug."""

import random
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import ascir_dump
from ascir_dump.engines.loop_ir.runner import InductorRunner
from ascir_dump.engines.memory import Buffer
from ascir_dump.errors import CannotRunError, InputError
from ascir_dump.readers.cpp.source import KernelSource
from ascir_dump.readers.inductor.loop_ir import LoopIr, read_schedule
from tests.mangling import mangled
from tests.pytorch_folders import FOLDERS
from tests.support import EXAMPLES, ROOT, copied, only

KERNELS = ROOT / "tests" / "data" / "kernels"


def mutants(text, rows, language, count):
    chance, lines = random.Random(0), text.split("\n")
    for row in chance.choices(rows, k=count):
        line = mangled(lines[row], [lines[other] for other in rows], language, chance)
        yield "\n".join([*lines[:row], line, *lines[row + 1 :]])


@pytest.mark.parametrize("kernel", ["all_static", "cat_dyn", "clip", "permute"])
def test_mangled_cpp_gets_a_verdict(kernel, tmp_path):
    file = only(copied(KERNELS / kernel, tmp_path / "k"), "*.cpp")
    functions = KernelSource("", text := file.read_text()).functions
    rows = [line - 1 for function in functions for line, action in function.statements if action.calls]
    for mutant in mutants(text, rows, "cpp", 15):
        file.write_text(mutant)
        assert ascir_dump.verify(file.parent).kernels


@pytest.mark.parametrize("name", ["pad", "var", "softmax", "maxdim", "emb", "bitcast"])
def test_mangled_loop_ir_is_run_or_refused(name):
    text, cells = (FOLDERS / "loop_ir" / f"{name}.txt").read_text(), Buffer(np.ones(1000, np.float32))
    rows = [row for row, line in enumerate(text.split("\n")) if re.search(r"= (ops|self)\.|index\d+ =", line)]
    for mutant in mutants(text, rows, "loop IR", 100):
        with suppress(CannotRunError, InputError):
            InductorRunner(LoopIr(read_schedule(mutant, "ir.txt").nodes)).run({}, lambda port: cells)


PLANTED = """
from ascir_dump import cli
from ascir_dump.engines.cpp.calls.table import CALLS
from ascir_dump.engines.loop_ir import body

def broken(*arguments):
    raise AttributeError("planted")

{meaning}
cli.main()
"""


@pytest.mark.parametrize(
    ("meaning", "folder"),
    [
        ("CALLS['DataCopyPadExtend'] = [broken]", KERNELS / "clip"),
        ("body._OTHERS['mul'] = broken", EXAMPLES / "pytorch"),
    ],
    ids=["cpp", "loop IR"],
)
def test_a_bug_in_a_meaning_is_told_as_ours(meaning, folder):
    command = [sys.executable, "-c", PLANTED.format(meaning=meaning), "verify", folder]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 2 and "a bug in ascir-dump: AttributeError('planted')" in done.stderr
