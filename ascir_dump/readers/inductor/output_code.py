"""`output_code.py`: the function that allocates a model's buffers and calls its kernels."""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.readers.inductor.artifacts import Artifacts, artifacts_in
from ascir_dump.readers.inductor.index import Index, Layout, index_of, indexes_of, layout_of
from ascir_dump.readers.inductor.wrapper import Wrapper, read_wrapper
from ascir_dump.readers.positions import at_line, parse_python

_PRE_KERNEL = re.compile(r"autofused_transpose_[0-9a-f]{32}")
_SYMBOL = re.compile(r"[su]\d+")


class Copy(NamedTuple):
    """A call of one of the kernels with which torch_npu copies a transposed input."""

    kernel: str
    sizes: list[str]
    """Its arguments after the tensor."""


class PreKernel(NamedTuple):
    """The Python function around such a kernel."""

    parameters: list[str]
    arguments: list[str]
    """The arguments with which it calls the kernel."""
    result: str
    allocation: Layout | None


class Operand(NamedTuple):
    """What stands as an argument or on the right of an assignment: a tensor, a view of one, or a size."""

    text: str
    name: str | None
    offset: Index = Index("0")
    """The elements between the start of `name` and the operand."""
    copy: Copy | None = None
    """What makes a transposed copy of that tensor, if the operand is one."""


class Made(NamedTuple):
    """An assignment of a new tensor to a name: an allocation, an argument of the model, or a library's result."""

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
    comments: str
    undefined: list[str]
    """The names among its arguments that nothing in the file defines."""


Event = Made | Renamed | Deleted | KernelCall


@dataclass
class OutputCode:
    events: list[Event] = field(default_factory=list)
    traced: dict[str, int] = field(default_factory=dict)
    """The value of each size when the model was traced."""
    derived: dict[str, Index] = field(default_factory=dict)
    """What the other names stand for that may be passed as sizes."""
    artifacts: Artifacts = field(default_factory=dict)
    pre_kernels: dict[str, PreKernel] = field(default_factory=dict)
    from_torch_npu: bool = False
    library_calls: list[str] = field(default_factory=list)
    """The op of each call that is not fused, such as `aten.mm`."""
    copies_made: Counter[str] = field(default_factory=Counter)
    """How often each of `pre_kernels` is called."""

    def meaning(self, argument: str) -> Index:
        """Gives an argument that is a size in terms of PyTorch's symbols."""
        return self.derived.get(argument, Index(argument))

    def wrapper(self, kernel: str) -> Wrapper:
        parts = self.artifacts.get(kernel, {})
        if "cpp_wrapper" not in parts:
            raise InputError(f"has no C++ wrapper for {kernel}")
        return read_wrapper(parts)


