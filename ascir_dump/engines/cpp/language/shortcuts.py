"""Two faster ways to run a function: cut down to the addresses of its Stores, or with all trips of a loop at once.

The first finds a large kernel's unwritten cells. The second is for a vector function, whose trip covers only 256 bytes,
and holds if no trip reads what an earlier one has left, in a variable or in UB.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import combinations

import numpy as np

from ascir_dump.engines.cpp.calls.moving import MARK_STORED
from ascir_dump.engines.cpp.calls.table import plain_name
from ascir_dump.engines.cpp.calls.vectors import TRIP
from ascir_dump.engines.cpp.language.expressions import Variable
from ascir_dump.engines.cpp.language.operators import Closure
from ascir_dump.engines.cpp.machine.core import Frame
from ascir_dump.engines.cpp.machine.registers import Mask, Register
from ascir_dump.engines.cpp.machine.tensors import Tensor
from ascir_dump.errors import UNKNOWN_FORM, CodeError, KernelFaultError, expect
from ascir_dump.model import dtypes
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.syntax import Action, Block, Statement

_OUTER_TRIPS = "<outer trips>"
_MOST_AT_ONCE = 2**16
_TRIPS_A_STEP = 64


def only_stores(definition: syntax.Definition) -> syntax.Definition:
    """Cuts a function down: each Store marks its cells, and only the statements that it depends on stay."""
    needed: set[str] = set()
    while True:
        known = len(needed)
        body = _kept(definition.body, needed)
        if len(needed) == known:
            return definition._replace(body=body)


def _kept(block: Block, needed: set[str]) -> Block:
    """The statements that are needed. It goes backwards, and adds the names that those use to `needed`."""
    kept = [cut for node in reversed(block.statements) for cut in _statement(node, needed)]
    return block._replace(statements=tuple(reversed(kept)))


def _statement(node: Statement, needed: set[str]) -> Iterator[Statement]:
    if isinstance(node, syntax.Simple):
        if mark := _as_mark(node.action):
            needed.update(mark.words)
            yield node._replace(action=mark)
        elif _subject(node.action) in needed:
            needed.update(node.action.words)
            yield node
    elif isinstance(node, syntax.For):
        if (body := _kept(node.body, needed)).statements:
            needed.update(node.start.words, node.condition.words, node.step.words)
            yield node._replace(body=body)
    elif isinstance(node, syntax.If):
        branches = tuple(branch._replace(body=_kept(branch.body, needed)) for branch in node.branches)
        otherwise = node.otherwise and _kept(node.otherwise, needed)
        if any(branch.body.statements for branch in branches) or (otherwise and otherwise.statements):
            needed.update(*(branch.condition.words for branch in branches))
            yield node._replace(branches=branches, otherwise=otherwise)
    elif isinstance(node, syntax.Return):
        yield node
    elif (inner := _kept(node, needed)).statements:
        yield inner


def _subject(action: Action) -> str | None:
    """The variable that it declares, assigns to or calls a method of."""
    what = action.what
    if isinstance(what, syntax.Declaration):
        return what.name
    if isinstance(what, syntax.Assignment):
        return syntax.root_name(what.target)
    is_method = isinstance(what, syntax.Call) and isinstance(what.callee, syntax.Member)
    return syntax.root_name(action.calls[0].callee) if is_method else None


@lru_cache(maxsize=20_000)
def _as_mark(action: Action) -> Action | None:
    match action.what:
        case syntax.Call(syntax.Name(), (to, _, *sizes)) if syntax.root_name(to).startswith("global_"):
            return Action(syntax.Call(syntax.Name(MARK_STORED), (to, *sizes)))
    return None


def all_at_once(
    loop: syntax.For, visible: Mapping[str, Variable], body: Closure, cost: int, one_by_one: Closure
) -> Closure:
    """Runs a loop's trips at once. It falls back on `one_by_one`, the loop as in C++, if they are not independent."""
    counted = _counted(loop)
    if counted is None or counted[1] not in visible or not _has_independent_trips(loop):
        return one_by_one
    if dtypes.is_any_float(visible[counted[0]].dtype or ""):
        raise CodeError(UNKNOWN_FORM, loop.line)
    index, limit = (visible[name].key for name in counted)
    actions = syntax.actions_in(loop.body)
    words = {word for action in actions for word in action.words if word in visible}
    pointers = [visible[word].key for word in words if visible[word].element]
    results = [visible[name].key for name in map(_result, actions) if name in visible]
    inner_loops = [1 for node in syntax.statements_in(loop.body) if isinstance(node, syntax.For)]

    def run(frame: Frame) -> None:
        trips, outer = expect(frame.get(limit), int), frame.get(_OUTER_TRIPS, 0)
        in_all = trips * (outer or 1)
        if trips < 1 or (not outer and (in_all > _MOST_AT_ONCE or _widens_in_place(frame, pointers))):
            one_by_one(frame)
            return
        frame.core.chip.spend(cost * (1 + in_all // _TRIPS_A_STEP))
        if in_all > _MOST_AT_ONCE:
            raise KernelFaultError(f"makes {in_all:,} trips, and no UB holds as many registers")
        frame[index] = frame[TRIP] = np.arange(trips).reshape(trips, *inner_loops)
        frame[_OUTER_TRIPS] = in_all
        body(frame)
        frame[_OUTER_TRIPS], frame[TRIP] = outer, None
        if not outer:
            for key in results:
                if isinstance(frame.get(key), Register | Mask):
                    frame[key].keep_last_trip()

    return run


def _counted(loop: syntax.For) -> tuple[str, str] | None:
    """The index and the limit of `for (T i = 0; i < n; i++)`."""
    match loop.start.what, loop.condition.what:
        case syntax.Declaration(name=index, value=syntax.Number("0")), syntax.Binary("<", left, syntax.Name(limit)):
            if left == syntax.Name(index) and _counts_up(loop, syntax.Name(index)):
                return index, limit
    return None


def always_ends(loop: syntax.For) -> bool:
    """Whether it counts up to a limit, and its body changes neither."""
    match loop.condition.what:
        case syntax.Binary("<" | "<=", syntax.Name() as index) if _counts_up(loop, index):
            assigned = (a.what.target for a in syntax.actions_in(loop.body) if isinstance(a.what, syntax.Assignment))
            return not any(syntax.root_name(target) in loop.condition.words for target in assigned)
    return False


def _counts_up(loop: syntax.For, index: syntax.Name) -> bool:
    return loop.step.what == syntax.Assignment(index, syntax.Binary("+", index, syntax.Number("1")))


def _result(action: syntax.Action) -> str:
    """The variable that it sets. A call sets its first argument, unless it stores. Empty if there is none."""
    match action.what:
        case syntax.Declaration(name=name) | syntax.Assignment(syntax.Name(name)):
            return name
        case syntax.Call(_, (syntax.Name(name) | syntax.Cast(_, syntax.Name(name)), *_)):
            return name
    return ""


def _reads_its_result(action: syntax.Action) -> bool:
    if isinstance(action.what, syntax.Call):
        operands = (x.operand if isinstance(x, syntax.Cast) else x for x in action.what.arguments[1:])
        return syntax.Name(_result(action)) in operands
    return isinstance(action.what, syntax.Assignment) and _counter(action) is None


def _counter(action: syntax.Action) -> str | None:
    """The variable that an UpdateMask counts down."""
    match action.what:
        case (
            syntax.Assignment(_, syntax.Call(callee, (syntax.Name(name),)))
            | syntax.Declaration(value=syntax.Call(callee, (syntax.Name(name),)))
        ):
            return name if plain_name(callee.name) == "Reg::UpdateMask" else None
    return None


def _takes_all_trips(action: syntax.Action, index: syntax.Name) -> bool:
    """Whether it can run with an array as the index. Only sums, products, casts and the calls on registers can."""
    rest = action.parts
    if isinstance(action.what, syntax.Call):
        if not plain_name(action.what.callee.name).startswith("Reg::"):
            return False
        rest = [part for part in rest[1:] if not (isinstance(part, syntax.Binary) and part.operator in "+-*")]
    others = (part for part in rest if not isinstance(part, syntax.Name | syntax.Cast))
    return index.name not in action.words or all(index not in syntax.parts_of(part) for part in others)


def _has_independent_trips(loop: syntax.For) -> bool:
    """Whether a trip sets each variable before reading it. An inner loop must come last, with a fresh counter."""
    statements = loop.body.statements
    inner = statements[-1] if statements and isinstance(statements[-1], syntax.For) else None
    if not all(isinstance(node, syntax.Simple) or node is inner for node in statements):
        return False
    if not (counted := _counted(loop)) or (inner and not _has_independent_trips(inner)):
        return False
    if not all(_takes_all_trips(action, syntax.Name(counted[0])) for _, action in syntax.everything_in(loop.body)):
        return False
    actions = syntax.actions_in(loop.body)
    counters = [counter for action in actions if (counter := _counter(action))]
    direct = [node.action for node in statements if isinstance(node, syntax.Simple)]
    if len(set(counters)) < len(counters) or (inner and any(map(_counter, direct))):
        return False
    stale = {name for name in map(_result, actions) if name} | set(counters if inner else ())
    for action in actions:
        result = _result(action)
        if stale.intersection(action.words) - {result} or (result in stale and _reads_its_result(action)):
            return False
        stale.discard(result)
    return True


def _widens_in_place(frame: Frame, pointers: list[str]) -> bool:
    """Whether two pointers of different widths share an address. A store may then reach what a later trip loads."""
    tensors = [tensor for key in pointers if isinstance(tensor := frame.get(key), Tensor)]
    return any(
        a.storage is b.storage and a.offset == b.offset and a.element.size != b.element.size
        for a, b in combinations(tensors, 2)
    )
