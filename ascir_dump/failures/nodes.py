"""Find the nodes that a message names, under the names that they have in the input."""

import re
from collections.abc import Sequence

from ascir_dump.analysis.facts import Facts
from ascir_dump.failures.record import Message

_SPELLINGS = re.compile(
    r"\bfor (?:node )?([^\s\[]+) [A-Z]\w+[;,]|\bnode ([^\s\[]+) [A-Z]\w+ |\bnode ?[:=] ?([^\s,\[\]]+)"
    r"|\b[Nn]ode ?\w*\[([^\]\s]+)\]|\baxis of \[([^\]\s]+)\]"
)
_INSERTED_BEFORE = "Cast_"
_ADDED = re.compile(r"(?:_split_[0-9]+|_broadcast)+$")


def spelled_nodes(message: Message) -> list[str]:
    """Lists the node names in a message, without the suffixes that passes are known to add."""
    names = ("".join(groups).rstrip(".") for groups in _SPELLINGS.findall(message.text))
    return [_ADDED.sub("", name) or name for name in names]


def named_nodes(message: Message, graph: Facts, finals: Sequence[Facts]) -> list[int]:
    """Finds the nodes that a message names in `graph`, which is the input."""
    names = [*spelled_nodes(message), *_in_code(message, graph, finals)]
    return list(dict.fromkeys(index for name in names for index in input_nodes_for(name, graph)))


def _in_code(message: Message, graph: Facts, finals: Sequence[Facts]) -> list[str]:
    """Lists the nodes in a build error. C++ has `_` for each `/`, and names a tensor by its id in the final dump."""
    if "error: " not in message.text:
        return []
    words = re.findall(r"\w+", message.text.partition("error: ")[2]) + re.findall(r"\w+", message.code)
    by_word = {re.sub(r"\W", "_", node.name): node.name for node in graph.nodes if node.kind == "buffer"}
    if len(finals) == 1:
        for node in finals[0].nodes:
            ids = (y.mem.tensor_id for y in node.outputs if y.mem)
            by_word |= {f"{kind}_{number}": node.name for number in ids for kind in ("local", "scalar")}
    return [by_word[word] for word in (word.removeprefix("local_blk_tensor_of_") for word in words) if word in by_word]


def input_nodes_for(name: str, graph: Facts) -> list[int]:
    """The nodes of the input that a later node of this name comes from."""
    known = graph.flow.named
    if name in known:
        return known[name][:1]
    before = name.removeprefix(_INSERTED_BEFORE)
    if before != name and (reader := input_nodes_for(before[:200], graph)):
        return [*graph.flow.producers(reader[0]), *reader]
    stem = max((part for part in known if f"_{part}_" in f"_{name}_"), key=len, default=None)
    return known[stem][:1] if stem else []
