"""What the compiler appends to a kernel's name as it branches into templates, tilings and candidates."""

import re
from typing import NamedTuple

VARIANTS = ("_load_to_nddma", "_nddma", "_unaligned", "_inline", "_non_db")

_KEPT_CHARACTERS = 60  # of a kernel's name, from AfterDtypeConsistency on

_TEMPLATE = "_group_concat|_splitv_group_split|_group_transpose|_force_small_tail|_recompute_case"
_GROUP = r"_[0-9]+(?:_ub|_r_multicore(?:_phase_[12]_graph)?)?"
_TILING = r"_(?=[BXYR][0-9])(?:B[0-9]+)?(?:X[0-9]+)?(?:Y[0-9]+)?(?:R[0-9]+)?"
_PLACE = r"_S([0-9]{1,9})G([0-9]{1,9})C([0-9]{1,9})"

TEMPLATE_SUFFIX = re.compile(rf"(?:{_TEMPLATE})?$")
GROUP_SUFFIX = re.compile(
    rf"(?:{_TEMPLATE})?{_GROUP}(?:{_TILING})?(?:{'|'.join(VARIANTS)})*(?:{_PLACE}(?:_VfSubgraph_[0-9]+)?)?$"
)


class CandidateId(NamedTuple):
    """At run time one schedule result is picked, all of its groups run, and one candidate is picked in each group."""

    result: int
    group: int
    candidate: int


def candidate_id(graph_name: str) -> CandidateId | None:
    m = re.search(_PLACE + "$", graph_name)
    return CandidateId(*map(int, m.groups())) if m else None


def without_candidate_id(graph_name: str) -> str:
    return re.sub(_PLACE + "(?=$|_VfSubgraph_)", "", graph_name)


def normal_name(name: str) -> str:
    """The form in which a kernel's name stays the same from stage to stage, and in file names."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return f"t_{name}" if name[:1].isdigit() else name


def kernel_stem(name: str) -> str:
    """What is left of a kernel's name at the start of its later graphs' normal names."""
    return normal_name(name[:_KEPT_CHARACTERS])
