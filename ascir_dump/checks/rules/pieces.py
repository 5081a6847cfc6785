"""Rules about the pieces of a Concat or a Split."""

from ascir_dump.checks.rule import INPUT, RuleContext, Verdicts, rule
from ascir_dump.compiles.finding import Finding
from ascir_dump.expr import total
from ascir_dump.words import shape


@rule("empty-piece", "error", "shapes", since=INPUT, remedy="leave that piece out")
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


@rule("pieces-disagree", "error", "shapes", since=INPUT, remedy="correct the shapes: only the joined axis may differ")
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
                    piece = context.nodes[source].name
                    yield Finding(
                        [index, source],
                        f"`{node.name}` joins along {y.axes[joined[0]]}, and its piece `{piece}` has {have} along "
                        f"{y.axes[position]}, not {want}",
                    )
