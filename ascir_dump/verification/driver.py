"""Run every level on every launch of a kernel, and make the verdict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from math import prod

from ascir_dump import limits
from ascir_dump.compiles import CompileDump, Kernel, KernelFiles, Launch, Settings, Unverified
from ascir_dump.compiles.compile import WRITTEN_AT_FAILURE
from ascir_dump.compiles.programs import kernel_programs
from ascir_dump.compiles.selection import one_of_each_subkernel, pick
from ascir_dump.failures.cures import TO_CANN, TO_TORCH_NPU
from ascir_dump.verification.levels import LEVELS
from ascir_dump.verification.trial import Against, LevelResult, Trial, state_of
from ascir_dump.verification.verdicts import KernelVerdict, NumericFault, TilesTried
from ascir_dump.words import count

_MOST_TILES_TRIED = 4
_LAUNCHES_RUN = 32


def verify_kernel(kernel: Kernel, seed: int = 0, against: Against = None) -> KernelVerdict:
    """Judges a kernel. In a logged launch it judges only the candidates that ran, at the sizes that they ran with."""
    given = [dump for dump in kernel.given if kernel.settings.graph in (None, dump.name)]
    given = [] if kernel.written_at_failure else [dump for dump in given if not dump.part] or given
    logged = [launch for launch in kernel.logged(limits.LAUNCHES) if launch.winners and launch.is_complete]
    logged, every = _most_telling(logged), len(logged)
    launches = [(kernel.usual, given)] if not kernel.only_logged else [] if logged else [(kernel.usual, [])]
    is_whole = kernel.files.is_folder and kernel.settings.graph is None
    launches += [(launch, (launch.winning_dumps if is_whole and given else []) or given) for launch in logged]
    first = Trial(kernel, kernel_programs(kernel, kernel.settings.target), seed, against, *launches[0], is_first=True)
    for position, (launch, dumps) in enumerate(launches):
        replace(first, launch=launch, dumps=dumps, is_first=position == 0).judge(LEVELS)
    if len(logged) < every:
        note = f"{len(logged)} of its {every:,} logged launches were run: the others have similar candidates and tails"
        first.results["logical"].append(LevelResult(is_there=False, notes=[note], sampled=True))
    verdict = kernel_verdict(kernel, first.results, list(_gaps(kernel)), logged)
    faults = [fault if against else _with_real_tiles(fault, first, logged) for fault in verdict.faults]
    return verdict.model_copy(update={"faults": faults})


def _most_telling(launches: list[Launch]) -> list[Launch]:
    """Keeps the first and the largest launch of each kind, and then others until there are enough."""
    kinds: dict[object, list[Launch]] = {}
    for launch in launches:
        kinds.setdefault(_kind(launch), []).append(launch)
    kept = {id(alike[0]) for alike in kinds.values()}
    kept |= {id(max(alike, key=lambda launch: prod(launch.bindings.values()))) for alike in kinds.values()}
    others = [id(launch) for launch in launches if id(launch) not in kept]
    kept.update(others[: max(_LAUNCHES_RUN - len(kept), 0)])
    return [launch for launch in launches if id(launch) in kept]


def _kind(launch: Launch) -> object:
    """Gives its candidates, which tile sizes split which sizes and leave a tail, and which sizes fill whole blocks."""
    shape = _shape(launch).values()
    tiles = [size for winner in launch.winners for name, size in winner.sizes.items() if name.endswith("t_size")]
    tails = ((size > tile, size > tile > 0 and size % tile > 0) for size in shape for tile in tiles)
    return *(winner.id for winner in launch.winners), *tails, *(size % 8 == 0 for size in shape)


def _gaps(kernel: Kernel) -> Iterator[Unverified]:
    """Yields what is left out before any level sees it."""
    if kernel.written_at_failure:
        yield Unverified(file=kernel.files.folder, reason=WRITTEN_AT_FAILURE)
    for failure in kernel.files.failures[:1]:
        on_device = failure.phase == "device"
        what = "it stopped on the device" if on_device else "its compile failed, so there is no kernel to run"
        yield Unverified(file=failure.file, reason=f"{what}: `check` tells why")
    for launch in kernel.logged(limits.LAUNCHES):
        logged = launch.logged
        assert logged
        yield from (Unverified(file=logged.file, reason=reason) for reason in launch.omissions)
        if launch.outcome == "failed":
            yield Unverified(file=logged.file, reason=f"the tiling at line {logged.line} failed, so nothing ran")
    if kernel.log and kernel.only_logged and not kernel.logged(limits.LAUNCHES):
        yield Unverified(file=kernel.log.file, reason="it has no launch in the log")


def kernel_verdict(
    kernel: Kernel, by_level: Mapping[str, list[LevelResult]], gaps: list[Unverified], logged: Sequence[Launch] = ()
) -> KernelVerdict:
    """Makes the verdict. A kernel agrees only if every level that is there does, and nothing was left out."""
    results = list(chain(*by_level.values()))
    states = {level: state_of(by_level[level]) for level in by_level}
    faults: dict[object, NumericFault] = {}
    for fault in (fault for result in results for fault in result.faults):  # several launches may show one
        place = fault.file, fault.line if fault.code else None, *fault.nodes[:1]
        if place not in faults:
            faults[place] = _advised(fault, kernel)
    unverified = list(dict.fromkeys([*(entry for result in results for entry in result.unverified), *gaps]))
    if not (faults or unverified) and set(states.values()) - {"absent"} != {"agrees"}:
        unverified.append(Unverified(file=kernel.files.folder, reason="not all of it could be judged"))
    judged = {dump for result in results for dump in result.dumps}
    due = {dump for dump in kernel.examined if kernel.settings.graph in (None, dump.name)}
    parts = sum(dump.part for dump in due - judged) if any(not dump.part for dump in due) else 0
    notes = [note for result in results for note in result.notes]
    if parts:
        notes.append(f"its sub-graphs ({count(parts, 'dump')}) are not run: the first graph is the one that joins them")
    if kernel.log_problem:
        notes.append(f"a log is not used: {kernel.log_problem}")
    return KernelVerdict(
        kernel=kernel.name,
        verdict="differs" if faults else "unverified" if unverified else "agrees",
        levels=[level for level in by_level if states[level] != "absent" and _were_run(by_level[level])],
        states=states,
        candidates_run=len({candidate for result in results for candidate in result.candidates}),
        verified=len(judged),
        dumps=len(judged if kernel.only_logged else judged | due) + len(kernel.unreadable),
        set=next((first.shape for first, *_ in reversed(list(by_level.values())) if first.shape), {}),
        launches=list(map(_shape, logged)),
        only_logged=kernel.only_logged,
        sampled=any(result.sampled for result in results),
        faults=list(faults.values()),
        unverified=unverified,
        warnings=[warning for result in results for warning in result.warnings],
        code_warnings=list({(w.file, w.line): w for result in results for w in result.code_warnings}.values()),
        not_finite=[value for result in results for value in result.not_finite],
        notes=list(dict.fromkeys(notes)),
    )


def _advised(fault: NumericFault, kernel: Kernel) -> NumericFault:
    """Adds the model's line, and what a PyTorch user can do about the fault."""
    from ascir_dump.checks.advice import advice, help_text, is_from_pytorch  # which loads every rule

    if not is_from_pytorch(kernel):
        return fault
    report = TO_TORCH_NPU if fault.level in ("front-end", "call") else TO_CANN
    cures, lines = advice(kernel, fault.nodes)
    return fault.model_copy(update={"help": help_text(report, cures), "source_lines": fault.source_lines or lines})


