"""Rules that compare a dump with the one that it was made from. They run when a folder is checked."""

from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.checks.rule import Fault, RuleContext, Verdicts, rule
from ascir_dump.expr import Formula, product, unrounded
from ascir_dump.model import dtypes
from ascir_dump.model.ops import Trait
from ascir_dump.words import listing

_LONGEST_CHAIN = 32


def _survivors(context: RuleContext, parent: Facts) -> list[tuple[int, int]]:
    """The compute nodes that both dumps have, as (index in the parent, index here)."""
    named = parent.flow.named
    pairs = (
        (named[node.name][0], index) for index, node in context.facts.compute if len(named.get(node.name, ())) == 1
    )
    return [(old, new) for old, new in pairs if parent.nodes[old].op == context.nodes[new].op]


def _extent(facts: Facts, index: int) -> Formula | None:
    x = facts.flow.operand(index)
    return product(unrounded(repeat.formula) for repeat in x.repeats) if x and x.repeats else None


@rule("reduce-extent-changed", "error", "history", remedy="keep the Broadcast or the axis that the reduce runs over")
def reduce_extent_changed(context: RuleContext) -> Verdicts:
    """A stage changed the number of elements that go into a reduce, and so its result.

    Max, Min, Any and All are exempt where the stage removed a Broadcast: repeated elements do not change them.
    """
    if context.parent is None or context.subgraph or not context.facts.has(Trait.COLLAPSES):
        return
    for old, new in _survivors(context, context.parent):
        node = context.nodes[new]
        if not node.has(Trait.COLLAPSES):
            continue
        before, after = _extent(context.parent, old), _extent(context.facts, new)
        if before is None or after is None or (same := context.equal(before, after)):
            continue
        above = context.parent.flow.upstream([old], through=lambda _: True) if before != after else set()
        sources = [context.parent.nodes[i] for i in sorted(above)]
        gone = [n.name for n in sources if n.op == "Broadcast" and n.name not in context.flow.named]
        if gone and node.has(Trait.IGNORES_COPIES):
            continue
        if same is None:
            yield context.unsure(f"{node.name} still reduces {context.value(before)} elements", before, after)
        else:
            yield Fault(
                [new],
                f"{node.name} reduced {context.value(before)} elements, and now reduces {context.value(after)}",
                help=f"keep {listing(gone)}, which this stage removed" if gone else None,
                gone=gone,
            )


class _Step(NamedTuple):
    name: str
    dtype: str


def _conversions(facts: Facts, index: int, port: int) -> list[_Step] | None:
    """The way of an operand from the node that computed it, through nodes that can only change its dtype."""
    steps: list[_Step] = []
    edge = facts.flow.source(index, port)
    while edge and len(steps) < _LONGEST_CHAIN and (x := facts.flow.tensor(edge)) and x.dtype:
        steps.append(_Step(facts.nodes[edge.producer].name, x.dtype))
        if not facts.nodes[edge.producer].has(Trait.KEEPS_VALUES):
            return steps[::-1]
        edge = facts.flow.source(edge.producer)
    return None


@rule("value-changing-cast-removed", "error", "history", remedy="keep the intermediate Cast")
def value_changing_cast_removed(context: RuleContext) -> Verdicts:
    """A stage removed or widened a Cast that wrapped, truncated or rounded values, so they now arrive unchanged.

    Rounding between float types is exempt at AfterPreProcess, which raises precision on purpose.
    """
    if context.parent is None or context.subgraph or "Cast" not in context.parent.ops:
        return
    if context.facts.nodes == context.parent.nodes:
        return
    for old, new in _survivors(context, context.parent):
        node = context.nodes[new]
        for port in range(len(node.inputs)) if not node.has(Trait.KEEPS_VALUES) else ():
            before, after = _conversions(context.parent, old, port), _conversions(context.facts, new, port)
            if not before or not after or before[0] != after[0]:
                continue
            for position, step in enumerate(before[1:], 1):
                if any(dtypes.holds(step.dtype, other.dtype) is not False for other in before[:position] + after):
                    continue
                rounding = dtypes.is_float(step.dtype) and dtypes.is_float(before[0].dtype)
                if rounding and context.label == "AfterPreProcess":
                    continue
                was, now = (" → ".join(dict.fromkeys(s.dtype for s in chain)) for chain in (before, after))
                kept = context.flow.named.get(step.name, [])[:1]
                yield Fault(
                    [*kept, new],
                    f"{node.name} no longer gets {before[0].name} through a value-changing Cast to {step.dtype}",
                    evidence=[f"before: {was}", f"now:    {now}"],
                    help=f"keep {step.name} as a Cast to {step.dtype}",
                    gone=[step.name],
                )
