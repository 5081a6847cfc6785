"""Match the launches of a log to a kernel's final dumps: cases go by position, and the logged UB bytes confirm it."""

import copy
import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from itertools import pairwise

from ascir_dump.analysis.bindings import amount
from ascir_dump.analysis.feasibility import tile_symbols
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.schedules import schedule_results
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings, substitute
from ascir_dump.launches.logfile import TilingLog
from ascir_dump.launches.messages import Case, GroupId, LoggedLaunch, Solve
from ascir_dump.launches.plan import Plan, Sizing, assumptions, open_sizes, sized, too_many_cores
from ascir_dump.launches.sources import Source
from ascir_dump.model.chips import CHIPS, TILING_MARGIN, Chip, Target
from ascir_dump.model.names import PHASE_2_SIZES, is_fused_kernel, normal_name, short_name
from ascir_dump.words import listing


class OtherCompileError(InputError):
    """A launch that these dumps cannot have made."""


def logged_plans(
    compile: Compile, log: TilingLog, others: Collection[str], given: Bindings, target: Target, most: int
) -> list[Plan]:
    """One for each distinct launch of the kernel. `others` are the names of all the kernels that the user gave."""
    if not compile.finals:
        return []

    @cache
    def plans(kernel: str) -> list[Plan]:
        launches, found, refusals = log.launches[kernel], [], []
        for launch in launches[:most]:
            try:
                found.append(matched(compile, launch, given, target))
            except OtherCompileError as error:
                if launch.known_shape or not given:
                    raise
                refusals.append(error)  # it names no shape, and may be of another than the given one
        if not found:
            raise refusals[0]
        found[-1].left_out = log.left_out.get(kernel, 0) + len(launches[most:])
        return found

    if (named := name_in_log(compile, log)) is not None:
        return plans(named)

    # A folder may have been renamed. Two names that a front end has given, though, are two kernels.
    strangers = [
        k for k in log.launches if k not in others and not (is_fused_kernel(k) and is_fused_kernel(compile.name))
    ]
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
    names = {compile.name, os.path.basename(os.path.abspath(compile.files.folder)), *compile.files.graphs}
    normal = set(map(normal_name, names))
    return next((kernel for kernel in log.launches if normal_name(kernel) in normal), None)


def matched(compile: Compile, launch: LoggedLaunch, given: Bindings, target: Target) -> Plan:
    return _Matcher(compile, launch, given, target).plan()


def _is_confirmed(plans: list[Plan]) -> bool:
    return any(s.solve and "ub_size" in s.solve.values for plan in plans for s in plan.sizings.values())


def _may_be_its_name(compile: Compile, kernel: str, plans: list[Plan]) -> bool:
    """A failed launch has no UB bytes that could tell it from another kernel's, so its name has to be near."""
    near = normal_name(kernel) in normal_name(os.path.abspath(compile.files.folder))
    return near or _is_confirmed(plans) or all(plan.outcome != "failed" for plan in plans)


