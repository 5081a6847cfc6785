"""The sizes of each candidate at one shape, as far as the dumps settle them."""

from collections.abc import Iterable
from dataclasses import replace

from ascir_dump.analysis.feasibility import phase_2_sizes, shape_symbols, tile_symbols
from ascir_dump.compiles.compile import Compile
from ascir_dump.expr import Bindings
from ascir_dump.launches.launch import Candidate, Launch
from ascir_dump.launches.solver import NoSizesError, Solver
from ascir_dump.model.chips import Chip, Target
from ascir_dump.model.names import PHASE_2_SIZES


def open_sizes(compile: Compile, given: Bindings) -> list[str]:
    """The sizes of the shape that the candidates use, and that are not given."""
    used = {name for dump in compile.finals for size in dump.facts.sizes for name in size.symbols}
    names = dict.fromkeys(name for dump in compile.finals for name in shape_symbols(dump.facts))
    return [name for name in names if name in used and name not in given and name not in PHASE_2_SIZES]


def planned(usual: Launch, candidates: list[Candidate]) -> Launch:
    """Which candidate wins is a matter of the cost model, and is left open."""
    compile, given, (chip, *other_chips) = usual.compile, usual.given, usual.chips()
    shape = {name for dump in compile.finals for name in shape_symbols(dump.facts)}.difference(PHASE_2_SIZES)
    by_final = {candidate.final: candidate for candidate in candidates}
    for result in usual.results:
        doubt = "the chip is not known" if other_chips and compile.likely_arch is None else None
        if usual.side_by_side(result):
            doubt = "its groups run side by side, so its sizes depend on which of the others win"
        for group in result.writers_first:
            writers = (by_final[dump] for writer in result.writers_of(group) for dump in writer.candidates)
            inputs, guess = _with_phase_1(writers, given)
            for dump in group.candidates:
                by_final[dump] = _one_of([sized(by_final[dump], sizes, chip, doubt or guess) for sizes in inputs])
    own, notes = {name: given[name] for name in given if name in shape}, assumptions(compile, usual.target)
    return replace(usual, shape=own, candidates=list(by_final.values()), notes=notes)


def assumptions(compile: Compile, target: Target) -> list[str]:
    """What is taken for granted of the chip."""
    chip, *others = target.chips(compile.arch)
    why = "it has no BeforePartition dump" if compile.likely_arch else "the dumps do not show their chip"
    notes = [f"arch {chip.arch} is assumed, as {why}; give --arch for another"] if others else []
    if target.cores is None:
        notes.append(f"{chip.cores} cores are assumed, the most that arch {chip.arch} has; give --cores for fewer")
    return notes


def _with_phase_1(writers: Iterable[Candidate], given: Bindings) -> tuple[list[Bindings], str | None]:
    """The given sizes with those that follow from each solution of phase 1; and why these are not sure."""
    if all(name in given for name in PHASE_2_SIZES):
        return [given], None
    inputs: list[Bindings] = []
    doubt = None
    for writer in writers:
        if writer.final is None or not writer.final.facts.axes.partial_results:
            continue
        if writer.source and writer.fits:
            solutions = (writer.sizes, *writer.alternatives)
            inputs += [{**phase_2_sizes(writer.final.facts, {**given, **sizes}), **given} for sizes in solutions]
        if writer.fits is not False and writer.source in (None, "largest"):
            doubt = "its input follows from the sizes of phase 1, which are not known"
    return inputs or [given], doubt


def _one_of(sizings: list[Candidate]) -> Candidate:
    """Joins the sizes that one candidate has for each input that it may get."""
    first = sizings[0]
    if first.source != "predicted":
        return first
    if any(sizing.source != "predicted" for sizing in sizings):
        remark = "whether it fits depends on which solution of phase 1 wins"
        return replace(first, sizes={}, source=None, fits=None, remark=remark)
    return _predicted(first, [sizing.sizes for sizing in sizings])


def _predicted(candidate: Candidate, solutions: list[dict[str, int]]) -> Candidate:
    first, *others = (sizes for position, sizes in enumerate(solutions) if sizes not in solutions[:position])
    return replace(candidate, sizes=first, source="either" if others else "predicted", fits=True, alternatives=others)


def sized(candidate: Candidate, given: Bindings, chip: Chip, doubt: str | None) -> Candidate:
    assert candidate.final
    facts = candidate.final.facts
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
            candidate = replace(candidate, sizes=own, source="set") if all_set else candidate
            return replace(candidate, fits=False, remark=remark, missing_bytes=missing)
        if all_set:
            return replace(candidate, sizes=own, source="set", fits=True)
        if doubt := doubt or solver.why_not_predicted:
            return replace(candidate, sizes=solver.largest() | own, source="largest", fits=True, remark=doubt)
        if solutions := solver.predicted():
            return _predicted(candidate, [sizes | own for sizes in solutions])
        return replace(candidate, fits=False, remark=too_many_cores(chip))
    except NoSizesError as error:
        return replace(candidate, remark=str(error))


def too_many_cores(chip: Chip) -> str:
    return f"the solver finds no sizes that keep it within {chip.cores} cores"
