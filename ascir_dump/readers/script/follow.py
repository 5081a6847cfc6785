"""Follow the statements of a builder script in order. This is the Python; `api.py` is what its calls mean.

Straight-line code, loops over lists or a node's outputs, and calls of the script's own functions are followed. Code
that cannot reach a graph is passed over. Whatever else could reach one is an error.
"""

import ast
import builtins
import operator
from collections import ChainMap
from typing import Any

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.model import Axis
from ascir_dump.readers.positions import at_line
from ascir_dump.readers.script.api import BuilderApi
from ascir_dump.readers.script.values import (
    FUNCTIONS,
    Api,
    AxisMap,
    Foreign,
    Function,
    Member,
    NodeValue,
    NotFollowedError,
    Undefined,
    apply,
    arithmetic,
    describe,
    foreign,
    is_part,
)
from ascir_dump.words import quote

Scope = ChainMap[str, Any]

_ONLY_READS = {"print", "repr", "str", "schedule", "codegen", "autofuse", "autofuse_backend"}
_REACHES_ANYTHING = {"exec", "eval", "globals", "locals", "vars"}
_BRANCHING = {ast.For: "a for loop", ast.While: "a while loop", ast.If: "an if statement"}


class _Return(Exception):
    pass


class Follower:
    def __init__(self, script_length: int, is_complete: bool) -> None:
        self.is_complete = is_complete
        """Whether the text has all of the script, so that an undefined name is a fault."""
        self.api = BuilderApi()
        self.functions: list[Function] = []
        self.steps_left = limits.SCRIPT_STEPS_PER_CHARACTER * script_length

    def module(self, module: ast.Module) -> None:
        scope: Scope = ChainMap({"ascir": Api(), "__name__": "__main__"})
        try:
            self.block(module.body, scope)
        except _Return:
            raise InputError("is not valid Python: 'return' outside a function", self.api.line) from None
        self.call_the_uncalled()

    def call_the_uncalled(self) -> None:
        """Calls the functions that make a graph and were left to an importer or a test runner. Callers go first."""
        mentions = {function: _mentions(function.definition) for function in self.functions}
        makers = {"HintGraph", "ImplGraph"}
        makers |= {f.definition.name for f, names in mentions.items() if names & makers and not f.called}
        mentioned = set().union(*mentions.values())
        for function in sorted(mentions, key=lambda function: function.definition.name in mentioned):
            if not function.called and mentions[function] & makers:
                self.invoke(function, [], {})

    def block(self, body: list[ast.stmt], scope: Scope) -> None:
        for statement in body:
            self.api.line = statement.lineno
            with at_line(statement.lineno):
                self.statement(statement, scope)

    def statement(self, statement: ast.stmt, scope: Scope) -> None:
        match statement:
            case ast.Assign(targets, value):
                result = self.value(value, scope)
                for target in targets:
                    self.assign(target, result, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value, scope), scope)
            case ast.AugAssign(ast.Name(name), ast.Add(), ast.List() as more) if type(scope.get(name)) is list:
                scope[name] += self.value(more, scope)  # in place, so the list's other names see it too
            case ast.AugAssign(ast.Name() as target, sign, value):
                self.assign(target, self.value(ast.BinOp(target, sign, value), scope), scope)
            case ast.Expr(value):
                self.value(value, scope)
            case ast.Import(names) | ast.ImportFrom(_, names):
                package = statement.module or "" if isinstance(statement, ast.ImportFrom) else ""
                for alias in names:
                    self.is_complete &= alias.name != "*"
                    path = tuple(f"{package}.{alias.name}".strip(".").split("."))
                    bound = path if alias.asname or package else path[:1]
                    scope[alias.asname or alias.name.split(".")[0]] = _imported(bound)
            case ast.FunctionDef():
                scope[statement.name] = function = Function(statement, scope)
                self.functions.append(function)
            case ast.ClassDef(body=body):
                self.block(body, scope.new_child())
                scope[statement.name] = Foreign()
            case ast.Return(value):
                raise _Return(value and self.value(value, scope))
            case ast.If(test, body) if ast.unparse(test) == "__name__ == '__main__'":
                self.block(body, scope)
            case ast.For(target, items, body, []) if not _jumps(statement):
                if (known := self.known_items(items, scope)) is None:
                    self.pass_over(statement, scope)
                else:
                    self.loop(target, known, body, scope)
            case ast.Try(body, _, orelse, finalbody):
                self.block(body + orelse + finalbody, scope)
            case ast.With(items, body):
                for item in items:
                    self.pass_over(item, scope)
                self.block(body, scope)
            case ast.Assert() | ast.Pass():
                pass
            case _:
                self.pass_over(statement, scope)

    def known_items(self, code: ast.expr, scope: Scope) -> list[Any] | None:
        """Lists the items that a loop over this expression would take, if we can tell."""
        match code:
            case ast.Call(ast.Name("enumerate" | "zip" | "reversed" | "list" as name), args, []) if name not in scope:
                lists = [items for arg in args if (items := self.known_items(arg, scope)) is not None]
                if len(lists) != len(args) or (name != "zip" and len(args) != 1):
                    return None
                if name in ("reversed", "list"):
                    return lists[0][:: -1 if name == "reversed" else 1]
                pairs = enumerate(lists[0]) if name == "enumerate" else zip(*lists, strict=False)
                return [list(pair) for pair in pairs]
            case ast.Call(ast.Name("range"), [ast.Call(ast.Name("len"), [sequence])]):
                return None if (items := self.known_items(sequence, scope)) is None else list(range(len(items)))
            case ast.Attribute(ast.Name(name), "y") if isinstance(scope.get(name), NodeValue):
                return self.api.unpack(self.value(code, scope))
            case ast.Name(name) if isinstance(scope.get(name), Member):
                return self.api.unpack(scope[name])
        return self.value(code, scope) if _is_known_list(code, scope) else None

    def loop(self, target: ast.expr, items: list[Any], body: list[ast.stmt], scope: Scope) -> None:
        at_start = list(items)
        for item in at_start:
            self.step(len(body))
            self.assign(target, item, scope)
            self.block(body, scope)
        if len(items) != len(at_start) or not all(map(operator.is_, items, at_start)):
            raise NotFollowedError("a for loop over a list that changes")

    def pass_over(self, code: ast.AST, scope: Scope) -> Foreign:
        """Skips code that we do not follow, provided that it cannot reach a graph. What it assigns becomes unknown."""
        parts = list(ast.walk(code))
        for part in parts:
            self.step()
            named = isinstance(part, ast.Name) and (is_part(scope.get(part.id)) or part.id in _REACHES_ANYTHING)
            if named or isinstance(part, ast.Return | ast.Global | ast.Nonlocal):
                raise NotFollowedError(_BRANCHING.get(type(code)) or quote(ast.unparse(code).partition("\n")[0]))
        for part in parts:
            if isinstance(part, ast.Name) and (isinstance(part.ctx, ast.Store) or isinstance(scope.get(part.id), list)):
                _forget(scope.get(part.id))
                scope[part.id] = Foreign()
        return Foreign()

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(parts) | ast.List(parts):
                values = [value] * len(parts) if isinstance(value, Foreign) else self.api.unpack(value)
                if len(values) != len(parts):
                    raise NotFollowedError(f"unpacking {len(values)} values into {len(parts)} names")
                for part, item in zip(parts, values, strict=True):
                    self.assign(part, item, scope)
            case ast.Attribute(owner, name):
                holder = self.value(owner, scope)
                if is_part(value) or not isinstance(holder, Foreign):
                    self.api.set(holder, name, value)
            case _ if is_part(value):
                raise NotFollowedError(f"keeping {describe(value)} in {quote(ast.unparse(target))}")
            case _:
                self.pass_over(target, scope)

    def step(self, cost: int = 1) -> None:
        self.steps_left -= cost
        if self.steps_left < 0:
            raise InputError("following the script takes more steps than the limit for its length")

    def value(self, code: ast.expr, scope: Scope) -> Any:
        self.step()
        match code:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                unknown = Undefined if self.is_complete and not hasattr(builtins, name) else Foreign
                return scope.get(name, unknown((name,)))
            case ast.List(items) | ast.Tuple(items):
                values = [self.value(item, scope) for item in items]
                self.step(_size(values))
                return values
            case ast.Attribute(owner, name):
                holder = self.value(owner, scope)
                if isinstance(holder, list) and not is_part(holder):
                    _forget(holder)
                if isinstance(holder, Foreign | str | list) and not is_part(holder):
                    return _imported((*holder.path, name)) if isinstance(holder, Foreign) else Foreign()
                return self.api.get(holder, name)
            case ast.Subscript(owner, index) if not isinstance(index, ast.Slice):
                holder, position = self.value(owner, scope), self.value(index, scope)
                return Foreign() if isinstance(holder, Foreign | str) else self.api.item(holder, position)
            case ast.UnaryOp(ast.USub(), operand):
                return arithmetic(ast.Sub(), 0, self.value(operand, scope))
            case ast.BinOp(left, sign, right):
                result = arithmetic(sign, self.value(left, scope), self.value(right, scope))
                self.step(_size(result))
                return result
            case ast.Dict(keys, entries) if keys and all(_names_an_axis(key, scope) for key in keys):
                pairs = zip(filter(None, keys), entries, strict=True)
                return AxisMap({self.value(key, scope).name: self.value(entry, scope) for key, entry in pairs})
            case ast.JoinedStr(pieces):
                return self.formatted(pieces, scope)
            case ast.Call(function, args, keywords):
                callee = self.value(function, scope)
                named = {keyword.arg or "**": self.value(keyword.value, scope) for keyword in keywords}
                return self.call(callee, [self.value(arg, scope) for arg in args], named)
        return self.pass_over(code, scope)

    def formatted(self, pieces: list[ast.expr], scope: Scope) -> str | Foreign:
        text, plain = "", True
        for piece in pieces:
            field = piece if isinstance(piece, ast.FormattedValue) else ast.FormattedValue(piece, -1, None)
            value = self.value(field.value, scope)
            if isinstance(value, str | int) and field.format_spec is None and field.conversion == -1:
                text += str(value)
            else:
                plain = False
        self.step(len(text))
        return text if plain else Foreign()

    def call(self, callee: Any, args: list[Any], named: dict[str, Any]) -> Any:
        if isinstance(callee, Function):
            return self.invoke(callee, args, named)
        if isinstance(callee, Api | Member):
            return self.api.call(callee, args, named)
        name = callee.path[-1] if isinstance(callee, Foreign) else "?"
        if name in FUNCTIONS and not named:
            return apply(name, args)
        handed = [*args, *named.values()]
        if name not in _ONLY_READS:
            if name in _REACHES_ANYTHING or is_part(callee) or is_part(handed):
                raise NotFollowedError(f"what the call of {name}() does to the graph")
            _forget(handed)
        return foreign(callee, *args)

    def invoke(self, function: Function, args: list[Any], named: dict[str, Any]) -> Any:
        function.called = True
        signature = function.definition.args
        positional = [arg.arg for arg in signature.posonlyargs + signature.args]
        if len(args) > len(positional) or signature.kwarg or "**" in named:
            raise NotFollowedError(f"the arguments of {function.definition.name}()")
        scope: Scope = function.scope.new_child({name: Foreign() for name in positional})
        defaults = [
            *zip(reversed(positional), reversed(signature.defaults), strict=False),
            *zip([arg.arg for arg in signature.kwonlyargs], signature.kw_defaults, strict=True),
        ]
        scope.update((name, self.value(default, function.scope)) for name, default in defaults if default)
        scope.update(zip(positional, args, strict=False), **named)
        line = self.api.line
        try:
            self.block(function.definition.body, scope)
        except _Return as returned:
            return returned.args[0]
        finally:
            self.api.line = line
        return None


