"""Compare two axis tables, and see through the splits and merges that only one of them has."""

from collections.abc import Iterator, Mapping

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.shapes import Dim, contiguous_run
from ascir_dump.compare.changes import Changes, Difference, changed, together
from ascir_dump.expr import ZERO, Expr
from ascir_dump.model import Axis, AxisTree, Tensor
from ascir_dump.model.axes import INNER, OUTER, TYPE_LABELS
from ascir_dump.model.names import joined_names
from ascir_dump.words import shape


def same_size(a: Expr, b: Expr) -> bool:
    return a == b or (a.formula.known and a.formula == b.formula)


class AxisDiff:
    def __init__(self, a: Facts, b: Facts) -> None:
        self.a, self.b = a.axes, b.axes
        self.only_a = self.a.by_name.keys() - self.b.by_name.keys()
        self.only_b = self.b.by_name.keys() - self.a.by_name.keys()
        self.restructured = bool(self.only_a or self.only_b)

    def own_symbols(self) -> frozenset[str]:
        """Finds the tile sizes that come and go with a split."""
        sides = ((self.a, self.only_a), (self.b, self.only_b))
        inner = (tree.by_name[name] for tree, only in sides for name in only if tree.type(name) in INNER)
        return frozenset().union(*(axis.size.symbols for axis in inner))

    def report(self, changes: Changes, former: Mapping[str, str]) -> None:
        """Adds the changes. `former` has the earlier name of each axis whose renaming is to be told."""
        absorbed = self._report_added(changes)
        self._report_removed(changes, self.only_a - absorbed)
        for old in self.a.all:
            new, name = self.b.get(old.name), former.get(old.name, old.name)
            if new and self.a.by_name[old.name] is old and (aspects := list(self._aspects(name, old, new))):
                both = together(aspects)
                changes.add(both._replace(detail=f"axis {name} {both.detail}"))
        before, after = (len(tree.all) - len(tree.by_name) for tree in (self.a, self.b))
        if before != after:
            changes.add(changed("axis-changed", "axes with a duplicate name", before, after))

    def _aspects(self, name: str, old: Axis, new: Axis) -> Iterator[Difference]:
        if name != new.name:
            yield Difference("axis-changed", f"is now {new.name}", name, new.name)
        if old.type != new.type:
            yield changed("axis-changed", "", TYPE_LABELS[old.type], TYPE_LABELS[new.type])
        if not same_size(old.size, new.size):
            yield changed("axis-changed", "size", old.size.formula, new.size.formula)
        if old.parents != new.parents:
            yield changed("axis-changed", "from", shape(old.parents), shape(new.parents))

    def _report_added(self, changes: Changes) -> set[str]:
        """Returns the axes of the first graph that went into a merge."""
        absorbed: set[str] = set()
        for axis in (axis for axis in self.b.all if axis.name in self.only_b):
            half = self.b.other_half(axis)
            parts = axis.parents if self.b.is_merged(axis.name) else joined_names(axis.name, self.a.by_name)
            if half and half.name in self.only_b:
                if axis.type in OUTER:
                    whole, halves = axis.parents[0], f"{axis.name} × {half.name}"
                    changes.add(Difference("axis-split", f"{whole} split into {halves}", whole, halves))
            elif len(parts) > 1:
                before = ", ".join(parts)
                changes.add(Difference("axis-merged", f"{before} merged into {axis.name}", before, axis.name))
                absorbed.update(parts)
            else:
                detail = f"axis {axis.name} added, of size {axis.size.formula}"
                changes.add(Difference("axis-added", detail, after=axis.name))
        return absorbed

    def _report_removed(self, changes: Changes, gone: set[str]) -> None:
        for axis in (axis for axis in self.a.all if axis.name in gone):
            half = self.a.other_half(axis)
            if half and half.name in gone:
                if axis.type in OUTER:
                    halves = f"{axis.name} × {half.name}"
                    changes.add(Difference("axis-split", f"{axis.parents[0]} no longer split into {halves}", halves))
            elif len(axis.parents) > 1:
                detail = f"{', '.join(axis.parents)} no longer merged into {axis.name}"
                changes.add(Difference("axis-merged", detail, axis.name))
            else:
                changes.add(Difference("axis-removed", f"axis {axis.name} removed", axis.name))

    def same_order(self, old: tuple[str, ...], new: tuple[str, ...]) -> bool:
        """Whether two schedules agree, but for the splits and merges that only one side has."""
        return "".join(_common(old, self.a, self.only_a)) == "".join(_common(new, self.b, self.only_b))

    def views(self, old: Tensor, new: Tensor) -> tuple[list[Dim], list[Dim]]:
        """Gives both views, with the splits undone and the merges done that only one of them has."""
        left, right = _unsplit(old, self.a, self.only_a), _unsplit(new, self.b, self.only_b)
        return _merged(left, {dim.axis for dim in right}), _merged(right, {dim.axis for dim in left})


def _common(axes: tuple[str, ...], tree: AxisTree, own: set[str]) -> tuple[str, ...]:
    return tuple(tree.expanded(axes, lambda name: name in own and bool(tree.by_name[name].parents)))


def _joined(name: str, dims: list[Dim]) -> Dim | None:
    """Gives the one dimension that these are together, if they lie in memory as one."""
    step = next((dim.stride for dim in reversed(dims) if dim.repeat.value != 1), ZERO)
    run = contiguous_run(dims, step)
    return Dim(name, run.length, step) if run.contiguous else None


def _unsplit(y: Tensor, tree: AxisTree, own: set[str]) -> list[Dim]:
    dims: list[Dim] = []
    for axis, repeat, stride in zip(y.axes, y.repeats, y.strides, strict=True):
        dims.append(Dim(axis, repeat.formula, stride.formula))
        while len(dims) > 1 and dims[-1].axis in own and tree.type(dims[-1].axis) in INNER:
            inner = tree.by_name[dims[-1].axis]
            outer = tree.other_half(inner)
            whole = _joined(inner.parents[0], dims[-2:]) if outer and outer.name == dims[-2].axis else None
            if whole is None:
                break
            dims[-2:] = [whole]
    return dims


def _merged(dims: list[Dim], wanted: set[str]) -> list[Dim]:
    result: list[Dim] = []
    for dim in dims:
        result.append(dim)
        for start in range(len(result) - 1):
            name = "".join(part.axis for part in result[start:])
            if name in wanted and (whole := _joined(name, result[start:])):
                result[start:] = [whole]
                break
    return result