class _Matcher:
    def __init__(self, compile: Compile, launch: LoggedLaunch, given: Bindings, target: Target) -> None:
        self.compile = compile
        self.source: Source = "log" if launch.line else "source"
        self.results = schedule_results(compile)
        self.target, self.chip = target, _chip(launch, compile.arch, target)
        self.groups: dict[GroupId, list[CompileDump]] = {}
        for result in self.results:
            position = [other for other in self.results if other.subkernel == result.subkernel].index(result)
            for number, group in enumerate(result.groups):
                self.groups[GroupId(result.subkernel, position, number)] = group.candidates
        self.launch = launch = self._with_silent_groups(launch)
        symbols, tiles = compile.symbols, {name for dump in compile.finals for name in tile_symbols(dump.facts)}
        known = {**given, **launch.known_shape}
        self.shape = {name: known[name] for name in symbols if name in known and name not in {*tiles, *PHASE_2_SIZES}}

    def _with_silent_groups(self, launch: LoggedLaunch) -> LoggedLaunch:
        """A group that shares its neighbour's solver has no `[PROF]` line, so a log of only those never names it."""
        if launch.started or launch.shape:
            return launch
        launch = copy.deepcopy(launch)
        for earlier, group in pairwise(self.groups):
            chosen = earlier[:2] == group[:2] and launch.results.get(group.subkernel) == group.result
            if chosen and not any(case.group == group for case in launch.solves):
                ours, theirs = ([[n.op for n in d.facts.nodes] for d in self.groups[g]] for g in (group, earlier))
                if ours == theirs:
                    launch.share(group, launch.shared.get(earlier, earlier))
        return launch

    def _mismatch(self, problem: str) -> OtherCompileError:
        text = f"this launch of {self.launch.kernel} is not from the compile in {self.compile.files.folder or '.'}"
        return OtherCompileError(f"{text}: {problem}", self.launch.line, self.launch.file)

    def _dump(self, case: Case) -> CompileDump:
        candidates = self.groups.get(case.group, [])
        if case.position >= len(candidates):
            place = f"case {case.position} of result {case.group.result}, group {case.group.group}"
            raise self._mismatch(f"it has a {place}, and the dumps have no such candidate")
        return candidates[case.position]

    def plan(self) -> Plan:
        launch = self.launch
        refuse_if_mixed_up(launch)
        if unknown := [name for name in launch.shape if name not in self.compile.symbols]:
            raise self._mismatch(f"the dumps have no size {unknown[0]}")
        plan = Plan(self.shape, self.chip, self.results, {}, launch)
        for case in launch.preferred_last:
            dump, solve = self._dump(case), launch.solves[case]
            if earlier := launch.shared.get(case.group):
                solve = solve.renamed(
                    tile_symbols(self._dump(case._replace(group=earlier)).facts), tile_symbols(dump.facts)
                )
            if sizing := self._confirmed(dump, solve):
                plan.sizings[dump] = sizing
        failures = {self._dump(case): reason for case, reason in launch.failures.items()}
        for group, candidates in self.groups.items():
            for position, dump in enumerate(candidates):
                if dump not in plan.sizings:
                    plan.sizings[dump] = self._unsolved(dump, Case(group, position), failures.get(dump))
        winners = self._winners()
        if winners and all(plan.sizings[dump].source for dump in winners):
            plan.outcome, plan.winners = "chosen", winners
            plan.lacking = [] if launch.shape or launch.from_tiling_data else open_sizes(self.compile, self.shape)
        else:
            plan.outcome = "failed" if launch.failures and launch.ended and not winners else "cut off"
        if launch.started and launch.ended:
            self._refuse_another_kernels(plan)
        logged = Target(self.chip.arch, self.chip.ub_bytes, self.chip.cores)
        for option, given, own in zip(("--arch", "--ub-size", "--cores"), self.target, logged, strict=True):
            if given not in (None, own):
                plan.notes.append(f"{option} {given} is not used: the {self.source} says {own}")
        if launch.cores is None:
            arch = self.chip.arch if launch.ub_limit else self.target.arch
            plan.notes += assumptions(self.compile, self.target._replace(arch=arch))
        if launch.line and launch.kernel != self.compile.name:
            plan.notes.append(f"the log calls this kernel {launch.kernel}")
        return plan

    def _refuse_another_kernels(self, plan: Plan) -> None:
        """A launch that is whole, and has no UB bytes to be checked by, must still make sense for these dumps."""
        if self.launch.solves and (lacking := open_sizes(self.compile, self.shape)) and self.launch.ub_limit:
            raise self._mismatch(f"it gives no {lacking[0]}")
        if plan.outcome == "cut off" and len(self.groups) > 1 and set(self.launch.winners) == {GroupId(0, 0, 0)}:
            raise self._mismatch("it has one group, and the dumps have several")
        too_large = {dump for dump, sizing in plan.sizings.items() if sizing.missing_bytes}
        if plan.outcome == "failed" and not too_large and "cores" not in self.launch.failures.values():
            raise self._mismatch("its tiling failed, and every candidate in the dumps fits")

    def _confirmed(self, dump: CompileDump, solve: Solve) -> Sizing | None:
        """None if its lines are not all there."""
        facts, values = dump.facts, solve.values
        tiles = tile_symbols(facts)
        if not all(name in values for name in tiles):
            if strange := [name for name, n in solve.sizes.items() if n and name not in (*tiles, *PHASE_2_SIZES)]:
                raise self._mismatch(f"{short_name(dump.name)} has no size {strange[0]}")
            return None
        sizes = {name: values[name] for name in (*tiles, *PHASE_2_SIZES) if name in values and name in facts.symbols}
        if zeros := self.launch.zero_sizes(solve, sizes):
            return Sizing(sizes, self.source, True, solve=solve, zeros=zeros)
        ours, theirs = amount(substitute(facts.budget.total, self.shape | sizes)), values.get("ub_size")
        if ours is not None and not facts.cube_tiled and theirs not in (None, ours, ours - facts.budget.cast_blocks):
            raise self._mismatch(f"it logs {theirs:,} B of UB for {short_name(dump.name)}, whose dump needs {ours:,} B")
        if not self.launch.known_shape and "block_dim" in values:
            self._confirm_cores(dump, sizes, values["block_dim"])
        return Sizing(sizes, self.source, True, solve=solve)

    def _confirm_cores(self, dump: CompileDump, sizes: Bindings, logged: int) -> None:
        """Where the shape is the user's word, and not the log's."""
        for axis in dump.facts.axes.of_type("block_outer") if self.shape else ():
            if (ours := axis.size.at({**self.shape, **sizes}).whole) not in (None, logged):
                raise self._mismatch(f"it logs {logged} cores for {short_name(dump.name)}, and this shape needs {ours}")

    def _unsolved(self, dump: CompileDump, case: Case, failure: str | None) -> Sizing:
        own = sized(dump, self.shape, self.chip, doubt="it has no sizes in the log")
        if own.fits is False:
            return own
        if failure:
            return too_many_cores(self.chip) if failure == "cores" else Sizing(fits=False, remark="the solver failed")
        if self.source == "source":
            return Sizing(fits=own.fits, remark="not chosen")
        scores = [score for other, score in self.launch.scores.items() if other.group == case.group]
        outscored = self.launch.scores.get(case, 0) < max(scores, default=0)
        return Sizing(
            fits=own.fits, remark="not solved, as another has a higher score" if outscored else "not in the log"
        )

    def _winners(self) -> list[CompileDump]:
        """A kernel with one result of one group logs no choice of a result."""
        winners = []
        for subkernel in dict.fromkeys(group.subkernel for group in self.groups):
            own = [group for group in self.groups if group.subkernel == subkernel]
            result = self.launch.results.get(subkernel, 0 if len(own) == 1 else None)
            groups = [group for group in own if group.result == result]
            if result is not None and not groups:
                raise self._mismatch(f"it chooses result {result}, and the dumps have no such result")
            if not groups or not all(group in self.launch.winners for group in groups):
                return []
            winners += [self._dump(self.launch.winners[group]) for group in groups]
        return winners


def refuse_if_mixed_up(launch: LoggedLaunch) -> None:
    if launch.mixed_up:
        problem = f"two launches of {launch.kernel} are mixed up here, and the lines do not name their threads"
        raise InputError(problem, launch.line, launch.file)


def arch_by_ub(launch: LoggedLaunch) -> str | None:
    return next((chip.arch for chip in CHIPS.values() if chip.ub_bytes - TILING_MARGIN == launch.ub_limit), None)


def _chip(launch: LoggedLaunch, arch: str | None, target: Target) -> Chip:
    """The log gives the UB size and the cores, and the UB size tells the arch. Options fill in what it lacks."""
    ub, by_size = launch.ub_limit and launch.ub_limit + TILING_MARGIN, arch_by_ub(launch)
    chip = (Target(cores=target.cores) if by_size else target).chips(arch or by_size)[0]
    return chip._replace(ub_bytes=ub or chip.ub_bytes, cores=launch.cores or chip.cores)
