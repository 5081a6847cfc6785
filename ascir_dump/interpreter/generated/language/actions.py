"""Translate what one line does: a declaration, an assignment or a call."""

import math
from functools import lru_cache

import numpy as np

from ascir_dump.interpreter.generated.calls.pipes import Queue
from ascir_dump.interpreter.generated.errors import BuildError, CodeError, require
from ascir_dump.interpreter.generated.language import expressions, numbers, operators
from ascir_dump.interpreter.generated.language.expressions import NOTHING, Variable, Visible
from ascir_dump.interpreter.generated.language.operators import Closure, Code
from ascir_dump.interpreter.generated.machine.core import Frame
from ascir_dump.interpreter.generated.machine.lockstep import PerCore
from ascir_dump.interpreter.generated.machine.registers import REGISTER, Mask, Register
from ascir_dump.interpreter.generated.machine.tensors import Storage, Tensor, dtype_named, element
from ascir_dump.model import dtypes
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.tiling_data import ROOT

_TENSORS = ("LocalTensor", "GlobalTensor")
Translation = tuple[Closure | None, Variable | None]
"""What it does, if anything, and the variable that it declares."""


@lru_cache(maxsize=20_000)
def translate(action: syntax.Action, variables: tuple[Variable | None, ...], key: str = "") -> Translation:
    """`variables` are what its words mean, and `key` is for the variable that it declares. Nothing else matters."""
    visible, what = dict(zip(action.words, variables, strict=True)), action.what
    if isinstance(what, syntax.Declaration):
        return _declaration(what, visible, key)
    if isinstance(what, syntax.Assignment):
        return _assignment(what, visible), None
    if isinstance(what, syntax.Call) and what.callee == syntax.Name("GET_TILING_DATA"):
        return _setter(key, lambda frame: frame.core.chip.tiling), Variable(key)
    code = expressions.translate(what, visible)
    return (None if code is NOTHING else code.run), None


def declared_name(action: syntax.Action) -> str | None:
    match action.what:
        case syntax.Declaration(name=name) | syntax.Call(syntax.Name("GET_TILING_DATA"), (syntax.Name(name), _)):
            return name
    return None


def variable_of(declaration: syntax.Declaration, key: str) -> Variable:
    type_ = declaration.type
    dtype = dtype_named(type_.name)
    if declaration.is_array:
        return Variable(key, item=None if type_.pointer else dtype)
    if type_.pointer:
        return Variable(key, element=dtype)
    if type_.name in _TENSORS and type_.templates:
        return Variable(key, element=dtype_named(type_.templates[0]))
    return Variable(key, dtype)


def _setter(key: str, value: Closure) -> Closure:
    def run(frame: Frame) -> None:
        frame[key] = value(frame)

    return run


def _first_setter(key: str, value: Closure) -> Closure:
    def run(frame: Frame) -> None:
        if key not in frame:
            frame[key] = value(frame)

    return run


def _declaration(node: syntax.Declaration, visible: Visible, key: str) -> Translation:
    """A static lives in the frame, since a core calls a candidate once. A number with no value keeps its last."""
    variable = variable_of(node, key)
    if node.type.name == ROOT:  # a static kernel's initializer gives way to the tiling that is being tried
        return _setter(key, lambda frame: frame.core.chip.tiling), variable
    if node.value is None and variable.dtype:
        junk = math.nan if dtypes.is_any_float(variable.dtype) else numbers.converter(variable.dtype)(-1)
        kind = type(junk) | PerCore  # an earlier scope may have left something else under that name
        return _setter(key, lambda frame: x if isinstance(x := frame.get(key), kind) else junk), variable
    if node.value is None:
        return _setter(key, _constructor(node)), variable
    if isinstance(node.value, syntax.Braces) and variable.dtype is None:
        code = expressions.braces(node.value, visible, variable.item)
    else:
        code = expressions.translate(node.value, visible)
    if node.type.name == "auto":
        variable = Variable(key, code.dtype, code.element, code.item)
    return (_first_setter if node.is_static else _setter)(key, _as_value(code, variable)), variable


def _as_value(code: Code, variable: Variable) -> Closure:
    if variable.element and code.element not in (None, variable.element):
        raise BuildError(f"a tensor of {code.element} is assigned to one of {variable.element}")
    return operators.converted(code, variable.dtype).run if variable.dtype else code.run


def _constructor(node: syntax.Declaration) -> Closure:
    """A type that we do not know is a struct, whose members are set one by one."""
    kind, templates, name = node.type.name, node.type.templates, node.name
    if kind in _TENSORS and templates:
        of_tensor = element(templates[0])
        return lambda frame: Tensor(Storage(), 0, of_tensor)
    if kind == "RegTensor" and templates:
        of_register = element(templates[0])
        return lambda frame: Register(of_register, [np.frombuffer(bytes([frame.core.chip.junk]) * REGISTER, np.uint8)])
    if kind == "MaskReg":
        none_active = np.zeros(REGISTER, np.bool_)
        return lambda frame: Mask(none_active)
    if kind in ("TQue", "TQueBind", "TBuf"):
        return lambda frame: Queue(name)
    return lambda frame: {}


def _assignment(node: syntax.Assignment, visible: Visible) -> Closure:
    target, code = node.target, expressions.translate(node.value, visible)
    expressions.translate(target, visible)
    if isinstance(target, syntax.Name) and (variable := visible.get(target.name)):
        return _setter(variable.key, _as_value(code, variable))
    if isinstance(target, syntax.Member):
        name = target.name
        position: Closure = lambda frame: name  # noqa: E731
    elif isinstance(target, syntax.Index):
        position = expressions.translate(target.position, visible).run
    else:
        raise CodeError("we do not know what this assigns to")
    owner, value = expressions.translate(target.owner, visible).run, code.run

    def run(frame: Frame) -> None:
        new, items, at = value(frame), owner(frame), position(frame)
        require(isinstance(items, dict) or (isinstance(items, list) and at in range(len(items))))
        items[at] = new

    return run
