"""Plant one fault in a real compile, and see what `verify` makes of it."""

import random
import shutil
from typing import NamedTuple

import ascir_dump
from tests.support import CACHED, Draft, run

OTHER_OP = {"Add": "Sub", "Sub": "Add", "Mul": "Add", "Exp": "Tanh", "Abs": "Neg", "Relu": "Abs", "Tanh": "Sigmoid"}
OTHER_OP |= {"Maximum": "Minimum", "Minimum": "Maximum", "Max": "Min", "Min": "Max", "Sum": "Max", "Neg": "Abs"}
REDUCES = {"Sum", "Max", "Min", "Mean", "Prod", "Any", "All"}


def is_body(draft):
    return "VfSubgraph" in draft["name"]


def swap_operands(draft, rng):
    nodes = [n for n in draft["nodes"] if n["op"] in ("Sub", "Div", "TrueDiv") and n["inputs"][0] != n["inputs"][1]]
    if node := nodes and rng.choice(nodes):
        node["inputs"].reverse()
        return [node["name"]]
    return None


def shift_offset(draft, rng):
    nodes = [n for n in draft["nodes"] if n["op"] in ("Load", "Nddma", "Store") and not is_body(draft)]
    if node := nodes and rng.choice(nodes):
        old = node.setdefault("attrs", {}).get("offset", {"expression": 0})["expression"]
        node["attrs"]["offset"] = {"expression": f"({old}) + {rng.randint(1, 3)}"}
        return [node["name"]]
    return None


def change_stride(draft, rng):
    views = [(n, n["outputs"][0]) for n in draft["nodes"] if n["op"] in ("Load", "Store") and not is_body(draft)]
    places = [
        (n, y, k) for n, y in views for k, stride in enumerate(y["strides"]) if stride != 0 and y["repeats"][k] != 1
    ]
    if places:
        node, y, k = rng.choice(places)
        y["strides"][k] = f"({y['strides'][k]}) + 1"
        return [node["name"]]
    return None


def change_op(draft, rng):
    nodes = [n for n in draft["nodes"] if n["op"] in OTHER_OP]
    if node := nodes and rng.choice(nodes):
        node["op"] = OTHER_OP[node["op"]]
        return [node["name"]]
    return None


def cache_a_load(draft, rng):
    """A graph with a reduce ignores the mark."""
    if is_body(draft) or any(n["op"] in REDUCES for n in draft["nodes"]):
        return None
    loads = [
        n for n in draft["nodes"] if n["op"] == "Load" and n.get("loop_axis") and n.get("exec_condition") != CACHED
    ]
    loads = [n for n in loads if n["outputs"][0].get("mem") and 0 not in n["outputs"][0]["strides"]]
    if node := loads and rng.choice(loads):
        node["exec_condition"] = CACHED
        return [node["name"]]
    return None


def share_a_buffer(draft, rng):
    nodes, pairs = draft["nodes"], []
    held = [(k, n) for k, n in enumerate(nodes) if "buffer" in (n.get("outputs", [{}])[0].get("mem") or {})]
    for start, victim in held:
        end = max((k for k, n in enumerate(nodes) if victim["name"] in n.get("inputs", [])), default=0)
        pairs += [(victim, thief) for k, thief in held if start < k < end]
    if pairs:
        victim, thief = rng.choice(pairs)
        thief["outputs"][0]["mem"]["buffer"] = victim["outputs"][0]["mem"]["buffer"]
        return [thief["name"], victim["name"]]
    return None


KINDS = [swap_operands, shift_offset, change_stride, change_op, cache_a_load, share_a_buffer]


class Outcome(NamedTuple):
    kind: str
    file: str
    nodes: list
    caught: bool
    at_the_node: bool


def outcomes(folders, scratch, per_kind, seed):
    """A tiling is left alone: a fault in one is none unless a final graph has it too."""
    rng = random.Random(seed)
    files = [file for folder in folders for file in sorted(folder.glob("ascgraph_*"))[1:]]
    files = [file for file in files if "AfterDoTiling" not in file.name and "BeforePartition" not in file.name]
    finals = [file for file in files if "AfterOptimize" in file.name]
    for kind in KINDS:
        left, pool = per_kind, finals if kind in (cache_a_load, share_a_buffer) else files
        for file in rng.sample(pool, len(pool)):
            if left and (nodes := kind(draft := Draft.of(file), rng)):
                left -= 1
                copy = shutil.copytree(file.parent, scratch / f"{kind.__name__}_{left}", copy_function=shutil.copyfile)
                copy.chmod(0o755)
                (copy / file.name).write_text(ascir_dump.render(draft.graph, verbose=True, as_compiler=True))
                faults = run("verify", copy, "--json").json["kernels"][0]["faults"]
                here = [fault for fault in faults if fault["file"].startswith(str(copy / file.name[:14]))]
                named = any(set(nodes) & set(fault["nodes"]) for fault in here)
                yield Outcome(kind.__name__, str(file), nodes, bool(faults), named)
