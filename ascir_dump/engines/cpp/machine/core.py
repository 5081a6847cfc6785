"""One core during one launch, the variables of the function that it runs, and the ways in which a run ends early.

Most cores take the same path, and differ only in where in GM they work. They may run as one: their block index is then
a `PerCore`, and each tile has a last dimension with an element for each core.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, Literal, NamedTuple

from ascir_dump.errors import CodeError, TooLongError

NAN_BYTE = 0xFF
"""The byte that, repeated, is a NaN in every float type."""

Routines = Callable[[str], Callable[["Core", Sequence[Any]], None]]
"""Finds a generated function by its name. That is then called with the core and its arguments."""


class OutOfStepError(CodeError):
    """The cores have to run one by one."""


def per_core(values: Iterable[Any]) -> Any:
    """A PerCore of these values, or a plain number if all cores have the same."""
    numbers = tuple(values)
    return numbers[0] if numbers.count(numbers[0]) == len(numbers) else PerCore(numbers)


def _on_each(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: "PerCore", other: Any) -> Any:
        if not isinstance(other, int | PerCore):
            return NotImplemented
        return per_core(map(function, self.values, other.values if isinstance(other, PerCore) else repeat(other)))

    return method


class PerCore:
    """An integer that differs between the cores. It can be computed with; anything that needs one number fails."""

    def __init__(self, values: tuple[int, ...]) -> None:
        self.values = values

    __add__ = __radd__ = _on_each(operator.add)
    __mul__ = __rmul__ = _on_each(operator.mul)
    __and__ = __rand__ = _on_each(operator.and_)
    __sub__, __rsub__ = _on_each(operator.sub), _on_each(lambda a, b: b - a)
    __floordiv__, __rfloordiv__ = _on_each(operator.floordiv), _on_each(lambda a, b: b // a)
    __eq__ = _on_each(operator.eq)
    __ne__ = _on_each(operator.ne)
    __lt__, __le__ = _on_each(operator.lt), _on_each(operator.le)
    __gt__, __ge__ = _on_each(operator.gt), _on_each(operator.ge)

    def __bool__(self) -> bool:
        if not all(self.values):
            raise OutOfStepError("the cores take different branches")
        return True

    def progression(self, unit: int) -> tuple[int, int]:
        """Its first value, and its step in units of that size."""
        first, second, *_ = self.values
        step, rest = divmod(second - first, unit)
        if step < 1 or rest or self.values != tuple(range(first, self.values[-1] + 1, second - first)):
            raise OutOfStepError("the cores do not work at equal distances")
        return first, step


class SampleCompleteError(Exception):
    """Stops a core that is only sampled."""


class TileLayout(NamedTuple):
    """How a tensor lies in UB on this trip."""

    extents: dict[str, int]
    strides: dict[str, int]


class TileCopy(NamedTuple):
    """What a Transpose or a Pad moves on this trip."""

    shape: list[int]
    strides: list[int]
    source_strides: list[int]


Quirks = Literal["all", "certain", "none"]
CopyFinder = Callable[["Frame", str, str, str], TileCopy]
"""Finds a TileCopy, from the names of the result and the operand, and the digits of a Transpose's permutation."""


@dataclass
class Device:
    """What the cores of a launch have in common."""

    arch: str
    routine: Routines
    most_steps: int
    """The limit on the run. A step is a statement, or some thousand elements that a call works on."""
    junk: int = NAN_BYTE
    """The byte that stands wherever nothing has been written."""
    layout: CopyFinder | None = None
    watcher: Callable[["Frame"], None] | None = None
    """What to call before each statement."""
    library_quirks: Quirks = "all"
    """Which of the library's quirks to copy. "certain" omits those that rounding or undefined inputs excuse."""
    cores: int = 1
    tiling: Any = None
    key: int = 0
    """What GE's TILING_KEY_IS tests."""
    has_done_enough: Callable[[], bool] | None = None
    """Tells when to stop a core that is only sampled."""
    steps: int = 0
    warnings: dict[int, str] = field(default_factory=dict)
    """The warning of each line."""
    quirks: dict[int, str] = field(default_factory=dict)
    """What the library would have given on each line, in a run with no quirks."""

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.most_steps:
            raise TooLongError(f"it has not ended after {self.most_steps:,} steps")
        if self.has_done_enough and self.has_done_enough():
            raise SampleCompleteError


class Waiting(NamedTuple):
    """The entry's call of a candidate. It runs when all cores have passed as many barriers."""

    barriers: int
    function: str
    arguments: Sequence[Any]
    line: int


class Core:
    def __init__(self, chip: Device, index: int, in_step: Sequence[int] = ()) -> None:
        """One core; or, with `in_step`, those cores running as one."""
        self.chip = chip
        self.index = per_core(in_step) if in_step else index
        self.width = len(in_step)
        self.line = 0
        """The line of the statement that it runs."""
        self.barriers = 0
        self.waiting: list[Waiting] = []
        self.ub_bytes = 0
        """What its current TPipe has reserved."""


class Frame(dict[str, Any]):
    """The variables of one call of a generated function."""

    __slots__ = ("core", "function")

    def __init__(self, core: Core, function: str) -> None:
        self.core = core
        self.function = function
