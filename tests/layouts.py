"""Other layouts of the same C++, as older releases write it and as editors and formatters leave it."""

import re
import shutil
import subprocess

import pytest


def flush_left(text):
    return re.sub(r"(?m)^ +", "", text)


def tabs(text):
    return re.sub(r"(?m)^ +", lambda indent: "\t" * (len(indent[0]) // 2), text)


def wrapped(text):
    """Breaks each line of code and each comment wherever it may be broken."""
    lines = []
    for line in text.split("\n"):
        if line.lstrip().startswith("#") or line.endswith("\\"):
            lines.append(line)
        else:
            lines.append(re.sub(r"(, | = |\(|::| \* )", r"\1\n// " if "//" in line else r"\1\n", line))
    return "\n".join(lines)


def clang_formatted(text):
    if not shutil.which("clang-format"):
        pytest.skip("clang-format is not installed")
    return subprocess.run(
        ["clang-format", "--style=LLVM"], input=text, capture_output=True, text=True, check=True
    ).stdout


LAYOUTS = [flush_left, tabs, wrapped, clang_formatted]


def laid_out(folder, layout, target):
    """Copies a compile, with its kernel and its header in that layout."""
    shutil.copytree(folder, target, copy_function=shutil.copyfile)
    for file in (*target.rglob("*.cpp"), *target.rglob("*.h")):
        file.write_text(layout(file.read_text()))
    return target


def outcome(document):
    """All of a verdict that does not depend on lines."""
    [kernel] = document.kernels
    faults = [(fault.level, fault.nodes, re.sub(r"line \d+", "", fault.message)) for fault in kernel.faults]
    return kernel.verdict, kernel.levels, kernel.candidates_run, faults
