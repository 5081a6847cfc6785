"""What a file in a debug folder is, as far as its name and a look at its bytes can tell."""

import os
import re
from itertools import islice
from typing import Literal, NamedTuple

from ascir_dump import limits
from ascir_dump.model.names import KERNEL_SCRIPT
from ascir_dump.readers.detect import looks_like_a_graph
from ascir_dump.readers.inductor import fallbacks
from ascir_dump.readers.source import ARCHIVE, is_archive

SCRIPT = "asc_graph.py"

_KNOWN_FILES = re.compile(
    r"(ge_onnx|py_code|api_param)_.*"  # the compiler's own by-products
    rf"|{KERNEL_SCRIPT}|(benchmark|asc_tiling|output_code|fx_graph_\w+)\.py"  # PyTorch's
    r"|ir_(pre|post)_fusion\.txt|inductor_\w+\.json"
    r"|aot_\w*_debug\.log|fuse_summary\.csv|Model\.csv|NpuKernel\d+_benchmark\.py"
    r"|(.*_op_)?kernel\.cpp|autofuse_tiling_data\.h"
    r"|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini"
)
KNOWN_FOLDERS = ("__pycache__", "__MACOSX", ".git")
_HEAD_BYTES = 2**20


class Verdict(NamedTuple):
    kind: Literal["graph", "known", "skipped"]
    reason: str = ""


def classify(entry: os.DirEntry[str]) -> Verdict:
    """A "graph" need not be readable: what looks like one and is not is an error, and never skipped."""
    if _KNOWN_FILES.fullmatch(entry.name) or entry.path.endswith(os.path.join("torchdynamo", "debug.log")):
        return Verdict("known")
    if entry.name.startswith("ascgraph_") or entry.name == SCRIPT:
        return Verdict("graph")
    if not entry.is_file():
        return Verdict("skipped", "is not a regular file")
    if is_archive(entry.name):
        return Verdict("skipped", ARCHIVE)
    try:
        too_large = entry.stat().st_size > limits.FILE_BYTES
        with open(entry.path, "rb") as stream:
            data = stream.read(_HEAD_BYTES if too_large else -1)
    except OSError:
        return Verdict("graph")
    if looks_like_a_graph(data):
        return Verdict("graph")
    if fallbacks.SIGNS.search(data) and not too_large:
        return Verdict("known")
    if entry.name.endswith(".csv"):
        return Verdict("skipped", "holds no graph; only `list`, `tiling` and `report` read profiles")
    if "_op_kernel" in entry.name or entry.name.startswith(("output_code", "asc_kernel")):
        return Verdict("skipped", "is not run, as it is not named *_op_kernel.cpp, asc_kernel.py or output_code.py")
    return Verdict("skipped", "is too large to search for a graph" if too_large else "holds no graph")


def holds_a_graph(path: str) -> bool:
    """A dump may be printed anywhere in a log. Of one past the limit for a graph, only the start counts."""
    try:
        with open(path, "rb") as stream:
            blocks = iter(lambda: stream.read(_HEAD_BYTES) + stream.readline(_HEAD_BYTES), b"")
            most = 1 if os.path.getsize(path) > limits.FILE_BYTES else None
            return any(map(looks_like_a_graph, islice(blocks, most)))
    except OSError:
        return False


def is_front_end_log(path: str) -> bool:
    """Whether it has the lines in which the front end says what it fused, and no graph."""
    name = os.path.basename(path)
    if _KNOWN_FILES.fullmatch(name) or name.startswith("ascgraph_") or name == SCRIPT or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as stream:
            data = stream.read(limits.FILE_BYTES)
    except OSError:
        return False
    return bool(fallbacks.SIGNS.search(data)) and not looks_like_a_graph(data)


def head(path: str) -> str:
    """The start of a file, for a look at the names in it. Whatever is wrong with it shows when it is read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as stream:
            return stream.read(_HEAD_BYTES)
    except OSError:
        return ""
