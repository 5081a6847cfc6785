"""Rules about extents: of operands against results, and of tensors against their axes."""

from collections.abc import Iterator

from ascir_dump.analysis.shapes import grown_axes
from ascir_dump.checks.rule import INPUT, RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.expr import ONE, Expr, Formula, unrounded
from ascir_dump.model import Edge, Node, Stage, Tensor, Trait
from ascir_dump.words import listing, shape


def _elementwise(context: RuleContext, node: Node) -> bool:
    if node.op in ("LogicalAnd", "LogicalOr"):
        return all(chip.platform != "2201" for chip in context.chips)
    return node.op == "Softmax" or (node.kind == "elementwise" and not node.has(Trait.SHAPE_UNCHECKED))


def _operands(context: RuleContext, index: int) -> Iterator[tuple[Edge, Tensor, Tensor]]:
    """Yields each operand that a compute node made and whose view differs from the result's, with the result."""
    for edge in _computed_inputs(context, index):
        x, y = context.flow.tensor(edge), context.nodes[index].outputs[0]
        if x and (x.repeats != y.repeats or x.axes != y.axes):
            yield edge, x, y


def _unknown_operands(context: RuleContext, index: int) -> Verdicts:
    for edge in (edge for edge in _computed_inputs(context, index) if edge.output is None):
        yield Unsure(f"the file does not record which output of `{context.nodes[edge.producer].name}` is read")


def _computed_inputs(context: RuleContext, index: int) -> list[Edge]:
    edges = context.flow.sources(index) if context.nodes[index].outputs else ()
    return [edge for edge in edges if edge and context.nodes[edge.producer].kind != "buffer"]


def _extents(context: RuleContext, y: Tensor) -> str:
    return shape(context.value(repeat) for repeat in y.repeats)


def _mismatch(context: RuleContext, edge: Edge, x: Tensor, y: Tensor, problem: str) -> Finding[int]:
    node, source = context.nodes[edge.consumer], context.nodes[edge.producer].output_name(edge.output)
    tensors = (source, x), (f"{node.name}.y", y)
    evidence = [f"{name} is {_extents(context, tensor)} over {shape(tensor.axes)}" for name, tensor in tensors]
    return Finding([edge.consumer, edge.producer], f"{node.name} reads {source}, which {problem}", evidence=evidence)


def _one_or(context: RuleContext, repeat: Expr | Formula, other: Expr | Formula) -> bool | None:
    """Whether `repeat` is 1 or equals `other`."""
    return context.value(repeat).value == 1 or context.equal(repeat, other)


def _may_stretch(node: Node, port: int, x: Tensor) -> bool:
    """Whether this operand may differ from the result along a vectorized axis."""
    if node.has(Trait.STRETCHES_OPERANDS) or (port == 0 and node.has(Trait.STRETCHES_FIRST_OPERAND)):
        return True
    later = port > 0 and node.has(Trait.TAKES_LATER_SCALARS)
    one_element = all((repeat := x.repeat(axis)) and repeat.is_one for axis in x.vectorized_axes)
    return one_element and (later or node.has(Trait.TAKES_SINGLE_ELEMENTS))


@rule("error", "shapes", since=Stage.TILED, remedy="broadcast the operand to the result's shape")
def shape_mismatch(context: RuleContext) -> Verdicts:
    """An operand of an elementwise op does not have the shape that code generation requires of it.

    Along a vectorized axis its repeat must be the result's, unless the op broadcasts inline. Along another axis it may
    also be 1. Cube graphs are exempt.

    Bad:  Relu of (z0t_size, 1) gives (z0t_size, 100)
    Good: Relu of (z0t_size, 100) gives (z0t_size, 100)
    """
    if context.facts.has_cube:
        return
    for index, node in context.facts.compute:
        if not _elementwise(context, node):
            continue
        yield from _unknown_operands(context, index)
        for edge, x, y in _operands(context, index):
            if not x.vectorized_axes:
                continue
            for axis, have in zip(x.axes, x.repeats, strict=False):
                want, vectorized = y.repeat(axis), axis in x.vectorized_axes
                if want is None:
                    yield _mismatch(context, edge, x, y, f"has the axis {axis} that the result lacks")
                elif vectorized and _may_stretch(node, edge.input, x):
                    continue
                elif not (context.equal(have, want) if vectorized else _one_or(context, have, want)):
                    problem = f"has {context.value(have)} along {axis}, not {context.value(want)}"
                    yield context.if_unequal(have, want, _mismatch(context, edge, x, y, problem))


