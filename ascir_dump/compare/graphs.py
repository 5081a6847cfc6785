"""Compare two graphs by meaning. What one of their formats does not record is no difference."""

from collections.abc import Iterator

from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.axes import AxisDiff, same_size
from ascir_dump.compare.changes import Change, Changes, Difference, changed, together
from ascir_dump.compare.matching import Matching, moved
from ascir_dump.compare.renaming import Names, renamed_axes, with_names_of
from ascir_dump.compare.storage import compare_storage
from ascir_dump.expr import Expr
from ascir_dump.model import Attr, Node, Tensor
from ascir_dump.model.fields import attr_value_text
from ascir_dump.words import listing, shape

_MOST_MOVES = 4  # more than this are told as one reordering


def diff_graphs(a: Facts, b: Facts) -> list[Change]:
    """Lists the changes. Renamed axes are none, even where one has taken another's name."""
    if a.graph == b.graph:
        return []
    matching, by_name, by_role = Matching(a, b), renamed_axes(a, b), renamed_axes(a, b, trust_names=False)
    renamings = [by_name, by_role] if by_role and by_role != by_name else [by_name]
    return min((_Differ(matching, names, every_field=False).run({}) for names in renamings), key=len)


def diff_matched(matching: Matching, every_field: bool = False) -> list[Change]:
    """Lists what a stage did, with the axes that it renamed.

    With `every_field`, what a split or merge does to each tensor is spelled out too.
    """
    if matching.a.graph == matching.b.graph:
        return []
    names = renamed_axes(matching.a, matching.b)
    return _Differ(matching, names, every_field).run({new: old for old, new in names.items()})


def _sizes(sizes: tuple[Expr, ...]) -> str:
    return shape(size.formula for size in sizes)


def _same_sizes(a: tuple[Expr, ...], b: tuple[Expr, ...]) -> bool:
    return a == b or (len(a) == len(b) and all(map(same_size, a, b)))


def _attr(value: Attr | None) -> str:
    if isinstance(value, Expr):
        return value.formula.text if value.formula.known else value.text
    return "none" if value is None else attr_value_text(value)


def _settings(node: Node) -> str:
    """Words what a new node has beyond its op: its attributes, and the dtype that a Cast gives."""
    settings = [f"{key} {_attr(value)}" for key, value in sorted(node.attrs.items()) if key != "offset"]
    if not node.offset.is_zero:
        settings.append(f"offset {_attr(node.offset)}")
    if node.op == "Cast" and node.outputs:
        settings.append(f"dtype {node.outputs[0].dtype or '?'}")
    return f", with {', '.join(settings)}" if settings else ""


