"""Find a wrong call with no dumps. Nothing then tells how a tile lies in UB, but its values can still be looked for.

The suspect is the first node of the graph that has values which no call has ever left in UB.
"""

import numpy as np

from ascir_dump.compiles.finding import Finding
from ascir_dump.interpreter.arithmetic import REAL, Array, widened
from ascir_dump.interpreter.generated.machine.core import Frame
from ascir_dump.interpreter.generated.machine.tensors import Tensor
from ascir_dump.interpreter.generated.machine.ub import Slot, elements_to_end
from ascir_dump.interpreter.runner import Listener
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.functions import VECTOR_FUNCTION
from ascir_dump.verification.blame import CapturedTensors
from ascir_dump.verification.compare import rounded_in
from ascir_dump.verification.generated.trial import CppCheck, TestLaunch

_MOST_KEPT = 2**23  # elements


def first_lost_values(cpp: CppCheck, trial: TestLaunch) -> Finding[str] | None:
    if (exact := cpp.baseline.graph) is None or exact.sampled:
        return None
    results = _Results(cpp)
    if cpp.run(trial, results).sampled or results.kept > _MOST_KEPT:
        return None
    tensors, facts = CapturedTensors(exact.rerun(REAL)), exact.program.facts
    by_line = {line: np.unique(np.concatenate(parts)) for line, parts in sorted(results.by_line.items())}
    rtol, explained = rounded_in([facts]).rtol / 2, set[int]()
    for index in exact.program.order:
        if index not in tensors.values or facts.nodes[index].kind in ("buffer", "store"):
            continue
        wanted = np.unique(_finite(tensors.values[index][0].array))
        found = {line: _are_among(wanted, values, rtol) for line, values in by_line.items()}
        shares = {line: float(own.mean()) for line, own in found.items() if wanted.size}
        if whole := [line for line, share in shares.items() if share == 1]:
            explained.add(next((line for line in whole if line not in explained), whole[0]))
            continue
        name, op = facts.nodes[index].name, facts.nodes[index].op
        source, rest = cpp.code.source, [line for line in shares if line not in explained]
        calls = [line for line in rest if any(_computes(call.bare_name, op) for call in source.calls_at(line))]
        if calls and (lost := np.count_nonzero(~np.any(list(found.values()), axis=0))):
            message = f"`{name}` never has {lost:,} of its {wanted.size:,} distinct values in UB"
            return Finding([name], message, line=max(calls, key=lambda line: round(shares[line], 1)))
    return None


def _computes(callee: str, op: str) -> bool:
    """A node that a pass has replaced has no call of its own, and is not missed."""
    spelled = {"Load": "datacopy", "Maximum": "max", "Minimum": "min", "Mean": "muls", "Select": "where"}
    spelled |= dict.fromkeys(("Eq", "Ne", "Gt", "Ge", "Lt", "Le"), "compare")
    return callee.lower().removeprefix("reduce").startswith(spelled.get(op, op.lower().removesuffix("toint")))


def _finite(values: Array) -> Array:
    with np.errstate(all="ignore"):
        values = widened(values).astype(np.float64).ravel()
    return np.asarray(values[np.isfinite(values)])


def _are_among(wanted: Array, values: Array, rtol: float) -> Array:
    """`values` are sorted."""
    margin = rtol * np.abs(wanted)
    return np.asarray(np.searchsorted(values, wanted - margin) < np.searchsorted(values, wanted + margin, "right"))


class _Results(Listener):
    """Keeps what each statement has left in its destination."""

    def __init__(self, cpp: CppCheck) -> None:
        self.source = cpp.code.source
        self.by_line: dict[int, list[Array]] = {}
        self.kept = 0
        self._destinations: dict[int, str] = {}
        self._last: tuple[int, Tensor, int] | None = None

    def on_statement(self, frame: Frame) -> None:
        if frame.function.startswith(VECTOR_FUNCTION) or self.kept > _MOST_KEPT:
            return
        if self._last:
            line, tensor, elements = self._last
            self.by_line.setdefault(line, []).append(_finite(tensor.read((elements,))))
            self.kept += elements
        line, self._last = frame.core.line, None
        if line not in self._destinations:
            calls = (call for call in self.source.calls_at(line) if isinstance(call.callee, syntax.Name))
            self._destinations[line] = next((call.destination for call in calls), "")
        name = self._destinations[line]
        if isinstance(to := frame.get(name), Tensor) and isinstance(to.storage, Slot):
            self._last = line, to, min(frame.get(f"{name}_actual_size", _MOST_KEPT), elements_to_end(to))
