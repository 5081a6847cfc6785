"""Several cores as one. Most cores of a launch take the same path, and differ only in where in GM they work.

Their block index is then a `PerCore`, and each tile has a last dimension with an element for each core.
"""

import operator
from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

from ascir_dump.interpreter.generated.errors import CodeError


class OutOfStepError(CodeError):
    """The cores have to run one by one."""


def per_core(values: Iterable[Any]) -> Any:
    """A plain number, where all cores have the same."""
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
