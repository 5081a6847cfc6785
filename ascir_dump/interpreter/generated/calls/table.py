"""The table of calls. A meaning takes the `Call`, and then the call's arguments without its scratch buffer.

Releases differ in where they pass the scratch, so it is found by name. A method stands under its name with a dot before
it, and takes its object first.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ascir_dump.interpreter.arithmetic import REAL, Array
from ascir_dump.interpreter.generated.machine.core import Frame
from ascir_dump.interpreter.generated.machine.tensors import Element, Extents, Tensor

_Meaning = TypeVar("_Meaning", bound=Callable[..., Any])

CALLS: dict[str, Callable[..., Any]] = {}

NO_EFFECT = frozenset(
    """PipeBarrier SetFlag WaitFlag GetTPipePtr SetCtrlSpr KERNEL_TASK_TYPE_DEFAULT REGISTER_TILING_DEFAULT
    Reg::LocalMemBar .SetFlag .WaitFlag .FetchEventID .AllocEventID .ReleaseEventID .SetL2CacheHint .SetSize""".split()  # noqa: SIM905
)
"""These order the pipes or set the chip up, and change no value."""

_OPTIONAL_NAMESPACES = ("AscendC", "KernelUtils", "codegen", "std")


class Site(NamedTuple):
    """What the text says of a call."""

    name: str
    templates: tuple[str, ...]
    variables: tuple[str | None, ...]
    """For each argument that starts with a variable, its key in the frame."""
    has_scratch: bool


class Call:
    __slots__ = ("frame", "site")

    def __init__(self, site: Site, frame: Frame) -> None:
        self.site = site
        self.frame = frame

    @property
    def templates(self) -> tuple[str, ...]:
        return self.site.templates

    @property
    def arch(self) -> str:
        return self.frame.core.chip.arch


def means(*names: str) -> Callable[[_Meaning], _Meaning]:
    def enter(meaning: _Meaning) -> _Meaning:
        CALLS.update(dict.fromkeys(names, meaning))
        return meaning

    return enter


def plain_name(name: str) -> str:
    """As the table has it."""
    parts = ("Reg" if part == "MicroAPI" else part for part in name.split("::"))
    return "::".join(part for part in parts if part not in _OPTIONAL_NAMESPACES)


def u32(number: int) -> int:
    """As a count or a stride arrives in a library routine."""
    return number & 0xFFFF_FFFF


def scalar(number: float, element: Element) -> Array:
    fits = not isinstance(number, int) or number < 2**63
    return REAL.convert(np.asarray(number, None if fits else np.uint64), element.dtype)


def values_of(operand: Tensor | float, element: Element, shape: Extents, strides: Extents | None = None) -> Array:
    """Of an operand that may be a number, which then has this type."""
    return operand.read(shape, strides) if isinstance(operand, Tensor) else scalar(operand, element)
