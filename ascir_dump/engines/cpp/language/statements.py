"""Translate a function: its declarations, assignments and calls, and its scopes, branches and loops."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ascir_dump.engines.cpp.calls.pipes import Queue
from ascir_dump.engines.cpp.language import expressions, operators, shortcuts
from ascir_dump.engines.cpp.language.expressions import NOTHING, Variable, Visible
from ascir_dump.engines.cpp.language.operators import Closure, Code
from ascir_dump.engines.cpp.machine.core import Core, Frame, OutOfStepError, PerCore
from ascir_dump.engines.cpp.machine.registers import REGISTER, Mask, Register
from ascir_dump.engines.cpp.machine.tensors import Storage, Tensor, dtype_named, element
from ascir_dump.errors import UNKNOWN_FORM, BuildError, CannotRunError, CodeError, InputError, UnknownNameError, require
from ascir_dump.model import dtypes
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.functions import Function
from ascir_dump.readers.cpp.tiling_data import ROOT

_TENSORS = ("LocalTensor", "GlobalTensor")
Translation = tuple[Closure | None, Variable | None]
"""What a statement does, if anything, and the variable that it declares."""
Steps = list[tuple[int, Closure]]
"""Translated statements, each with its line."""

MEAN_FACTOR = ("<reduced in all>", "<reduced in this run>")
_STOPS = (CannotRunError, OverflowError, RecursionError)
_CORES_A_STEP = 8  # of those that run as one


@lru_cache(maxsize=20_000)
def translate(action: syntax.Action, variables: tuple[Variable | None, ...], key: str = "") -> Translation:
    """Translates a statement. `variables` are what its words mean, and `key` is for the variable that it declares."""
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


def _declaration(node: syntax.Declaration, visible: Visible, key: str) -> Translation:
    """Translates a declaration. A static lives in the frame, as a core calls a candidate only once."""
    variable = variable_of(node, key)
    if node.type.name == ROOT:  # a static kernel's initializer gives way to the tiling that is being tried
        return _setter(key, lambda frame: frame.core.chip.tiling), variable
    if node.value is None and variable.dtype:
        junk = math.nan if dtypes.is_any_float(variable.dtype) else operators.converter(variable.dtype)(-1)
        kind = type(junk) | PerCore  # it keeps its last value, unless an earlier scope left another kind there
        return _setter(key, lambda frame: x if isinstance(x := frame.get(key), kind) else junk), variable
    if node.value is None:
        return _setter(key, _constructor(node)), variable
    if isinstance(node.value, syntax.Braces) and variable.dtype is None:
        code = expressions.braces(node.value, visible, variable.item)
    else:
        code = expressions.translate(node.value, visible)
    if node.type.name == "auto":
        variable = Variable(key, code.dtype, code.element, code.item)
    value = _as_value(code, variable)
    if node.name.endswith("_axis_size") or node.name == "dimr_recip":
        value = _unless_shortened(node.name, value)
    if node.is_static:
        return _setter(key, lambda frame: frame[key] if key in frame else value(frame)), variable
    return _setter(key, value), variable


def _unless_shortened(name: str, value: Closure) -> Closure:
    """Lets the tiling data override an axis's size, for a run on a part of the loops. A Mean then divides by less."""

    def run(frame: Frame) -> Any:
        fields = frame.get(syntax.TILING_DATA)
        if not isinstance(fields, dict) or MEAN_FACTOR[0] not in fields:
            return value(frame)
        if name == "dimr_recip":
            return value(frame) * fields[MEAN_FACTOR[0]] / fields[MEAN_FACTOR[1]]
        return fields[name] if name in fields else value(frame)

    return run


def _as_value(code: Code, variable: Variable) -> Closure:
    if variable.element and code.element not in (None, variable.element):
        raise BuildError(f"a tensor of {code.element} is assigned to one of {variable.element}")
    return operators.converted(code, variable.dtype).run if variable.dtype else code.run


def _constructor(node: syntax.Declaration) -> Closure:
    """Makes the value of a declaration with none. An unknown type is a struct, whose members are set one by one."""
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


class _Return(Exception):
    pass


class Routine:
    """A generated function, ready to run. To translate it is to find the names that would stop it from building."""

    def __init__(
        self,
        function: Function,
        outer: Mapping[str, Variable],
        cut: syntax.Definition | None = None,
        is_own: Callable[[str], bool] = lambda name: False,
    ) -> None:
        """Translates it. `outer` has the names declared around it, and `cut` is its text if only a part is to run.

        `is_own` tells the names that no header would declare, and which it must therefore declare itself.
        """
        self.function = function
        self.definition = cut or definition_of(function)
        translator = _Translator(function, outer, is_own)
        self.parameters = [translator.parameter(parameter) for parameter in self.definition.parameters]
        self.steps = translator.statements(self.definition.body)
        if translator.first_unknown:
            raise translator.first_unknown

    @cached_property
    def always_ends(self) -> bool:
        statements = syntax.statements_in(self.definition.body)
        return all(shortcuts.always_ends(node) for node in statements if isinstance(node, syntax.For))

    def __call__(self, core: Core, arguments: Sequence[Any]) -> None:
        self.run(self.frame(core, arguments))

    def frame(self, core: Core, arguments: Sequence[Any]) -> Frame:
        if len(arguments) != len(self.parameters):
            given, taken = len(arguments), len(self.parameters)
            raise BuildError(f"{self.function.name} is given {given} arguments, and takes {taken}", core.line)
        frame = Frame(core, self.function.name)
        for parameter, value in zip(self.parameters, arguments, strict=True):
            if (parameter.dtype is not None) != isinstance(value, int | float):
                raise BuildError(f"{parameter.key} is given an argument of another type", core.line)
            frame[parameter.key] = operators.converter(parameter.dtype)(value) if parameter.dtype else value
        return frame

    def run(self, frame: Frame) -> None:
        core = frame.core
        caller = core.line
        try:
            core.chip.spend(len(self.steps))
            _run(self.steps, frame)
        except _Return:
            pass
        except _STOPS as error:
            raise _located(error, core.line)  # noqa: B904
        except Exception as error:
            if not core.width:
                raise
            # Much takes no PerCore. The cores now run one by one, where a bug of ours is met again.
            raise OutOfStepError("the cores cannot run this as one") from error
        core.line = caller


