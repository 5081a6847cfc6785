"""Which node of a final graph each call of its candidate belongs to. `local_N` and `global_N` are `tensor_id=N`."""

import re

from ascir_dump.analysis.facts import Facts
from ascir_dump.model import Trait
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.functions import Function

ORDERS_PIPES = ("PipeBarrier", "SetFlag", "WaitFlag", "SetCtrlSpr")
_SOURCE_FIRST = ("Split", "IndirectLoad")
_TENSOR = re.compile(r"((?:local|global)_\d+)(?:_cast)?")
_SIZE_OF_A_TILE = re.compile(r"(local_\d+)_actual_size")
_STEP_OF_A_REDUCE = re.compile(r"Reduce[A-Z]|ArgMax|tmp_reduce$|tmp_argmax")


def tensor_variables(facts: Facts) -> dict[str, tuple[int, int]]:
    """The node and the output that each variable in UB stands for."""
    return {
        f"local_{y.mem.tensor_id}": (index, port)
        for index, node in facts.compute
        for port, y in enumerate(node.outputs)
        if y.mem and y.mem.contained
    }


def nodes_by_line(facts: Facts, function: Function) -> dict[int, int]:
    """The node of each line. A call belongs to the owner of its destination, the first tensor that it names."""
    variables = {name: index for name, (index, _) in tensor_variables(facts).items()}
    found: dict[int, int] = {}
    begun: int | None = None
    steps: list[int] = []  # of a reduce, before the one that names its result
    for line, action in function.statements:
        call = action.what
        if isinstance(call, syntax.Declaration) and (sized := _SIZE_OF_A_TILE.fullmatch(call.name)):
            begun = variables.get(sized[1])
        if not isinstance(call, syntax.Call) or call.bare_name in ORDERS_PIPES:
            continue
        names = [tensor[1] for word in action.words if (tensor := _TENSOR.fullmatch(word))]
        nodes = [variables[name] for name in names if name in variables]
        if isinstance(call.callee, syntax.Member):
            if call.callee.name == "SetValue" and nodes and facts.nodes[nodes[0]].op == "Arange":
                found[line] = nodes[0]
        elif any(map(_STEP_OF_A_REDUCE.match, (call.bare_name, *action.words))):
            steps.append(line)
            reduces = [index for index in nodes if facts.nodes[index].has(Trait.COLLAPSES)]
            if reduces and (len(nodes) > 1 or _takes_a_partial_result(call)):
                found |= dict.fromkeys(steps, max(reduces))
                steps.clear()
        elif names and names[0].startswith("global") and nodes:
            if (store := _store(facts, nodes[0], names[0], set(found.values()))) is not None:
                found[line] = store
        elif nodes and not call.bare_name.startswith(_SOURCE_FIRST):
            found[line] = nodes[0]
        elif begun is not None and not call.destination.startswith("local_blk_"):
            found[line] = begun
    return dict(sorted(found.items()))


def _takes_a_partial_result(call: syntax.Call) -> bool:
    for argument in call.arguments:
        name = syntax.root_name(argument)
        if name.startswith("tmp_argmax") or (name == "tmp_reduce" and isinstance(argument, syntax.Index)):
            return True
    return False


def _store(facts: Facts, operand: int, variable: str, taken: set[int]) -> int | None:
    """The Store that a copy belongs to. Several of one tensor to one output come in the order of the graph."""
    stores = [index for index in sorted(facts.flow.consumers(operand)) if facts.nodes[index].kind == "store"]
    fit = [i for i in stores if any(y.mem and f"global_{y.mem.tensor_id}" == variable for y in facts.nodes[i].outputs)]
    return next((index for index in fit or stores if index not in taken), next(iter(fit), None))
