"""The sizes and inputs on which a script is compared with its loop IR. They are chosen by what the loop IR does."""

import math
import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from ascir_dump.analysis.computations import constants
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.arithmetic import is_float
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.inputs.seeded import USUAL, Inputs, Need, Spread
from ascir_dump.interpreter.memory import Port
from ascir_dump.readers.inductor.benchmark import Sizes
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.verification.pytorch.script import Script

_HALVES = [1.5, -1.5, 2.5, -2.5]  # where the ways of rounding differ
_BEYOND_F32 = 2**24 + 1
_LARGEST_BOUND = 1e5  # a larger constant stands for infinity, as in a mask
_MOST_INTEGERS = 3


def shapes_to_try(loop_ir: LoopIr, sizes: Sizes, given: Bindings) -> list[dict[str, int]]:
    """The traced sizes, and others that all differ. Each has PyTorch's symbols, and the script's.

    PyTorch's guards are not in the folder. Larger sizes keep their lower bounds, and multiples keep their divisors.
    """
    named = sorted({*loop_ir.symbols, *(name for meaning in sizes.meanings.values() for name in meaning.symbols)})
    fixed = {meaning.text: given[name] for name, meaning in sizes.meanings.items() if name in given}
    traced = {name: sizes.traced.get(name, 12 * (position + 1)) for position, name in enumerate(named)}
    indexes = (index for node in loop_ir.nodes for index in (*node.body.ranges.values(), *node.body.indexes.values()))
    divides = any(re.search(r"[/%]|Mod|Div", i.text) for i in (*indexes, *sizes.meanings.values()))
    other: dict[str, int] = {}
    for name, value in traced.items():
        larger = count(2 * value, value or 1) if divides else count(value + 1 + value % 2, 2)
        other[name] = next(size for size in larger if size not in other.values())
    shapes = [{**sizes.traced, **values, **fixed} for values in (traced, other)]
    shapes = [shape | {name: meaning.as_int(shape) for name, meaning in sizes.meanings.items()} for shape in shapes]
    return shapes[:1] if shapes[0] == shapes[1] else shapes


class Values(NamedTuple):
    """Where the inputs lie. Masks and indexes stay as they are."""

    floats: Spread = USUAL
    integers_near: int | None = None

    def __str__(self) -> str:
        if self.integers_near is not None:
            return f"with integers near {self.integers_near:,}"
        return "" if self.floats is USUAL else f"with inputs from {self.floats.low:g} to {self.floats.high:g}"


POSITIVE = Values(Spread(0.1, 3))


class TrialInputs:
    def __init__(self, script: Script, loop_ir: LoopIr, sizes: Bindings) -> None:
        self.sizes, parts = sizes, []
        for program in script.programs:
            with program.locating_errors():
                parts.append(Inputs(program, Geometry(program.facts, sizes), script.seed))
        self.inputs = parts[0]
        needs = {port: need for part in reversed(parts) for port, need in part.needs.items()}
        for number, name in enumerate(loop_ir.inputs):
            # The script spells a mask as u8. A bf16 is left for the loads to round: NumPy is slow to import that type.
            need, dtype = needs.get(Port("in", number), Need("", 1000)), loop_ir.dtype(name)
            needs[Port("in", number)] = need._replace(dtype="f32" if dtype == "bf16" else dtype)
        self.inputs.needs = needs
        self.constants = sorted(set(_constants(script, loop_ir)), key=abs, reverse=True)
        compared = [constant for part in parts for constant in part.special]
        self.inputs.special = list(dict.fromkeys([*compared, *_HALVES]))
        self.inputs.not_finite = any(step.method in ("isnan", "isinf") for step in loop_ir.steps)
        self._floats = [port for port, need in needs.items() if is_float(need.dtype) and need.use != "mask"]
        self._integers = [
            port
            for port, need in needs.items()
            if need.dtype != "i1" and not is_float(need.dtype) and need.use == "any"
        ]

    def ranges(self) -> Iterator[Values]:
        """Beside the usual one: so small that an epsilon counts, and so large that a bound does."""
        floats = [abs(constant) for constant in self.constants if 0 < abs(constant) <= _LARGEST_BOUND]
        if self._floats:
            yield POSITIVE
        if self._floats and floats and floats[-1] < 0.01:
            yield Values(Spread(-(small := max(floats[-1], 1e-8) ** 0.5), small))
        if self._floats and floats and floats[0] > USUAL.high:
            yield Values(Spread(-2 * floats[0], 2 * floats[0]))
        yield from self.large_integers()

    def large_integers(self) -> list[Values]:
        """Near each constant that they may be compared with, and too large for an f32."""
        integers = [c for c in self.constants if isinstance(c, int) and 4 < abs(c) < 2**53][:_MOST_INTEGERS]
        wide = any(self.inputs.needs[port].dtype[1:] in ("32", "64") for port in self._integers)
        wanted = dict.fromkeys([*integers, *([_BEYOND_F32] if wide else [])])
        return [Values(integers_near=near) for near in wanted] if self._integers else []

    def within(self, values: Values) -> Inputs:
        spreads = dict.fromkeys(self._floats, values.floats)
        if (near := values.integers_near) is not None:  # an integer is drawn as twice a float
            spreads |= dict.fromkeys(self._integers, Spread(near / 2 - 1.5, near / 2 + 1))
        self.inputs.spreads = spreads
        return self.inputs


def _constants(script: Script, loop_ir: LoopIr) -> Iterator[float]:
    """Of both sides, since either may be the one that is off."""
    values = [step.arguments[0] for step in loop_ir.steps if step.method == "constant" and step.arguments]
    values += constants(*(program.facts for program in script.programs))
    return (value for value in values if isinstance(value, int | float) and abs(value) < math.inf)
