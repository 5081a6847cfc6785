"""How the two tensors of a Transpose or a Pad lie in UB. On arch 2201 the host works that out, and not the kernel.

The kernel does have each tensor's `local_N_actual_size`: 1, plus `(extent - 1) * stride` for each of its axes.
"""

from collections.abc import Iterator
from itertools import pairwise, permutations
from typing import NamedTuple

from ascir_dump.engines.cpp.language import expressions
from ascir_dump.engines.cpp.language.expressions import Variable
from ascir_dump.engines.cpp.machine.core import Frame, TileCopy
from ascir_dump.errors import UNKNOWN_FORM, CodeError
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.functions import Function
from ascir_dump.readers.cpp.syntax import Binary, Number

_MOST_AXES = 6


class _Axis(NamedTuple):
    extent: syntax.Expression
    reach: syntax.Expression
    """The distance from its first element to its last."""


def tile_copy(function: Function, frame: Frame, new: str, old: str, order: str) -> TileCopy:
    """Works out what the call moves. `order` has the digits of a Transpose's permutation, and is empty for a Pad."""
    to, source = (_axes_of(function, name.partition("@")[0]) for name in (new, old))
    orders = permutations(range(len(source)) if len(source) <= _MOST_AXES else ())
    fitting = [dims for dims in orders if [source[dim].extent for dim in dims] == [axis.extent for axis in to]]
    if len(fitting) > 1:
        fitting = [dims for dims in fitting if _digits(dims) == (order or "0")]
    if len(fitting) != 1:
        raise CodeError("only the candidate's final dump tells how the tiles of its Transpose or Pad lie in UB")
    shape = [_value(axis.extent, frame) for axis in to]

    def strides(axes: list[_Axis]) -> list[int]:
        return [_value(axis.reach, frame) // max(extent - 1, 1) for axis, extent in zip(axes, shape, strict=True)]

    return TileCopy(shape, strides(to), strides([source[dim] for dim in fitting[0]]))


def _digits(order: tuple[int, ...]) -> str:
    """Spells a permutation as the library does: axes that stay neighbours count as one."""
    starts = [*order[:1], *(dim for before, dim in pairwise(order) if dim != before + 1)]
    return "".join(str(sorted(starts).index(dim)) for dim in starts)


def _axes_of(function: Function, tensor: str) -> list[_Axis]:
    declaration = function.declarations.get(f"{tensor}_actual_size")
    if declaration is None or declaration.value is None:
        raise CodeError(UNKNOWN_FORM)
    return [_Axis(_extent(term), term) for term in _terms(declaration.value) if not isinstance(term, Number)]


def _terms(code: syntax.Expression) -> Iterator[syntax.Expression]:
    if isinstance(code, Binary) and code.operator == "+":
        yield from (*_terms(code.left), code.right)
    else:
        yield code


def _extent(term: syntax.Expression) -> syntax.Expression:
    match term:
        case Binary("*" | "/", left, _):
            return _extent(left)
        case Binary("-", extent, Number("1")):
            return extent
    raise CodeError(UNKNOWN_FORM)


def _value(code: syntax.Expression, frame: Frame) -> int:
    words = (word for word in syntax.Action(code).words if word in frame)
    visible = {word: Variable(word, None if word == syntax.TILING_DATA else "i64") for word in words}
    return int(expressions.translate(code, visible).run(frame))
