"""Translate an expression, given the variables that it can see."""

import re
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from ascir_dump.interpreter.generated.calls import CALLS, NO_EFFECT, Call, Site, plain_name
from ascir_dump.interpreter.generated.calls.scalars import CONSTANTS, scalar_function
from ascir_dump.interpreter.generated.errors import BuildError, CodeError, UnknownNameError
from ascir_dump.interpreter.generated.language import numbers, operators
from ascir_dump.interpreter.generated.language.operators import Closure, Code
from ascir_dump.interpreter.generated.machine.core import Frame, Waiting
from ascir_dump.interpreter.generated.machine.tensors import Tensor, dtype_named, element
from ascir_dump.interpreter.generated.machine.ub import clobber_scratch
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.functions import VECTOR_FUNCTION

SCRATCH = re.compile(r"tmp_buf(_\d+)?|int64_dup_scratch_tensor")
_GENERATED_NAME = re.compile(rf"{VECTOR_FUNCTION}\w+|\w+_s\d+_g\d+_c\d+")
_RESULT_TYPES = {
    "GetBlockIdx": "i64",
    "GetBlockNum": "i64",
    "TILING_KEY_IS": "i1",
    "MatchTilingKeyAndBlockDim": "i1",
    ".GetSize": "u32",
}


class Variable(NamedTuple):
    key: str
    """In the frame. It is the name, unless that hides another."""
    dtype: str | None = None
    element: str | None = None
    item: str | None = None


Visible = Mapping[str, Variable | None]

FUNCTION, CANDIDATE = Variable("<function>"), Variable("<candidate>")
"""What the name of a generated function means."""

NOTHING = Code(lambda frame: None)


def translate(node: syntax.Expression, visible: Visible) -> Code:
    match node:
        case syntax.Name():
            return _name(node.name, visible)
        case syntax.Binary():
            return operators.binary(node.operator, translate(node.left, visible), translate(node.right, visible))
        case syntax.Number():
            return operators.constant(*numbers.literal(node.text))
        case syntax.Member():
            return _member(translate(node.owner, visible).run, node.name, visible)
        case syntax.Call():
            return _call(node, visible)
        case syntax.Index():
            return _index(translate(node.owner, visible), translate(node.position, visible))
        case syntax.Cast():
            return cast(translate(node.operand, visible), node.type)
        case syntax.Unary():
            return operators.unary(node.operator, translate(node.operand, visible))
        case syntax.Conditional():
            return operators.conditional(*(translate(part, visible) for part in node))
        case syntax.SizeOf():
            return operators.constant(element(node.type.name).size, "u64")
        case syntax.Braces():
            return braces(node, visible)


def _name(name: str, visible: Visible) -> Code:
    """A name in capitals or with a namespace is the library's, such as a mode. Its value is its own text."""
    if variable := visible.get(name):
        return Code(itemgetter(variable.key), variable.dtype, variable.element, variable.item)
    if (plain := plain_name(name)) in CONSTANTS:
        return operators.constant(CONSTANTS[plain], "i32")
    if "::" in name or name.isupper() or name in CALLS or name == "nullptr":
        text = _LibraryName(name.rpartition("::")[2])
        return Code(lambda frame: text)
    raise UnknownNameError(name)


class _LibraryName(str):
    """It can be handed to a call, and cannot decide a branch."""

    def __bool__(self) -> bool:
        raise UnknownNameError(self)


def _member(owner: Closure, name: str, visible: Visible) -> Code:
    """The structs whose members are read are tiling data. A number is a uint32, unless the header says otherwise."""
    if declared := visible.get(f".{name}"):
        return Code(lambda frame: owner(frame)[name], declared.dtype)
    is_struct = name.endswith("tiling_data") or "tilingData" in name
    return Code(lambda frame: owner(frame)[name], None if is_struct else "u32")


def _index(owner: Code, position: Code) -> Code:
    whole, at = owner.run, position.run
    if owner.dtype is not None or position.dtype is None:
        raise CodeError("we do not know what this index means")
    if owner.element and position.constant == 0:
        return owner
    return Code(lambda frame: whole(frame)[at(frame)], owner.item, owner.element)


