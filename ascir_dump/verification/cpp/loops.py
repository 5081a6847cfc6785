"""Find a loop of the C++ that makes another number of trips than its axis needs."""

from ascir_dump.compiles import Finding
from ascir_dump.engines import Listener
from ascir_dump.engines.cpp.machine.core import Frame
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.source import KernelSource
from ascir_dump.words import count


class LoopCounts(Listener):
    def __init__(self, source: KernelSource) -> None:
        statements = (statement for own in source.candidates for statement in own.function.statements)
        declared = ((line, action.what) for line, action in statements if isinstance(action.what, syntax.Declaration))
        counts = ((line, own.name) for line, own in declared if own.name.endswith("_loop_size"))
        self._axes = {line: name.removesuffix("_loop_size") for line, name in counts}
        self._last = 0
        self.wrong: Finding[str] | None = None
        """The first count that its axis does not have."""
        self.around: dict[int, str] = {}
        """For each line that has run, the innermost loop around it."""

    def on_statement(self, frame: Frame) -> None:
        axis, line = self._axes.get(self._last, ""), self._last
        self._last, trips = frame.core.line, frame.get(f"{axis}_loop_size")
        if trips is not None and self.wrong is None and (needed := _needed(axis, frame)) not in (None, trips):
            problem = f"the loop over {axis} makes {count(trips, 'trip')} and needs {needed:,}"
            self.wrong = Finding((), problem, line=line)
        if self._last not in self.around:
            loops = (
                f"{name} of {count(frame[f'{name}_loop_size'], 'trip')}"
                for name in reversed(frame)
                if f"{name}_loop_size" in frame
            )
            self.around[self._last] = next(loops, "")


def _needed(axis: str, frame: Frame) -> int | None:
    """The outer half of a split, such as z0T, takes as many trips as its inner half needs to cover their parent."""
    whole, piece = frame.get(f"{axis[:-1]}_loop_size"), frame.get(f"{axis[:-1]}{axis[-1].lower()}_axis_size")
    if axis[-1] in "TB":
        return -(-whole // piece) if whole and piece and f"{axis}_tail_size" not in frame else None
    return frame.get(f"{axis}_actual_size")
