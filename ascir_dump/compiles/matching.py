"""Match the launches of a log to a kernel's candidates: cases go by position, and the logged UB bytes confirm it."""

import copy
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise, starmap

from ascir_dump.analysis.bindings import amount
from ascir_dump.analysis.feasibility import tile_symbols
from ascir_dump.compiles.code_files import names_in_code
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.launch import Candidate, Launch, Source
from ascir_dump.compiles.schedules import candidate_ids, schedule_results
from ascir_dump.compiles.solver import assumptions, open_sizes, sized, too_many_cores
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings, substitute
from ascir_dump.model import CHIPS, TILING_MARGIN, Target
from ascir_dump.model.names import PHASE_2_SIZES, is_fused_kernel, normal_name, plain_spelling, short_name
from ascir_dump.readers.cpp.source import KernelSource, constant_tiling
from ascir_dump.readers.tiling_log.launches import TilingLog
from ascir_dump.readers.tiling_log.messages import GroupId, LoggedCase, LoggedLaunch, Solve
from ascir_dump.words import listing


class OtherCompileError(InputError):
    """A launch that this kernel cannot have made."""


def candidates_in_dumps(compile: Compile) -> list[Candidate]:
    ids, results, found = candidate_ids(compile), schedule_results(compile), []
    for result in results:
        position = [other for other in results if other.subkernel == result.subkernel].index(result)
        for number, group in enumerate(result.groups):
            for case, dump in enumerate(group.candidates):
                place = LoggedCase(GroupId(result.subkernel, position, number), case)
                found.append(Candidate(str(ids[dump]), place, dump, tile_symbols(dump.facts)))
    return found


def candidates_in_code(source: KernelSource) -> list[Candidate]:
    """Lists the candidates of the C++. A log knows them by the keys that the entry tests."""
    keys = source.keys.items()
    return [Candidate(f.id, LoggedCase(GroupId(0, r, f.group), case), None, f.size_names) for f, (r, case) in keys]


def static_launch(source: KernelSource) -> LoggedLaunch | None:
    """Gives the one launch of a kernel with constant tiling data, as a log would tell it."""
    by_id = {winner.id: fields for winner, fields in constant_tiling(source).winners.items()}
    launch = LoggedLaunch(source.name, source.file, line=None)
    for candidate in candidates_in_code(source):
        if fields := by_id.get(candidate.id):
            sizes = {*candidate.size_names, "block_dim", *(name for name in fields if "_org_" in name)}
            launch.take_tiling_data(candidate.case, {name: n for name, n in fields.items() if name in sizes})
    if len(by_id) == 1:  # with several groups, it may be the index of a core
        launch.ub_limit = next(iter(by_id.values())).get("ub_size")
    return launch if by_id else None


def winners(launch: LoggedLaunch, groups: Collection[GroupId]) -> list[LoggedCase]:
    """The case that each group of the chosen results has chosen. Empty unless the launch has made all its choices.

    Where there is only one result, its choice is not logged.
    """
    found = []
    for subkernel in dict.fromkeys(group.subkernel for group in groups):
        its = [group for group in groups if group.subkernel == subkernel]
        result = launch.results.get(subkernel, None if any(group.result for group in its) else 0)
        chosen = [launch.winners.get(group) for group in its if group.result == result]
        if not chosen or not all(case in launch.solves for case in chosen):
            return []
        found += list(filter(None, chosen))
    return found


def logged_launches(usual: Launch, candidates: list[Candidate], log: TilingLog, most: int) -> list[Launch]:
    """Finds the kernel in a log, by its name or else by its sizes, and gives each distinct launch."""
    compile, others = usual.compile, log.kernels

    @cache
    def plans(kernel: str) -> list[Launch]:
        launches, found, refusals = log.launches[kernel], [], []
        for launch in launches[:most]:
            try:
                found.append(matched(usual, candidates, launch))
            except OtherCompileError as error:
                if launch.known_shape or not usual.given:
                    raise
                refusals.append(error)  # it names no shape, and may be of another than the given one
        if not found:
            raise refusals[0]
        found[-1].left_out = log.left_out.get(kernel, 0) + len(launches[most:])
        return found

    if (named := name_in_log(compile, log)) is not None:
        return plans(named)
    if not compile.finals:
        return []

    # A folder may have been renamed. Two names that a front end has given, though, are two kernels.
    unclaimed = (kernel for kernel in log.launches if kernel not in others)
    strangers = [kernel for kernel in unclaimed if not (is_fused_kernel(kernel) and is_fused_kernel(compile.name))]
    if len(strangers) == len(others) == 1 and _may_be_its_name(compile, strangers[0], plans(strangers[0])):
        return plans(strangers[0])
    matches = []
    for kernel in strangers:
        with suppress(OtherCompileError):
            if _is_confirmed(plans(kernel)):
                matches.append(kernel)
    if len(matches) > 1:
        problem = f"no kernel in it is named {compile.name}, and several match its dumps ({listing(matches, 3)})"
        raise InputError(f"{problem}: give the kernel's folder its name", file=log.file)
    return plans(matches[0]) if matches else []


