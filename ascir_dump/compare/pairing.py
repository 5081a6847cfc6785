"""Pair the items of two lists by what they are, and never by where they stand."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

_T = TypeVar("_T")


def pair_up(
    left: Sequence[_T], right: Sequence[_T], *keys: Callable[[_T], Hashable], unique: bool = False
) -> list[tuple[_T | None, _T | None]]:
    """By the first key, and what is left by the next. Items with one key pair in order or, if `unique`, not at all."""
    partner: dict[int, int] = {}
    for key in keys:
        taken = set(partner.values())
        if len(taken) in (len(left), len(right)):
            break
        alike: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for i, item in enumerate(left):
            if i not in taken:
                alike[key(item)][0].append(i)
        for j, item in enumerate(right):
            if j not in partner:
                alike[key(item)][1].append(j)
        alike.pop(None, None)
        for lefts, rights in alike.values():
            if not unique or len(lefts) == len(rights) == 1:
                partner.update(zip(rights, lefts, strict=False))
    taken = set(partner.values())
    pairs: list[tuple[_T | None, _T | None]] = [
        (left[partner[j]] if j in partner else None, y) for j, y in enumerate(right)
    ]
    return pairs + [(x, None) for i, x in enumerate(left) if i not in taken]
