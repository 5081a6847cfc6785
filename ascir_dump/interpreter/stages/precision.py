"""Whether a stage has lost precision. That is another question than whether it computes the same."""

from ascir_dump.analysis.facts import Facts
from ascir_dump.interpreter.arithmetic import REAL
from ascir_dump.interpreter.logical import LogicalRun
from ascir_dump.interpreter.memory import Port, cells_by_port
from ascir_dump.interpreter.stages.reference import Reference
from ascir_dump.interpreter.tolerance import relative_error
from ascir_dump.model import dtypes

_TIMES_WORSE, _NOISE = 4, 2e-6


def narrow_floats(facts: Facts) -> set[tuple[str, str]]:
    """The nodes that compute in a float of 16 bits or fewer, those of bodies too, each with its dtype."""
    graphs = (facts, *facts.bodies.values())
    computing = (
        node for graph in graphs for _, node in graph.compute if node.kind in ("elementwise", "reduce", "cube")
    )
    return {(node.name, y.dtype) for node in computing for y in node.outputs if y.dtype and _is_narrow(y.dtype)}


def _is_narrow(dtype: str) -> bool:
    return dtypes.is_any_float(dtype) and (dtypes.bits(dtype) or 0) <= 16


def rounding_errors(run: Reference) -> dict[Port, float]:
    """For each output, how far it is off when each node rounds to its dtype."""
    rounded = cells_by_port(LogicalRun(run.program, run.geometry, run.memory, REAL, run.picks).run())
    return {
        port: relative_error(rounded[port].values, run.cells[port].values) for port in run.cells if port.kind == "out"
    }


def is_worse(error: float, first_stages: float) -> bool:
    return error > _TIMES_WORSE * first_stages + _NOISE
