"""Rules about a script as Python: what stops it before the compiler has seen its graph. And the rule of a log."""

import re

from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.model import ops
from ascir_dump.model.chips import ARCHS, arch_of_product
from ascir_dump.words import did_you_mean, quote

COMPILE_FAILED = "compile-failed"


@rule("error", "wiring", remedy="follow the advice in the finding")
def compile_failed(context: RuleContext) -> Verdicts:
    """A log tells of a compile that failed, and no other rule finds the cause in its graph.

    No graph alone breaks this rule. If you ignore it, no failure in the logs is reported.

    Bad:  a log that ends in RuntimeError: Optimize fail
    Good: one with only the [ERROR] lines that a compile which succeeds prints too
    """
    return iter(())


@rule("error", "wiring", remedy="pass '2201' or '3510' to set_platform")
def unknown_platform(context: RuleContext) -> Verdicts:
    """A script sets a platform that is no arch. The compiler then refuses the first node, and blames its dtype.

    A number of four digits that we do not know is listed as unchecked.

    Bad:  ascir.utils.set_platform('Ascend910B3', 48, 196608)
    Good: ascir.utils.set_platform('2201', 48, 196608)
    """
    platform = context.facts.dump.platform
    if platform is None or platform in ARCHS:
        return
    if re.fullmatch(r"[0-9]{4}", platform) and not context.july:
        yield Unsure(f"the script sets the arch {platform}, which we do not know: a later compiler may have it")
    else:
        arch = arch_of_product(platform)
        message = f"the script sets the platform {quote(platform)}, which is not the number of an arch"
        yield Finding((), message, help=arch and f"pass '{arch}' to set_platform")


@rule("error", "wiring", remedy="install a front end and a CANN that belong together")
def op_not_bound(context: RuleContext) -> Verdicts:
    """A script compiles an op that the Python binding lacks, and stops with an AttributeError.

    The stubs that the inductor writes in lower case are exempt. So is an op that we do not know, in a script for a
    compiler after July 2026.

    Bad:  ascir.ops.Nddma
    Good: ascir.ops.Load
    """
    if not context.facts.dump.compiles:
        return
    bound = context.ops.keys() - ops.UNBOUND
    for op in sorted(context.facts.ops - bound):
        if op[:1].isupper() and (op in ops.UNBOUND or not context.is_later):
            users = list(context.facts.of_op(op))
            near = did_you_mean(op, sorted(bound))
            message = f"`{context.nodes[users[0]].name}` is built with ascir.ops.{op}, which the binding lacks"
            yield Finding(users, f"{message} as of July 2026", evidence=[near] if "?" in near else [])


@rule("error", "wiring", remedy="remove the assignment, or set the attribute that is meant")
def attribute_not_bound(context: RuleContext) -> Verdicts:
    """A script sets an attribute that the compiler's Python binding lacks, and stops there with an AttributeError.

    Ops that are not in the op table, and cube ops, are exempt. In a script for a compiler after July 2026, it is listed
    as unchecked.

    Bad:  cast.dst_type = ascir.dtypes.uint8
    Good: cast.y.dtype = ascir.dtypes.uint8
    """
    for attribute in context.facts.dump.unbound:
        node = context.nodes[attribute.node]
        setting = f"line {attribute.line} sets .{attribute.name} of `{node.name}`"
        if context.is_later:
            yield Unsure(f"{setting}, which we do not know: a later compiler may have it")
        else:
            yield Finding([attribute.node], f"{setting}, and the binding of {node.op} has no such attribute")


@rule("error", "wiring", remedy="define it before that line; a size is made with create_size")
def name_not_defined(context: RuleContext) -> Verdicts:
    """A size in a script uses a name that the script never defines, and Python stops there with a NameError.

    Bad:  load.y.strides = [s1, 1]
    Good: the same, after s1 = graph.create_size("s1")
    """
    for name in dict.fromkeys(use.name for use in context.facts.dump.undefined):
        uses = [use for use in context.facts.dump.undefined if use.name == name]
        nodes = [use.node for use in uses if use.node is not None]
        owner = "an axis" if uses[0].node is None else f"`{context.nodes[nodes[0]].name}`"
        yield Finding(nodes, f"line {uses[0].line} uses {name} in a size of {owner}, and the script never defines it")
