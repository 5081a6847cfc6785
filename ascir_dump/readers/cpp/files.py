"""Read the kernel in a C++ file, or in the strings of one of PyTorch's Python files."""

import os
import re

from ascir_dump.errors import InputError
from ascir_dump.model.names import HEADER_FILE
from ascir_dump.readers.cpp.source import KernelSource
from ascir_dump.readers.inductor.artifacts import Artifact, artifacts_in
from ascir_dump.readers.python import parse_python
from ascir_dump.readers.source import code_text


def read_kernel(path: str) -> KernelSource | None:
    """Reads an `asc_kernel.py` or a C++ file. None for a stub of PyTorch's CPU mode."""
    text = code_text(path)
    if not (path.endswith(".py") or re.search(r"^device_impl *=", text, re.MULTILINE)):
        header = os.path.join(os.path.dirname(path), HEADER_FILE)
        return KernelSource(path, text, code_text(header) if os.path.isfile(header) else "")
    try:
        parts = artifacts_in(parse_python(text), text.split("\n")).get("", {})
    except InputError as error:
        raise InputError(f"{error.message}, so it may be cut off", error.line, path) from None
    if "device_impl" not in parts:
        raise InputError("has no device_impl, so it may be cut off", file=path)
    return kernel_in(path, "", parts)


def kernel_in(path: str, owner: str, parts: dict[str, Artifact]) -> KernelSource | None:
    """Puts a kernel together from its strings. A stub says that it is one, in what it prints or in its only comment."""
    nothing = Artifact("", 0)
    code, header, tiling = (parts.get(name, nothing) for name in ("device_impl", "tiling_def", "tiling_repr"))
    if code is nothing or "[STUB]" in code.text or code.text.lstrip().startswith("// cpu stub"):
        return None
    return KernelSource(path, code.text, header.text, code.line, owner, tiling.text)
