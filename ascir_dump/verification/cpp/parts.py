"""Which part of its loops each candidate of a large kernel is run on."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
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
        declared = {name for candidate in source.candidates for name in candidate.function.declarations}
        self._declared = [name.removesuffix("_axis_size") for name in declared if self._roots_of(name, "_axis_size")]

    def _roots_of(self, variable: str, suffix: str) -> list[str]:
        return self.axes.roots_in(variable.removesuffix(suffix)) if variable.endswith(suffix) else []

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
            cut = self.axes.cut(self._declared, self._whole(self._partners(candidate)), {})
            parts.setdefault(tuple(cut.items()), Part(cut, [])).candidates.append(candidate)
        return list(parts.values())

    def around(self, tiles: Mapping[CandidateFunction, Bindings]) -> Shape:
        """Gives the cut that keeps a few of these tiles along each axis, and its tail."""
        return self.axes.cut(self._declared, self._whole(tiles), ChainMap(*map(dict, tiles.values())))

    def baseline(self, cut: Shape, seed: int) -> Baseline:
        """Its shape has the variables of the C++ that the cut changes."""
        axes, reduced = self.axes, "".join(self.axes.reduced)
        sizes = {
            f"{name}_axis_size": n for name in self._declared if (n := axes.length(name, cut)) < axes.length(name, {})
        }
        sizes |= dict(zip(MEAN_FACTOR, (axes.reduce_length, axes.length(reduced, cut)), strict=True))
        return Baseline.on_part(self.reference, self.axes, cut, {**self.sizes, **(sizes if cut else {})}, seed)
