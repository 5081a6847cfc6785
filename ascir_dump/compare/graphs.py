"""Compare two graphs by meaning. What one of their formats does not record is no difference."""

from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.axes import AxisDiff, same_size
from ascir_dump.compare.changes import Change, Changes
from ascir_dump.compare.matching import match_nodes, moved
from ascir_dump.compare.storage import compare_storage
from ascir_dump.expr import Expr
from ascir_dump.model import Node, Tensor
from ascir_dump.model.attrs import Attr, attr_value_text
from ascir_dump.words import listing, shape

_MOST_MOVES = 4  # more than this are told as one reordering


def diff_graphs(a: Facts, b: Facts, every_field: bool = False) -> list[Change]:
    """With `every_field`, what a split or merge does to each tensor is spelled out too."""
    if a.graph == b.graph:
        return []
    return _Differ(a, b, every_field).run()


def _sizes(sizes: tuple[Expr, ...]) -> str:
    return shape(size.formula for size in sizes)


def _same_sizes(a: tuple[Expr, ...], b: tuple[Expr, ...]) -> bool:
    return a == b or (len(a) == len(b) and all(map(same_size, a, b)))


def _attr(value: Attr | None) -> str:
    if isinstance(value, Expr):
        return value.formula.text if value.formula.known else value.text
    return "none" if value is None else attr_value_text(value)


