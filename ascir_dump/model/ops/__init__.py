"""Every fact about an op. `table.py` and `later.py` have the records, and `record.py` says what their fields mean."""

from ascir_dump.model.ops.later import OPS, UNBOUND, is_bound
from ascir_dump.model.ops.record import Kind, Op, Trait, letters
from ascir_dump.model.ops.table import COMPARISONS, JULY

__all__ = ["COMPARISONS", "JULY", "OPS", "UNBOUND", "Kind", "Op", "Trait", "is_bound", "letters"]
