"""Which part of its loops each candidate of a large kernel is run on."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ascir_dump.engines.cpp.language.statements import MEAN_FACTOR
from ascir_dump.engines.geometry import Shape
from ascir_dump.engines.shortening import Axes
from ascir_dump.expr import Bindings
from ascir_dump.model.names import KEPT_ELEMENTS
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource
from ascir_dump.verification.baseline import Baseline, Reference


class Part(NamedTuple):
    cut: Shape
    """The new length of each root that is shortened."""
    candidates: list[CandidateFunction]


class Parts:
    def __init__(self, source: KernelSource, reference: Reference, axes: Axes, sizes: Bindings) -> None:
        self.source, self.reference, self.axes, self.sizes = source, reference, axes, sizes
        self._root = "|".join(map(re.escape, sorted(self.axes.lengths, key=len, reverse=True)))
        declared = {name for candidate in self.source.candidates for name in candidate.function.declarations}
        self._roots = {name: roots for name in sorted(declared) if (roots := self._roots_of(name, "_axis_size"))}

    def _roots_of(self, variable: str, suffix: str) -> list[str]:
        """An axis that is merged from others has their names in a row."""
        axis = variable.removesuffix(suffix)
        return re.findall(self._root, axis) if axis != variable and re.fullmatch(f"({self._root})+", axis) else []

    def _whole(self, candidates: Iterable[CandidateFunction]) -> set[str]:
        """Finds the roots whose lengths are written into these candidates, as those of an axis that is not tiled."""
        whole: set[str] = set()
        for function in (candidate.function for candidate in candidates):
            actions = (action for _, action in function.statements if not self._declares_a_root(action))
            looped = (self._roots_of(word, "_loop_size") for word in {word for own in actions for word in own.words})
            if "Rm_axis_size" not in function.declarations:  # which only phase 2 of a reduce has
                whole.update(set(self.axes.lengths).difference(*looped))
            if KEPT_ELEMENTS in function.fields:
                whole.update(self.axes.lengths.keys() - self.axes.reduced)
        return whole

    def _declares_a_root(self, action: syntax.Action) -> bool:
        name = action.what.name if isinstance(action.what, syntax.Declaration) else ""
        return any(self._roots_of(name, f"_{size}_size") for size in ("axis", "loop", "actual"))

    def _partners(self, candidate: CandidateFunction) -> list[CandidateFunction]:
        groups = self.source.groups_with(candidate)
        return [candidate, *(other for group in groups if candidate not in group for other in group)]

    def of(self, candidates: Iterable[CandidateFunction]) -> list[Part]:
        """Candidates that can be cut alike share a part."""
        parts: dict[object, Part] = {}
        for candidate in candidates:
            cut = self.axes.cut(self._roots.values(), self._whole(self._partners(candidate)))
            parts.setdefault(tuple(cut.items()), Part(cut, [])).candidates.append(candidate)
        return list(parts.values())

    def around(self, tiles: Mapping[CandidateFunction, Bindings]) -> Shape:
        """Gives the cut that keeps a few of these tiles along each axis, and its tail."""
        first = next(iter(tiles.values()))
        by_axis = {name.removesuffix("t_size"): size for name, size in first.items() if size > 0}
        return self.axes.cut(self._roots.values(), self._whole(tiles), by_axis)

    def baseline(self, cut: Shape, seed: int) -> Baseline:
        """Its shape has the variables of the C++ that the cut changes."""
        lengths = self.axes.lengths
        changed = {name: roots for name, roots in self._roots.items() if not cut.keys().isdisjoint(roots)}
        sizes = {name: _product(roots, lengths | cut) for name, roots in changed.items()}
        reduced = sorted(self.axes.reduced)
        sizes |= dict(zip(MEAN_FACTOR, (_product(reduced, lengths), _product(reduced, lengths | cut)), strict=True))
        return Baseline.on_part(self.reference, self.axes, cut, {**self.sizes, **(sizes if cut else {})}, seed)


def _product(roots: Sequence[str], lengths: Shape) -> int:
    return math.prod(lengths[root] for root in roots)