def name_in_log(compile: Compile, log: TilingLog) -> str | None:
    if compile.name in log.launches:
        return compile.name
    names = {compile.name, os.path.basename(os.path.abspath(compile.files.folder)), *compile.files.graphs}
    normal, in_code = set(map(normal_name, names)), names_in_code(compile.name, *(root.name for root in compile.roots))
    exact = (kernel for kernel in log.launches if normal_name(kernel) in normal)
    as_the_code = (kernel for kernel in log.launches if not compile.finals and plain_spelling(kernel) in in_code)
    return next(exact, None) or next(as_the_code, None)


def matched(usual: Launch, candidates: list[Candidate], launch: LoggedLaunch) -> Launch:
    if launch.mixed_up:
        problem = f"two launches of {launch.kernel} are mixed up here, and the lines do not name their threads"
        raise InputError(problem, launch.line, launch.file)
    matcher = _Matcher(usual, candidates, launch)
    return matcher.with_dumps() if usual.compile.finals else matcher.without_dumps()


def _is_confirmed(plans: list[Launch]) -> bool:
    return any(c.solve and "ub_size" in c.solve.values for plan in plans for c in plan.candidates)


def _may_be_its_name(compile: Compile, kernel: str, plans: list[Launch]) -> bool:
    """Whether a log's kernel may be this one. A failed launch has no UB bytes to show it, so its name must be near."""
    near = normal_name(kernel) in normal_name(os.path.abspath(compile.files.folder))
    return near or _is_confirmed(plans) or all(plan.outcome != "failed" for plan in plans)


