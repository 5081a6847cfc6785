"""Find the line, node and candidate that a failed launch comes from, and describe the fault."""

import re
from collections.abc import Sequence
from contextlib import suppress
from os.path import basename, dirname
from typing import NamedTuple

import numpy as np

from ascir_dump.compiles import Compile, Finding
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.files import SCRIPT
from ascir_dump.engines import Mismatch
from ascir_dump.engines.memory import NO_NODE
from ascir_dump.errors import BuildError, CannotRunError, KernelFaultError
from ascir_dump.readers.cpp.source import CandidateFunction
from ascir_dump.verification.cpp.calls import LoopCounts, first_lost_values, first_wrong_call
from ascir_dump.verification.cpp.launches import CppCheck, FailedLaunch, TestLaunch
from ascir_dump.verification.faults import repeating_options, wrong_cell
from ascir_dump.verification.verdicts import FaultInCode, NumericFault
from ascir_dump.words import count

_GRAPH_NAME = re.compile(r"\w+(?=VfNode|_phase_[12]_graph)")


class Culprit(NamedTuple):
    """A finding in the C++, and the candidates that have it."""

    finding: Finding[str]
    candidates: Sequence[CandidateFunction]
    builds: bool = True
    reads_junk: bool = False
    """Whether the wrong cell changes with what UB held before."""
    in_library: bool = False
    in_real_launch: bool | None = None
    seed: int = 0

    @property
    def line(self) -> int:
        return self.finding.line or 0


def culprit_of_error(joined: JoinedCode, error: KernelFaultError) -> Culprit:
    """Places an error that stops a run or a build, by its line."""
    line, builds = error.line or 0, not isinstance(error, BuildError)
    candidates, nodes = joined.source.owners(line), joined.nodes_at(line)
    subject = f"`{nodes[0]}`" if nodes and line in joined.nodes_by_line(line) else "this line"
    return Culprit(Finding(nodes, f"{subject} {error}" if builds else str(error), line=line), candidates, builds)


def culprit_of(cpp: CppCheck, failure: FailedLaunch) -> Culprit:
    baseline, candidates = cpp.baseline, list(failure.trial.runner.tilings)
    if failure.mismatch is None:
        finding, is_sure = culprit_of_error(cpp.joined, failure.error or KernelFaultError("fails")).finding, True
    else:
        finding, is_sure = _cause(cpp, failure, failure.mismatch)
        finding = finding._replace(mismatch=baseline.with_shape(failure.mismatch))
    owners = [c for c in candidates if c in cpp.joined.source.owners(finding.line or 0)] or candidates
    if not is_sure:
        owners = [*filter(cpp.code.feeds_others, candidates[: candidates.index(owners[0])]), *owners]
    finding = finding._replace(sizes=_sizes(cpp, failure.trial, owners), inputs=baseline.unusual)
    reads_junk, in_library = _reads_junk(cpp, failure), bool(failure.quirks)
    return Culprit(finding, owners, reads_junk=reads_junk, in_library=in_library, seed=baseline.seed)


def _sizes(cpp: CppCheck, trial: TestLaunch, owners: list[CandidateFunction]) -> dict[str, int]:
    """The shape and the tile sizes of a launch. Where groups have tile sizes of one name, the owners' count."""
    sizes = {name: value for name, value in cpp.baseline.shape.items() if name in cpp.baseline.program.facts.symbols}
    for candidate, tiling in trial.runner.tilings.items():
        if candidate in owners:
            sizes |= tiling.chosen
        elif tiling.partial_results:
            sizes |= {name: size for name, size in tiling.chosen.items() if name not in sizes}
    return sizes


def _cause(cpp: CppCheck, failure: FailedLaunch, mismatch: Mismatch) -> tuple[Finding[str], bool]:
    """Finds the call that leads to the wrong cells, and whether it is sure that no earlier group is at fault."""
    if failure.quirks:
        line, quirk = min(failure.quirks.items())
        return Finding(cpp.joined.nodes_at(line), quirk, line=line), True
    has_dumps = all(candidate in cpp.joined.finals for candidate in failure.trial.runner.tilings)
    loops, call = LoopCounts(cpp.joined.source), None
    with suppress(CannotRunError):
        cpp.run(failure.trial, loops)
    if not (failure.cores_clash or failure.only_cover):
        with suppress(CannotRunError):
            call = first_wrong_call(cpp, failure.trial) if has_dumps else first_lost_values(cpp, failure.trial)
    finding, is_sure = (call, has_dumps) if call else _wrong_store(cpp, failure, mismatch, has_dumps, loops)
    if loops.wrong:
        return finding._replace(message=f"{loops.wrong.message}, so {finding.message}", line=loops.wrong.line), True
    return finding, is_sure


