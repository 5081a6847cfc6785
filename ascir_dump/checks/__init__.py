"""The rules. Each stands with its reason and remedy in the module of its topic, and registers itself on import."""

# They run in this order, so that a cause is found before what follows from it.
# isort: off
from ascir_dump.checks import wiring, axes, operands, shapes, strides, access, caching, storage, capacity, history  # noqa: F401

# isort: on
from ascir_dump.checks.findings import Finding, Unchecked, check_graph
from ascir_dump.checks.rule import RULES, Case, Rule

__all__ = ["RULES", "Case", "Finding", "Rule", "Unchecked", "check_graph"]
