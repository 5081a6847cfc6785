"""All that the name of a file, a kernel, a graph, a node or an axis encodes."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from ascir_dump.model.labels import LABELS, UNFOLD_LABELS

# Files


class DumpName(NamedTuple):
    """The parts of `ascgraph_<seq>_<graph>_<label>_<n>.txt`."""

    seq: int
    graph: str
    label: str

    @property
    def known(self) -> bool:
        return self.label in LABELS or self.label in UNFOLD_LABELS


KERNEL_SCRIPT = r"asc_kernel(?:_[0-9a-f]{32})?\.py"  # a static kernel has one for each tiling, with its hash
OUTPUT_CODE = "output_code.py"
HEADER_FILE = "autofuse_tiling_data.h"
DEBUG_FLAGS = 'AUTOFUSE_DFX_FLAGS="--codegen_compile_debug=true;--debug_dir=DIR"'
"""What makes the compiler write its dumps."""

_DUMP_FILE = re.compile(r"ascgraph_([0-9]{1,12})_(.*_.*)_[0-9]+\.[A-Za-z]+")
_GRAPH_AND_LABEL = re.compile(rf"(.*?)_(?:({'|'.join(UNFOLD_LABELS)})_.*|({'|'.join(LABELS)}|[^_]*))")


def dump_name(file_name: str, graph: str | None = None) -> DumpName | None:
    """Splits a dump's file name. Names and labels both hold `_`, so only `graph` shows where a new label starts."""
    file = _DUMP_FILE.fullmatch(file_name)
    parts = file and _GRAPH_AND_LABEL.fullmatch(file[2])
    if not (file and parts):
        return None
    name = DumpName(int(file[1]), parts[1], parts[2] or parts[3])
    if graph is not None and (not name.known or is_shortened(file_name)):
        spelled = re.sub(rb"[^\w\-. ]", b"_", graph.encode(errors="replace")).decode()
        if file[2].startswith(f"{spelled}_"):
            return DumpName(name.seq, spelled, file[2].removeprefix(f"{spelled}_"))
        if is_shortened(file_name):
            return name._replace(graph=spelled)
    return name


def is_kernel_script(path: str) -> bool:
    """Whether it is the file in which PyTorch keeps one kernel's C++."""
    return bool(re.fullmatch(KERNEL_SCRIPT, os.path.basename(path)))


def is_shortened(file_name: str) -> bool:
    """Whether the compiler has put a hash for the middle of a name that was too long, and so of its graph's."""
    return bool(re.fullmatch(r".{118}_[0-9a-f]{16}_.{119}", file_name))


def is_compilers_file(file_name: str) -> bool:
    """Whether it is a dump, or another file that only a new compile could bring back."""
    sources = rf"{KERNEL_SCRIPT}|(?:asc_graph|output_code|py_code_.*|fx_graph_\w+)\.py|ge_onnx_.*|.*_op_kernel\.cpp"
    sources += rf"|ir_(?:pre|post)_fusion\.txt|{HEADER_FILE}"
    return bool(_DUMP_FILE.fullmatch(file_name) or re.fullmatch(sources, file_name))


# Kernels

_KEPT_CHARACTERS = 60  # of a kernel's name, from AfterDtypeConsistency on


@lru_cache(maxsize=4096)
def normal_name(name: str) -> str:
    """The form in which a kernel's name stays the same from stage to stage, and in file names."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return f"t_{name}" if name[:1].isdigit() else name


def plain_spelling(name: str) -> str:
    """Spells a name as its letters and numbers alone. The C++ has GE's `pointwise_0_Abs` as `pointwise_0__abs`."""
    return " ".join(re.findall(r"[a-z]|[0-9]+", name.lower()))


def kernel_stem(name: str) -> str:
    """What is left of a kernel's name at the start of its later graphs' normal names."""
    return normal_name(name[:_KEPT_CHARACTERS])


def without_hash(kernel: str) -> str:
    """Removes the hash with which the inductor ends a kernel's name."""
    return re.sub(r"_[0-9a-f]{32}$", "", kernel)