class _Differ:
    def __init__(self, matching: Matching, axis_names: Names, every_field: bool) -> None:
        self.a, self.b = with_names_of(matching.b, matching.a, axis_names), matching.b
        self.matching = matching
        self.axes = AxisDiff(self.a, self.b)
        self.see_through = self.axes.restructured and not every_field
        self.every_field = every_field
        self.loops_recorded = "loop_axes" not in self.a.graph.unrecorded + self.b.graph.unrecorded
        self.pairs = matching.pairs
        self.changes = Changes()
        self._views: dict[tuple[object, ...], Difference | None] = {}

    def run(self, former: Names) -> list[Change]:
        a, b, changes = self.a, self.b, self.changes
        self.axes.report(changes, former)
        self._size_lists()
        matched = set(self.pairs.values())
        for index, node in enumerate(a.nodes):
            if index not in self.pairs:
                changes.add(Difference("removed", f"{node.op} removed", before=node.op), node.name)
        for index, node in enumerate(b.nodes):
            if index not in matched:
                changes.add(Difference("added", f"{node.op} added{_settings(node)}", after=node.op), node.name)
        for old, new in self.pairs.items():
            self._inputs(old, new)
            was, now = a.nodes[old], b.nodes[new]
            if was.name != now.name and old not in self.matching.prefix_only:
                renamed = Difference("renamed", f"{was.name} renamed to {now.name}", was.name, now.name)
                changes.add(renamed, was.name, now.name, whole=True)
            for difference in self._fields(was, now):
                changes.add(difference, now.name)
        self._order()
        compare_storage(a, b, self.pairs, changes)
        if a.graph.name != b.graph.name:
            changes.add(Difference("graph", f"graph {a.graph.name} is now {b.graph.name}", a.graph.name, b.graph.name))
        return changes.ordered()

    def _size_lists(self) -> None:
        implied = self.axes.own_symbols()
        old, new = (
            {f"{var.name}={var.value.formula}".lstrip("=") if var.value else var.name for var in facts.graph.sizes}
            for facts in (self.a, self.b)
        )
        if added := listing(sorted(new - old - implied)):
            self.changes.add(Difference("sizes", f"{added} added to the size list", after=added))
        if removed := listing(sorted(old - new - implied)):
            self.changes.add(Difference("sizes", f"{removed} removed from the size list", before=removed))

    def _inputs(self, old: int, new: int) -> None:
        was, now = self.a.flow.sources(old), self.b.flow.sources(new)
        for port in range(max(len(was), len(now))):
            x, y = self.a.flow.source(old, port), self.b.flow.source(new, port)
            before, after = _source(self.a, old, port), _source(self.b, new, port)
            if x and y:
                same = self.pairs.get(x.producer) == y.producer and (
                    x.output == y.output or None in (x.output, y.output)
                )
            else:
                same = before == after and not x and not y
            if not same:
                self.changes.add(changed("rewired", f"input {port}", before, after), self.b.nodes[new].name)

    def _fields(self, old: Node, new: Node) -> Iterator[Difference]:
        if old.op != new.op:
            yield changed("op", "", old.op, new.op)
        for key in sorted(old.attrs.keys() | new.attrs.keys()):
            if (was := _attr(old.attrs.get(key))) != (now := _attr(new.attrs.get(key))):
                yield changed("offset" if key == "offset" else "attribute", key, was, now)
        if old.axes is not None and new.axes is not None and not self._same_schedule(old.axes, new.axes):
            yield changed("schedule", "schedule axes", shape(old.axes), shape(new.axes))
        if old.loop_axis != new.loop_axis and self.loops_recorded:
            moves = f"moved from loop {old.loop_axis} to {new.loop_axis or 'none'}"
            yield Difference(
                "loop", moves if old.loop_axis else f"in loop {new.loop_axis}", old.loop_axis, new.loop_axis
            )
        if old.exec_condition != new.exec_condition:
            yield changed("cached" if new.cached else "uncached", "", old.exec_condition, new.exec_condition)
        if old.unit and new.unit and old.unit != new.unit:
            yield changed("unit", "unit", old.unit, new.unit)
        if old.compute_type and new.compute_type and old.compute_type != new.compute_type:
            yield changed("unit", "compute type", old.compute_type, new.compute_type)
        if len(old.outputs) != len(new.outputs):
            yield changed("outputs", "outputs", len(old.outputs), len(new.outputs))
        for port, (x, y) in enumerate(zip(old.outputs, new.outputs, strict=False)):
            for found in filter(None, (_dtype(x, y), self._view(x, y), self._vectorized(x, y))):
                yield found._replace(detail=f"y[{port}] {found.detail}") if len(new.outputs) > 1 else found

    def _same_schedule(self, old: tuple[str, ...], new: tuple[str, ...]) -> bool:
        return old == new or (self.see_through and self.axes.same_order(old, new))

    def _view(self, x: Tensor, y: Tensor) -> Difference | None:
        key = x.axes, x.repeats, x.strides, y.axes, y.repeats, y.strides
        if key not in self._views:
            self._views[key] = self._compare_views(x, y)
        return self._views[key]

    def _compare_views(self, x: Tensor, y: Tensor) -> Difference | None:
        same_axes = x.axes == y.axes
        if not same_axes and self.see_through and x.ranks_agree and y.ranks_agree:
            views = self.axes.views(x, y)
            extents = [shape(f"{dim.axis}: {dim.repeat}" for dim in view) for view in views]
            strides = [shape(0 if dim.repeat.value == 1 else dim.stride for dim in view) for view in views]
            if extents[0] != extents[1]:
                return changed("shape", "shape", *extents)
            return changed("stride", "strides", *strides) if strides[0] != strides[1] else None
        aspects = []
        if not same_axes:
            aspects.append(changed("shape", "axes", shape(x.axes), shape(y.axes)))
        if not _same_sizes(x.repeats, y.repeats):
            aspects.append(changed("shape", "shape", _sizes(x.repeats), _sizes(y.repeats)))
        if not _same_sizes(x.strides, y.strides):
            aspects.append(changed("stride", "strides", _sizes(x.strides), _sizes(y.strides)))
        return together(aspects) if aspects else None

    def _vectorized(self, x: Tensor, y: Tensor) -> Difference | None:
        if x.vectorized_axes != y.vectorized_axes:
            before, after = ", ".join(x.vectorized_axes), ", ".join(y.vectorized_axes)
            detail = (
                f"vectorized along {after} with strides {_sizes(y.vectorized_strides)}" if after else "not vectorized"
            )
            return Difference("vectorized", f"{detail}, not along {before}" if before else detail, before, after)
        if not _same_sizes(x.vectorized_strides, y.vectorized_strides):
            before, after = _sizes(x.vectorized_strides), _sizes(y.vectorized_strides)
            return changed("vectorized-stride", "vectorized strides", before, after)
        return None

    def _order(self) -> None:
        movers = moved(self.pairs)
        for old in movers:
            new = self.pairs[old]
            name = self.b.nodes[new].name
            if len(movers) > _MOST_MOVES and not self.every_field:
                self.changes.add(Difference("order", "moved in the node order"), name)
                continue
            passed = [self.b.nodes[n].name for o, n in self.pairs.items() if (o < old) != (n < new)]
            side = "before" if any(o < old and n > new for o, n in self.pairs.items()) else "after"
            text = f"{name} moved: it now runs {side} {listing(passed, 3)}"
            self.changes.add(
                Difference("order", text, f"[{old}]", f"[{new}]"),
                name,
                *(passed if len(passed) == 1 else ()),
                whole=True,
            )


def _source(facts: Facts, index: int, port: int) -> str:
    inputs, edge = facts.nodes[index].inputs, facts.flow.source(index, port)
    if edge:
        return facts.nodes[edge.producer].output_name(edge.output)
    if port >= len(inputs):
        return "none"
    return f"{source.node}.y[{source.output}] (missing)" if (source := inputs[port]) else "unconnected"


def _dtype(x: Tensor, y: Tensor) -> Difference | None:
    return changed("dtype", "dtype", x.dtype, y.dtype) if x.dtype and y.dtype and x.dtype != y.dtype else None