class _Matcher:
    def __init__(self, usual: Launch, candidates: list[Candidate], launch: LoggedLaunch) -> None:
        self.usual, self.compile = usual, usual.compile
        self.source: Source = "log" if launch.line else "source"
        self.candidates = {candidate.case: candidate for candidate in candidates}
        self.groups = dict.fromkeys(case.group for case in self.candidates)
        self.launch = self._with_silent_groups(launch) if self.compile.finals else launch
        is_whole_ub = any(chip.ub_bytes == launch.ub_limit for chip in CHIPS.values())  # a bug of some compilers
        self.ub_size = launch.ub_limit and launch.ub_limit + (0 if is_whole_ub else TILING_MARGIN)
        self.arch = next((chip.arch for chip in CHIPS.values() if chip.ub_bytes == self.ub_size), None)
        """The log gives the UB size and the cores, and the UB size tells the arch. Options fill in what it lacks."""
        target = Target(cores=usual.target.cores) if self.arch else usual.target
        chip = target.chips(self.compile.arch or self.arch)[0]
        self.chip = chip._replace(ub_bytes=self.ub_size or chip.ub_bytes, cores=launch.cores or chip.cores)
        known = {**usual.given, **launch.known_shape}
        tiles = {*PHASE_2_SIZES, *(name for candidate in candidates for name in candidate.size_names)}
        self.shape = {name: known[name] for name in self.compile.symbols if name in known and name not in tiles}

    def _with_silent_groups(self, launch: LoggedLaunch) -> LoggedLaunch:
        """Adds each group that shares its neighbour's solver. It has no `[PROF]` line, so such a log never names it."""
        if launch.started or launch.shape:
            return launch

        def ops(group: GroupId) -> list[list[str]]:
            finals = (each.final for case, each in self.candidates.items() if case.group == group)
            return [[node.op for node in final.facts.nodes] for final in finals if final]

        launch = copy.deepcopy(launch)
        for earlier, group in pairwise(self.groups):
            chosen = earlier[:2] == group[:2] and launch.results.get(group.subkernel) == group.result
            if chosen and not any(case.group == group for case in launch.solves) and ops(group) == ops(earlier):
                launch.share(group, launch.shared.get(earlier, earlier))
        return launch

    def _mismatch(self, problem: str) -> OtherCompileError:
        text = f"this launch of {self.launch.kernel} is not from the compile in {self.compile.files.folder or '.'}"
        return OtherCompileError(f"{text}: {problem}", self.launch.line, self.launch.file)

    def _candidate(self, case: LoggedCase) -> Candidate:
        """Finds the candidate of a case. With neither dumps nor C++, it is numbered as in the log."""
        case = case._replace(second_order=False)
        if not self.groups:
            return Candidate(f"S{case.group.result}G{case.group.group}C{case.position}", case)
        if case not in self.candidates:
            place = f"case {case.position} of result {case.group.result}, group {case.group.group}"
            raise self._mismatch(f"it has a {place}, and the dumps have no such candidate")
        return self.candidates[case]

    def _solves(self) -> Iterator[tuple[Candidate, Solve]]:
        """Yields each candidate with its solve. Of two solves, the winning or else the cheaper one goes last."""
        for case in self.launch.preferred_last:
            candidate, solve = self._candidate(case), self.launch.solves[case]
            if earlier := self.launch.shared.get(case.group):
                solve = solve.renamed(self._candidate(case._replace(group=earlier)).size_names, candidate.size_names)
            yield candidate, solve

    def _decided(self, plan: Launch, candidates: dict[LoggedCase, Candidate], groups: Collection[GroupId]) -> Launch:
        chosen = [self._candidate(case).case for case in winners(self.launch, groups)]
        if chosen and all(candidates[case].source for case in chosen):
            plan.outcome = "chosen"
            candidates |= {case: replace(candidates[case], chosen=True) for case in chosen}
        else:
            plan.outcome = "failed" if self.launch.failures and self.launch.ended and not chosen else "cut off"
        plan.candidates = [candidates[case] for case in sorted(candidates)]
        return plan

    def without_dumps(self) -> Launch:
        """Gives a launch with only the candidates that the log names. Nothing can confirm their sizes."""
        launch, given, target = self.launch, self.usual.given, self.usual.target
        if self.compile.dumps and (unknown := [name for name in launch.shape if name not in self.compile.symbols]):
            raise self._mismatch(f"it has no size {unknown[0]}")
        failed = (replace(self._candidate(case), fits=False, remark="the solver failed") for case in launch.failures)
        candidates = {candidate.case: candidate for candidate in failed}
        for candidate, solve in self._solves():
            # A record's tiling data has the fields of all candidates of a group, and the losers' may be 0.
            sizes = {name: n for name, n in solve.sizes.items() if n or not (launch.from_tiling_data and launch.line)}
            candidates[candidate.case] = self._solved(candidate, sizes, solve)
        named = dict.fromkeys(case.group for case in (*candidates, *launch.winners.values()))
        are_all = launch.results or ((launch.ended or not launch.started) and len(named) == 1)
        target = Target(self.arch or target.arch, self.ub_size, launch.cores or target.cores)
        plan = Launch(self.compile, given, target, launch.known_shape or dict(given), logged=launch)
        return self._decided(plan, candidates, self.groups or (named if are_all else ()))

    def _solved(self, candidate: Candidate, sizes: dict[str, int], solve: Solve) -> Candidate:
        zeros = self.launch.zero_sizes(solve, sizes)
        return replace(candidate, sizes=sizes, source=self.source, fits=True, solve=solve, zeros=zeros)

    def with_dumps(self) -> Launch:
        launch, given = self.launch, self.usual.target
        if unknown := [name for name in launch.shape if name not in self.compile.symbols]:
            raise self._mismatch(f"the dumps have no size {unknown[0]}")
        solved = {found.case: found for found in starmap(self._confirmed, self._solves()) if found}
        failures = {self._candidate(case).case: reason for case, reason in launch.failures.items()}
        for subkernel, result in launch.results.items():
            if (subkernel, 0, 0) in self.groups and (subkernel, result, 0) not in self.groups:
                raise self._mismatch(f"it chooses result {result}, and the dumps have no such result")
        candidates = {case: solved.get(case) or self._unsolved(case, failures.get(case)) for case in self.candidates}
        target = Target(self.chip.arch, self.chip.ub_bytes, self.chip.cores)
        plan = Launch(self.compile, self.usual.given, target, self.shape, logged=launch)
        if self._decided(plan, candidates, self.groups).winners and not (launch.shape or launch.from_tiling_data):
            plan.lacking = open_sizes(self.compile, self.shape)
        if launch.started and launch.ended:
            self._refuse_another_kernels(plan)
        for option, said, found in zip(("--arch", "--ub-size", "--cores"), given, target, strict=True):
            if said not in (None, found):
                plan.notes.append(f"{option} {said} is not used: the {self.source} says {found}")
        if launch.cores is None:
            plan.notes += assumptions(self.compile, given._replace(arch=target.arch) if launch.ub_limit else given)
        if launch.line and launch.kernel != self.compile.name:
            plan.notes.append(f"the log calls this kernel {launch.kernel}")
        return plan

    def _refuse_another_kernels(self, plan: Launch) -> None:
        """Refuses a complete launch that makes no sense for these dumps, where no UB bytes can show that."""
        if self.launch.solves and (lacking := open_sizes(self.compile, self.shape)) and self.launch.ub_limit:
            raise self._mismatch(f"it gives no {lacking[0]}")
        if plan.outcome == "cut off" and len(self.groups) > 1 and set(self.launch.winners) == {GroupId(0, 0, 0)}:
            raise self._mismatch("it has one group, and the dumps have several")
        too_large = any(candidate.missing_bytes for candidate in plan.candidates)
        if plan.outcome == "failed" and not too_large and "cores" not in self.launch.failures.values():
            raise self._mismatch("its tiling failed, and every candidate in the dumps fits")

    def _confirmed(self, candidate: Candidate, solve: Solve) -> Candidate | None:
        """Gives the candidate with its logged sizes, or None if its lines are not all there."""
        assert candidate.final
        dump, facts, values, tiles = candidate.final, candidate.final.facts, solve.values, candidate.size_names
        if not all(name in values for name in tiles):
            if strange := [name for name, n in solve.sizes.items() if n and name not in (*tiles, *PHASE_2_SIZES)]:
                raise self._mismatch(f"{short_name(dump.name)} has no size {strange[0]}")
            return None
        sizes = {name: values[name] for name in (*tiles, *PHASE_2_SIZES) if name in values and name in facts.symbols}
        if (solved := self._solved(candidate, sizes, solve)).zeros:
            return solved
        ours, theirs = amount(substitute(facts.budget.total, self.shape | sizes)), values.get("ub_size")
        if ours is not None and not facts.cube_tiled and theirs not in (None, ours, ours - facts.budget.cast_blocks):
            raise self._mismatch(f"it logs {theirs:,} B of UB for {short_name(dump.name)}, whose dump needs {ours:,} B")
        if not self.launch.known_shape and "block_dim" in values:
            self._confirm_cores(dump, sizes, values["block_dim"])
        return solved

    def _confirm_cores(self, dump: CompileDump, sizes: Bindings, logged: int) -> None:
        """Checks the logged number of cores against a shape that the user has given, and not the log."""
        for axis in dump.facts.axes.of_type("block_outer") if self.shape else ():
            if (ours := axis.size.at({**self.shape, **sizes}).as_int) not in (None, logged):
                raise self._mismatch(f"it logs {logged} cores for {short_name(dump.name)}, and this shape needs {ours}")

    def _unsolved(self, case: LoggedCase, failure: str | None) -> Candidate:
        candidate = self.candidates[case]
        largest = sized(candidate, self.shape, self.chip, doubt="it has no sizes in the log")
        if largest.fits is False:
            return largest
        if failure:
            remark = too_many_cores(self.chip) if failure == "cores" else "the solver failed"
            return replace(candidate, fits=False, remark=remark)
        scores = [score for other, score in self.launch.scores.items() if other.group == case.group]
        is_outscored = self.launch.scores.get(case, 0) < max(scores, default=0)
        remark = "not solved, as another has a higher score" if is_outscored else "not in the log"
        return replace(candidate, fits=largest.fits, remark=remark if self.source == "log" else "not chosen")