def short_hash(kernel: str) -> str:
    """Cuts the hash in a kernel's name to six digits, which `--kernel` takes as a prefix."""
    return kernel[: len(without_hash(kernel)) + len("_123456")]


def is_placeholder(graph: str) -> bool:
    """Whether it is one of the names that the inductor gives to the graphs of all its kernels."""
    return bool(re.fullmatch(r"graph[0-9]*_hint(?:_slice)*", graph))


def is_process_folder(folder: str) -> bool:
    return bool(re.fullmatch(r"ascgen_dump_pid_[0-9]+", folder))


def is_fused_kernel(folder: str) -> bool:
    """Whether it is a name that the inductor or GE gives to a kernel."""
    return bool(re.match(r"autofused_|autofuse_[a-z]+_[0-9]", folder))


# Graphs: what is appended to a kernel's name as it branches into templates, groups, tilings and candidates

VARIANTS = ("_load_to_nddma", "_nddma", "_unaligned", "_inline", "_non_db")

_TEMPLATE = "_group_concat|_splitv_group_split|_group_transpose|_force_small_tail|_recompute_case"
_GROUP = r"_[0-9]+(?:_ub|_r_multicore(?:_phase_[12]_graph)?)?"
_TILING_OF_8_5 = r"_general(?:_(?:[0-9]+|nil)){4}"
_TILING = rf"_(?=[BXYR][0-9])(?:B[0-9]+)?(?:X[0-9]+)?(?:Y[0-9]+)?(?:R[0-9]+)?|{_TILING_OF_8_5}"
_VARIANT = "|".join(VARIANTS)
_CANDIDATE = r"_S([0-9]{1,9})G([0-9]{1,9})C([0-9]{1,9})"
_END = rf"(?:{_VARIANT})*(?:{_CANDIDATE})?$"
_BODY, _CALLER = "_VfSubgraph_", "_VfNode_"

TEMPLATE_SUFFIX = re.compile(rf"(?:{_TEMPLATE})?$")
GROUP_SUFFIX = re.compile(rf"(?:{_TEMPLATE})?{_GROUP}(?:{_TILING})?(?:{_VARIANT})*(?:{_CANDIDATE})?(?:{_BODY}[0-9]+)?$")


class CandidateId(NamedTuple):
    """A candidate's place. A launch picks one schedule result, and runs one candidate of each of its groups."""

    result: int
    group: int
    candidate: int

    def __str__(self) -> str:
        return f"S{self.result}G{self.group}C{self.candidate}"


def candidate_id(graph: str) -> CandidateId | None:
    m = re.search(_CANDIDATE + "$", graph)
    return CandidateId(*map(int, m.groups())) if m else None


def without_candidate_id(graph: str) -> str:
    return re.sub(rf"{_CANDIDATE}(?=$|{_BODY})", "", graph)


def short_name(graph: str) -> str:
    """Gives `S0G0C1` for a candidate. Other graphs have no shorter name."""
    return str(candidate_id(graph) or graph)


def own_suffix(graph: str, stem: str) -> str:
    """What a graph's name adds to the `kernel_stem` of its first graph."""
    return normal_name(graph).removeprefix(stem).lstrip("_")


def compilers_suffix(graph: str) -> str:
    """What the compiler has surely added to a graph's name. Before tiling, a number at the end may be the user's."""
    suffix = GROUP_SUFFIX.search(graph) or re.search(rf"{_BODY}[0-9]+$", graph)
    return suffix[0] if suffix and not re.fullmatch(r"_[0-9]+", suffix[0]) else ""


def tilings_of(candidate: str) -> Iterator[str]:
    """The names that a candidate's tiling may have: without its id, then without one variant after another."""
    name: str | None = without_candidate_id(candidate)
    while name:
        yield name
        name = next((name.removesuffix(variant) for variant in VARIANTS if name.endswith(variant)), None)


def is_from_8_5(graph: str) -> bool:
    """Whether its tiling is named like `general_0_nil_0_nil`, where later releases write `B0Y0R2`."""
    return bool(re.search(rf"{_TILING_OF_8_5}{_END}", graph))