def _shape(launch: Launch) -> dict[str, int]:
    return {name: size for name, size in launch.bindings.items() if name in launch.shape}


def _were_run(results: Iterable[LevelResult]) -> bool:
    return all(result.was_run for result in results if result.is_there)


def _with_real_tiles(fault: NumericFault, first: Trial, logged: list[Launch]) -> NumericFault:
    """Adds whether the tile sizes of a real launch are affected too. The fault was found at small, odd ones."""
    code = fault.generated
    is_known = fault.level == "logical" or (code and (code.in_real_launch is not None or not code.builds))
    if is_known or not fault.candidates:
        return fault
    tried = (
        _tried(fault, first, launch, candidate.final)
        for launch in logged or [first.kernel.with_tiles(first.kernel.usual)]
        for candidate in (launch.winners if logged else launch.candidates)
        if candidate.final and candidate.final.file in fault.candidates and candidate.source and candidate.fits
    )
    return fault.model_copy(update={"tiles": list(islice(tried, _MOST_TILES_TRIED))})


def _tried(fault: NumericFault, first: Trial, launch: Launch, final: CompileDump) -> TilesTried:
    candidate, trial = launch.candidate_of(final), first.apart(launch, [final])
    assert candidate and candidate.source
    if not (is_seen := launch.sizes(final).items() >= fault.set.items()):
        trial.judge(LEVELS)
    results = list(chain(*trial.results.values()))
    return TilesTried(
        candidate=final.file,
        sizes=candidate.sizes,
        sizes_from=candidate.source,
        wrong=True if is_seen or trial.faults else False if _were_run(results) else None,
        sampled=any(result.sampled for result in results),
    )


def verify_against(kernel: Kernel, seed: int, others: Mapping[str, KernelFiles], graph: str | None) -> KernelVerdict:
    """Compares a kernel with the first graphs of its counterpart. `others` has that under the kernel's first file."""
    reason = "--against has no kernel that pairs with it, by name or by content"
    if files := others.get(kernel.files.files[0].path):
        other = Kernel(files, "all" if len(files.graphs) > 1 else "given", Settings(graph=graph))
        firsts, programs = one_of_each_subkernel(pick(other, "first")), kernel_programs(other, kernel.settings.target)
        if len(firsts) in (1, len(kernel.files.graphs)):
            return verify_kernel(kernel, seed, [programs[dump] for dump in firsts])
        reason = f"--against has it as {len(firsts)} sub-kernels, which do not pair with its own"
    return kernel_verdict(kernel, {}, [Unverified(file=kernel.files.folder, reason=reason)])