@rule("error", "shapes", since=INPUT, remedy="put a Broadcast between them")
def missing_broadcast(context: RuleContext) -> Verdicts:
    """An operand has a repeat of 1 along the result's last axis, and the op cannot stretch it.

    One call always covers that axis, so code generation refuses the graph. Single elements and cube graphs are exempt.

    Bad:  Relu of (50, 1) gives (50, 192)
    Good: Relu of (50, 1) gives (50, 1), and a Broadcast of that (50, 192)
    """
    for index in () if context.facts.has_cube else context.live():
        node = context.nodes[index]
        if not _elementwise(context, node) or node.op == "Cast" or node.has(Trait.STRETCHES_OPERANDS):
            continue
        for edge, x, y in _operands(context, index):
            stretched = x.single or (edge.input == 0 and node.has(Trait.STRETCHES_FIRST_OPERAND))
            if not stretched and x.axes == y.axes and y.axes and y.axes[-1] in grown_axes(x, y):
                yield _mismatch(context, edge, x, y, f"has 1 along {y.axes[-1]}, and {node.op} cannot stretch it")


@rule("error", "shapes", remedy="give each extent an axis of its own, or disconnect the branches")
def extent_conflict(context: RuleContext) -> Verdicts:
    """Connected nodes disagree on how long an axis is, although they will be scheduled over it together.

    A repeat of 1 agrees with any. A part of the graph that has a Split, Concat, Gather, Pad or cube op is exempt, and
    so are subgraphs.

    Bad:  two connected nodes have 64 and 192 along z1
    Good: one has 64 along z1_0, and the other 192 along z1
    """
    if context.subgraph:
        return
    extents = _extents_by_axis(context, [index for index, _ in context.facts.compute])
    if all(len(found) == 1 for found in extents.values()):
        return
    for part in context.flow.components(index for index, _ in context.facts.compute):
        if any(context.nodes[i].has(Trait.RESIZES) or context.nodes[i].kind in ("cube", "unknown") for i in part):
            continue
        for axis, found in _extents_by_axis(context, part).items():
            declared = context.facts.axes.get(axis)
            size = context.value(unrounded(declared.size.formula)) if declared else None
            usual = size if size in found else max(found, key=lambda extent: len(found[extent]))
            assert usual is not None
            for extent, indexes in found.items():
                if not context.equal(extent, usual):
                    fault = _conflict(context, axis, (extent, indexes), (usual, found[usual]))
                    yield context.if_unequal(extent, usual, fault)


def _extents_by_axis(context: RuleContext, indexes: list[int]) -> dict[str, dict[Formula, list[int]]]:
    views: dict[tuple[tuple[str, ...], tuple[Expr, ...]], list[int]] = {}
    for index in indexes:
        for y in context.nodes[index].outputs:
            views.setdefault((y.axes, y.repeats), []).append(index)
    extents: dict[str, dict[Formula, list[int]]] = {}
    for (axes, repeats), owners in views.items():
        for axis, repeat in zip(axes, repeats, strict=False):
            if context.value(repeat).value != 1:
                extents.setdefault(axis, {}).setdefault(context.value(unrounded(repeat.formula)), []).extend(owners)
    return extents


def _conflict(
    context: RuleContext, axis: str, odd: tuple[Formula, list[int]], usual: tuple[Formula, list[int]]
) -> Finding[int]:
    """Describes two extents of one axis, at a place where they meet, if they do."""
    others = set(usual[1])
    neighbours = ((i, n) for i in odd[1] for n in context.flow.consumers(i) + context.flow.producers(i) if n in others)
    first, second = next(neighbours, (odd[1][0], usual[1][0]))
    names = context.facts.names
    one, other = names((first, second))
    return Finding(
        [first, second, *odd[1]],
        f"`{one}` has {odd[0]} along {axis}, and `{other}`, to which it is connected, has {usual[0]}",
        evidence=[f"{axis} is {extent} in {listing(names(sorted(indexes)), 4)}" for extent, indexes in (odd, usual)],
        also_affects=usual[1] if first not in context.flow.producers(second) + context.flow.consumers(second) else (),
    )


@rule("error", "shapes", remedy="correct the repeat, or give this extent an axis of its own")
def repeat_not_axis_size(context: RuleContext) -> Verdicts:
    """A tensor's repeat is neither 1 nor the size of its axis, so the loops run past the tensor or stop short of it.

    Buffer ops, subgraphs and graphs with a Concat or Split are exempt, as is the dump AfterConvertSplitToLoad, where
    the axis is not resized yet. So is the table of an IndirectLoad, which has lengths of its own.

    Bad:  a repeat of 96 on an axis of size 100
    Good: a repeat of 100, or of 1
    """
    if context.subgraph or context.facts.has_pieces:
        return
    edges = [context.flow.source(index, 0) for index in context.facts.of_op("IndirectLoad")]
    tables = context.flow.upstream(edge.producer for edge in edges if edge)
    for name, found in _extents_by_axis(context, [i for i, _ in context.facts.compute if i not in tables]).items():
        if axis := context.facts.axes.get(name):
            size = unrounded(axis.size.formula)
            for extent, indexes in found.items():
                if not context.equal(extent, size):
                    node = context.nodes[min(indexes)].name
                    message = f"`{node}` has {extent} along {name}, whose size is {context.value(size)}"
                    yield context.if_unequal(extent, size, Finding(sorted(indexes), message))


