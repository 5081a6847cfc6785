"""Which node of a final graph each call of its candidate belongs to. `local_N` and `global_N` are `tensor_id=N`."""

import re

from ascir_dump.analysis.facts import Facts
from ascir_dump.model.ops import Trait
from ascir_dump.readers.cpp.source import Function

_CALL = re.compile(r"\s*(?:\w+::)*(?!if\b|for\b)(\w+)(?:<[^=]*?>)?\(")
_ORDERS_PIPES = ("PipeBarrier", "SetFlag", "WaitFlag", "SetCtrlSpr")
_TENSOR = re.compile(r"\b((?:local|global)_\d+)(?:_cast)?\b")
_BEGINS_NODE = re.compile(r"\b(local_\d+)_actual_size =")
_STEP_OF_A_REDUCE = re.compile(r"\b(?:Reduce[A-Z]|ArgMax|tmp_reduce\b|tmp_argmax)")


def tensor_variables(facts: Facts) -> dict[str, tuple[int, int]]:
    """The node and the output that each variable in UB stands for."""
    return {
        f"local_{y.mem.tensor_id}": (index, port)
        for index, node in facts.compute
        for port, y in enumerate(node.outputs)
        if y.mem and y.mem.contained
    }


def nodes_by_line(facts: Facts, function: Function) -> dict[int, int]:
    """A call belongs to the node that owns its destination, which is the first tensor that it names."""
    variables = {name: index for name, (index, _) in tensor_variables(facts).items()}
    found: dict[int, int] = {}
    begun: int | None = None
    steps: list[int] = []  # of a reduce, before the one that names its result
    for line, text in enumerate(function.text.split("\n")[1:], function.line + 1):
        if declared := _BEGINS_NODE.search(text):
            begun = variables.get(declared[1])
        if not (call := _CALL.match(text)) or call[1] in _ORDERS_PIPES:
            continue
        names = _TENSOR.findall(text)
        nodes = [variables[name] for name in names if name in variables]
        if _STEP_OF_A_REDUCE.search(text):
            steps.append(line)
            reduces = [index for index in nodes if facts.nodes[index].has(Trait.COLLAPSES)]
            if reduces and (len(nodes) > 1 or "tmp_reduce[" in text or "tmp_argmax" in text):
                found |= dict.fromkeys(steps, max(reduces))
                steps.clear()
        elif names and names[0].startswith("global") and nodes:
            if (store := _store(facts, nodes[0], names[0], set(found.values()))) is not None:
                found[line] = store
        elif nodes and not call[1].startswith("Split"):
            found[line] = nodes[0]
        elif begun is not None and "local_blk_" not in text.partition(",")[0]:
            found[line] = begun
    return dict(sorted(found.items()))


def _store(facts: Facts, operand: int, variable: str, taken: set[int]) -> int | None:
    """Several Stores of one tensor may go to one output. They come in the order of the graph."""
    stores = [index for index in sorted(facts.flow.consumers(operand)) if facts.nodes[index].kind == "store"]
    own = [i for i in stores if any(y.mem and f"global_{y.mem.tensor_id}" == variable for y in facts.nodes[i].outputs)]
    return next((index for index in own or stores if index not in taken), next(iter(own), None))