def read_output_code(text: str) -> OutputCode:
    reader = _Reader(text.split("\n"))
    module = parse_python(text)
    reader.code.artifacts, functions = artifacts_in(module, reader.lines), []
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                reader.define(name, value)
            case ast.ImportFrom(str(package)) if package.startswith("torch_npu._inductor.ascendc"):
                reader.code.from_torch_npu = True
            case ast.FunctionDef(name) if _PRE_KERNEL.fullmatch(name):
                reader.code.pre_kernels[name] = _pre_kernel(statement)
            case ast.FunctionDef():
                functions.append(statement)
            case ast.ClassDef(body=members):
                functions += [member for member in members if isinstance(member, ast.FunctionDef)]
    if not any(f.name == "call" and isinstance(f.body[-1], ast.Return) for f in functions):
        raise InputError("is cut off: it has no whole function `call`", len(reader.lines))
    for function in functions:
        reader.defined |= {argument.arg for argument in function.args.args}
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
        self.defined = {*dir(builtins), "math", "torch", "reinterpret_tensor"}
        self.copies: dict[str, Copy | None] = {}
        self.measures: dict[str, tuple[str, int]] = {}
        """The tensor whose sizes (0) or strides (1) each of these names holds."""
        self.tensors: dict[str, list[tuple[Index, ...]]] = {}
        """The sizes and the strides of each example tensor."""
        self.measured: dict[str, tuple[str, int, int]] = {}

    def define(self, name: str, value: ast.expr) -> None:
        self.defined.add(name)
        match value:
            case ast.Call(ast.Name(compiler), _) if compiler.startswith("async_compile"):
                self.kernels.add(name)
            case ast.Constant(None):  # a constant tensor, which is filled in on load
                self.code.events.append(Made(name))

    def follow(self, statement: ast.stmt, is_example: bool) -> None:
        events = self.code.events
        if isinstance(statement, ast.Assign | ast.Expr) and not is_example and (op := library_op(statement.value)):
            self.code.library_calls.append(op)
        if self.code.pre_kernels:
            called = (part.func for part in ast.walk(statement) if isinstance(part, ast.Call))
            names = [function.id for function in called if isinstance(function, ast.Name)]
            self.code.copies_made.update(name for name in names if name in self.code.pre_kernels)
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(int(value))) if is_example:
                self.examples[name] = value
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("rand_strided"), [shape, strides, *_])) if is_example:
                self.tensors[name] = [indexes_of(shape), indexes_of(strides)]
            case _ if is_example:
                pass
            case ast.Expr(ast.Call(ast.Name(kernel), arguments)) if kernel in self.kernels:
                events.append(self.call(kernel, statement, arguments))
            case ast.Delete(targets):
                events += [Deleted(target.id) for target in targets if isinstance(target, ast.Name)]
            case ast.Assign([ast.Name(name)], value):
                self.assign(name, value)
            case ast.Assign([ast.Tuple(targets) | ast.List(targets)], _):
                names = [target.id for target in targets if isinstance(target, ast.Name)]
                events += map(Made, names)
                self.defined.update(names)

    def assign(self, name: str, value: ast.expr) -> None:
        self.defined.add(name)
        self.copies.pop(name, None)
        match value:
            case ast.Call(ast.Attribute(ast.Name(tensor), "size" | "stride" as which), []):
                self.measures[name] = tensor, int(which == "stride")
            case ast.Subscript(ast.Name(measures), ast.Constant(int(dim))) if measures in self.measures:
                self.measured[name] = *self.measures[measures], dim
            case ast.Name(source) if _SYMBOL.fullmatch(name) and _SYMBOL.fullmatch(source):
                self.code.derived[name] = Index(source)  # PyTorch has found the two equal, and replaced `name`
            case ast.Name(source) if _SYMBOL.fullmatch(name):
                self.symbols[name] = source
            case _ if re.fullmatch(r"ps\d+", name):
                self.code.derived[name] = index_of(value)
            case ast.Call(ast.Name(function), [shape, strides, *_]) if function.startswith("empty_strided"):
                self.code.events.append(Made(name, layout_of(value, shape, strides)))
            case ast.Name() | ast.Call(ast.Name()) if (viewed := self.operand(value)).name:
                self.code.events.append(Renamed(name, viewed))
                self.copies[name] = viewed.copy
            case _:
                self.code.events.append(Made(name))

    def call(self, kernel: str, statement: ast.stmt, arguments: list[ast.expr]) -> KernelCall:
        """Reads a call with its comment: the last since the call before it. The others there are the library's."""
        above = "\n".join(self.lines[self.last_call : statement.lineno])
        self.last_call = statement.lineno
        comments, operands = above.rpartition("# Topologically Sorted Source Nodes")[2], map(self.operand, arguments)
        named = (part.id for argument in arguments for part in ast.walk(argument) if isinstance(part, ast.Name))
        undefined = [name for name in named if name not in self.defined and name not in self.code.pre_kernels]
        return KernelCall(kernel, statement.lineno, ast.unparse(statement), list(operands), comments, undefined)

    def operand(self, code: ast.expr) -> Operand:
        text = index_of(code).text
        match code:
            case ast.Name(name) | ast.Call(ast.Attribute(ast.Name(name), "item"), []):
                return Operand(text, name, copy=self.copies.get(name))
            case ast.Call(ast.Name("reinterpret_tensor"), [ast.Name(name), _, _, offset]):
                return Operand(text, name, index_of(offset))
            case ast.Call(ast.Name(kernel), [source, *sizes]) if kernel in self.code.pre_kernels:
                copy = Copy(kernel, [index_of(size).text for size in sizes])
                return self.operand(source)._replace(text=text, copy=copy)
        return Operand(text, None)

    def finished(self) -> OutputCode:
        self.code.traced = {name: value for name, value in self.examples.items() if _SYMBOL.fullmatch(name)}
        for symbol, argument in self.symbols.items():
            self.code.derived[argument] = Index(symbol)
            if argument in self.examples:
                self.code.traced[symbol] = self.examples[argument]
        for symbol, (tensor, which, dim) in self.measured.items():
            if tensor in self.tensors and 0 <= dim < len(measures := self.tensors[tensor][which]):
                self.code.traced[symbol] = measures[dim].as_int({})
        return self.code


def library_op(code: ast.expr) -> str | None:
    """Names the op that an expression calls, without its overload or the `_` of its in-place form."""
    path: list[str] = []
    function = code.func if isinstance(code, ast.Call) else None
    while isinstance(function, ast.Attribute):
        path.insert(0, function.attr)
        function = function.value
    match function, path:
        case ast.Name("torch"), ["ops", library, op, *_]:
            return f"{library}.{op.removesuffix('_')}"
        case ast.Name("aten" | "extern_kernels"), [op, *_]:
            return f"aten.{op.removesuffix('_')}"
    return None


def _flat(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yields the statements, with those of a device guard or a branch in its place."""
    for statement in body:
        if isinstance(statement, ast.With | ast.If | ast.For | ast.While | ast.FunctionDef):
            yield from _flat([*statement.body, *getattr(statement, "orelse", ())])
        else:
            yield statement


def _pre_kernel(function: ast.FunctionDef) -> PreKernel:
    parameters = [argument.arg for argument in function.args.args]
    match function.body:
        case [
            ast.Assign([ast.Name(result)], ast.Call(_, [shape, strides, *_]) as allocation),
            ast.Expr(ast.Call(ast.Name(kernel), arguments)),
            ast.Return(ast.Name(returned)),
        ] if (kernel, returned) == (f"{function.name}_compiled", result):
            given = [index_of(argument).text for argument in arguments]
            return PreKernel(parameters, given, result, layout_of(allocation, shape, strides))
    return PreKernel(parameters, [], "", None)
