"""Every fact about an op. `table.py` has one record for each, and `record.py` says what its fields mean."""

from ascir_dump.model.ops.binding import UNBOUND, has_binding, is_bound
from ascir_dump.model.ops.record import Kind, Op, Trait, letters
from ascir_dump.model.ops.table import OPS

__all__ = ["OPS", "UNBOUND", "Kind", "Op", "Trait", "has_binding", "is_bound", "letters"]
