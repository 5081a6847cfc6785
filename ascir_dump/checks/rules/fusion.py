"""Rules about what the scheduler, or its release, cannot put into one kernel."""

from collections.abc import Iterator
from copy import copy
from itertools import combinations

from ascir_dump.analysis.shapes import broadcast_axes, long_axes, reduced_axes
from ascir_dump.checks.rule import INPUT, RuleContext, Verdicts, rule
from ascir_dump.checks.rules.binding import op_not_bound
from ascir_dump.checks.rules.chip import dtype_not_on_chip, op_not_on_chip, script_dtype_refused
from ascir_dump.compiles import Finding
from ascir_dump.expr import total
from ascir_dump.model import Trait
from ascir_dump.model.ops import COMPARISONS
from ascir_dump.words import all_of, shape

_TWO_KERNELS = "compute them in two kernels"


@rule("warning", "chip", remedy="upgrade CANN, unless it is later than that already")
def needs_later_cann(context: RuleContext) -> Verdicts:
    """The compiler of July 2026 refuses an op or its dtypes, and a later one accepts them.

    It is an error for a dtype in a script of torchair, which goes with the older compilers. A graph is exempt if it
    shows that it is for a later one, as the scripts of torch_npu do. Where a log tells of a failed compile, the rule
    that finds the refusal reports it.

    Bad:  Cast(f32) → u8, on 3510
    Good: the same, in a script that sets graph.sched.axis
    """
    dump, in_july = context.facts.dump, copy(context)
    in_july.july = True
    for check in (op_not_bound, op_not_on_chip, dtype_not_on_chip, script_dtype_refused):
        if not (refused := _faults(check(in_july))) or context.is_later:
            continue
        still_refused = {node for fault in _faults(check(context)) for node in fault.nodes}
        of_torchair = check is script_dtype_refused and dump.preprocessed and dump.inferred
        for fault in refused:
            if fault.nodes[0] not in still_refused:
                message = f"`{context.nodes[fault.nodes[0]].name}` needs a compiler after July 2026"
                evidence = [f"until then: {fault.message}"]
                yield Finding(fault.nodes, message, evidence=evidence, severity="error" if of_torchair else None)


def _faults(verdicts: Verdicts) -> list[Finding[int]]:
    return [verdict for verdict in verdicts if isinstance(verdict, Finding)]


def _feeding(context: RuleContext, first: str, second: str) -> Iterator[tuple[int, int]]:
    """Yields each node of the second op, with one of the first that it depends on with no reduce between them."""
    for later in context.live(second):
        above = context.flow.upstream([later], lambda index: context.nodes[index].kind != "reduce")
        if earlier := [index for index in above if index != later and context.nodes[index].op == first]:
            yield later, max(earlier)


def _reduces(context: RuleContext) -> dict[int, list[str]]:
    found = {i: reduced_axes(context.facts, i) for i in context.live() if context.nodes[i].has(Trait.COLLAPSES)}
    return {index: axes for index, axes in found.items() if axes}


@rule("error", "axes", since=INPUT, remedy="put a Load or a Broadcast between them")
def operand_without_shape(context: RuleContext) -> Verdicts:
    """A Concat, Transpose, reduce or Gather reads a Data or a Scalar that has no shape, and the compiler crashes.

    A Scalar is exempt where the inductor's route may broadcast it.

    Bad:  Data → Transpose
    Good: Data → Load → Transpose
    """
    for index in context.live():
        node = context.nodes[index]
        if node.op != "Gather" and node.kind not in ("concat", "transpose", "reduce"):
            continue
        for source in context.flow.producers(index):
            operand = context.nodes[source]
            bare = operand.op == "Data" or (operand.op in ("Scalar", "ScalarData") and context.facts.dump.bare_route)
            if bare and not any(y.repeats for y in operand.outputs):
                message = f"`{node.name}` reads the {operand.op} `{operand.name}`, which has no shape"
                between = f"put a {'Load' if operand.op == 'Data' else 'Broadcast'} between them"
                help = "give both its Data nodes axes, sizes and strides" if node.op == "Gather" else between
                yield Finding([index, source], message, help)


