"""Rules that compare a dump with the one that it was made from."""

from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.shapes import reduced_axes
from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compare.matching import Matching
from ascir_dump.compiles import Finding
from ascir_dump.expr import Formula, product, unrounded
from ascir_dump.model import Trait, dtypes
from ascir_dump.model.labels import FIRST_LABELS, UNFOLD_LABELS
from ascir_dump.model.names import reduce_phase
from ascir_dump.words import listing


def _survivors(matching: Matching) -> list[tuple[int, int]]:
    """The compute nodes that both dumps have, as (index in the parent, index here)."""
    pairs = ((matching.origins[new], new) for new, _ in matching.b.compute if new in matching.origins)
    return [(old, new) for old, new in pairs if matching.a.nodes[old].op == matching.b.nodes[new].op]


def _without_parent(context: RuleContext) -> Verdicts:
    dump = context.facts.dump
    if context.subgraph or dump.script or context.label in (*FIRST_LABELS, *UNFOLD_LABELS):
        return
    if context.dump.unreadable_parent:
        cause = "the dump before it cannot be read"
    else:
        cause = "the dump before it is not beside it" if context.label else "its file's name does not say its stage"
    yield Unsure(f"the rules that compare stages did not run: {cause}")


def _reduced_elements(facts: Facts, index: int) -> Formula | None:
    """Gives the number of elements that go into each result of a reduce."""
    x, axes = facts.flow.operand(index), reduced_axes(facts, index)
    if x is None or not x.repeats:
        return None
    return product(unrounded(repeat.formula) for axis, repeat in zip(x.axes, x.repeats, strict=False) if axis in axes)


@rule("error", "history", remedy="keep the Broadcast or the axis that the reduce runs over")
def reduce_extent_changed(context: RuleContext) -> Verdicts:
    """A stage changed the number of elements that go into a reduce, and so its result.

    Max, Min, Any and All are exempt where the stage removed a Broadcast: repeated elements do not change them.

    Bad:  a Sum of (37, 6, 200) over z1 and z2 becomes one of (37, 1, 200)
    Good: it stays one of (37, 6, 200)
    """
    if context.parent is None:
        yield from _without_parent(context)
    if not context.facts.has(Trait.COLLAPSES) or (matching := context.dump.matching) is None:
        return
    if reduce_phase(matching.b.graph.name) == 2 and reduce_phase(matching.a.graph.name) != 2:
        return  # it reduces the partial results of phase 1
    for old, new in _survivors(matching):
        node = context.nodes[new]
        if not node.has(Trait.COLLAPSES):
            continue
        before, after = _reduced_elements(matching.a, old), _reduced_elements(matching.b, new)
        if before is None or after is None or (same := context.equal(before, after)):
            continue
        above = sorted(matching.a.flow.upstream([old]) - matching.pairs.keys())
        gone = matching.a.names(index for index in above if matching.a.nodes[index].op == "Broadcast")
        if gone and node.has(Trait.IGNORES_COPIES):
            continue
        sizes = context.value(before), context.value(after)
        was, now = (size.text if size.as_int is None else f"{size.as_int:,}" for size in sizes)
        if same is None:
            yield context.unsure(f"`{node.name}` still reduces {was} elements", before, after)
        else:
            message = f"`{node.name}` reduces {now} elements into each result, and before this stage it reduced {was}"
            help = f"keep {listing(gone)}, which this stage removed" if gone else None
            yield Finding([new], message, help, gone=gone)


class _Step(NamedTuple):
    node: int
    dtype: str


def _conversions(facts: Facts) -> dict[int, list[_Step]]:
    """Traces each node that only passes values on: to the node that made them, and the first Cast to each dtype."""
    chains: dict[int, list[_Step]] = {}
    for index in facts.flow.producers_first:
        node = facts.nodes[index]
        if node.has(Trait.KEEPS_VALUES):
            chain, dtype = _chain(facts, chains, index, 0), node.outputs[0].dtype if node.outputs else None
            if chain and dtype:
                chains[index] = chain if any(step.dtype == dtype for step in chain) else [*chain, _Step(index, dtype)]
    return chains


def _chain(facts: Facts, chains: dict[int, list[_Step]], index: int, port: int) -> list[_Step]:
    """The dtypes that an operand has passed through. Empty where they are not all known."""
    edge = facts.flow.source(index, port)
    if edge and facts.nodes[edge.producer].has(Trait.KEEPS_VALUES):
        return chains.get(edge.producer, [])
    return [_Step(edge.producer, dtype)] if edge and (dtype := facts.flow.dtype(edge)) else []


@rule("error", "history", remedy="keep the intermediate Cast")
def value_changing_cast_removed(context: RuleContext) -> Verdicts:
    """A stage removed or widened a Cast that wrapped, truncated or rounded values, so they now arrive unchanged.

    Rounding between float types is exempt at AfterPreProcess, which raises precision on purpose.

    Bad:  i8 → u8 → i16 becomes i8 → i16
    Good: i8 → i16 → i32 becomes i8 → i32
    """
    if context.parent is None:
        yield from _without_parent(context)
        return
    if "Cast" not in context.parent.ops or context.nodes == context.parent.nodes:
        return
    if (matching := context.dump.matching) is None:
        return
    old_chains, new_chains = _conversions(matching.a), _conversions(matching.b)
    for old, new in _survivors(matching):
        if context.nodes[new].has(Trait.KEEPS_VALUES):
            continue
        for port in range(len(context.nodes[new].inputs)):
            before, after = _chain(matching.a, old_chains, old, port), _chain(matching.b, new_chains, new, port)
            if before and after and before[0] == after[0]._replace(node=matching.origins.get(after[0].node, -1)):
                yield from _lost_casts(context, matching, new, before, after)


def _lost_casts(
    context: RuleContext, matching: Matching, reader: int, before: list[_Step], after: list[_Step]
) -> Verdicts:
    for position, step in enumerate(before[1:], 1):
        if any(dtypes.holds(step.dtype, other.dtype) is not False for other in before[:position] + after):
            continue
        if context.label == "AfterPreProcess" and dtypes.is_float(step.dtype) and dtypes.is_float(before[0].dtype):
            continue
        was, now = (" → ".join(step.dtype for step in chain) for chain in (before, after))
        source, cast = matching.a.names((before[0].node, step.node))
        yield Finding(
            [matching.pairs[step.node], reader] if step.node in matching.pairs else [reader],
            f"`{context.nodes[reader].name}` no longer gets `{source}` through a value-changing Cast to {step.dtype}",
            evidence=[f"before: {was}", f"now:    {now}"],
            help=f"keep `{cast}` as a Cast to {step.dtype}",
            gone=[cast],
        )