def _forget(value: object) -> None:
    """Makes the items of a list unknown, and those of the lists in it: code that we skipped may have changed them."""
    if isinstance(value, list):
        items, value[:] = list(value), [Foreign()]
        for item in items:
            _forget(item)


def _jumps(loop: ast.For) -> bool:
    return any(isinstance(part, ast.Break | ast.Continue) for part in ast.walk(loop))


def _is_known_list(code: ast.expr, scope: Scope) -> bool:
    if isinstance(code, ast.Name) and isinstance(items := scope.get(code.id), list):
        return not any(isinstance(item, Foreign) for item in items)
    return isinstance(code, ast.List | ast.Tuple) and not any(isinstance(item, ast.Starred) for item in code.elts)


def _names_an_axis(code: ast.expr | None, scope: Scope) -> bool:
    return isinstance(code, ast.Name) and isinstance(scope.get(code.id), Axis)


def _mentions(code: ast.AST) -> set[str]:
    parts = (part for part in ast.walk(code) if isinstance(part, ast.Name | ast.Attribute))
    return {part.id if isinstance(part, ast.Name) else part.attr for part in parts}


def _imported(path: tuple[str, ...]) -> Api | Foreign:
    if "ascir_api" in path:
        return Api(path[path.index("ascir_api") :])
    return Api(path[path.index("ascir") + 1 :]) if "ascir" in path else Foreign(path[-8:])


def _size(value: object) -> int:
    """Counts a value's parts for the step limit, since a list or a string may double in each statement."""
    if isinstance(value, list):
        return 1 + sum(map(_size, value))
    return len(value) if isinstance(value, str) else 1
