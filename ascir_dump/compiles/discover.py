"""The files around a dump: the graphs in a folder, and the body of a VectorFunc."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ascir_dump.model.dump import Dump
from ascir_dump.model.names import normal_name
from ascir_dump.readers.source import STDIN, read

_SUFFIXES = (".txt", ".json", ".pbtxt", ".py")
_BY_PRODUCTS = ("ge_onnx_", "py_code_", "api_param_", ".")


def _may_hold_a_graph(name: str) -> bool:
    return name.endswith(_SUFFIXES) and not name.startswith(_BY_PRODUCTS)


def graph_files(root: str) -> Iterator[tuple[str, list[str]]]:
    """Each folder under `root`, with the names of the files in it that may hold a graph of their own."""
    refused: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=refused.append):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        names = [name for name in names if _may_hold_a_graph(name)]
        if names:
            yield folder, sorted(names)
    for error in refused:  # passed on as a file, a folder that cannot be listed is reported like one
        yield os.path.dirname(error.filename), [os.path.basename(error.filename)]


def subgraph_name(node_name: str) -> str:
    """Node `P_VfNode_k` has the body `P_VfSubgraph_k`."""
    return "_VfSubgraph_".join(node_name.rsplit("_VfNode_", 1))


def find_subgraph(dump: Dump, node_name: str) -> Dump | None:
    """In the dump's own folder. Should a later compile have left one of the same name, the counter tells them apart."""
    if dump.file == STDIN:
        return None
    wanted, (folder, own) = subgraph_name(node_name), os.path.split(dump.file)
    with suppress(OSError):
        names = [name for name in os.listdir(folder or ".") if f"_{normal_name(wanted)}_" in f"_{normal_name(name)}_"]
        for name in sorted(names, key=lambda name: (-len(os.path.commonprefix([name, own])), name)):
            if _may_hold_a_graph(name):
                for body in read(os.path.join(folder, name)):
                    if body.graph.name == wanted:
                        return body
    return None
