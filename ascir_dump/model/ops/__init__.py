"""Every fact about an op. `table.py` has one record for each, and `record.py` says what its fields mean."""

from ascir_dump.model.ops.record import Kind, Op, Trait, letters
from ascir_dump.model.ops.table import OPS

__all__ = ["OPS", "Kind", "Op", "Trait", "letters"]