def has_2201_variant(graph: str) -> bool:
    return bool(re.search(rf"(?:{_TILING})(?:{_VARIANT})*_(?:unaligned|inline){_END}", graph))


def reduce_phase(graph: str) -> int | None:
    """Gives the phase, 1 or 2, if the graph is a group of a multi-core reduce."""
    m = re.search(r"_r_multicore_phase_([12])_graph", graph)
    return int(m[1]) if m else None


def is_merged_group(graph: str) -> bool:
    """Whether the compiler made it of several small groups. Its name then has nothing of the kernel's."""
    return bool(re.match(r"merged_[0-9]", graph))


def is_split_template(graph: str) -> bool:
    return graph.endswith("_splitv_group_split")


def is_fused_in_ub(graph: str) -> bool:
    return "_ub_" in f"{graph}_"


def is_single_buffered(graph: str) -> bool:
    return "non_db" in graph


# VectorFuncs: graph `P` has the node `P_VfNode_k`, whose body is the graph `P_VfSubgraph_k`


def is_body(graph: str) -> bool:
    return _BODY in graph or "_Subgraph_" in graph


def body_name(node: str) -> str:
    return _BODY.join(node.rsplit(_CALLER, 1))


def caller_name(body: str) -> str:
    return _CALLER.join(body.rsplit(_BODY, 1))


def owner_name(graph: str) -> str:
    """The graph that calls this body; for any other graph, itself."""
    return graph.rsplit(_BODY, 1)[0]


def body_title(graph: str) -> str:
    """Shortens a body's name to `VfSubgraph_k`."""
    return graph.removeprefix(f"{owner_name(graph)}_")


# Nodes and axes


CUBE_LOAD = "Cube_Load"


def is_cube_result(node: str) -> bool:
    return f"{CUBE_LOAD}_" in node


def body_input_name(operand: str, number: int | None) -> str:
    """Names the Data that stands for this operand inside a body."""
    return f"Data_{operand}{number}"


def original_of(name: str) -> str:
    """Removes the `_split_<n>` or `_<n>` that a pass appends when it copies a node or cuts an axis into pieces."""
    return re.sub(r"(?:_split)?_[0-9]+$", "", name)


def split_suffix(node: str) -> str:
    m = re.search(r"_split_[0-9]+$", node)
    return m[0] if m else ""


def joined_names(axis: str, known: Container[str]) -> tuple[str, ...]:
    """The known names that make up this one, if any do. An early merge of axes leaves no other trace of its parts."""
    parts: list[str] = []
    while axis and len(axis) < 1000:
        part = next((axis[:end] for end in range(len(axis), 0, -1) if axis[:end] in known), None)
        if part is None:
            return ()
        parts.append(part)
        axis = axis[len(part) :]
    return tuple(parts)


_AXIS_SUFFIXES = {"tile_outer": "T", "tile_inner": "t", "block_outer": "B", "block_inner": "b"}


def derived_axis(parents: Iterable[str], kind: str) -> str:
    """Names an axis that is split or merged from these, such as `z0T` or `z0z1`."""
    return "".join(parents) + _AXIS_SUFFIXES.get(kind, "")


def size_of_axis(axis: str) -> str:
    return f"{axis}_size"


def axis_of_size(symbol: str) -> str:
    return symbol.removesuffix("_size")


def is_numbered_axis(axis: str) -> bool:
    """Whether it is made of the names that the compiler and its front ends give to axes."""
    if axis.startswith("indirect_load_"):
        return True
    return bool(re.fullmatch(r"(?:(?:[zap][0-9]{1,2}|Rm|A)(?:_[0-9]{1,2})?[TtBb]{0,4}){1,16}", axis))


def is_numbered_size(symbol: str) -> bool:
    return symbol in PHASE_2_SIZES or bool(re.fullmatch(r"k?s[0-9]{1,3}", symbol))


KEPT_ELEMENTS = "A_org_size"
PARTIAL_RESULTS = "Rm_org_size"
PHASE_2_SIZES = (PARTIAL_RESULTS, KEPT_ELEMENTS)
"""The sizes of phase 2 of a multi-core reduce, whose Workspace is [Rm, A]. They follow from phase 1's."""
