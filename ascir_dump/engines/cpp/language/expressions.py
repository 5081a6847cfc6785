"""Translate an expression, given the variables that it can see."""

import math
import re
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from ascir_dump.engines.cpp.calls.pipes import CONSTANTS, ScalarFunction, scalar_function
from ascir_dump.engines.cpp.calls.table import CALLS, NO_EFFECT, Call, Meaning, meaning_for, plain_name, takes
from ascir_dump.engines.cpp.language import operators
from ascir_dump.engines.cpp.language.operators import INTEGER, Closure, Code
from ascir_dump.engines.cpp.machine.core import Frame, Waiting
from ascir_dump.engines.cpp.machine.registers import Register
from ascir_dump.engines.cpp.machine.tensors import Tensor, dtype_named, element
from ascir_dump.engines.cpp.machine.ub import clobber_scratch
from ascir_dump.errors import UNKNOWN_FORM, BuildError, CodeError, UnknownNameError, expect, require
from ascir_dump.model import dtypes
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.functions import VECTOR_FUNCTION

SCRATCH = re.compile(r"tmp_buf(_\d+)?|int64_dup_scratch_tensor")
_GENERATED_NAME = re.compile(rf"{VECTOR_FUNCTION}\w+|\w+_s\d+_g\d+_c\d+")
_RETYPABLE = Tensor | Register
_RESULT_TYPES = {
    "GetBlockIdx": "i64",
    "GetBlockNum": "i64",
    "TILING_KEY_IS": "i1",
    "MatchTilingKeyAndBlockDim": "i1",
    ".GetSize": "u32",
}


class Variable(NamedTuple):
    key: str
    """Its key in the frame. That is its name, unless the name hides another."""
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
            return operators.constant(*operators.literal(node.text))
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
    """Translates a name. One in capitals or with a namespace is the library's, and its value is its own text."""
    if (variable := visible.get(name)) and variable not in (FUNCTION, CANDIDATE):
        return Code(itemgetter(variable.key), variable.dtype, variable.element, variable.item)
    if (plain := plain_name(name)) in CONSTANTS:
        return operators.constant(CONSTANTS[plain], "i32")
    if "::" in name or name.isupper() or name in CALLS or name == "nullptr":
        text = _LibraryName(name.rpartition("::")[2])
        return Code(lambda frame: text)
    raise UnknownNameError(name)


class _LibraryName(str):
    """A name of the library, such as a mode. It can be handed to a call, but cannot decide a branch."""

    def __bool__(self) -> bool:
        raise UnknownNameError(self)


def _member(owner: Closure, name: str, visible: Visible) -> Code:
    """Reads a member of the tiling data. A number is a uint32, unless the header says otherwise."""
    is_struct = name.endswith("tiling_data") or "tilingData" in name
    dtype = declared.dtype if (declared := visible.get(f".{name}")) else None if is_struct else "u32"
    return Code(_part(owner, lambda frame: name, dict, dtype), dtype)


def _index(owner: Code, position: Code) -> Code:
    if owner.dtype is not None or position.dtype is None or _is_float(position):
        raise CodeError("we do not know what this index means")
    if owner.element and position.constant == 0:
        return owner
    return Code(_part(owner.run, position.run, Tensor | list | dict, owner.item), owner.item, owner.element)


def _is_float(code: Code) -> bool:
    return dtypes.is_any_float(code.dtype or "")


def _part(owner: Closure, key: Closure, owners: Any, dtype: str | None) -> Closure:
    """A member of a struct, an item of an array, or a tensor from some element on. With a dtype, it is a number."""
    kind = object if dtype is None else int | float if dtypes.is_any_float(dtype) else INTEGER

    def run(frame: Frame) -> Any:
        items, at = owner(frame), key(frame)
        try:
            if isinstance(items, owners) and isinstance(part := items[at], kind):
                return part
        except LookupError:
            pass
        raise CodeError(UNKNOWN_FORM)

    return run


def cast(code: Code, to: syntax.Type) -> Code:
    """Casts to a number, a pointer, or a reference to a register. Any other type changes nothing."""
    if to.pointer or to.name == "RegTensor":
        require(to.pointer or to.templates)
        pointee, run = element(to.name if to.pointer else to.templates[0]), code.run

        def retyped(frame: Frame) -> Any:
            return x if isinstance(x := run(frame), list) else expect(x, _RETYPABLE).retyped(pointee)

        return Code(retyped, None, pointee.dtype)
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
        return _scalar_call(function, arguments)
    if _GENERATED_NAME.fullmatch(name):
        raise BuildError(f"{name} is not declared here")
    if name not in CALLS:
        return _failing(f"we do not know what {name.removeprefix('.')} does")
    run = _library_call(name, callee.templates, arguments, list(map(syntax.root_name, given)), visible)
    if name == ".GetValue" and arguments[0].element:
        return operators.converted(Code(run), arguments[0].element)
    return Code(run, _RESULT_TYPES.get(name), dtype_named(callee.templates[0]) if callee.templates else None)


def _library_call(
    name: str, templates: tuple[str, ...], arguments: list[Code], roots: list[str], visible: Visible
) -> Closure:
    """Checks the signature once for each set of classes of its arguments. `roots` are their first names."""
    is_scratch = [not name.startswith(".") and bool(SCRATCH.fullmatch(root)) for root in roots]
    operands = [i for i, scratch in enumerate(is_scratch) if not scratch]
    variables = tuple(variable.key if (variable := visible.get(roots[i])) else None for i in operands)
    scratch = [argument.run for argument, is_it in zip(arguments, is_scratch, strict=True) if is_it]
    runs, has_scratch = [arguments[i].run for i in operands], bool(scratch)
    checked: dict[tuple[type, ...], Meaning] = {}

    def run(frame: Frame) -> Any:
        values = [argument(frame) for argument in runs]
        classes = tuple(map(type, values))
        if (meaning := checked.get(classes)) is None:
            meaning = meaning_for(name, values)
            if list not in classes:  # whose items may be others next time
                checked[classes] = meaning
        result = meaning(Call(name, templates, variables, has_scratch, frame), *values)
        if scratch:
            clobber_scratch(expect(scratch[0](frame), Tensor), [x for x in values if isinstance(x, Tensor)])
        return result

    return run


def _scalar_call(function: ScalarFunction, arguments: Sequence[Code]) -> Code:
    if not takes(function.meaning, *[float] * len(arguments)):
        return _failing(UNKNOWN_FORM)
    dtype = function.dtype or operators.common_type(*(argument.dtype or "" for argument in arguments))
    convert = operators.converter(dtype)
    if arguments and function.dtype and not dtypes.is_any_float(dtype):
        convert = operators.wrapper(dtype)
        arguments = [operators.applied(_finite, "f64", x) if _is_float(x) else x for x in arguments]
    return operators.applied(convert, dtype, operators.applied(function.meaning, dtype, *arguments))


def _finite(number: float) -> float:
    require(math.isfinite(number))
    return number


def _generated_call(name: str, arguments: Sequence[Closure], waits: bool) -> Code:
    """Calls a generated function. A candidate waits, since all cores must come to the barrier before it."""

    def run(frame: Frame) -> None:
        core, values = frame.core, [argument(frame) for argument in arguments]
        if waits:
            core.waiting.append(Waiting(core.barriers, name, values, core.line))
        else:
            core.chip.routine(name)(core, values)

    return Code(run)


def _failing(message: str) -> Code:
    """Fails when it is reached, since what comes before it may still show a fault."""

    def run(frame: Frame) -> None:
        raise CodeError(message)

    return Code(run)
