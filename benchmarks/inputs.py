"""Large inputs, made from the examples."""

import json
import shutil
from pathlib import Path

import ascir_dump

EXAMPLES = Path(__file__).parent.parent / "examples"


def chain(nodes, edited=False):
    """The final dump of `examples/graph.json`, with Abs nodes before its Relu until it has that many nodes."""
    graph = json.loads((EXAMPLES / "graph.json").read_text())
    *head, relu, store, out = graph["nodes"]
    for number in range(nodes - len(graph["nodes"])):
        mem = {"tensor_id": 10 + number, "position": "veccalc", "buffer": {"id": 2 + number % 2}}
        op = "Neg" if edited and number % 100 == 0 else "Abs"
        outputs = [{**relu["outputs"][0], "mem": mem}]
        head.append({**relu, "name": f"step_{number}", "op": op, "inputs": [head[-1]["name"]], "outputs": outputs})
    graph["nodes"] = [*head, {**relu, "inputs": [head[-1]["name"]]}, store, out]
    return ascir_dump.render(ascir_dump.loads(json.dumps(graph)), verbose=True)


def compile_of(dumps, folder):
    """The compile `examples/bias_gelu`, with its final candidates repeated until it has that many dumps."""
    shutil.copytree(EXAMPLES / "bias_gelu", folder)
    finals = sorted(folder.glob("*AutoFuseAfterOptimize*"))
    for seq in range(len(list(folder.iterdir())), dumps):
        text = finals[seq % len(finals)].read_text()
        old = ascir_dump.loads(text).name
        new = f"{old.rpartition('_')[0]}_S{seq}G0C0"
        text = text.replace(old, new).replace("gelu_0 ", f"gelu_{seq} ").replace("gelu_0.", f"gelu_{seq}.")
        (folder / f"ascgraph_{seq:05}_{new}_AutoFuseAfterOptimize_0.txt").write_text(text)
    return folder