def definition_of(function: Function) -> syntax.Definition:
    """Gives its syntax tree, or raises what stops it from being built or run."""
    try:
        return function.definition
    except syntax.NoCppError as error:
        raise BuildError(error.message, error.line) from None
    except InputError as error:
        raise CodeError(error.message, error.line) from None


def _located(error: Exception, line: int) -> CodeError:
    if isinstance(error, OverflowError | RecursionError):
        error = CodeError("a number is too large for us" if isinstance(error, OverflowError) else "it nests too deeply")
    elif not isinstance(error, CodeError):
        error = CodeError(str(error))
    error.line = error.line or line
    return error


def _run(steps: Steps, frame: Frame) -> None:
    core = frame.core
    watcher = core.chip.watcher
    for line, step in steps:
        core.line = line
        if watcher:
            watcher(frame)
        step(frame)


class _Translator:
    def __init__(self, function: Function, outer: Mapping[str, Variable], is_own: Callable[[str], bool]) -> None:
        self.function = function
        self.is_own = is_own
        self.first_unknown: UnknownNameError | None = None
        """The first unknown name. Translation goes on, since a later line may show that it would not build."""
        self.visible = dict(outer)
        self.declared: dict[str, int] = {}
        """The line of each name of the innermost scope."""

    @contextmanager
    def scope(self) -> Iterator[None]:
        outer = self.visible, self.declared
        self.visible, self.declared = dict(self.visible), {}
        yield
        self.visible, self.declared = outer

    def parameter(self, node: syntax.Declaration) -> Variable:
        self._refuse_second(node.name, self.function.line)
        self.visible[node.name] = variable_of(node, node.name)
        return self.visible[node.name]

    def _refuse_second(self, name: str, line: int) -> None:
        if name in self.declared:
            raise BuildError(f"{name} is declared twice in one scope, first at line {self.declared[name]}", line)
        self.declared[name] = line

    def action(self, action: syntax.Action, line: int) -> Closure | None:
        key = name = declared_name(action) or ""
        if name:
            self._refuse_second(name, line)
            if name in self.visible or getattr(action.what, "is_static", False):
                key = f"{name}@{line}"
        try:
            run, variable = translate(action, tuple(map(self.visible.get, action.words)), key)
        except UnknownNameError as error:
            if self.is_own(error.name):
                raise BuildError(f"{error.name} is not declared here", line) from None
            error.line, self.first_unknown = line, self.first_unknown or error
            run = _return
            variable = variable_of(action.what, key) if isinstance(action.what, syntax.Declaration) else None
        except _STOPS as error:
            raise _located(error, line)  # noqa: B904
        if variable:
            self.visible[name] = variable
        return run

    def _needed(self, action: syntax.Action, line: int, may_declare: bool = False) -> Closure:
        if (run := self.action(action, line)) is None or (declared_name(action) and not may_declare):
            raise CodeError(UNKNOWN_FORM, line)
        return run

    def statements(self, block: syntax.Block) -> Steps:
        steps: Steps = []
        for node in block.statements:
            if isinstance(node, syntax.Simple):
                if run := self.action(node.action, node.line):
                    steps.append((node.line, run))
            elif isinstance(node, syntax.Block):
                steps += self._block(node)
            elif isinstance(node, syntax.If):
                steps.append((node.line, self._if(node)))
            elif isinstance(node, syntax.For):
                steps.append((node.line, self._for(node)))
            else:
                steps.append((node.line, _return))
        return steps

    def _block(self, block: syntax.Block) -> Steps:
        with self.scope():
            return self.statements(block)

    def _if(self, node: syntax.If) -> Closure:
        branches = [(self._needed(branch.condition, branch.line), self._block(branch.body)) for branch in node.branches]
        otherwise = self._block(node.otherwise) if node.otherwise else []

        def run(frame: Frame) -> None:
            for holds, steps in branches:
                if holds(frame):
                    _run(steps, frame)
                    return
            _run(otherwise, frame)

        return run

    def _for(self, node: syntax.For) -> Closure:
        with self.scope():
            start = self._needed(node.start, node.line, may_declare=True)
            holds, advance = self._needed(node.condition, node.line), self._needed(node.step, node.line)
            steps, line = self.statements(node.body), node.line
            cost = 1 + _steps_in(node.body)

            def run(frame: Frame) -> None:
                core = frame.core
                start(frame)
                while holds(frame):
                    core.line = line
                    core.chip.spend(cost * (1 + core.width // _CORES_A_STEP))
                    _run(steps, frame)
                    advance(frame)

            if self.function.role == "vector":
                return shortcuts.all_at_once(node, self.visible, lambda frame: _run(steps, frame), cost, run)
            return run


def _steps_in(block: syntax.Block) -> int:
    """Counts its statements and conditions, without those of inner loops, which count their own."""
    total = 0
    for node in block.statements:
        total += len(node.branches) if isinstance(node, syntax.If) else 0
        total += sum(map(_steps_in, syntax.blocks_of(node))) if isinstance(node, syntax.If | syntax.Block) else 1
    return total


def _return(frame: Frame) -> None:
    raise _Return
