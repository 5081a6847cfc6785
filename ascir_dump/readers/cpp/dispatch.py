"""Read from the entry which keys lead to which candidate.

The names do not tell: the compiler drops candidates that cannot fit after it has named them, and numbers the rest anew.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.functions import Function
from ascir_dump.readers.cpp.syntax import Binary, Call, Member, Name
from ascir_dump.readers.cpp.tiling_data import as_int

CASE_KEY = "tiling_key"
SIDE_BY_SIDE = "MatchTilingKeyAndBlockDim"


class Keys(NamedTuple):
    """What the conditions around a call ask for. None is a key that they do not test."""

    result: int | None = None
    case: int | None = None
    combination: int | None = None
    """The number in GE's TILING_KEY_IS, which stands for one combination of candidates."""


class Route(NamedTuple):
    """One call of a candidate."""

    callee: str
    line: int
    keys: Keys
    struct: str
    """The field of the tiling data that it passes. Empty if it passes all of the tiling data."""
    barrier_follows: bool


def routes_from(entry: Function, functions: Sequence[Function]) -> Iterator[Route]:
    """Yields the entry's calls of candidates in their order, also those through packed functions."""
    packed = {function.name: function for function in functions if function.role == "packed"}
    candidates = {function.name for function in functions if function.role == "candidate"}

    def routes_in(block: syntax.Block, keys: Keys, is_packed: bool) -> Iterator[Route]:
        for node, following in zip_longest(block.statements, block.statements[1:]):
            if isinstance(node, syntax.If):
                for branch in node.branches:
                    yield from routes_in(branch.body, _with_condition(keys, branch.condition), is_packed)
                if node.otherwise:
                    yield from routes_in(node.otherwise, keys, is_packed)
            elif isinstance(node, syntax.Simple) and _callee(node) in candidates:
                struct, barrier_follows = _passed_struct(node.action), _callee(following) == "SyncAll"
                yield Route(_callee(node), node.line, keys, struct, barrier_follows)
            elif _callee(node) in packed and not is_packed:
                yield from routes_in(packed.pop(_callee(node)).tree.body, keys, is_packed=True)
            else:
                for inner in syntax.blocks_of(node):
                    yield from routes_in(inner, keys, is_packed)

    return routes_in(entry.tree.body, Keys(), is_packed=False)


def _callee(node: syntax.Statement | None) -> str:
    match node:
        case syntax.Simple(action=syntax.Action(Call() as call)):
            return call.bare_name
    return ""


def _passed_struct(call: syntax.Action) -> str:
    match call.what:
        case Call(_, (*_, syntax.Unary("&", Member(_, name)))):
            return name
    return ""


def _with_condition(keys: Keys, condition: syntax.Action) -> Keys:
    for part in condition.parts:
        match part:
            case Binary("==", Member(_, field), key) if re.fullmatch(r"graph\d+_tiling_key", field):
                keys = keys._replace(result=as_int(key))
            case Binary("==", Member(_, field), key) if field == CASE_KEY:
                keys = keys._replace(case=as_int(key))
            case Call(Name(test), (_, key)) if test == SIDE_BY_SIDE:
                keys = keys._replace(case=as_int(key))
            case Call(Name("TILING_KEY_IS"), (key,)):
                keys = keys._replace(combination=as_int(key))
    return keys
