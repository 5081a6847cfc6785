"""Whether a stage has lost precision. That is another question than whether it computes the same."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.interpreter.arithmetic import REAL, Array
from ascir_dump.interpreter.memory import Port
from ascir_dump.interpreter.outputs import LogicalOutputs
from ascir_dump.model import dtypes
from ascir_dump.verification.logical import Judge
from ascir_dump.verification.verdicts import PrecisionLoss, cell_value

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


def rounding_errors(run: LogicalOutputs) -> dict[Port, float]:
    """For each output, how far it is off when each node rounds to its dtype."""
    rounded = run.rerun(REAL).cells
    outputs = (port for port in run.cells if port.kind == "out")
    return {port: _relative_error(rounded[port].values, run.cells[port].values) for port in outputs}


def _relative_error(found: Array, exact: Array) -> float:
    """Its 90th percentile, over the cells that have a value to miss."""
    counted = np.isfinite(exact) & (exact != 0)
    with np.errstate(all="ignore"):
        errors = np.abs(found[counted].astype(np.float64) / exact[counted] - 1)
    return float(np.sort(np.nan_to_num(errors, nan=np.inf))[errors.size * 9 // 10]) if errors.size else 0.0


def precision_losses(judge: Judge, dumps: list[CompileDump]) -> Iterator[PrecisionLoss]:
    """Of dumps that agree. Each branch of the compile is warned of once."""
    first, warned = judge.baseline.graph, set[CompileDump]()
    if first is None:
        return
    first_errors = cache(partial(rounding_errors, first))
    for dump in dumps:
        new = narrow_floats(dump.facts) - narrow_floats(dump.parent.facts if dump.parent else first.program.facts)
        if not new or warned.intersection(dump.ancestors):
            continue
        for port, error in rounding_errors(judge.run(dump)).items():
            if dump not in warned and error > _TIMES_WORSE * first_errors().get(port, 0) + _NOISE:
                warned.add(dump)
                yield PrecisionLoss(
                    file=dump.file,
                    stage=dump.label or str(dump.facts.stage),
                    nodes=sorted(name for name, _ in new),
                    buffer=str(port),
                    error=cell_value(error),
                    first_stage_error=cell_value(first_errors().get(port, 0)),
                )