@rule("warning", "shapes", remedy="correct the repeat: only an extent of 1 can be stretched")
def operand_extent_mismatch(context: RuleContext) -> Verdicts:
    """An operand's repeat is neither 1 nor the result's; or a reduce's result is neither 1 nor its operand's.

    The compiler accepts this for Add, Mul and their like. Operands that come from buffer ops are exempt.

    Bad:  Add((50, 64), (50, 192))
    Good: Add((50, 1), (50, 192))
    """
    for index, node in context.facts.compute:
        reduces = node.has(Trait.COLLAPSES)
        if not (reduces or node.op == "Broadcast" or _elementwise(context, node)):
            continue
        yield from _unknown_operands(context, index)
        for edge, x, y in _operands(context, index):
            by_position = len(x.repeats) == len(y.repeats) and set(x.axes) != set(y.axes)
            for position, (axis, have) in enumerate(zip(x.axes, x.repeats, strict=False)):
                if have.is_one and context.facts.stage > Stage.UNSCHEDULED:
                    continue  # the scheduler has dropped a Broadcast along a loop
                want = y.repeat(axis) or (y.repeats[position] if by_position else None)
                if want and not (_one_or(context, want, have) if reduces else _one_or(context, have, want)):
                    problem = f"has {context.value(have)} along {axis}, where the result has {context.value(want)}"
                    yield context.if_unequal(have, want, _mismatch(context, edge, x, y, problem))


@rule("error", "shapes", remedy="transpose first, and then broadcast")
def transpose_changes_extent(context: RuleContext) -> Verdicts:
    """A Transpose has another repeat than its operand along some axis. It can only reorder elements.

    It holds before tiling only: later, the scheduler drops Broadcasts on purpose.

    Bad:  Transpose of (5, 1, 9) gives (9, 7, 5)
    Good: Transpose of (5, 1, 9) gives (9, 1, 5)
    """
    if context.facts.stage != Stage.UNSCHEDULED:
        return
    for index in context.facts.of_op("Transpose"):
        yield from _unknown_operands(context, index)
        for edge, x, y in _operands(context, index):
            for axis, want in zip(y.axes, y.repeats, strict=False):
                if (have := x.repeat(axis)) and not context.equal(have, want):
                    problem = f"has {context.value(have)} along {axis}, and a Transpose cannot make that"
                    fault = _mismatch(context, edge, x, y, f"{problem} {context.value(want)}")
                    yield context.if_unequal(have, want, fault)


@rule("error", "shapes", remedy="give the Cast its operand's repeats, and then broadcast")
def cast_changes_extent(context: RuleContext) -> Verdicts:
    """A Cast is longer than its operand along some axis. It converts as many elements as its result has.

    It holds in a script only: later, the compiler moves Casts and drops Broadcasts on purpose.

    Bad:  Cast of (5, 1) gives (5, 7)
    Good: Cast of (5, 1) gives (5, 1), and a Broadcast of that (5, 7)
    """
    if not context.facts.dump.script:
        return
    for index in context.facts.of_op("Cast"):
        for edge, x, y in _operands(context, index):
            for axis, want in zip(y.axes, y.repeats, strict=False):
                if (have := x.repeat(axis)) and have.is_one and context.value(want).value != 1:
                    problem = f"has 1 along {axis}, and a Cast cannot make that {context.value(want)}"
                    yield _mismatch(context, edge, x, y, problem)


@rule("warning", "shapes", remedy="give each shape of consumer a Broadcast of its own")
def scalar_broadcast_shared(context: RuleContext) -> Verdicts:
    """One Broadcast of a scalar feeds elementwise ops of different shapes, and is too small for one of them.

    It holds before tiling only: later, the scheduler drops Broadcasts on purpose.

    Bad:  one Broadcast to (50, 1) feeds a Mul of (50, 1) and one of (50, 192)
    Good: a Broadcast for each
    """
    if context.facts.stage != Stage.UNSCHEDULED:
        return
    for index, node in context.facts.of_op("Broadcast").items():
        if not any(context.nodes[i].op.startswith("Scalar") for i in context.flow.producers(index)):
            continue
        consumers = [i for i in context.flow.consumers(index) if _elementwise(context, context.nodes[i])]
        results = {i: context.nodes[i].outputs[0] for i in consumers if context.nodes[i].outputs}
        if not node.outputs or all(y.repeats != node.outputs[0].repeats for y in results.values()):
            continue
        x = node.outputs[0]
        for consumer, y in results.items():
            for axis, have in zip(x.axes, x.repeats, strict=False):
                if have.is_one and (want := y.repeat(axis)) and not want.is_one and not context.equal(want, ONE):
                    name = context.nodes[consumer].name
                    both = f"is {_extents(context, x)}, and also feeds `{name}`, which is {_extents(context, y)}"
                    yield context.if_unequal(want, ONE, Finding([consumer, index], f"`{node.name}` {both}"))
