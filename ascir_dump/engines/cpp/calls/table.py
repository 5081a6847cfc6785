"""The table of calls. A meaning takes the `Call`, and then the call's arguments without its scratch buffer.

Releases differ in where they pass the scratch, so it is found by name. A method stands under its name with a dot before
it, and takes its object first. As in C++, a name may have several meanings, and the types of the arguments pick one.
"""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import numpy as np

from ascir_dump.engines import REAL, Array
from ascir_dump.engines.cpp.machine.core import Frame, PerCore
from ascir_dump.engines.cpp.machine.tensors import PACKED, Element, Extents, Tensor, element
from ascir_dump.errors import UNKNOWN_FORM, CodeError, require

Meaning = Callable[..., Any]
_Meaning = TypeVar("_Meaning", bound=Meaning)
_Kind = type | frozenset[type]
"""The class of a value; for a list, those of its items."""

CALLS: dict[str, list[Meaning]] = {}

NO_EFFECT = frozenset(
    """PipeBarrier SetFlag WaitFlag GetTPipePtr SetCtrlSpr KERNEL_TASK_TYPE_DEFAULT REGISTER_TILING_DEFAULT
    Reg::LocalMemBar .SetFlag .WaitFlag .FetchEventID .AllocEventID .ReleaseEventID .SetL2CacheHint .SetSize""".split()  # noqa: SIM905
)
"""The calls that order the pipes or set the chip up, and change no value."""

_OPTIONAL_NAMESPACES = ("AscendC", "KernelUtils", "codegen", "std")
_STAND_INS: dict[object, tuple[type, ...]] = {int: (PerCore,), float: (int, bool, PerCore)}
"""What else a parameter of each type takes."""


@dataclass(slots=True)
class Call:
    name: str
    templates: tuple[str, ...]
    variables: tuple[str | None, ...]
    """The key in the frame of each argument that starts with a variable."""
    has_scratch: bool
    frame: Frame

    def template(self, position: int) -> str:
        try:
            return self.templates[position]
        except IndexError:
            raise CodeError(UNKNOWN_FORM) from None

    def element(self, position: int) -> Element:
        """The type that a template argument names."""
        return element(self.template(position))

    def number(self, position: int, prefix: str = "") -> int:
        """The number that a template argument is, or has after a prefix."""
        digits = self.template(position).removeprefix(prefix)
        require(re.fullmatch("-?[0-9]{1,9}", digits))
        return int(digits)


def means(*names: str) -> Callable[[_Meaning], _Meaning]:
    def enter(meaning: _Meaning) -> _Meaning:
        for name in names:
            CALLS.setdefault(name, []).append(meaning)
        return meaning

    return enter


def meaning_for(name: str, arguments: Sequence[object]) -> Meaning:
    """Finds the first meaning of a name whose signature takes these arguments."""
    kinds = [_kind(argument) for argument in arguments]
    for meaning in CALLS[name]:
        if takes(meaning, Call, *kinds):
            return meaning
    raise CodeError(UNKNOWN_FORM)


@cache
def takes(meaning: Meaning, *kinds: _Kind) -> bool:
    """Whether arguments of these kinds fit its parameters, in their number and by the annotations."""
    parameters = [p for p in inspect.signature(meaning).parameters.values() if p.kind is not p.KEYWORD_ONLY]
    if parameters and parameters[-1].kind is inspect.Parameter.VAR_POSITIONAL:
        rest = parameters.pop()
        parameters += [rest] * (len(kinds) - len(parameters))
    if len(kinds) > len(parameters) or any(p.default is p.empty for p in parameters[len(kinds) :]):
        return False
    return all(_fits(kind, parameter.annotation) for kind, parameter in zip(kinds, parameters, strict=False))


def _kind(value: object) -> _Kind:
    return frozenset(map(type, value)) if isinstance(value, list) else type(value)


@cache
def _fits(kind: _Kind, annotation: Any) -> bool:
    if annotation in (Any, object, inspect.Parameter.empty):
        return True
    if get_origin(annotation) in (Union, UnionType):
        return any(_fits(kind, option) for option in get_args(annotation))
    wanted = get_origin(annotation) or annotation
    if isinstance(kind, frozenset):
        return wanted in (list, Sequence) and all(_fits(item, *get_args(annotation)) for item in kind)
    return kind is wanted or kind in _STAND_INS.get(wanted, ()) or (wanted in (str, dict) and issubclass(kind, wanted))


def field(struct: dict[str, Any], name: str, annotation: object = int) -> Any:
    """Gives a member of a struct, which is checked as an argument is."""
    require(name in struct and _fits(_kind(struct[name]), annotation))
    return struct[name]


def plain_name(name: str) -> str:
    """The name as the table has it, without the namespaces that are optional."""
    parts = ("Reg" if part == "MicroAPI" else part for part in name.split("::"))
    return "::".join(part for part in parts if part not in _OPTIONAL_NAMESPACES)


def u32(number: int) -> int:
    """The number as a uint32, which is how a count or a stride arrives in a library routine."""
    return number & 0xFFFF_FFFF


def scalar(number: float, element: Element) -> Array:
    fits = not isinstance(number, int) or number < 2**63
    return REAL.convert(np.asarray(number, None if fits else np.uint64), element.dtype)


def values_of(operand: Tensor | float, element: Element, shape: Extents, strides: Extents = PACKED) -> Array:
    """The values of an operand. One that is a number gets the type of `element`."""
    return operand.read(shape, strides) if isinstance(operand, Tensor) else scalar(operand, element)
