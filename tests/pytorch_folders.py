"""PyTorch's debug folders, and how tests edit them."""

import shutil
from pathlib import Path

from tests.support import DATA, EXAMPLES, only, run

EXAMPLE = EXAMPLES / "pytorch"
ADAM = EXAMPLE / "torch_compile_debug" / "model__0_inference_0.0"
BOOL_CAST = EXAMPLE / "torch_compile_debug" / "model__1_inference_1.1"
FOLDERS = DATA / "pytorch"
OUTER = FOLDERS / "outer_product"
SCRIPTS = FOLDERS / "scripts"


def copy_of(original, tmp_path):
    """A folder or a script, with nothing around it."""
    if original.is_dir():
        return Path(shutil.copytree(original, tmp_path / "model"))
    (tmp_path / "kernel").mkdir()
    return Path(shutil.copy(original, tmp_path / "kernel" / "asc_graph.py"))


def edit(path, *changes):
    """Each is a text that the file has, and what takes its place everywhere."""
    text = path.read_text()
    for old, new in changes:
        assert old in text, old
        text = text.replace(old, new)
    path.write_text(text)


def edited(original, tmp_path, pattern, *changes):
    copy = copy_of(original, tmp_path)
    edit(only(copy, pattern) if copy.is_dir() else copy, *changes)
    return copy


def verdict(path, *options):
    [kernel] = run("verify", path, "--json", *options).json["kernels"]
    return kernel


def fault(path, *options):
    [found] = verdict(path, *options)["faults"]
    return found


def reason(path, *options):
    """Why the kernel is unverified."""
    kernel = verdict(path, *options)
    assert kernel["verdict"] == "unverified", kernel
    return kernel["unverified"][0]["reason"]
