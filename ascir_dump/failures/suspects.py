"""Find the nodes of a graph that may have brought about a message of the compiler."""

import re
from collections.abc import Callable

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.fit import whole_rows

Suspects = Callable[[Facts, str], list[int]]
"""A function that lists the nodes to suspect, the likeliest first, from a graph and the message's text."""


def of_op(*names: str) -> Suspects:
    return lambda facts, _: list(facts.of_op(*names))


def op_in_message(facts: Facts, text: str) -> list[int]:
    op = re.search(r"ir type:\[?(\w+)|ASCIR\((\w+)\)|has no attribute '(\w+)'", text)
    return list(facts.of_op(*op.groups(""))) if op else []


def reduces(facts: Facts, _: str) -> list[int]:
    return list(facts.of_kind("reduce"))


def reduces_of_gathers(facts: Facts, _: str) -> list[int]:
    return sorted(facts.flow.downstream(facts.of_op("Gather")).intersection(facts.of_kind("reduce")))


def row_keepers(facts: Facts, text: str) -> list[int]:
    return [row.node for row in whole_rows(facts)] or reduces(facts, text)


def unused(facts: Facts, _: str) -> list[int]:
    return [index for index in facts.unread if facts.nodes[index].kind not in ("buffer", "store")]


def scalars_of_two_shapes(facts: Facts, text: str) -> list[int]:
    """Finds the Scalars that feed both the node which the message names and a node of another shape."""

    def shapes(index: int) -> set[object]:
        readers = [facts.nodes[reader] for reader in facts.flow.consumers(index)]
        if not any(reader.name in text for reader in readers):
            return set()
        return {y.repeats for reader in readers if reader.op != "Broadcast" for y in reader.outputs}

    return [index for index in facts.of_op("Scalar", "ScalarData") if len(shapes(index)) > 1]


def casts_of_scalars(facts: Facts, _: str) -> list[int]:
    found = []
    for cast in facts.of_op("Cast"):
        above = {facts.nodes[index].op for index in facts.flow.upstream([cast])}
        if above & {"Scalar", "ScalarData"} and above <= {"Cast", "Scalar", "ScalarData"}:
            found.append(cast)
    return found[::-1]


def shared_with_cube(facts: Facts, _: str) -> list[int]:
    def reads_as_cube(index: int) -> set[bool]:
        readers = facts.flow.consumers(index)
        loaded = [i for reader in readers if facts.nodes[reader].kind == "load" for i in facts.flow.consumers(reader)]
        return {facts.nodes[i].kind == "cube" for i in (*readers, *loaded) if facts.nodes[i].kind != "load"}

    return [index for index in facts.of_op("Data") if len(reads_as_cube(index)) == 2]


def later_means(facts: Facts, _: str) -> list[int]:
    """Finds the Means that follow another reduce, or else all Means."""
    means, others = list(facts.of_op("Mean")), set(facts.of_kind("reduce"))
    return [mean for mean in means if len(facts.flow.upstream([mean]) & others) > 1] or means


def cast_arguments(facts: Facts, _: str) -> list[int]:
    arguments = facts.of_op("ScalarData")
    return [i for i in arguments if any(facts.nodes[reader].op == "Cast" for reader in facts.flow.consumers(i))]


def spelled_scalars(facts: Facts, text: str) -> list[int]:
    """Finds the Scalars whose value has the name that the C++ compiler misses."""
    name = re.search(r"['‘](\w+)['’]", text)
    values = {index: str(node.attrs.get("value")) for index, node in facts.of_op("Scalar").items()}
    return [index for index, value in values.items() if name and name[1] in re.findall(r"\w+", value)]


def readers_of_bare_operands(facts: Facts, _: str) -> list[int]:
    """The ops that go by their operand's shape, where no Load or Broadcast has given it one."""
    shaped = facts.of_kind("concat", "transpose", "reduce")
    return [i for i in shaped if any(facts.nodes[source].kind == "buffer" for source in facts.flow.producers(i))]


def users_of_name(facts: Facts, text: str) -> list[int]:
    """Finds the nodes whose sizes have the name that Python misses."""
    missing = set(re.findall(r"name '(\w+)'", text))
    sizes = {index: " ".join(map(str, (*node.sizes, node.offset))) for index, node in facts.compute}
    return [index for index, spelled in sizes.items() if missing.intersection(re.findall(r"\w+", spelled))]
