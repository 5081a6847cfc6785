"""Read the kernels in a C++ file, or in the strings of one of PyTorch's Python files."""

import os

from ascir_dump.errors import InputError
from ascir_dump.model.names import OUTPUT_CODE
from ascir_dump.readers.cpp.source import KernelSource
from ascir_dump.readers.inductor.artifacts import Artifact, artifacts_in
from ascir_dump.readers.python import parse_python
from ascir_dump.readers.source import code_text

HEADER_FILE = "autofuse_tiling_data.h"


def read_kernels(path: str) -> list[KernelSource]:
    """Reads an `asc_kernel.py`, an `output_code.py` or a C++ file. A stub of PyTorch's CPU mode is no kernel."""
    text = code_text(path)
    if not path.endswith(".py"):
        header = os.path.join(os.path.dirname(path), HEADER_FILE)
        return [KernelSource(path, text, code_text(header) if os.path.isfile(header) else "")]
    try:
        artifacts = artifacts_in(parse_python(text), text.split("\n"))
    except InputError as error:
        raise InputError(f"{error.message}, so it may be cut off", error.line, path) from None
    kernels = {owner: parts for owner, parts in artifacts.items() if "device_impl" in parts}
    if not kernels and os.path.basename(path) != OUTPUT_CODE:
        raise InputError("has no device_impl, so it may be cut off", file=path)
    return [_kernel(path, owner, parts) for owner, parts in kernels.items() if not _is_stub(parts["device_impl"])]


def _kernel(path: str, owner: str, parts: dict[str, Artifact]) -> KernelSource:
    code, nothing = parts["device_impl"], Artifact("", 0)
    header, tiling = parts.get("tiling_def", nothing), parts.get("tiling_repr", nothing)
    return KernelSource(path, code.text, header.text, code.line, owner, tiling.text)


def _is_stub(code: Artifact) -> bool:
    """A stub says that it is one, in what it prints or in its only comment."""
    return "[STUB]" in code.text or code.text.lstrip().startswith("// cpu stub")