class _Differ:
    def __init__(self, a: Facts, b: Facts, every_field: bool) -> None:
        self.a, self.b = a, b
        self.axes = AxisDiff(a, b)
        self.see_through = self.axes.restructured and not every_field
        self.every_field = every_field
        self.pairs = match_nodes(a, b)
        self.changes = Changes()
        self._views: dict[tuple[object, ...], tuple[str, str] | None] = {}

    def run(self) -> list[Change]:
        a, b, changes = self.a, self.b, self.changes
        self.axes.report(changes)
        self._size_lists()
        matched = set(self.pairs.values())
        for index, node in enumerate(a.nodes):
            if index not in self.pairs:
                changes.add("removed", f"{node.op} removed", node.name)
        for index, node in enumerate(b.nodes):
            if index not in matched:
                changes.add("added", f"{node.op} added", node.name)
        for old, new in self.pairs.items():
            self._inputs(old, new)
            self._node(a.nodes[old], b.nodes[new])
        self._order()
        compare_storage(a, b, self.pairs, changes)
        if a.graph.name != b.graph.name:
            changes.add("graph", f"graph {a.graph.name} is now {b.graph.name}")
        return changes.ordered()

    def _size_lists(self) -> None:
        implied = self.axes.own_symbols()
        old, new = (
            {f"{var.name}={var.value.formula}".lstrip("=") if var.value else var.name for var in facts.graph.sizes}
            for facts in (self.a, self.b)
        )
        for names, verb in ((new - old, "added to"), (old - new, "removed from")):
            if names - implied:
                self.changes.add("sizes", f"{listing(sorted(names - implied))} {verb} the size list")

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
                self.changes.add("rewired", f"input {port} {before} → {after}", self.b.nodes[new].name)

    def _node(self, old: Node, new: Node) -> None:
        def add(kind: str, detail: str) -> None:
            self.changes.add(kind, detail, new.name)

        if old.name != new.name:
            self.changes.add("renamed", f"{old.name} renamed to {new.name}", old.name, new.name, whole=True)
        if old.op != new.op:
            add("op", f"{old.op} → {new.op}")
        for key in sorted(old.attrs.keys() | new.attrs.keys()):
            if (was := _attr(old.attrs.get(key))) != (now := _attr(new.attrs.get(key))):
                add("offset" if key == "offset" else "attribute", f"{key} {was} → {now}")
        if old.axes is not None and new.axes is not None and not self._same_schedule(old.axes, new.axes):
            add("schedule", f"schedule axes {shape(old.axes)} → {shape(new.axes)}")
        if self.axes.renamed.get(old.loop_axis or "", old.loop_axis) != new.loop_axis:
            moves = f"moved from loop {old.loop_axis} to {new.loop_axis or 'none'}"
            add("loop", f"in loop {new.loop_axis}" if old.loop_axis is None else moves)
        if old.exec_condition != new.exec_condition:
            add("cached" if new.cached else "uncached", f"{old.exec_condition} → {new.exec_condition}")
        for field, before, after in (
            ("unit", old.unit, new.unit),
            ("compute type", old.compute_type, new.compute_type),
        ):
            if before and after and before != after:
                add("unit", f"{field} {before} → {after}")
        if len(old.outputs) != len(new.outputs):
            add("outputs", f"outputs {len(old.outputs)} → {len(new.outputs)}")
        for port, (x, y) in enumerate(zip(old.outputs, new.outputs, strict=False)):
            for kind, detail in filter(None, (_dtype(x, y), self._view(x, y), self._vectorized(x, y))):
                add(kind, f"y[{port}] {detail}" if len(new.outputs) > 1 else detail)

    def _same_schedule(self, old: tuple[str, ...], new: tuple[str, ...]) -> bool:
        return self.axes.names(old) == new or (self.see_through and self.axes.same_order(old, new))

    def _view(self, x: Tensor, y: Tensor) -> tuple[str, str] | None:
        key = x.axes, x.repeats, x.strides, y.axes, y.repeats, y.strides
        if key not in self._views:
            self._views[key] = self._compare_views(x, y)
        return self._views[key]

    def _compare_views(self, x: Tensor, y: Tensor) -> tuple[str, str] | None:
        same_axes = self.axes.names(x.axes) == y.axes
        if not same_axes and self.see_through and x.ranks_agree and y.ranks_agree:
            views = self.axes.views(x, y)
            extents = [shape(f"{dim.axis}: {dim.repeat}" for dim in view) for view in views]
            strides = [shape(0 if dim.repeat.value == 1 else dim.stride for dim in view) for view in views]
            if extents[0] != extents[1]:
                return "shape", f"shape {extents[0]} → {extents[1]}"
            return ("stride", f"strides {strides[0]} → {strides[1]}") if strides[0] != strides[1] else None
        aspects = [
            f"axes {shape(x.axes)} → {shape(y.axes)}" * (not same_axes),
            f"shape {_sizes(x.repeats)} → {_sizes(y.repeats)}" * (not _same_sizes(x.repeats, y.repeats)),
            f"strides {_sizes(x.strides)} → {_sizes(y.strides)}" * (not _same_sizes(x.strides, y.strides)),
        ]
        return ("shape" if any(aspects[:2]) else "stride", ", ".join(filter(None, aspects))) if any(aspects) else None

    def _vectorized(self, x: Tensor, y: Tensor) -> tuple[str, str] | None:
        if self.axes.names(x.vectorized_axes) != y.vectorized_axes:
            before = f", not {', '.join(x.vectorized_axes)}" if x.vectorized_axes else ""
            strides = f" with strides {_sizes(y.vectorized_strides)}" if self.every_field else ""
            return "vectorized", f"vectorized along {', '.join(y.vectorized_axes) or 'nothing'}{strides}{before}"
        if not _same_sizes(x.vectorized_strides, y.vectorized_strides):
            strides = f"{_sizes(x.vectorized_strides)} → {_sizes(y.vectorized_strides)}"
            return "vectorized-stride", f"vectorized strides {strides}"
        return None

    def _order(self) -> None:
        movers = moved(self.pairs)
        for old in movers:
            new = self.pairs[old]
            name = self.b.nodes[new].name
            if len(movers) > _MOST_MOVES and not self.every_field:
                self.changes.add("order", "moved in the node order", name)
                continue
            passed = [self.b.nodes[n].name for o, n in self.pairs.items() if (o < old) != (n < new)]
            side = "before" if any(o < old and n > new for o, n in self.pairs.items()) else "after"
            text = f"{name} moved: it now runs {side} {listing(passed, 3)}"
            self.changes.add("order", text, name, *(passed if len(passed) == 1 else ()), whole=True)


def _source(facts: Facts, index: int, port: int) -> str:
    inputs, edge = facts.nodes[index].inputs, facts.flow.source(index, port)
    if edge:
        return facts.nodes[edge.producer].output_name(edge.output)
    if port >= len(inputs):
        return "none"
    return f"{source.node}.y[{source.output}] (missing)" if (source := inputs[port]) else "unconnected"


def _dtype(x: Tensor, y: Tensor) -> tuple[str, str] | None:
    return ("dtype", f"dtype {x.dtype} → {y.dtype}") if x.dtype and y.dtype and x.dtype != y.dtype else None
