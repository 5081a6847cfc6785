"""Cut a candidate down to the addresses of its Stores. That is fast enough to find a large kernel's unwritten cells."""

from collections.abc import Iterator
from functools import lru_cache

from ascir_dump.interpreter.generated.calls.moving import MARK_STORED
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.syntax import Action, Block, Statement


def only_stores(definition: syntax.Definition) -> syntax.Definition:
    """Each Store marks its cells, and of the other statements only those stay that it depends on."""
    needed: set[str] = set()
    while True:
        known = len(needed)
        body = _kept(definition.body, needed)
        if len(needed) == known:
            return definition._replace(body=body)


def _kept(block: Block, needed: set[str]) -> Block:
    """It goes backwards, and adds the names that the kept statements use."""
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
