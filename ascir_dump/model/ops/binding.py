"""Which ops and attributes the compiler's Python binding has."""

from ascir_dump.model.ops.table import OPS

UNBOUND = frozenset(
    name
    for name in OPS
    if name.startswith(("Conv2D", "ArgMaxMultiR")) or (OPS[name].kind == "cube" and "Offset" in name)
) | {"Nddma", "Ub2ub", "VectorFunc", "FlashSoftmax"}
"""The ops that no script can build."""

_ONLY_IN_DUMPS = {("Gather", "negative_index_support"), ("Scalar", "index"), ("Workspace", "index")}


def has_binding(op: str) -> bool:
    return op in OPS and OPS[op].dtypes is not None and op not in UNBOUND


def is_bound(op: str, attribute: str) -> bool:
    """Whether a script can set it. Of an op that we do not know, any attribute may be."""
    if op not in OPS or op == "Unsupported" or OPS[op].kind in ("cube", "unknown"):
        return True
    return attribute in OPS[op].attrs and (op, attribute) not in _ONLY_IN_DUMPS
