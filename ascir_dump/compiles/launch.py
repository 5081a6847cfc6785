"""A kernel at one shape: its candidates, the sizes of each, and which of them run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.schedules import ScheduleResult, can_run, schedule_results
from ascir_dump.expr import Bindings
from ascir_dump.model import Chip, Target
from ascir_dump.words import count

if TYPE_CHECKING:
    from ascir_dump.readers.tiling_log.messages import LoggedCase, LoggedLaunch, Solve

Source = Literal["log", "source", "predicted", "either", "largest", "set"]
"""How the sizes of a candidate came to be known."""
LaunchOutcome = Literal["chosen", "failed", "cut off"]


@dataclass(frozen=True)
class Candidate:
    """One way to run a group. Its final dump tells of it, or else the C++, or else a log."""

    id: str
    case: "LoggedCase"
    """Its position, by which a log knows it."""
    final: CompileDump | None = None
    size_names: Sequence[str] = ()
    sizes: dict[str, int] = field(default_factory=dict)
    """Its sizes in one launch, without the shape. Those of phase 2 include what it takes from phase 1."""
    source: Source | None = None
    fits: bool | None = None
    chosen: bool = False
    remark: str | None = None
    """Why it has no sizes, or none that are predicted."""
    missing_bytes: int | None = None
    solve: "Solve | None" = None
    alternatives: list[dict[str, int]] = field(default_factory=list)
    """The solver's other solutions, where the cost model picks among several."""
    zeros: list[str] = field(default_factory=list)
    """The sizes that the tiling code has set to 0."""


@dataclass
class Launch:
    """A kernel at one shape. With no candidates, it is just what the user has said of the sizes and the chip."""

    compile: Compile
    given: Bindings
    target: Target
    shape: dict[str, int] = field(default_factory=dict)
    candidates: list[Candidate] = field(default_factory=list)
    logged: "LoggedLaunch | None" = None
    outcome: LaunchOutcome | None = None
    notes: list[str] = field(default_factory=list)
    left_out: int = 0
    """How many launches of the log came after it, if it is the last that is taken."""
    lacking: list[str] = field(default_factory=list)
    """The sizes of the shape that a log with its choice does not give."""

    @property
    def bindings(self) -> Bindings:
        """Its shape, and all that the user has set."""
        return {**self.shape, **self.given}

    def chips(self, dump: CompileDump | None = None) -> list[Chip]:
        return self.target.chips(self.compile.arch_of(dump) if dump else self.compile.arch)

    @property
    def winners(self) -> list[Candidate]:
        """The candidates that run. With no log, one is sure to if no other fits."""
        if self.logged:
            return [candidate for candidate in self.candidates if candidate.chosen]
        left = [candidate for candidate in self.candidates if candidate.fits is not False]
        if len(left) != 1 or left[0].source not in ("predicted", "set"):
            return []
        return left if can_run(self.results, lambda dump: dump is left[0].final) else []

    @property
    def winning_dumps(self) -> list[CompileDump]:
        return [winner.final for winner in self.winners if winner.final]

    def candidate_of(self, dump: CompileDump) -> Candidate | None:
        """Finds whose sizes a dump has: an earlier stage those of a final graph from it, and a body its caller's."""
        finals = (dump.parent if dump.is_body and dump.parent else dump).finals if self.candidates else []
        found = [candidate for final in finals for candidate in self.candidates if candidate.final is final]
        return next((candidate for candidate in sorted(found, key=lambda c: not c.chosen) if candidate.source), None)

    def sizes(self, dump: CompileDump) -> Bindings:
        return {**candidate.sizes, **self.bindings} if (candidate := self.candidate_of(dump)) else self.bindings

    @property
    def is_complete(self) -> bool:
        return self.outcome != "cut off" and not self.lacking

    @property
    def omissions(self) -> list[str]:
        """A sentence for each part of it that no command can judge."""
        launch = f"the launch at line {self.logged and self.logged.line}"
        reasons = [f"{launch} is cut off"] if self.outcome == "cut off" else []
        if self.lacking:
            reasons.append(f"{launch} does not give its shape: add {set_hint(self.lacking)}")
        if zeros := [name for winner in self.winners for name in winner.zeros]:
            reasons.append(f"{launch} has {zeros[0]}=0, a fault that `tiling` shows")
        return reasons + self.later_launches

    @property
    def later_launches(self) -> list[str]:
        later = count(self.left_out, "later launch at another shape is", "later launches at other shapes are")
        return [f"{later} left out: pick with --set"] if self.left_out else []

    @cached_property
    def results(self) -> list[ScheduleResult]:
        return schedule_results(self.compile)

    def side_by_side(self, result: ScheduleResult) -> bool:
        """Whether its groups share the cores, and do not run in turn."""
        return len(result.groups) > 1 and not any(other.uses_workspace for other in self.results)
