"""A kernel's candidates at one shape: the sizes of each, and which of them run."""

from dataclasses import dataclass, field

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.analysis.feasibility import phase_2_sizes, shape_symbols, tile_symbols
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.schedules import Group, ScheduleResult, schedule_results
from ascir_dump.expr import Bindings
from ascir_dump.launches.messages import LoggedLaunch, Solve
from ascir_dump.launches.solver import NoSizesError, Solver
from ascir_dump.launches.sources import LaunchOutcome, Source
from ascir_dump.model.chips import Chip, Target
from ascir_dump.model.names import PHASE_2_SIZES
from ascir_dump.words import count


@dataclass
class Sizing:
    """One candidate's sizes, without the shape. Those of phase 2 include what it takes from phase 1."""

    sizes: dict[str, int] = field(default_factory=dict)
    source: Source | None = None
    fits: bool | None = None
    remark: str | None = None
    """Why it has no sizes, or none that are predicted."""
    missing_bytes: int | None = None
    solve: Solve | None = None
    alternatives: list[dict[str, int]] = field(default_factory=list)
    """The solver's other solutions, where the cost model picks among several."""
    zeros: list[str] = field(default_factory=list)
    """The sizes that the tiling code has set to 0."""


@dataclass
class Plan:
    shape: dict[str, int]
    chip: Chip
    results: list[ScheduleResult]
    sizings: dict[CompileDump, Sizing]
    logged: LoggedLaunch | None = None
    outcome: LaunchOutcome | None = None
    winners: list[CompileDump] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: int = 0
    """Of the last plan of a log: how many launches came after it."""
    lacking: list[str] = field(default_factory=list)
    """The sizes of the shape that a log with its choice does not give."""

    @property
    def omissions(self) -> list[str]:
        """What no command can judge."""
        launch = f"the launch at line {self.logged and self.logged.line}"
        own = [f"{launch} is cut off"] if self.outcome == "cut off" else []
        if self.lacking:
            own.append(f"{launch} does not give its shape: add {set_hint(self.lacking)}")
        if zeros := [name for dump in self.winners for name in self.sizings[dump].zeros]:
            own.append(f"{launch} has {zeros[0]}=0, a fault that `tiling` shows")
        return own + later_launches(self.left_out)

    @property
    def is_whole(self) -> bool:
        return self.outcome != "cut off" and not self.lacking

    def side_by_side(self, result: ScheduleResult) -> bool:
        """Whether its groups share the cores, and do not run in turn."""
        return len(result.groups) > 1 and not any(other.uses_workspace for other in self.results)


def later_launches(left_out: int) -> list[str]:
    later = count(left_out, "later launch at another shape is", "later launches at other shapes are")
    return [f"{later} left out: pick with --set"] if left_out else []


def open_sizes(compile: Compile, given: Bindings) -> list[str]:
    """The sizes of the shape that the candidates use, and that are not given."""
    used = {name for dump in compile.finals for size in dump.facts.sizes for name in size.symbols}
    names = dict.fromkeys(name for dump in compile.finals for name in shape_symbols(dump.facts))
    return [name for name in names if name in used and name not in given and name not in PHASE_2_SIZES]


def planned(compile: Compile, given: Bindings, target: Target) -> Plan:
    """From the dumps alone. Which candidate wins is a matter of the cost model, and is left open."""
    chips = target.chips(compile.arch)
    shape = {name for dump in compile.finals for name in shape_symbols(dump.facts)}.difference(PHASE_2_SIZES)
    plan = Plan({name: given[name] for name in given if name in shape}, chips[0], schedule_results(compile), {})
    sure = len(chips) == 1 or compile.likely_arch is not None
    plan.notes += assumptions(compile, target)
    for result in plan.results:
        doubt = None if sure else "the chip is not known"
        if plan.side_by_side(result):
            doubt = "its groups run side by side, so its sizes depend on which of the others win"
        for group in result.writers_first:
            inputs, guess = _with_phase_1(plan, result.writers_of(group), given)
            for dump in group.candidates:
                plan.sizings[dump] = _one_of([sized(dump, sizes, plan.chip, doubt or guess) for sizes in inputs])
    return plan


def assumptions(compile: Compile, target: Target) -> list[str]:
    """What is taken for granted of the chip."""
    chip, *others = target.chips(compile.arch)
    why = "it has no BeforePartition dump" if compile.likely_arch else "the dumps do not show their chip"
    notes = [f"arch {chip.arch} is assumed, as {why}; give --arch for another"] if others else []
    if target.cores is None:
        notes.append(f"{chip.cores} cores are assumed, the most that arch {chip.arch} has; give --cores for fewer")
    return notes


def _with_phase_1(plan: Plan, writers: list[Group], given: Bindings) -> tuple[list[Bindings], str | None]:
    """The given sizes with those that follow from each solution of phase 1; and why these are not sure."""
    if all(name in given for name in PHASE_2_SIZES):
        return [given], None
    inputs: list[Bindings] = []
    doubt = None
    for dump in (dump for group in writers for dump in group.candidates if dump.facts.axes.partial_results):
        sizing = plan.sizings.get(dump, Sizing())
        if sizing.source and sizing.fits:
            solutions = (sizing.sizes, *sizing.alternatives)
            inputs += [{**phase_2_sizes(dump.facts, {**given, **sizes}), **given} for sizes in solutions]
        if sizing.fits is not False and sizing.source in (None, "largest"):
            doubt = "its input follows from the sizes of phase 1, which are not known"
    return inputs or [given], doubt


def _one_of(sizings: list[Sizing]) -> Sizing:
    """Of one candidate, for each input that it may get."""
    first = sizings[0]
    if first.source != "predicted":
        return first
    if any(sizing.source != "predicted" for sizing in sizings):
        return Sizing(remark="whether it fits depends on which solution of phase 1 wins")
    return _predicted([sizing.sizes for sizing in sizings])


def _predicted(solutions: list[dict[str, int]]) -> Sizing:
    first, *others = (sizes for position, sizes in enumerate(solutions) if sizes not in solutions[:position])
    return Sizing(first, "either" if others else "predicted", True, alternatives=others)


def sized(dump: CompileDump, given: Bindings, chip: Chip, doubt: str | None) -> Sizing:
    facts = dump.facts
    own = {
        name: given[name] for name in (*tile_symbols(facts), *PHASE_2_SIZES) if name in given and name in facts.symbols
    }
    try:
        if lacking := [name for name in PHASE_2_SIZES if name in facts.symbols and name not in given]:
            raise NoSizesError(f"{lacking[0]} follows from phase 1, which has no sizes")
        solver = Solver(facts, given, chip)
        all_set = bool(tile_symbols(facts)) and not (solver.tiles or solver.block)
        if (missing := solver.least_bytes - solver.budget) > 0:
            at = "with these sizes" if all_set else "even with its smallest tiles"
            remark = f"it needs {missing:,} B more than the {solver.budget:,} B of UB, {at}"
            return Sizing(own if all_set else {}, "set" if all_set else None, False, remark, missing)
        if all_set:
            return Sizing(own, "set", True)
        if doubt := doubt or solver.why_not_predicted:
            return Sizing(solver.largest() | own, "largest", True, doubt)
        if solutions := solver.predicted():
            return _predicted([sizes | own for sizes in solutions])
        return too_many_cores(chip)
    except NoSizesError as error:
        return Sizing(remark=str(error))


def too_many_cores(chip: Chip) -> Sizing:
    return Sizing(fits=False, remark=f"the solver finds no sizes that keep it within {chip.cores} cores")
