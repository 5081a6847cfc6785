"""Which axis of one graph is which axis of another, and the first graph with the names that the second uses."""

from dataclasses import replace
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.matching import pair_up
from ascir_dump.expr import Expr, Formula
from ascir_dump.model import Node, Tensor
from ascir_dump.model.axes import INNER

Names = dict[str, str]
"""The new name for each old one."""


class _Role(NamedTuple):
    name: str
    type: str
    parents: tuple[str, ...]
    size: Formula
    position: int


def renamed_axes(a: Facts, b: Facts, trust_names: bool = True) -> Names:
    """Pairs the axes by their type, parents, size and first use. With `trust_names`, equal names pair first."""
    settled = a.axes.by_name.keys() & b.axes.by_name.keys() if trust_names else set()
    olds, news = _by_generation(a, settled), _by_generation(b, settled)
    names: Names = {}
    for generation in sorted(olds.keys() & news.keys()):
        left = [role._replace(parents=_renamed(role.parents, names)) for role in olds[generation]]
        may_be_resized = not trust_names and len(left) == len(news[generation])
        names |= _paired(left, news[generation], may_be_resized)
    if not trust_names and len(names) < len(a.axes.by_name):
        return {}  # an axis that keeps its name might share it with a renamed one
    return {old: new for old, new in names.items() if old != new}


def _by_generation(facts: Facts, settled: set[str]) -> dict[int, list[_Role]]:
    """Groups the other axes by how many they derive from, in the order in which the nodes first use them."""
    tree = facts.axes
    if settled.issuperset(tree.by_name):
        return {}
    views = (axes for node in facts.nodes for axes in (node.axes or (), *(y.axes for y in node.outputs)))
    used = dict.fromkeys(name for axes in views for name in axes)
    ordered = {axis.name: axis for name in (*used, *tree.ids) for axis in tree.ancestry(name)}
    generations: dict[int, list[_Role]] = {}
    for name, axis in ordered.items():
        if name not in settled:
            own = generations.setdefault(len(tree.ancestry(name)), [])
            own.append(_Role(name, axis.type, axis.parents, axis.size.formula, len(own)))
    return generations


def _paired(olds: list[_Role], news: list[_Role], may_be_resized: bool) -> Names:
    """Pairs one generation. A derived axis is known by its parents, since its size may carry its name."""
    pairs = pair_up(
        olds,
        news,
        lambda role: (role.type, role.parents, role.size, role.position),
        lambda role: (role.type, role.parents, role.size),
        lambda role: (role.parents, role.size),
        lambda role: (role.type, role.parents) if role.parents or may_be_resized else None,
    )
    return {old.name: new.name for old, new in pairs if old and new}


def _renamed(axes: tuple[str, ...], names: Names) -> tuple[str, ...]:
    return tuple(names.get(axis, axis) for axis in axes)


def _tile_symbols(a: Facts, b: Facts, axes: Names) -> Names:
    """Pairs the symbols that are the sizes of renamed tiles and blocks, unless two would get one name."""
    sizes = [(a.axes.by_name[old].size, b.axes.by_name[axes[old]].size) for old in axes if a.axes.type(old) in INNER]
    names = {old.text: new.text for old, new in sizes if old.text in old.symbols and new.text in new.symbols}
    symbols = tuple(a.graph.symbols)
    return names if len(set(_renamed(symbols, names))) == len(symbols) else {}


def with_names_of(b: Facts, a: Facts, axes: Names) -> Facts:
    """Gives `a` with these of its axes, and their tile sizes, named as in `b`."""
    if not axes:
        return a
    symbols = _tile_symbols(a, b, axes)

    def tensor(y: Tensor) -> Tensor:
        names = {field: _renamed(getattr(y, field), axes) for field in ("axes", "vectorized_axes")}
        sizes = {
            field: tuple(size.renamed(symbols) for size in getattr(y, field))
            for field in ("repeats", "strides", "vectorized_strides")
        }
        return y.model_copy(update={**names, **sizes})

    def node(old: Node) -> Node:
        update = {
            "axes": old.axes and _renamed(old.axes, axes),
            "loop_axis": old.loop_axis and axes.get(old.loop_axis, old.loop_axis),
            "attrs": {key: x.renamed(symbols) if isinstance(x, Expr) else x for key, x in old.attrs.items()},
            "tmp_buffers": tuple(tmp.model_copy(update={"size": tmp.size.renamed(symbols)}) for tmp in old.tmp_buffers),
            "outputs": tuple(map(tensor, old.outputs)),
        }
        return old.model_copy(update=update)

    table = []
    for axis in a.graph.axes:
        name, parents = axes.get(axis.name, axis.name), _renamed(axis.parents, axes)
        table.append(axis.model_copy(update={"name": name, "parents": parents, "size": axis.size.renamed(symbols)}))
    variables = tuple(var.model_copy(update={"name": symbols.get(var.name, var.name)}) for var in a.graph.sizes)
    graph = a.graph.model_copy(update={"axes": tuple(table), "sizes": variables, "nodes": tuple(map(node, a.nodes))})
    return Facts(replace(a.dump, graph=graph))
