"""Views that follow from repeats alone."""

from collections.abc import Sequence

from ascir_dump.expr import ONE, ZERO, Expr, parse
from ascir_dump.expr.size import NULL
from ascir_dump.expr.spelling import spell


def dense_strides(repeats: Sequence[Expr]) -> tuple[Expr, ...]:
    """In C order, and 0 where the repeat is 1, as the front ends write them."""
    strides, step = [], ONE
    for repeat in reversed(repeats):
        strides.append(ZERO if repeat.is_one else step)
        step *= repeat.formula
    return tuple(parse(spell(stride) if stride.known else NULL) for stride in reversed(strides))
