"""`output_code.py`: the function that allocates a model's buffers and calls its kernels, and each kernel's wrapper."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.readers.inductor.artifacts import Artifacts, artifacts_in
from ascir_dump.readers.inductor.index import Index, Layout, index_of, layout_of
from ascir_dump.readers.inductor.source_lines import fx_nodes
from ascir_dump.readers.positions import at_line, parse_python

_FUNCTION = re.compile(r'^extern "C" \w+ (\w+)\(([^()]*)\)\s*\{', re.M)
_ASSIGNMENT = re.compile(r"^[ \t]*(?:const )?(?:(?:auto|void|u?int\d+_t)[ *]+)?(\w+) = (\w+);", re.M)
_TILING = re.compile(r"\bAutofuseTiling\(([^()]*)\)")
_MOST_ROUTES = 64
_PRE_KERNEL = re.compile(r"(autofused_transpose_[0-9a-f]{32})_compiled")
_SYMBOL = re.compile(r"[su]\d+")


class Route(NamedTuple):
    """One way from `wrapper` to a launch. Each number is the position of an argument in the Python call."""

    pointers: tuple[int, ...]
    """For each input of the kernel, and then each output."""
    sizes: tuple[tuple[str, int], ...]
    """For each size of the script."""


class Wrapper(NamedTuple):
    parameters: list[str]
    """Those that the Python call gives: all but the stream."""
    routes: dict[Route, int]
    """With the line of each one's function."""


class _Function(NamedTuple):
    parameters: list[str]
    body: str
    line: int


def read_wrapper(text: str, line: int, tiling_code: str = "") -> Wrapper:
    """`tiling_code` declares the order in which the sizes are taken."""
    heads = list(_FUNCTION.finditer(text))
    ends = [*(head.start() for head in heads[1:]), len(text)]
    functions = {
        head[1]: _Function(_names(head[2]), text[head.end() : end], line + text.count("\n", 0, head.start()))
        for head, end in zip(heads[:_MOST_ROUTES], ends, strict=False)
    }
    if "wrapper" not in functions:
        raise InputError("the C++ wrapper has no function `wrapper`", line)
    parameters = [name for name in functions["wrapper"].parameters if name != "stream"]
    declared = _TILING.search(tiling_code)
    sizes = [name for name in _names(declared[1]) if name in parameters] if declared else []
    wrapper = Wrapper(parameters, {})
    pending = [("wrapper", {name: position for position, name in enumerate(parameters)})]
    for name, positions in pending:
        function = functions[name]
        for target, source in _ASSIGNMENT.findall(function.body):
            if source in positions:
                positions[target] = positions[source]
        for launch in _calls("launch_fn", function.body):
            wrapper.routes.setdefault(_route(function, launch, positions, sizes), function.line)
        for callee in functions.keys() - {name} if len(pending) < _MOST_ROUTES else ():
            for given in _calls(callee, function.body):
                pairs = zip(functions[callee].parameters, given, strict=False)
                pending.append((callee, {inner: positions[outer] for inner, outer in pairs if outer in positions}))
    if not wrapper.routes:
        raise InputError("the C++ wrapper launches no kernel in a way that we know", line)
    return wrapper


def _route(function: _Function, launch: list[str], positions: dict[str, int], declared: list[str]) -> Route:
    """A launch takes the block count, the stream, the tensors, the workspace and the tiling data."""
    if unknown := [name for name in launch[2:-2] if name not in positions]:
        raise InputError(f"we cannot follow {unknown[0]} through the C++ wrapper", function.line)
    given = [name for call in _calls("tiling_fn", function.body)[-1:] for name in call if name in positions]
    names = declared if len(declared) == len(given) else given
    sizes = tuple(zip(names, (positions[name] for name in given), strict=True))
    return Route(tuple(positions[name] for name in launch[2:-2]), sizes)


def _calls(function: str, body: str) -> list[list[str]]:
    return [_names(arguments) for arguments in re.findall(rf"\b{function}\(([^;]{{0,20000}})\);", body)]


def _names(items: str) -> list[str]:
    """The last word of each parameter or argument."""
    return [words[-1] for item in items.split(",") if (words := re.findall(r"\w+", item.partition("=")[0]))]


class Operand(NamedTuple):
    """What stands as an argument or on the right of an assignment: a tensor, a view of one, or a size."""

    text: str
    name: str | None
    offset: Index = Index("0")
    """In elements, from the start of `name`."""


class Made(NamedTuple):
    """A name gets a tensor of its own: an allocation, an argument of the model, or what a library returns."""

    name: str
    allocation: Layout | None = None


class Renamed(NamedTuple):
    name: str
    source: Operand


class Deleted(NamedTuple):
    name: str


class KernelCall(NamedTuple):
    kernel: str
    line: int
    text: str
    arguments: list[Operand]
    fx_nodes: list[str]


Event = Made | Renamed | Deleted | KernelCall


