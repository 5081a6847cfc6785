"""What a user has named or left out: the values of sizes, and the node that a word means."""

import math
import re
from collections.abc import Iterable

from ascir_dump.analysis.facts import Facts
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings, Formula, substitute
from ascir_dump.words import did_you_mean, listing, quote


def amount(formula: Formula) -> int | None:
    """The formula as a count of bytes or trips, if it is a number."""
    return None if formula.value is None else math.ceil(formula.value)


def pending(formula: Formula) -> str | None:
    """The formula of something that is not a number yet."""
    return formula.text if formula.known and formula.value is None else None


def at_smallest(formula: Formula) -> int | None:
    """The value with every unbound size at 1, which is how the compiler tests a candidate."""
    return amount(substitute(formula, dict.fromkeys(formula.symbols, 1)))


def unbound(formulas: Iterable[Formula], symbols: list[str]) -> list[str]:
    """The symbols of the graph that the formulas still need."""
    needed = frozenset().union(*(formula.symbols for formula in formulas))
    return [name for name in symbols if name in needed]


def set_hint(names: Iterable[str]) -> str:
    return "--set " + ",".join(f"{name}=N" for name in names)


def own_bindings(bindings: Bindings, symbols: list[str]) -> dict[str, int]:
    return {name: bindings[name] for name in symbols if name in bindings}


def refuse_unknown(names: Iterable[str], known: Iterable[str], option: str = "--set") -> None:
    known = list(dict.fromkeys(known))
    for name in names:
        if name not in known:
            near = did_you_mean(name, known)
            sizes = f"the sizes are {', '.join(known[:100])}" if known else "the graph has no size symbols"
            raise InputError(f"{option}: there is no size {quote(name)}; {sizes}{'; ' + near if '?' in near else ''}")


def find_name(query: str, names: Iterable[str]) -> str:
    """The name itself, or the only one that ends with `query`."""
    known = list(dict.fromkeys(names))
    if query in known:
        return query
    endings = [name for name in known if query and name.endswith(query)]
    # `load_0` means `block/load_0` sooner than `block/preload_0`.
    whole_words = [name for name in endings if not name[-len(query) - 1].isalnum()]
    for matches in (endings, whole_words):
        if len(matches) == 1:
            return matches[0]
    if endings:
        raise InputError(f"the names of several nodes end with {quote(query)}: {listing(endings, 12)}")
    alike = known if "/" in query else dict.fromkeys(name.rpartition("/")[2] for name in known)
    raise InputError(f"no node is named {quote(query)}; {did_you_mean(query, alike)}")


def find_node(facts: Facts, query: str) -> int:
    """Finds a node by name, by a unique ending, by index (`7` or `[7]`), or as VIEW 1 writes it (`%3`, `%x`)."""
    named = facts.flow.named
    if query not in named:
        if m := re.fullmatch(r"%([0-9]{1,9})(?:[#:][0-9]+)?", query):
            for index, number in facts.statements.items():
                if number == int(m[1]):
                    return index
            raise InputError(f"there is no {query}: VIEW 1 has %1 to %{len(facts.statements)}")
        if m := re.fullmatch(r"([0-9]{1,9})|\[([0-9]{1,9})\]", query):
            if int(m[1] or m[2]) >= len(facts.nodes):
                raise InputError(f"there is no node {query}: the indexes are 0 to {len(facts.nodes) - 1}")
            return int(m[1] or m[2])
        if not any(name.endswith(query) for name in named):
            query = re.sub(r"^[%@]|\.y(\[[0-9]+\])?$", "", query)
    indexes = named[find_name(query, named)]
    if len(indexes) > 1:
        raise InputError(f"several nodes are named {quote(query)}; give one of their indexes: {listing(indexes)}")
    return indexes[0]
