"""Join each kernel to the files that hold its generated C++. This goes by names and places, and reads no file."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace

from ascir_dump.compiles.kernels import KernelFiles
from ascir_dump.compiles.neighbours import SCRIPT
from ascir_dump.model.names import OUTPUT_CODE, is_kernel_script, normal_name, plain_spelling

_SUFFIX = "_op_kernel.cpp"


def is_code_file(path: str) -> bool:
    return is_kernel_script(path) or os.path.basename(path) in (OUTPUT_CODE, "kernel.cpp") or path.endswith(_SUFFIX)


def script_beside(path: str) -> str | None:
    """The `asc_graph.py` beside an `asc_kernel.py`."""
    script = os.path.join(os.path.dirname(path), SCRIPT)
    return script if is_kernel_script(path) and os.path.isfile(script) else None


def scripts_around(path: str) -> list[str]:
    """Those whose C++ is in this file: the one beside an `asc_kernel.py`, or all below an `output_code.py`."""
    if os.path.basename(path) == OUTPUT_CODE:
        return sorted(glob.glob(os.path.join(glob.escape(os.path.dirname(path)), "*", SCRIPT)))
    return [script] if (script := script_beside(path)) else []


def with_code(kernels: Sequence[KernelFiles], files: Sequence[str]) -> tuple[list[KernelFiles], list[str]]:
    """The kernels with their `code`; and the C++ files that are named for a kernel which is not among them.

    A file goes to the nearest of the kernels that have its name. One whose name tells nothing may be any kernel's.
    """
    by_name: dict[str, list[int]] = {}
    for position, kernel in enumerate(kernels):
        for name in names_in_code(kernel.name, *kernel.graphs):
            by_name.setdefault(name, []).append(position)
    own: dict[int, list[str]] = {}
    unnamed, unclaimed = [], []
    for file in files:
        if named := by_name.get(kernel_named_by(file)):
            own.setdefault(max(named, key=lambda p: _nearness(file, kernels[p])), []).append(file)
        elif file.endswith(_SUFFIX) and all(kernel.name for kernel in kernels):
            unclaimed.append(file)
        elif not script_beside(file):
            unnamed.append(file)
    joined = []
    for position, kernel in enumerate(kernels):
        code = _around_script(kernel, own.get(position, [])) or unnamed
        joined.append(replace(kernel, code=tuple(code)) if code else kernel)
    return joined, unclaimed


def names_in_code(*names: str | None) -> set[str]:
    """What the C++ may call a kernel or graph of these names. Only the dumps' folder would show the prefix."""
    return {plain_spelling(normal_name(prefix + name)) for name in names if name for prefix in ("", "autofused_")}


def kernel_named_by(file: str) -> str:
    """By the file's name, or else by its folder's. An `output_code.py` is for many kernels."""
    folder, name = os.path.split(os.path.abspath(file))
    if name == OUTPUT_CODE:
        return ""
    return plain_spelling(name.removesuffix(_SUFFIX) if name.endswith(_SUFFIX) else os.path.basename(folder))


def _nearness(file: str, kernel: KernelFiles) -> int:
    return len(os.path.commonpath([os.path.abspath(file), os.path.abspath(kernel.files[0].path)]))


def _around_script(kernel: KernelFiles, named: list[str]) -> list[str]:
    """PyTorch writes a kernel's C++ beside its script, unless it came from a cache; and all kernels' above it."""
    nearest_first = sorted(named, key=lambda file: -_nearness(file, kernel))
    folder, name = os.path.split(kernel.files[0].path)
    if name != SCRIPT:
        return nearest_first
    scripts = sorted(filter(is_kernel_script, glob.glob(os.path.join(glob.escape(folder), "asc_kernel*.py"))))
    around = [*scripts, os.path.join(folder, OUTPUT_CODE), os.path.join(folder, os.pardir, OUTPUT_CODE)]
    return list(dict.fromkeys([*nearest_first, *(os.path.normpath(path) for path in around if os.path.isfile(path))]))
