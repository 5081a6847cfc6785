"""Join each kernel to the files that hold its generated C++. This goes by names and places, and parses no C++."""

import glob
import os
from dataclasses import replace

from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.files import SCRIPT, KernelFiles
from ascir_dump.compiles.inventory import File, Inventory
from ascir_dump.model.names import HEADER_FILE, OUTPUT_CODE, is_kernel_script, normal_name, plain_spelling

_SUFFIX = "_op_kernel.cpp"


def scripts_around(path: str) -> list[str]:
    """Finds the scripts whose C++ is in this file: beside an `asc_kernel.py`, or below an `output_code.py`."""
    folder, name = os.path.split(path)
    below = ["*"] if name == OUTPUT_CODE else []
    has_code = (name == OUTPUT_CODE or is_kernel_script(name)) and os.path.isfile(path)
    return sorted(glob.glob(os.path.join(glob.escape(folder), *below, SCRIPT))) if has_code else []


def place_code(inventory: Inventory, files: list[File]) -> Inventory:
    """Gives each file of C++ to the script beside it, or else to the nearest of the kernels that have its name."""
    kernels = list(inventory.kernels)
    by_name: dict[str, list[int]] = {}
    code = [_beside_script(kernel) for kernel in kernels]
    taken = {os.path.abspath(path) for paths in code for path in paths}
    others = [file for file in files if os.path.abspath(file.path) not in taken]
    for position, kernel in enumerate(kernels if others else ()):
        if kernel.name is None:
            kernels[position] = kernel = kernel.with_first_read()
        for name in names_in_code(kernel.name or Compile(kernel).name, *kernel.graph_names):
            by_name.setdefault(name, []).append(position)
    for file in others:
        if positions := by_name.get(_named_for(file)) or by_name.get(_entry_of(file)):
            code[max(positions, key=lambda position: _nearness(file.path, kernels[position]))].append(file.path)
    named = {os.path.abspath(file.path) for file in files if file.is_named}
    for position, (kernel, paths) in enumerate(zip(kernels, code, strict=True)):
        paths.sort(key=lambda path: (os.path.abspath(path) not in named, -_nearness(path, kernel)))
        kernels[position] = replace(kernel, code=tuple(dict.fromkeys([*paths, *kernel.code]))) if paths else kernel
    return inventory.using((path for paths in code for path in paths), kernels=tuple(kernels))


def place_headers(inventory: Inventory, files: list[File]) -> Inventory:
    """Marks the header beside each kernel's C++ as used, and passes over its copy in the host's folder."""
    code = {os.path.dirname(path) for kernel in inventory.kernels for path in kernel.code}
    code |= {file.folder for file in inventory.files.values() if file.state == "open" and file.name.endswith(".cpp")}
    above = {os.path.dirname(os.path.abspath(folder)) for folder in code}
    copies = (file for file in files if os.path.basename(file.folder) == "host")
    beside = filter(os.path.isfile, (os.path.join(folder, HEADER_FILE) for folder in code))
    unrelated = (file.unrelated() for file in copies if os.path.dirname(os.path.abspath(file.folder)) in above)
    return inventory.with_files(unrelated).using(beside)


def names_in_code(*names: str | None) -> set[str]:
    """Gives what the C++ may call a kernel or graph of these names. Only the dumps' folder would show the prefix."""
    return {plain_spelling(normal_name(prefix + name)) for name in names if name for prefix in ("", "autofused_")}


def _beside_script(kernel: KernelFiles) -> list[str]:
    """Finds the C++ that PyTorch writes beside a kernel's script, unless that came from a cache."""
    if not os.path.basename(os.path.realpath(kernel.files[0].path)).startswith(SCRIPT.removesuffix(".py")):
        return []
    found = (glob.glob(os.path.join(glob.escape(folder), "asc_kernel*.py")) for folder in kernel.script_folders)
    return sorted(next(filter(None, found), []))


def _named_for(file: File) -> str:
    """Gives the kernel's name as the file's name has it, or else its folder's."""
    folder = os.path.basename(os.path.realpath(file.folder))
    return plain_spelling(file.name.removesuffix(_SUFFIX) if file.name.endswith(_SUFFIX) else folder)


def _entry_of(file: File) -> str:
    return plain_spelling(file.contents.entry or file.looked_through().contents.entry or "")


def _nearness(path: str, kernel: KernelFiles) -> int:
    return len(os.path.commonpath([os.path.abspath(path), os.path.abspath(kernel.files[0].path)]))