def cast(code: Code, to: syntax.Type) -> Code:
    """To a number, a pointer, or a reference to a register. Any other type changes nothing."""
    if to.pointer or to.name == "RegTensor":
        pointee, run = element(to.name if to.pointer else to.templates[0]), code.run
        return Code(lambda frame: x if isinstance(x := run(frame), list) else x.retyped(pointee), None, pointee.dtype)
    dtype = dtype_named(to.name)
    return operators.converted(code, dtype) if dtype else code


def braces(node: syntax.Braces, visible: Visible, dtype: str | None = None) -> Code:
    """A list, or a dict where the items have names. Whole numbers that are computed in floats become integers."""
    items = [translate(item, visible) for item in node.items]
    runs = [_as_item(item, dtype).run for item in items]
    if node.fields:
        return Code(lambda frame: {name: run(frame) for name, run in zip(node.fields, runs, strict=True)})
    return Code(lambda frame: [run(frame) for run in runs])


def _as_item(code: Code, dtype: str | None) -> Code:
    if dtype or code.dtype in ("f32", "f64"):
        return operators.converted(code, dtype or "i64")
    return code


def _call(node: syntax.Call, visible: Visible) -> Code:
    callee, given = node.callee, node.arguments
    if isinstance(callee, syntax.Member):
        name, given = f".{callee.name}", (callee.owner, *given)
    else:
        name = plain_name(callee.name)
    if name in NO_EFFECT and name.isupper():
        return NOTHING  # a macro, whose argument may be a type
    arguments = [translate(argument, visible) for argument in given]
    if name in NO_EFFECT:
        return NOTHING
    if visible.get(name) in (FUNCTION, CANDIDATE):
        return _generated_call(name, [argument.run for argument in arguments], waits=visible[name] == CANDIDATE)
    if all(argument.dtype for argument in arguments) and (function := scalar_function(name, callee.templates)):
        dtype = function.dtype or numbers.common_type(*(argument.dtype or "" for argument in arguments))
        return operators.applied(
            numbers.converter(dtype), dtype, operators.applied(function.meaning, dtype, *arguments)
        )
    if _GENERATED_NAME.fullmatch(name):
        raise BuildError(f"{name} is not declared here")
    if name not in CALLS:
        return _unknown_call(name)
    roots = [syntax.root_name(argument) for argument in given]
    is_scratch = [not name.startswith(".") and bool(SCRATCH.fullmatch(root)) for root in roots]
    operands = [i for i, scratch in enumerate(is_scratch) if not scratch]
    variables = tuple(variable.key if (variable := visible.get(roots[i])) else None for i in operands)
    site = Site(name, callee.templates, variables, any(is_scratch))
    scratch = [argument.run for argument, is_it in zip(arguments, is_scratch, strict=True) if is_it]
    run = _library_call(site, [arguments[i].run for i in operands], scratch)
    if name == ".GetValue":
        return Code(run, arguments[0].element)
    return Code(run, _RESULT_TYPES.get(name), dtype_named(callee.templates[0]) if callee.templates else None)


def _library_call(site: Site, arguments: Sequence[Closure], scratch: Sequence[Closure]) -> Closure:
    meaning = CALLS[site.name]

    def run(frame: Frame) -> Any:
        return meaning(Call(site, frame), *[argument(frame) for argument in arguments])

    def run_with_scratch(frame: Frame) -> Any:
        operands = [argument(frame) for argument in arguments]
        meaning(Call(site, frame), *operands)
        clobber_scratch(scratch[0](frame), [x for x in operands if isinstance(x, Tensor)])

    return run_with_scratch if scratch else run


def _generated_call(name: str, arguments: Sequence[Closure], waits: bool) -> Code:
    """A candidate waits, since all cores must come to the barrier before it."""

    def run(frame: Frame) -> None:
        core, values = frame.core, [argument(frame) for argument in arguments]
        if waits:
            core.waiting.append(Waiting(core.barriers, name, values, core.line))
        else:
            core.chip.routines[name](core, values)

    return Code(run)


def _unknown_call(name: str) -> Code:
    """What comes before it may still show a fault."""

    def run(frame: Frame) -> None:
        raise CodeError(f"we do not know what {name.removeprefix('.')} does")

    return Code(run)
