"""Choose the part of its loops that each candidate of a large kernel is run on."""

from collections import ChainMap
from collections.abc import Iterable, Mapping

from ascir_dump.engines.cpp.language.statements import MEAN_FACTOR
from ascir_dump.engines.geometry import Shape
from ascir_dump.engines.shortening import Axes
from ascir_dump.expr import Bindings
from ascir_dump.model.names import KEPT_ELEMENTS
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource
from ascir_dump.verification.baseline import Baseline, Part
from ascir_dump.verification.trial import Case


class Parts:
    def __init__(self, source: KernelSource, axes: Axes) -> None:
        self.source, self.axes = source, axes
        declared = {name for candidate in source.candidates for name in candidate.function.declarations}
        self._declared = [name.removesuffix("_axis_size") for name in declared if self._roots_of(name, "_axis_size")]

    def _roots_of(self, variable: str, suffix: str) -> list[str]:
        return self.axes.roots_in(variable.removesuffix(suffix)) if variable.endswith(suffix) else []

    def _whole(self, candidates: Iterable[CandidateFunction]) -> set[str]:
        """Finds the roots whose lengths are written into these candidates, as those of an axis that is not tiled."""
        whole: set[str] = set()
        for function in (candidate.function for candidate in candidates):
            actions = (action for _, action in function.statements if not self._declares_a_root(action))
            looped = (self._roots_of(word, "_loop_size") for word in {word for each in actions for word in each.words})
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

    def of(self, candidates: Iterable[CandidateFunction]) -> list[tuple[Shape, list[CandidateFunction]]]:
        """Gives each cut with the candidates that are run on it."""
        parts: dict[object, tuple[Shape, list[CandidateFunction]]] = {}
        for candidate in candidates:
            cut = self.axes.cut(self._declared, self._whole(self._partners(candidate)), {})
            parts.setdefault(tuple(cut.items()), (cut, []))[1].append(candidate)
        return list(parts.values())

    def around(self, tiles: Mapping[CandidateFunction, Bindings]) -> Shape:
        """Gives the cut that keeps a few of these tiles along each axis, and its tail."""
        return self.axes.cut(self._declared, self._whole(tiles), ChainMap(*map(dict, tiles.values())))

    def baseline(self, case: Case, cut: Shape) -> Baseline:
        """Runs the first graph on this cut. The shape also has the variables of the C++ that the cut changes."""
        axes, usual = self.axes, case.judge.baseline
        if not cut:
            return Baseline(case.reference, case.sizes, usual.seed) if usual.part else usual
        shorter = (name for name in self._declared if axes.length(name, cut) < axes.length(name, {}))
        sizes = {f"{name}_axis_size": axes.length(name, cut) for name in shorter}
        sizes |= zip(MEAN_FACTOR, (axes.reduce_length, axes.length("".join(axes.reduced), cut)), strict=True)
        return Baseline(case.reference, {**case.sizes, **sizes}, usual.seed, part=Part(axes, cut))