@rule("error", "axes", since=INPUT, remedy="list the axis, with size 1 and stride 0")
def view_lacks_axis(context: RuleContext) -> Verdicts:
    """A result has fewer axes than the loops around its node, or a reduce leaves out the axes that it reduces.

    Bad:  Sum of (64, 300) gives (64)
    Good: Sum of (64, 300) gives (64, 1)
    """
    if context.facts.has_cube:
        return
    for index in context.live():
        node, x = context.nodes[index], context.flow.operand(index)
        wanted = x.axes if x and node.kind == "reduce" else node.axes or ()
        for y in node.outputs if node.kind not in ("buffer", "unknown") else ():
            if 0 < len(y.axes) < len(wanted):
                missing = all_of(axis for axis in wanted if axis not in y.axes)
                message = f"`{node.name}` runs over {shape(wanted)}, and its result lacks {missing}"
                yield Finding([index], message, also_affects=list(context.flow.downstream([index])))


@rule("error", "fusion", since=INPUT, remedy=_TWO_KERNELS)
def reduces_disagree(context: RuleContext) -> Verdicts:
    """Two reduces of one tensor run along different axes. One kernel has one set of reduced axes.

    Bad:  the row sums and the column sums of one Load
    Good: its row sums and its row maxima
    """
    reduces = _reduces(context)
    if len(set(map(frozenset, reduces.values()))) < 2:
        return
    above = {i: context.flow.upstream([i], lambda j: context.nodes[j].kind != "buffer") for i in reduces}
    for a, b in combinations(reduces, 2):
        crossed = set(reduces[a]) - set(reduces[b]) and set(reduces[b]) - set(reduces[a])
        if crossed and above[a] & above[b] and a not in above[b] and b not in above[a]:
            first, second = (f"`{context.nodes[i].name}` reduces {all_of(reduces[i])}" for i in (a, b))
            yield Finding([a, b], f"{first} and {second} of the same tensor, which one kernel cannot do")


@rule("error", "fusion", since=INPUT, remedy=_TWO_KERNELS)
def full_reduce_not_alone(context: RuleContext) -> Verdicts:
    """A reduce to one element shares its graph with other loops, or with an axis of size 1 that does not lead.

    Bad:  Max of (320, 1) gives (1, 1), where the second axis has size 1
    Good: Max of (320) gives (1)
    """
    for index, reduced in _reduces(context).items():
        node = context.nodes[index]
        if long_axes(node.outputs[0]) or not node.axes:
            continue
        computing = (i for i in context.live() if context.nodes[i].kind != "buffer")
        if others := [i for i in computing if set(context.nodes[i].axes or ()) - set(node.axes)]:
            other = context.nodes[others[0]]
            beside = f"`{node.name}`, which reduces all of {shape(node.axes)}"
            yield Finding([others[0], index], f"`{other.name}` loops over {shape(other.axes or ())} beside {beside}")
        kept = [context.facts.axes.get(axis) for axis in node.axes if axis not in reduced]
        if kept and node.axes[0] in reduced and all(axis and axis.size.is_one for axis in kept):
            units = all_of(axis.name for axis in kept if axis)
            message = f"`{node.name}` reduces all but {units}, of size 1, which leaves the scheduler nothing to tile"
            yield Finding([index], message, help=f"drop {units} from the graph")


@rule("error", "fusion", since=INPUT, remedy=_TWO_KERNELS)
def gather_not_fusable(context: RuleContext) -> Verdicts:
    """The indices of a Gather are computed in the same kernel, or its result is transposed there.

    Bad:  Data → Load → Abs → the indices of a Gather
    Good: Data → the indices of a Gather
    """
    for index in context.live("Gather"):
        edge = context.flow.source(index, 1)
        if edge and context.nodes[edge.producer].kind not in ("buffer", "load", "unknown"):
            gather, source = context.facts.names((index, edge.producer))
            message = f"the indices of `{gather}` are computed by `{source}`, and must be an input of the kernel"
            yield Finding([index, edge.producer], message)
    for pair in _feeding(context, "Gather", "Transpose"):
        transpose, gather = context.facts.names(pair)
        yield Finding(pair, f"`{transpose}` transposes what `{gather}` gathers, and the two cannot be tiled together")


