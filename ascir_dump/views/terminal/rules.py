"""The list of rules, and one rule explained, from the text that stands with each rule."""

import textwrap
from itertools import groupby

from ascir_dump.checks import RULES, Rule
from ascir_dump.checks.rule import INPUT
from ascir_dump.model.graph import Stage
from ascir_dump.views.terminal.tables import paragraphs, table

_TOPICS = {
    "wiring": "Names, edges and order",
    "axes": "Axes and sizes",
    "dtypes": "Dtypes",
    "chip": "What the chip accepts",
    "fusion": "What one kernel can hold",
    "shapes": "Shapes",
    "access": "Global memory",
    "caching": "Caching",
    "storage": "Queues and buffers",
    "capacity": "Capacity",
    "history": "Across stages",
}


def by_topic() -> list[tuple[str, list[Rule]]]:
    ordered = sorted(RULES.values(), key=lambda rule: list(_TOPICS).index(rule.topic))
    return [(_TOPICS[topic], list(rules)) for topic, rules in groupby(ordered, key=lambda rule: rule.topic)]


def since(rule: Rule) -> str:
    if rule.since == INPUT:
        return "for the compiler's input"
    if isinstance(rule.since, str):
        return f"from {rule.since} on"
    return "at every stage" if rule.since == Stage.UNSCHEDULED else f"once the graph is {rule.since}"


def rule_list() -> list[str]:
    topics = by_topic()
    rows = [[r.name, r.severity, r.paragraphs[0].split(". ")[0].rstrip(".")] for _, rules in topics for r in rules]
    aligned = iter(table(rows))
    return [line for title, rules in topics for line in ("", title, *(next(aligned) for _ in rules))][1:]


def rule_lines(rule: Rule) -> list[str]:
    texts = [textwrap.wrap(text, 80) for text in (*rule.paragraphs, f"It holds {since(rule)}.")]
    return paragraphs([[f"{rule.severity}[{rule.name}]"], *texts, rule.examples, [f"help: {rule.remedy}"]])
