"""Four ways to run a kernel on numbers, and what they share. Only `run` and `verify` import NumPy."""

from ascir_dump.engines.arithmetic import REAL, Arithmetic, Array
from ascir_dump.engines.geometry import Geometry, Tile, Value
from ascir_dump.engines.memory import Cells, Memory, Mismatch, Port, Strided, Write
from ascir_dump.engines.program import Program
from ascir_dump.engines.runner import Budget, Listener, Outputs, Runner

__all__ = ["REAL", "Arithmetic", "Array", "Geometry", "Tile", "Value"]
__all__ += ["Cells", "Memory", "Mismatch", "Port", "Program", "Strided", "Write"]
__all__ += ["Budget", "Listener", "Outputs", "Runner"]