@dataclass
class OutputCode:
    events: list[Event] = field(default_factory=list)
    traced: dict[str, int] = field(default_factory=dict)
    """The value of each size when the model was traced."""
    derived: dict[str, Index] = field(default_factory=dict)
    """What the other names stand for that may be passed as sizes."""
    artifacts: Artifacts = field(default_factory=dict)
    pre_kernels: set[str] = field(default_factory=set)
    """The kernels with which torch_npu copies a transposed input. Their calls are not among the events."""

    def wrapper(self, kernel: str) -> Wrapper:
        parts = self.artifacts.get(kernel, {})
        if "cpp_wrapper" not in parts:
            raise InputError(f"has no C++ wrapper for {kernel}")
        return read_wrapper(*parts["cpp_wrapper"], parts["host_impl"].text if "host_impl" in parts else "")


def read_output_code(text: str) -> OutputCode:
    reader = _Reader(text.split("\n"))
    module = parse_python(text)
    reader.code.artifacts, functions = artifacts_in(module, reader.lines), []
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                reader.define(name, value)
            case ast.FunctionDef():
                functions.append(statement)
            case ast.ClassDef(body=members):
                functions += [member for member in members if isinstance(member, ast.FunctionDef)]
    if not any(f.name == "call" and isinstance(f.body[-1], ast.Return) for f in functions):
        raise InputError("is cut off: it has no whole function `call`", len(reader.lines))
    for function in functions:
        for statement in _flat(function.body):
            with at_line(statement.lineno):
                reader.follow(statement, is_example=function.name in ("get_args", "benchmark_compiled_module"))
    return reader.finished()


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.code = OutputCode()
        self.kernels: set[str] = set()
        self.examples: dict[str, int] = {}
        self.symbols: dict[str, str] = {}
        """The argument of the model that each size comes in by."""
        self.last_call = 0

    def define(self, name: str, value: ast.expr) -> None:
        match value:
            case ast.Call() if pre_kernel := _PRE_KERNEL.fullmatch(name):
                self.code.pre_kernels.add(pre_kernel[1])
            case ast.Call(ast.Name(compiler), _) if compiler.startswith("async_compile"):
                self.kernels.add(name)
            case ast.Constant(None):  # a constant tensor, which is filled in on load
                self.code.events.append(Made(name))

    def follow(self, statement: ast.stmt, is_example: bool) -> None:
        events = self.code.events
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(int(value))) if is_example:
                self.examples[name] = value
            case _ if is_example:
                pass
            case ast.Expr(ast.Call(ast.Name(kernel), arguments)) if kernel in self.kernels:
                events.append(self.call(kernel, statement, arguments))
            case ast.Delete(targets):
                events += [Deleted(target.id) for target in targets if isinstance(target, ast.Name)]
            case ast.Assign([ast.Name(name)], value):
                self.assign(name, value)
            case ast.Assign([ast.Tuple(targets) | ast.List(targets)], _):
                events += [Made(target.id) for target in targets if isinstance(target, ast.Name)]

    def assign(self, name: str, value: ast.expr) -> None:
        match value:
            case ast.Name(source) if _SYMBOL.fullmatch(name):
                self.symbols[name] = source
            case _ if re.fullmatch(r"ps\d+", name):
                self.code.derived[name] = index_of(value)
            case ast.Call(ast.Name(function), [shape, strides, *_]) if function.startswith("empty_strided"):
                self.code.events.append(Made(name, layout_of(value, shape, strides)))
            case ast.Name() | ast.Call(ast.Name("reinterpret_tensor")) if (viewed := _operand(value)).name:
                self.code.events.append(Renamed(name, viewed))
            case _:
                self.code.events.append(Made(name))

    def call(self, kernel: str, statement: ast.stmt, arguments: list[ast.expr]) -> KernelCall:
        """Its comment is the last since the call before it. The others there belong to calls of the library."""
        above = "\n".join(self.lines[self.last_call : statement.lineno])
        self.last_call = statement.lineno
        nodes = fx_nodes(above.rpartition("# Topologically Sorted Source Nodes")[2])
        return KernelCall(kernel, statement.lineno, ast.unparse(statement), list(map(_operand, arguments)), nodes)

    def finished(self) -> OutputCode:
        self.code.traced = {name: value for name, value in self.examples.items() if _SYMBOL.fullmatch(name)}
        for symbol, argument in self.symbols.items():
            self.code.derived[argument] = Index(symbol)
            if argument in self.examples:
                self.code.traced[symbol] = self.examples[argument]
        return self.code


def _flat(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """A device guard or a branch is no more than the statements in it."""
    for statement in body:
        if isinstance(statement, ast.With | ast.If | ast.For | ast.While | ast.FunctionDef):
            yield from _flat([*statement.body, *getattr(statement, "orelse", ())])
        else:
            yield statement


def _operand(code: ast.expr) -> Operand:
    text = index_of(code).text
    match code:
        case ast.Name(name):
            return Operand(text, name)
        case ast.Call(ast.Name("reinterpret_tensor"), [ast.Name(name), _, _, offset]):
            return Operand(text, name, index_of(offset))
    return Operand(text, None)
