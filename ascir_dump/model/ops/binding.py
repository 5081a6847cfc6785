"""Which ops and attributes the compiler's Python binding has."""

from ascir_dump.model.ops.later import OPS

UNBOUND = frozenset(
    name for name in OPS if "Conv2D" in name or "MultiR" in name or (OPS[name].kind == "cube" and "Offset" in name)
) | {"Nddma", "Ub2ub", "VectorFunc", "FlashSoftmax"}
"""The ops that no script can build."""

_ONLY_IN_DUMPS = {("Gather", "negative_index_support"), ("Scalar", "index"), ("Workspace", "index")}


def is_bound(op: str, attribute: str) -> bool:
    """Whether a script can set it. Of an op that we do not know, any attribute may be."""
    if op not in OPS or OPS[op].kind in ("cube", "unknown"):
        return True
    return attribute in OPS[op].attrs and (op, attribute) not in _ONLY_IN_DUMPS