@rule("error", "fusion", since=INPUT, remedy=_TWO_KERNELS)
def reduce_of_gather(context: RuleContext) -> Verdicts:
    """On 2201, a reduce takes all the axes of a Gather's indices, or all those of its table on one side of them.

    Other reduces of a Gather may compile, and a Broadcast beside it changes which do. Of those, only the last axis of
    a result of four is known to fail, where the indices have two axes and a Broadcast separates them.

    Bad:  Gather gives (9, 24) from a table of (50, 24), and its Sum is (9, 1)
    Good: Gather gives (9, 7, 24), and its Sum is (9, 1, 24)
    """
    for index, reduced in _reduces(context).items() if context.facts.of_op("Gather") else ():
        for source in sorted(context.flow.upstream([index]).intersection(context.facts.of_op("Gather"))):
            if _cannot_be_tiled(context, source, reduced):
                reduce, gather = context.facts.names((index, source))
                problem = f"`{reduce}` reduces {all_of(reduced)} of what `{gather}` gathers"
                fault = Finding([index, source], f"{problem}, which arch 2201 cannot tile")
                yield from context.on_platform("2201", "a reduce cannot follow a Gather", fault)


def _cannot_be_tiled(context: RuleContext, gather: int, reduced: list[str]) -> bool:
    edge, axes = context.flow.source(gather, 1), [axis for y in context.nodes[gather].outputs for axis in long_axes(y)]
    indices = edge and context.flow.tensor(edge)
    picked = [axis for axis in axes if indices and axis in indices.axes]
    if not picked or picked == axes:
        return False
    before, after = axes[: axes.index(picked[0])], axes[axes.index(picked[-1]) + 1 :]
    spread = [set(broadcast_axes(context.facts, index)) for index in context.live("Broadcast")]
    if len(axes) > 2 and any(spread):
        is_parted = any(picked[0] not in grown and grown >= set(axes[1:3]) for grown in spread)
        return (len(picked), len(after)) == (2, 2) and reduced == axes[-1:] and is_parted
    if before and after:
        return reduced == axes[-len(reduced) :] and len(reduced) >= len(after)
    return any(group and set(group) <= set(reduced) for group in (before, picked, after))


@rule("error", "fusion", since=INPUT, remedy=_TWO_KERNELS)
def concat_of_reduce(context: RuleContext) -> Verdicts:
    """A Concat follows a reduce, and joins along an axis of its own. PyTorch's front end writes every Concat so.

    Bad:  the row sums and maxima of (a, b), joined as (a, c)
    Good: the same, joined as (a, b)
    """
    reduces = _reduces(context)
    for index in context.live("Concat") if reduces else ():
        axes = set(context.nodes[index].axes or ())
        above = sorted(context.flow.upstream([index]).intersection(reduces))
        for source in [source for source in above if axes - set(context.nodes[source].axes or axes)][:1]:
            concat, reduce = context.facts.names((index, source))
            yield Finding([source, index], f"`{concat}` joins the result of `{reduce}`, which one kernel cannot do")


@rule("error", "fusion", since=INPUT, remedy="compare in a kernel of its own")
def comparison_after_matmul(context: RuleContext) -> Verdicts:
    """On 2201, a comparison is fused with a MatMul, and the compiler crashes.

    Bad:  Where(Ge(a, b), MatMul(x, w), c), on 2201
    Good: Add(MatMul(x, w), c)
    """
    comparisons = [index for index in context.facts.of_op(*COMPARISONS) if index in context.facts.live]
    for cube in list(context.facts.of_kind("cube"))[:1] if comparisons else ():
        comparison, matmul = context.facts.names((comparisons[0], cube))
        fault = Finding([comparisons[0], cube], f"the comparison `{comparison}` is fused with `{matmul}`")
        yield from context.on_platform("2201", "a comparison beside a MatMul crashes the compiler", fault)


@rule("error", "fusion", since=INPUT, remedy="give each Output a Store of its own")
def store_to_two_outputs(context: RuleContext) -> Verdicts:
    """One Store feeds two Outputs. The generated C++ then declares its tensor twice, and does not build.

    Bad:  Store → Output 0, and the same Store → Output 1
    Good: a Store for each
    """
    for index in context.live("Store"):
        outputs = sorted(reader for reader in context.flow.consumers(index) if context.nodes[reader].op == "Output")
        if len(outputs) > 1:
            names = all_of(f"`{name}`" for name in context.facts.names(outputs))
            yield Finding([index, *outputs], f"`{context.nodes[index].name}` feeds {names}, so the C++ will not build")


@rule("error", "fusion", since=INPUT, remedy="join all the pieces in one Concat")
def concat_of_concat(context: RuleContext) -> Verdicts:
    """One Concat feeds another. The scheduler handles only one of them, and then finds no tiling.

    Bad:  Concat(Concat(a, b), c)
    Good: Concat(a, b, c)
    """
    for pair in _feeding(context, "Concat", "Concat"):
        later, earlier = context.facts.names(pair)
        yield Finding(pair, f"`{later}` joins the result of `{earlier}`, and the scheduler cannot nest Concats")


