"""Which line, node and candidate a failed launch comes from."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.code_lines import nodes_by_line
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.finding import Finding
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.generated.errors import BuildError, KernelFaultError
from ascir_dump.interpreter.memory import NO_NODE, Mismatch
from ascir_dump.readers.cpp.functions import VECTOR_FUNCTION
from ascir_dump.readers.cpp.source import CandidateFunction
from ascir_dump.verification.generated.tensors import first_wrong_call
from ascir_dump.verification.generated.trial import CppCheck, FailedLaunch, TestLaunch
from ascir_dump.verification.generated.values import first_lost_values
from ascir_dump.words import count


class Culprit(NamedTuple):
    """A finding in the C++, and the candidates that have it."""

    finding: Finding[str]
    candidates: Sequence[CandidateFunction]
    builds: bool
    reads_junk: bool = False
    """Whether the wrong cell changes with what UB held before."""
    in_real_launch: bool | None = None
    seed: int = 0

    @property
    def line(self) -> int:
        return self.finding.line or 0


def culprit_of_error(joined: JoinedCode, error: KernelFaultError) -> Culprit:
    """An error that stops a run or a build knows its line."""
    line, builds = error.line or 0, not isinstance(error, BuildError)
    candidates = joined.source.owners(line)
    nodes = _nodes_at(joined, candidates, line)
    subject = f"`{nodes[0]}`" if nodes and line in _lines_of_nodes(joined, candidates) else "this line"
    return Culprit(Finding(nodes, f"{subject} {error}" if builds else str(error), line=line), candidates, builds)


def _lines_of_nodes(joined: JoinedCode, candidates: list[CandidateFunction]) -> dict[int, str]:
    finals = ((joined.finals[c].facts, c.function) for c in candidates if c in joined.finals)
    return {line: facts.nodes[i].name for facts, own in finals for line, i in nodes_by_line(facts, own).items()}


def _nodes_at(joined: JoinedCode, candidates: list[CandidateFunction], line: int) -> tuple[str, ...]:
    """A line that is no call prepares the next one."""
    function = joined.source.function_at(line)
    if function and function.role == "vector":
        return (function.name.removeprefix(VECTOR_FUNCTION),)
    if function is None or function.role != "candidate" or line == function.line:
        return ()
    return tuple(name for at, name in _lines_of_nodes(joined, candidates).items() if at >= line)[:1]


def culprit_of(cpp: CppCheck, failure: FailedLaunch) -> Culprit:
    baseline, candidates = cpp.baseline, list(failure.trial.runner.tilings)
    if failure.mismatch is None:
        finding, is_sure = culprit_of_error(cpp.joined, failure.error or KernelFaultError("fails")).finding, True
    else:
        finding, is_sure = _cause(cpp, failure, failure.mismatch)
        finding = finding._replace(mismatch=baseline.with_shape(failure.mismatch))
    owners = [c for c in candidates if c in cpp.joined.source.owners(finding.line or 0)] or candidates
    if not is_sure:
        owners = [c for c in candidates if c in owners or (c.group < owners[0].group and cpp.code.feeds_others(c))]
    finding = finding._replace(sizes=_sizes(cpp, failure.trial, owners))
    return Culprit(finding, owners, builds=True, reads_junk=_reads_junk(cpp, failure), seed=baseline.seed)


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
    """The call that leads to the wrong cells, and whether it is sure that no earlier group is at fault."""
    has_dumps = all(candidate in cpp.joined.finals for candidate in failure.trial.runner.tilings)
    if not (failure.cores_clash or failure.only_cover):
        find = first_wrong_call if has_dumps else first_lost_values
        with suppress(CannotRunError):
            if finding := find(cpp, failure.trial):
                return finding, has_dumps
    return _wrong_store(cpp, failure, mismatch, has_dumps)


def _wrong_store(
    cpp: CppCheck, failure: FailedLaunch, mismatch: Mismatch, has_dumps: bool
) -> tuple[Finding[str], bool]:
    """Blames the Store that wrote the first wrong cell, or the nearest cell that is written."""
    joined, candidates, port = cpp.joined, list(failure.trial.runner.tilings), mismatch.port
    first = int(mismatch.wrong.argmax())
    writers = np.flatnonzero(mismatch.found.nodes != NO_NODE)
    line = candidates[-1].function.line
    if writers.size:
        line = int(mismatch.found.nodes[writers[np.abs(writers - first).argmin()]])
    program = cpp.baseline.program
    nodes = _nodes_at(joined, joined.source.owners(line), line) or program.facts.names(program.stores_to(port)[:1])
    subject = f"`{nodes[0]}`" if nodes else "this line"
    if failure.cores_clash:
        message = f"{subject} writes one cell from two cores, with different values"
    elif not mismatch.written[first]:
        lacking = int(np.count_nonzero(mismatch.due & ~mismatch.written))
        cells = f"{'at least ' if failure.only_cover else ''}{count(lacking, 'cell')}"
        message = f"{cells} of {port} {'is' if lacking == 1 else 'are'} never written"
    elif cpp.is_large and mismatch.due[first]:
        message = f"{subject} stores wrong values; at this size we cannot tell which call first gets them wrong"
        return Finding(nodes, message, line=line), False
    elif has_dumps or not mismatch.due[first]:
        message = f"{subject} is given the right tiles, and does not copy them to the right cells"
    else:
        message = f"{subject} stores wrong values"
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
