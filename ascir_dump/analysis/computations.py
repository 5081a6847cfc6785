"""What a graph computes, whatever its nodes are called and however they are ordered."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from ascir_dump.analysis.facts import Facts
from ascir_dump.model.fields import scalar_value

Meaning = Callable[[Facts, int], Hashable]
"""Gives what matters about a node besides its op and operands, or None if it only passes its first operand on."""


def value_keys(facts: Facts, meaning: Meaning) -> list[int]:
    """A hash for each value that the graph or a body works out from others. Equal expressions get equal hashes."""
    found: list[int] = []
    _output_keys(facts, meaning, (), found)
    return found


def _output_keys(
    facts: Facts, meaning: Meaning, arguments: Sequence[int | None], found: list[int]
) -> Mapping[int | None, int | None]:
    """Adds a graph's keys to `found`, and gives those of its outputs. `arguments` are those of a body's inputs."""
    keys: dict[tuple[int, int], int | None] = {}
    for index in facts.flow.producers_first:
        node = facts.nodes[index]
        operands = [keys.get((edge.producer, edge.output or 0)) for edge in facts.flow.sources(index) if edge]
        if index in facts.bodies:
            outputs = _output_keys(facts.bodies[index], meaning, operands, found)
            keys |= {(index, port): outputs.get(port) for port in range(len(node.outputs))}
        elif not operands and node.argument is not None and node.argument < len(arguments):
            keys[index, 0] = arguments[node.argument]
        elif (detail := meaning(facts, index)) is None and operands:
            keys[index, 0] = operands[0]
        else:
            key = hash((node.op, detail, *operands))
            keys |= {(index, port): key + port for port in range(len(node.outputs))}
            if operands:
                found.append(key)
    return {node.argument: keys.get((index, 0)) for index, node in enumerate(facts.nodes) if node.op == "Output"}


def constants(*graphs: Facts) -> Iterator[float]:
    """The value of each Scalar that has a number."""
    for node in (node for facts in graphs for node in facts.nodes):
        if node.op == "Scalar" and "value" in node.attrs and (value := scalar_value(node.attrs["value"])) is not None:
            yield value
