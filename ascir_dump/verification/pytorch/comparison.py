"""Compare a script with a loop IR, on flat buffers.

First with no float rounded, where they must agree closely. Then in their real dtypes, which shows a constant or an
integer that the script holds in too narrow a float.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ascir_dump.expr import Bindings
from ascir_dump.interpreter.arithmetic import Array, widened
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.inductor.runner import InductorRunner, LoopOutputs
from ascir_dump.interpreter.inputs.case import FINITE_AT_LEAST, FINITE_ENOUGH, finite_share
from ascir_dump.interpreter.inputs.seeded import OTHER_SPREADS
from ascir_dump.interpreter.memory import NO_NODE, Cells, Memory, Port
from ascir_dump.interpreter.outputs import LogicalOutputs
from ascir_dump.model import dtypes
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.verification.compare import Mismatch, Tolerance, compare, differing, rounded_to
from ascir_dump.verification.pytorch.script import Script
from ascir_dump.verification.pytorch.trials import TrialInputs, Values

_UNROUNDED = Tolerance(1e-6, least_atol=1e-30)  # a constant may have been printed from an f32
_BROAD = 0.1
_SEEDS_TO_CONFIRM = 2


@dataclass(frozen=True)
class Trial:
    """One run of both sides."""

    script: Script
    loop_ir: LoopIr
    sizes: Bindings
    memory: Memory
    rounds: bool

    def run(self) -> tuple[dict[Port, LogicalOutputs], LoopOutputs]:
        return self.script.run(self.sizes, self.memory, self.rounds), self.reference(self.rounds)

    def reference(self, rounds: bool) -> LoopOutputs:
        return InductorRunner(self.loop_ir, rounds).run(self.sizes, self.memory)

    def mismatch(self, found: dict[Port, LogicalOutputs], expected: LoopOutputs) -> Mismatch | None:
        tolerance = rounded_to(_floats(self.loop_ir)) if self.rounds else _UNROUNDED
        for port in sorted({*self.script.ports("out"), *expected.cells}):
            cells = found[port].cells[port] if port in found else None
            sampled = port in found and found[port].sampled
            mismatch = compare(port, cells, expected, tolerance, cover=not sampled)
            if mismatch and self.rounds and cells:  # to be more exact than the loop IR is no fault
                exact = self.reference(rounds=False).lookup(port, mismatch.found.addresses)[0]
                wrong = mismatch.wrong & differing(mismatch.found.values, exact, tolerance)
                mismatch = mismatch._replace(wrong=wrong) if wrong.any() else None
            if mismatch or (mismatch := _unwritten(port, found[port], expected) if sampled else None):
                return mismatch
        return None


def _unwritten(port: Port, found: LogicalOutputs, expected: LoopOutputs) -> Mismatch | None:
    """A sample shows only cells that are written. Their number shows whether some are not."""
    if found.count(port) == expected.count(port):
        return None
    ends = expected.ends(port)
    (values, written), (right, due) = found.lookup(port, ends), expected.lookup(port, ends)
    if written.all():
        counts = f"{found.count(port):,} cells of {port}, and the loop IR {expected.count(port):,}"
        raise CannotRunError(f"the script writes {counts}; it is too large to tell which")
    return Mismatch(port, Cells(ends, values, np.full(ends.shape, NO_NODE)), right, written, due, ~written)


def _floats(loop_ir: LoopIr) -> set[str]:
    named = {argument for step in loop_ir.steps for argument in step.arguments[:3] if isinstance(argument, str)}
    named |= {layout.dtype for layout in loop_ir.layouts.values()}
    return set(filter(dtypes.is_any_float, named))


@dataclass(frozen=True)
class Difference:
    trial: Trial
    values: Values
    mismatch: Mismatch


class Comparison:
    def __init__(self, script: Script, loop_ir: LoopIr) -> None:
        self.script = script
        self.loop_ir = loop_ir
        self.sampled = False
        self._telling = Values()
        """The first inputs on which the outputs are finite, or else the best."""
        self._last_finite = 0.0
        self.finite: dict[Port, float] = {}
        """For each output, the highest share of finite cells in any trial. NaN equals NaN, whatever went wrong."""

    def difference(self, shapes: Sequence[Bindings]) -> Difference | None:
        """The first shape is tried in full. A further one may break a guard of PyTorch's, and is then left out."""
        if difference := self._in_full(shapes[0]):
            return difference
        for sizes in shapes[1:]:
            try:
                inputs = TrialInputs(self.script, self.loop_ir, sizes)
                Trial(self.script, self.loop_ir, sizes, inputs.within(self._telling), False).reference(False)
            except CannotRunError:
                continue
            if difference := self._tried(inputs, sizes, self._telling):
                return difference
        return None

    def _in_full(self, sizes: Bindings) -> Difference | None:
        inputs, best = TrialInputs(self.script, self.loop_ir, sizes), -1.0
        planned = [Values(), *inputs.ranges()]
        for position, values in enumerate([*planned, *map(Values, OTHER_SPREADS)]):
            if position >= len(planned) and min(self.finite.values(), default=1) >= FINITE_ENOUGH:
                break
            if difference := self._tried(inputs, sizes, values):
                return difference
            if best < FINITE_ENOUGH and self._last_finite > best:
                best, self._telling = self._last_finite, values
        if not self.script.rounds_below("f64" if "f64" in _floats(self.loop_ir) else "f32"):
            return None
        for values in (self._telling, *inputs.large_integers()):
            difference = self._tried(inputs, sizes, values, rounds=True)
            if difference and self._is_beyond_rounding(difference):
                return difference
        return None

    def _tried(self, inputs: TrialInputs, sizes: Bindings, values: Values, rounds: bool = False) -> Difference | None:
        trial = Trial(self.script, self.loop_ir, sizes, inputs.within(values), rounds)
        found, expected = trial.run()
        if mismatch := trial.mismatch(found, expected):
            return Difference(trial, values, mismatch)
        self.sampled |= any(outputs.sampled for outputs in found.values())
        if not rounds:
            shares = {port: finite_share(found[port].cells[port]) for port in expected.cells}
            self.finite = {port: max(share, self.finite.get(port, 0)) for port, share in shares.items()}
            self._last_finite = min(shares.values(), default=1)
        return None

    def _is_beyond_rounding(self, difference: Difference) -> bool:
        """A script may round to f16 where the loop IR does not. Now and then that flips a mask, or spoils a sum."""
        mismatch = difference.mismatch
        if _floats(self.loop_ir) <= {"f32", "f64"}:
            return True
        if (mismatch.wrong & (_is_finite(mismatch.found.values) != _is_finite(mismatch.expected))).any():
            return True
        sizes, shares = difference.trial.sizes, [mismatch.wrong.mean()]
        for seed in range(self.script.seed + 1, self.script.seed + 1 + _SEEDS_TO_CONFIRM):
            inputs = TrialInputs(replace(self.script, seed=seed), self.loop_ir, sizes)
            again = self._tried(inputs, sizes, difference.values, rounds=True)
            shares.append(again.mismatch.wrong.mean() if again else 0)
        return bool(min(shares) > _BROAD)

    @property
    def unverified_reasons(self) -> list[str]:
        rare = [port for port, share in self.finite.items() if share < FINITE_AT_LEAST]
        return [f"{port} is not finite for any inputs that we tried, so agreement says little" for port in rare]


def _is_finite(values: Array) -> Array:
    return np.asarray(np.isfinite(widened(values)))
