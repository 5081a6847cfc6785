"""Views that follow from repeats alone."""

from collections.abc import Sequence

from ascir_dump.expr import ZERO, Expr, Formula, parse, product
from ascir_dump.expr.size import NULL
from ascir_dump.expr.spelling import spell


def dense_strides(repeats: Sequence[Expr]) -> tuple[Expr, ...]:
    """In C order, and 0 where the repeat is 1, as the front ends write them."""
    steps = packed_strides([repeat.formula for repeat in repeats])
    strides = (ZERO if repeat.is_one else step for repeat, step in zip(repeats, steps, strict=True))
    return tuple(parse(spell(stride) if stride.known else NULL) for stride in strides)


def packed_strides(repeats: Sequence[Formula]) -> list[Formula]:
    """In C order. A repeat of 1 gets a stride too."""
    return [product(reversed(repeats[position + 1 :])) for position in range(len(repeats))]
