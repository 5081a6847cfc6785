"""The tiling data of one candidate. The host's tiling code is not run: the candidate's own text tells what is legal.

Its first lines give the size of each axis that a tile or block size splits, and comments give each buffer's bytes.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ascir_dump.expr import Bindings
from ascir_dump.interpreter.generated.errors import CodeError, KernelFaultError
from ascir_dump.interpreter.generated.language.functions import Routine
from ascir_dump.interpreter.generated.machine.core import Chip, Core
from ascir_dump.interpreter.generated.machine.tensors import BLOCK, round_up
from ascir_dump.readers.cpp.source import Candidate

_SIZE_LINE = re.compile(r" {2}(?:// )?(const \w+ (?!local_\d+_actual)\w+_(?:size|buf_num) = .*;)")
_FIELD = re.compile(r"t->(?<!\wt->)(\w+)")
_FREE = re.compile(r"_axis_size = t->(\w+);\s*const \w+ (\w+)_tail_size = (\w+) %")
_CORES = re.compile(r"= block_dim % (\w+);")
_BUFFER = re.compile(r"\.InitBuffer\(\w+, (?:(\w+), )?t->(\w+)\)")
_SCRATCH = re.compile(r"tmp_buf(?:_\d+)? = (\w+)\.Get<")
_COMPARES_ROWS = re.compile(r"CompareExtend<\w+, 2,")
_LEAST_SCRATCH = 8192  # the host raises it to that, and some routines count on it


class Split(NamedTuple):
    """A size that the host is free to choose, from 1 to `whole`."""

    field: str
    whole: int
    is_block: bool
    """It counts the trips of a core. Any other is a tile size."""


Chooser = Callable[[Split], int]


class Tiling(NamedTuple):
    fields: dict[str, Any]
    """The candidate's struct."""
    splits: list[Split]
    ub_bytes: int
    partial_results: int | None
    """Of phase 1 of a multi-core reduce: the rows that phase 2 gets."""

    @property
    def cores(self) -> int:
        return int(self.fields["block_dim"])

    @property
    def chosen(self) -> dict[str, int]:
        return {split.field: self.fields[split.field] for split in self.splits}


class _Asking(dict[str, int]):
    """Tiling data that gets each missing field when it is first read."""

    def __init__(self, given: Bindings, ask: Callable[[str], int]) -> None:
        super().__init__(given)
        self.ask = ask

    def __missing__(self, field: str) -> int:
        self[field] = self.ask(field)
        return self[field]


class Sizer:
    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        function = candidate.function
        self._free = {field: (axis, whole) for field, axis, whole in _FREE.findall(function.text)}
        self._cores = _CORES.search(function.text)
        self._buffers = _BUFFER.findall(function.text)
        self._scratch = {f"{name}_size" for name in _SCRATCH.findall(function.text)}
        self._routine: Routine | None = None
        self.fields = dict.fromkeys(_FIELD.findall(function.text))
        """Those that it reads."""
        self.reduces = " Reduce" in function.text or " ArgMax" in function.text
        self.compares_rows = bool(_COMPARES_ROWS.search(function.text))

    def _sizes(self) -> Routine:
        """The lines that work out sizes, with the comments among them, as a function of their own."""
        if self._routine is None:
            function = self.candidate.function
            kept = (found[1] if (found := _SIZE_LINE.match(line)) else "" for line in function.text.split("\n")[1:])
            text = "\n".join(["void sizes(const Tiling *t) {", *kept]) + "}"
            self._routine = Routine(function._replace(text=text), {})
        return self._routine

    def tiling(self, given: Bindings, choose: Chooser) -> Tiling:
        """`given` has the shape's symbols, and any fields that are not to be chosen or worked out."""

        def ask(field: str) -> int:
            if field not in self._free:
                raise CodeError(f"the size {field} has no value")
            return choose(split(field))

        def split(field: str) -> Split:
            axis, whole = self._free[field]
            return Split(field, max(frame[whole], 1), axis.endswith("b"))

        fields = _Asking(given, ask)
        try:
            frame = self._sizes().frame(Core(Chip("", {}, most_steps=10**6), 0), [fields])
            self._sizes().run(frame)
            splits = list(map(split, self._free))
            cores = frame[self._cores[1]] if self._cores else 1
        except KernelFaultError as error:
            raise CodeError(f"we cannot work out its sizes: {error}", error.line) from None
        except KeyError as error:
            raise CodeError(f"we cannot work out {error.args[0]}", self.candidate.function.line) from None
        found: dict[str, Any] = {"block_dim": cores, **fields, "tiling_key": self.candidate.case}
        found |= {name: None for name in self.fields if "_tilingData_" in name}
        ub_bytes = 0
        for slots, field in self._buffers:
            if field not in found:
                if field not in frame:
                    raise CodeError(f"no comment gives the size {field}", self.candidate.function.line)
                found[field] = max(round_up(frame[field], BLOCK), _LEAST_SCRATCH if field in self._scratch else 0)
            ub_bytes += found[field] * frame.get(slots, 1)
        if lacking := [name for name in self.fields if name not in found and name != "ub_size"]:
            raise CodeError(f"the size {lacking[0]} has no value", self.candidate.function.line)
        partial = next((frame[name] for name in frame if name.endswith("TT_loop_size")), None)
        return Tiling(found, splits, ub_bytes, partial)
