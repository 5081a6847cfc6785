"""The rules. Each stands with its reason and remedy in the module of its topic, and registers itself on import."""

# They run in this order, so that a cause is found before what follows from it.
# isort: off
from ascir_dump.checks.rules import binding, wiring, axes, dtypes, chip, layouts, fusion, shapes, access  # noqa: F401
from ascir_dump.checks.rules import caching, storage, capacity, stages  # noqa: F401

# isort: on
from ascir_dump.checks.findings import RuleFault, Unchecked, check_graph
from ascir_dump.checks.rule import RULES, Rule, RuleContext

__all__ = ["RULES", "Rule", "RuleContext", "RuleFault", "Unchecked", "check_graph"]