def _wrong_store(
    cpp: CppCheck, failure: FailedLaunch, mismatch: Mismatch, has_dumps: bool, loops: LoopCounts
) -> tuple[Finding[str], bool]:
    """Blames the Store that wrote the first wrong cell, or the nearest cell that is written."""
    joined, candidates, port = cpp.joined, list(failure.trial.runner.tilings), mismatch.port
    first = int(mismatch.wrong.argmax())
    writers = np.flatnonzero(mismatch.found.nodes != NO_NODE)
    line = candidates[-1].function.line
    if writers.size:
        line = int(mismatch.found.nodes[writers[np.abs(writers - first).argmin()]])
    program = cpp.baseline.program
    nodes = joined.nodes_at(line) or program.facts.names(program.stores_to(port)[:1])
    subject = f"`{nodes[0]}`" if nodes else "this line"
    if failure.cores_clash:
        message = f"{subject} writes one cell from two cores, with different values"
    elif not mismatch.written[first]:
        lacking = int(np.count_nonzero(mismatch.due & ~mismatch.written))
        cells = f"{'at least ' if failure.only_cover else ''}{count(lacking, 'cell')}"
        message = f"{cells} of {port} {'is' if lacking == 1 else 'are'} never written"
        if not loops.wrong and loops.around.get(line):
            message += f": that shows here, in the loop over {loops.around[line]}"
    elif cpp.is_large and mismatch.due[first]:
        message = f"{subject} stores wrong values: that shows here, and at this size we cannot find the cause"
        return Finding(nodes, message, line=line), False
    elif has_dumps or not mismatch.due[first]:
        message = f"{subject} is given the right tiles, and does not copy them to the right cells"
    else:
        message = f"{subject} stores wrong values: that shows here, and the cause may lie before it"
    return Finding(nodes, message, line=line), has_dumps or failure.cores_clash


def _reads_junk(cpp: CppCheck, failure: FailedLaunch) -> bool:
    if failure.mismatch is None or failure.mismatch.first.found is None:
        return False
    cell, runner = np.array([failure.mismatch.first.address]), failure.trial.runner
    with suppress(CannotRunError):
        runs = (cpp.run(failure.trial.changed(junk=junk)) for junk in (runner.junk, runner.junk ^ 0x45))
        one, other = (run.lookup(failure.mismatch.port, cell)[0] for run in runs)
        return one.tobytes() != other.tobytes()
    return False


def described_faults(
    compile: Compile, joined: JoinedCode, culprits: Sequence[Culprit], earlier: Sequence[NumericFault]
) -> list[NumericFault]:
    """Describes the faults that no earlier level has shown. Candidates that go wrong alike share one."""
    alike: dict[object, list[Culprit]] = {}
    for culprit in culprits:
        if not any(_is_shown_by(fault, joined, culprit) for fault in earlier):
            alike.setdefault(_kind(joined, culprit), []).append(culprit)
    return [_described(compile, joined, same, earlier) for same in alike.values()]


def _kind(joined: JoinedCode, culprit: Culprit) -> object:
    """Gives what its line declares or calls, and its node, without the graph's name that they may contain."""
    start = next((action.words[0] for action in joined.source.actions_at(culprit.line) if action.words), "")
    return culprit.builds, *(_GRAPH_NAME.sub("", text) for text in (start, *culprit.finding.nodes[:1]))


def _files(joined: JoinedCode, culprit: Culprit) -> set[str]:
    return {joined.finals[candidate].file for candidate in culprit.candidates if candidate in joined.finals}


def _is_shown_by(fault: NumericFault, joined: JoinedCode, culprit: Culprit) -> bool:
    files = _files(joined, culprit)
    same_nodes = not set(culprit.finding.nodes).isdisjoint(fault.nodes)
    return culprit.builds and bool(files) and files <= set(fault.candidates) and same_nodes


def _described(
    compile: Compile, joined: JoinedCode, culprits: list[Culprit], earlier: Sequence[NumericFault]
) -> NumericFault:
    first, source = culprits[0], joined.source
    candidates = list(dict.fromkeys(candidate for culprit in culprits for candidate in culprit.candidates))
    function, mismatch = source.function_at(first.line), first.finding.mismatch
    in_graph = any(not _files(joined, first).isdisjoint(fault.candidates) for fault in earlier)
    has_dumps = bool(candidates) and all(candidate in joined.finals for candidate in candidates)
    hits = {culprit.in_real_launch for culprit in culprits}
    return NumericFault(
        file=source.file,
        line=first.line,
        stage="codegen",
        graph=function.name if function else source.name,
        nodes=list(dict.fromkeys(first.finding.nodes))[:3],
        message=first.finding.message,
        level="kernel",
        cell=wrong_cell(mismatch) if mismatch else None,
        set=dict(first.finding.sizes),
        candidates=[joined.finals[c].file if c in joined.finals else c.id for c in candidates],
        all_candidates=len(source.candidates),
        run=_run_command(compile, joined, first),
        code=source.text_at(first.line),
        inputs=first.finding.inputs,
        generated=FaultInCode(
            candidate=first.candidates[0].id if first.candidates else None,
            builds=first.builds,
            other_lines=sorted({culprit.line for culprit in culprits} - {first.line}),
            graph_is_right=not in_graph if has_dumps else None,
            in_real_launch=True if True in hits else False if hits == {False} else None,
            reads_junk=first.reads_junk,
            in_library=first.in_library,
        ),
    )


def _run_command(compile: Compile, joined: JoinedCode, culprit: Culprit) -> list[str]:
    if not culprit.builds or culprit.finding.inputs:
        return []
    graph, code = compile.files.files[-1].path, joined.source.file
    if compile.is_tree:
        apart = [] if dirname(code) == compile.files.folder else [code]
        command = ["run", compile.files.folder or ".", *apart, "--kernel", compile.name]
    else:
        command = ["run", graph] if code.endswith(".py") and basename(graph) == SCRIPT else ["run", graph, code]
    command += ["--stage", culprit.candidates[0].id, "--generated"]
    return command + repeating_options(culprit.finding.sizes, culprit.seed)
