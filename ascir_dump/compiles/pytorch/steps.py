"""Which steps of the loop IR each node of a script was made from.

The two have no names in common. A node is matched to the steps of its op that compute the same expression, or failing
that, to those that depend on the same buffers. So a wrong node has its step too.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ascir_dump.analysis.arguments import numbered
from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.model.dump import BufferId
from ascir_dump.readers.inductor.loop_body import OTHER_NAMES, Result, Step
from ascir_dump.readers.inductor.loop_ir import STORES, LoopIr
from ascir_dump.readers.inductor.source_lines import fx_nodes

_STEP_OPS = OTHER_NAMES | {"todtype": "Cast", "constant": "Scalar", "storereduction": "Store"}
_NODE_OPS = {"Data": "Load", "Output": "Store", "Select": "Where", "Div": "TrueDiv"}
_FX_OPS = {"convert_element_type": "to_dtype", "div": "truediv", "amax": "max", "amin": "min", "mean": "sum"}
_SAME_VALUES = ("load", "store", "cast", "broadcast", "transpose")


class _Value(NamedTuple):
    op: str
    buffers: frozenset[str]
    """The inputs that it depends on."""
    expression: int
    """A hash, in which an op that only moves or converts its operand is left out."""


def _applied(op: str, operands: Sequence[_Value], leaf: Hashable = None) -> _Value:
    op = op.lower()
    if op in _SAME_VALUES and operands:
        return operands[-1]._replace(op=op)
    buffers = frozenset(name for x in operands for name in x.buffers)
    return _Value(op, buffers, hash((op, leaf, *(x.expression for x in operands))))


def _input(buffer: str) -> _Value:
    return _Value("load", frozenset([buffer]), hash(buffer))


def _number(value: object) -> float | None:
    try:
        return float(str(value))
    except ValueError:
        return None


def _step_values(loop_ir: LoopIr) -> Iterator[tuple[Step, _Value]]:
    held = {name: _input(name) for name in loop_ir.inputs}
    results: dict[str, _Value] = {}
    for step in loop_ir.steps:
        operands = [results[x.name] for x in step.arguments if isinstance(x, Result) and x.name in results]
        word = _word(step)
        if step.method == "get_index":
            continue
        if step.method == "load" and step.arguments[0] in held:
            operands = [held[step.arguments[0]]]
        leaf = _number(step.arguments[0]) if step.method == "constant" and step.arguments else None
        results[step.result] = value = _applied(_STEP_OPS.get(word, word), operands, leaf)
        if step.method in STORES:
            held[step.arguments[0]] = value
        yield step, value


def _node_values(graphs: Sequence[CompileDump], loop_ir: LoopIr) -> Iterator[tuple[CompileDump, int, _Value]]:
    held: dict[Hashable, _Value] = {("in", number): _input(name) for number, name in enumerate(loop_ir.inputs)}
    for graph in graphs:
        facts, values = graph.facts, dict[int, _Value]()
        ports: dict[int, BufferId] = {
            index: ("in", number) for index, number in numbered(facts, "Data", "ScalarData").items()
        }
        ports |= {index: ("out", number) for index, number in numbered(facts, "Output").items()}
        for index in facts.flow.producers_first:
            node = facts.nodes[index]
            buffer = facts.dump.wiring.get(ports[index], ports[index]) if index in ports else None
            operands = [values[producer] for producer in facts.flow.producers(index) if producer in values]
            if node.op.endswith("Data") and buffer in held:
                operands = [held[buffer]]
            values[index] = _applied(_NODE_OPS.get(node.op, node.op), operands, _number(node.attrs.get("value")))
            if node.op == "Output":
                held[buffer] = values[index]
            yield graph, index, values[index]


def steps_of_nodes(graphs: Sequence[CompileDump], loop_ir: LoopIr) -> dict[CompileDump, dict[int, list[Step]]]:
    """Gives the steps that each node was made from. A node that the front end added, such as a Broadcast, has none."""
    same: dict[_Value, list[Step]] = {}
    alike: dict[tuple[str, frozenset[str]], list[Step]] = {}
    for step, value in _step_values(loop_ir):
        same.setdefault(value, []).append(step)
        alike.setdefault((value.op, value.buffers), []).append(step)
    found: dict[CompileDump, dict[int, list[Step]]] = {graph: {} for graph in graphs}
    for graph, index, value in _node_values(graphs, loop_ir):
        if steps := same.get(value) or alike.get((value.op, value.buffers)):
            found[graph][index] = steps
    return found


def fx_nodes_of(name: str, graphs: Sequence[CompileDump], loop_ir: LoopIr) -> Iterator[str]:
    """Yields the FX nodes that a node of the script comes from: those of its op, or else all of its loop nest."""
    by_graph = steps_of_nodes(graphs, loop_ir)
    steps = [
        step for graph in graphs for index in _written_as(graph.facts, name) for step in by_graph[graph].get(index, ())
    ]
    for node, step in ((node, step) for node in loop_ir.nodes for step in steps if step in node.steps):
        quoted, alike = fx_nodes(node.comments), [other for other in node.steps if _word(other) == _word(step)]
        named = [fx for fx, op in quoted.items() if is_made_from(step, op)]
        if len(named) == len(alike) and step.method != "to_dtype":
            yield named[alike.index(step)]
        else:
            yield from named if len(named) >= len(alike) else quoted


def is_made_from(step: Step, fx_op: str) -> bool:
    return _FX_OPS.get(fx_op, fx_op).replace("_", "") == _word(step)


def _written_as(facts: Facts, name: str) -> Iterator[int]:
    """Yields the nodes of this name. In the user's code, a constant or a broadcast is a part of the op that uses it."""
    waiting = list(facts.flow.named.get(name, ()))
    for index in waiting:
        if facts.nodes[index].op in ("Scalar", "Broadcast"):
            waiting += [user for user in facts.flow.consumers(index) if user not in waiting]
        else:
            yield index


def _word(step: Step) -> str:
    """Gives its op, or the kind of its reduction, without underscores."""
    return str(step.arguments[2] if step.method == "reduction" and step.arguments[2:] else step.method).replace("_", "")