@rule("error", "fusion", since=INPUT, remedy="read each piece with a Load that has an offset")
def split_not_fusable(context: RuleContext) -> Verdicts:
    """A Split cuts something that is computed, or shares its graph with more than one Concat.

    Nor may a Concat along a later axis than the first join what is computed from one piece, and after that a piece of
    another size.

    Bad:  Load → Relu → Split
    Good: Load → Split → Relu
    """
    for index in context.live("Split"):
        split = context.nodes[index].name
        for source in context.flow.producers(index):
            if context.nodes[source].kind not in ("load", "buffer", "split", "unknown"):
                computed = context.nodes[source].name
                yield Finding([index, source], f"`{split}` cuts the result of `{computed}`, and can only cut a Load")
        if len(concats := context.live("Concat")) > 1:
            names = all_of(f"`{name}`" for name in context.facts.names(concats[:3]))
            message = f"{names} share a graph with the Split `{split}`, which allows one Concat"
            yield Finding([*concats[:2], index], message)
        for concat in (concat for concat in concats if _joins_unequal_pieces(context, concat, index)):
            joins = f"`{context.nodes[concat].name}` joins pieces of `{split}` that differ in size"
            yield Finding([index, concat], f"{joins}, after computing on one")


def _joins_unequal_pieces(context: RuleContext, concat: int, split: int) -> bool:
    below, y = context.flow.downstream([split]), context.nodes[concat].outputs[0]
    edges = [edge for edge in context.flow.sources(concat) if edge and edge.producer in below]
    pieces = [(edge.producer, x.repeats) for edge in edges if (x := context.flow.tensor(edge)) and x.repeats]
    return any(
        producer != split
        and first[:1] == later[:1] == y.repeats[:1]
        and any(context.equal(a, b) is False for a, b in zip(first, later, strict=False))
        for (producer, first), (_, later) in combinations(pieces, 2)
    )


@rule("error", "shapes", since=INPUT, remedy="leave that piece out")
def empty_piece(context: RuleContext) -> Verdicts:
    """A piece of a Concat or a Split has no elements. Code generation cannot address it.

    Bad:  Concat of (32, 40) and (32, 0)
    Good: Concat of (32, 40) and (32, 24)
    """
    for index in context.live("Concat"):
        for edge in filter(None, context.flow.sources(index)):
            if (x := context.flow.tensor(edge)) and any(repeat.is_zero for repeat in x.repeats):
                piece, concat = context.facts.names((edge.producer, index))
                yield Finding([edge.producer, index], f"`{piece}`, a piece of `{concat}`, is empty: {shape(x.repeats)}")
    for index in context.live("Split"):
        node = context.nodes[index]
        for port, y in enumerate(node.outputs):
            if any(repeat.is_zero for repeat in y.repeats):
                yield Finding([index], f"the piece `{node.output_name(port)}` is empty: {shape(y.repeats)}")


@rule("error", "shapes", since=INPUT, remedy="correct the shapes: only the joined axis may differ")
def pieces_disagree(context: RuleContext) -> Verdicts:
    """A piece of a Concat differs from the result along an axis that is not the joined one.

    Bad:  Concat of (64, 32) and (60, 64) gives (64, 96)
    Good: Concat of (64, 32) and (64, 64) gives (64, 96)
    """
    for index in context.live("Concat"):
        node = context.nodes[index]
        pieces = [(e.producer, x) for e in context.flow.sources(index) if e and (x := context.flow.tensor(e))]
        if not node.outputs or not (y := node.outputs[0]).ranks_agree or len(pieces) != len(node.inputs):
            continue
        if any(len(x.repeats) != len(y.repeats) for _, x in pieces):
            continue
        sums = [total(x.repeats[position].formula for _, x in pieces) for position in range(len(y.repeats))]
        joined = [position for position, whole in enumerate(sums) if context.equal(whole, y.repeats[position])]
        for source, x in pieces if joined else ():
            for position, (have, want) in enumerate(zip(x.repeats, y.repeats, strict=True)):
                if position not in joined and not have.is_one and context.equal(have, want) is False:
                    piece = f"its piece `{context.nodes[source].name}` has {have} along {y.axes[position]}, not {want}"
                    yield Finding([index, source], f"`{node.name}` joins along {y.axes[joined[0]]}, and {piece}")
