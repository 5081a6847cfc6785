"""One graph and all that follows from it without a value for any size. Each fact is worked out once, on demand."""

from collections.abc import Iterable
from functools import cached_property

from ascir_dump.analysis.loops import nest
from ascir_dump.analysis.memory.storage import Storage
from ascir_dump.analysis.memory.ub_bytes import UbBudget
from ascir_dump.expr import Expr
from ascir_dump.model import AscGraph, AxisTree, Dataflow, Dump, Node, Stage, Trait, labels, names, ops
from ascir_dump.model.graph import stage_of
from ascir_dump.model.ops import Kind


class Facts:
    def __init__(self, source: Dump | AscGraph) -> None:
        self.dump = source if isinstance(source, Dump) else Dump(source)
        self.graph = self.dump.graph
        self.nodes = self.graph.nodes
        self.bodies: dict[int, Facts] = {}
        """The body of each VectorFunc, where it is at hand. Whoever reads the dump's neighbours fills this in."""

    @cached_property
    def flow(self) -> Dataflow:
        return Dataflow(self.graph)

    @cached_property
    def axes(self) -> AxisTree:
        return AxisTree(self.graph)

    @cached_property
    def stage(self) -> Stage:
        return stage_of(self.graph)

    @cached_property
    def storage(self) -> Storage:
        return Storage(self.flow)

    @cached_property
    def budget(self) -> UbBudget:
        return UbBudget(self.storage, self.graph)

    @cached_property
    def compute(self) -> list[tuple[int, Node]]:
        """The nodes that emit code, with their indexes."""
        return [(index, node) for index, node in enumerate(self.nodes) if node.kind != "buffer"]

    def of_op(self, *names: str) -> dict[int, Node]:
        """The nodes of these ops, by their indexes."""
        if self.ops.isdisjoint(names):
            return {}
        return {index: node for index, node in enumerate(self.nodes) if node.op in names}

    def of_kind(self, *kinds: Kind) -> dict[int, Node]:
        """The compute nodes of these kinds, by their indexes."""
        return {index: node for index, node in self.compute if node.kind in kinds}

    @cached_property
    def live(self) -> set[int]:
        """The Stores, and the nodes that reach one."""
        return self.flow.upstream(self.of_kind("store"))

    @cached_property
    def unread(self) -> list[int]:
        """The nodes that need a reader, and have none."""
        return [i for i, node in enumerate(self.nodes) if not self.flow.uses(i) and not node.has(Trait.MAY_BE_UNREAD)]

    @cached_property
    def ops(self) -> frozenset[str]:
        return frozenset(node.op for node in self.nodes)

    def has(self, trait: Trait) -> bool:
        """Whether any node has the trait."""
        return any(trait in ops.OPS[op].traits for op in self.ops if op in ops.OPS)

    @cached_property
    def statements(self) -> dict[int, int]:
        """The N of each node's `%N`, if it has a statement in VIEW 1."""
        indexes = (index for index, node in enumerate(self.nodes) if not node.has(Trait.PARAMETER))
        return {index: number for number, index in enumerate(indexes, 1)}

    @cached_property
    def has_loops(self) -> bool:
        return any(node.loop_axis is not None for _, node in self.compute)

    @cached_property
    def paths(self) -> list[tuple[str, ...]]:
        """The loops around each node in the generated kernel, outermost first."""
        return [nest.path(node) for node in self.nodes]

    @cached_property
    def nest(self) -> nest.Body:
        return nest.kernel_nest(self.nodes, self.paths)

    @cached_property
    def sizes(self) -> set[Expr]:
        """Every size of an axis, a tensor or scratch space."""
        return {axis.size for axis in self.graph.axes}.union(*[node.sizes for node in self.nodes])

    @cached_property
    def unknown_axes(self) -> frozenset[str]:
        """The names that nodes use for axes, and that the axis table lacks."""
        lists = {node.axes or () for node in self.nodes} | {(node.loop_axis,) for node in self.nodes if node.loop_axis}
        lists.update([axes for node in self.nodes for y in node.outputs for axes in (y.axes, y.vectorized_axes)])
        return frozenset().union(*lists).difference(self.axes.by_name)

    @cached_property
    def symbols(self) -> list[str]:
        """The size symbols, the declared ones first."""
        return self.graph.symbols

    @cached_property
    def is_tiled_twice(self) -> bool:
        """Whether some call covers the tiles of two axes at once."""
        tiles = {axis.name for axis in self.axes.of_type("tile_inner")}
        return any(len(tiles.intersection(y.vectorized_axes)) > 1 for node in self.nodes for y in node.outputs)

    @cached_property
    def has_pieces(self) -> bool:
        """Whether tensors may cover just a piece of an axis. A Split that has become Loads leaves that for one dump.

        A sub-graph that is about to be joined to a Concat has the Concat's axes already.
        """
        just_split = self.dump.label in ("AfterConvertSplitToLoad", *labels.UNFOLD_LABELS)
        return just_split or names.is_split_template(self.graph.name) or bool(self.ops & {"Concat", "Split"})

    @cached_property
    def has_stubs(self) -> bool:
        """Whether it has a lower-case op. The inductor could not express that, and left its neighbours unfinished."""
        return any(op[:1].islower() for op in self.ops)

    @cached_property
    def has_cube(self) -> bool:
        return bool(self.of_kind("cube"))

    @cached_property
    def follows_cube(self) -> bool:
        """Whether this is the vector part of a kernel that has a cube op."""
        return any(names.is_cube_result(node.name) for node in self.nodes)

    @cached_property
    def fused_with_cube(self) -> bool:
        """Whether the cube result arrives in UB, in tiles that only the cube's own tiling data describes."""
        return self.follows_cube and names.is_fused_in_ub(self.graph.name)

    @property
    def cube_tiled(self) -> bool:
        """Whether its loops and tiles follow a cube op's tiling data, which no dump holds."""
        return self.has_cube or self.fused_with_cube

    @cached_property
    def scheduled_for(self) -> str | None:
        """The arch whose own passes have left their mark on it."""
        if self.graph.is_subgraph or self.ops & {"VectorFunc", "Nddma"} or self.dump.label == labels.LOOPED:
            return "3510"
        return "2201" if names.has_2201_variant(self.graph.name) else None

    @cached_property
    def arch(self) -> str | None:
        """The arch that the dump proves. Ops prove one only past the stage that refuses those which a chip lacks."""
        if self.scheduled_for:
            return self.scheduled_for
        if self.stage > Stage.UNSCHEDULED or self.dump.label in labels.LABELS[labels.LABELS.index(labels.TYPED) :]:
            records = (ops.OPS[op] for op in self.ops if op in ops.OPS)
            archs = {tuple(op.dtypes) for op in records if len(op.dtypes) == 1 and op.kind != "buffer"}
            if len(archs) == 1:
                return archs.pop()[0]
        return self.dump.arch

    @property
    def is_later(self) -> bool:
        """Whether it shows a compiler after July 2026. A script's ops do not: its compiler may lack them."""
        return self.dump.later if self.dump.script else not self.ops.isdisjoint(ops.OPS.keys() - ops.JULY.keys())

    def names(self, indexes: Iterable[int]) -> list[str]:
        return [self.nodes[index].name for index in indexes]
