"""Which line, node and candidate a failed launch comes from."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ascir_dump.analysis.code_lines import nodes_by_line
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.generated.errors import BuildError, KernelFaultError
from ascir_dump.interpreter.memory import NO_NODE
from ascir_dump.readers.cpp.functions import VECTOR_FUNCTION
from ascir_dump.readers.cpp.source import Candidate
from ascir_dump.verification.compare import Mismatch
from ascir_dump.verification.generated.tensors import Suspect, first_wrong_call
from ascir_dump.verification.generated.trial import Bench, Failure
from ascir_dump.verification.generated.values import first_lost_values
from ascir_dump.words import count


@dataclass(frozen=True)
class Culprit:
    candidates: tuple[Candidate, ...]
    line: int
    nodes: tuple[str, ...]
    message: str
    failure: Failure | None = None
    """None: it would not build."""
    reads_junk: bool = False
    """Whether the wrong cell changes with what UB held before."""
    in_real_launch: bool | None = None
    symbols: Bindings = field(default_factory=dict)
    """The shape that it was run at."""
    seed: int = 0
    shape: tuple[int, ...] = ()
    """Of the buffer that has wrong cells."""


def culprit_of_error(joined: JoinedCode, error: KernelFaultError) -> Culprit:
    """An error that stops a run or a build knows its line."""
    line = error.line or 0
    candidates = joined.source.owners(line)
    nodes = _nodes_at(joined, candidates, line)
    subject = f"`{nodes[0]}`" if nodes and line in _lines_of_nodes(joined, candidates) else "this line"
    return Culprit(
        tuple(candidates), line, nodes, str(error) if isinstance(error, BuildError) else f"{subject} {error}"
    )


def _lines_of_nodes(joined: JoinedCode, candidates: list[Candidate]) -> dict[int, str]:
    finals = ((joined.finals[c].facts, c.function) for c in candidates if c in joined.finals)
    return {line: facts.nodes[i].name for facts, own in finals for line, i in nodes_by_line(facts, own).items()}


def _nodes_at(joined: JoinedCode, candidates: list[Candidate], line: int) -> tuple[str, ...]:
    """A line that is no call prepares the next one."""
    function = joined.source.function_at(line)
    if function and function.role == "vector":
        return (function.name.removeprefix(VECTOR_FUNCTION),)
    if function is None or function.role != "candidate" or line == function.line:
        return ()
    return tuple(name for at, name in _lines_of_nodes(joined, candidates).items() if at >= line)[:1]


def culprit_of(bench: Bench, failure: Failure) -> Culprit:
    baseline = bench.baseline
    symbols = {name: value for name, value in baseline.shape.items() if name in baseline.program.facts.symbols}
    shape = baseline.shape_of(failure.mismatch.port) if failure.mismatch else ()
    return replace(_culprit(bench, failure), symbols=symbols, seed=baseline.seed, shape=shape)


def _culprit(bench: Bench, failure: Failure) -> Culprit:
    team = tuple(failure.trial.runner.candidates)
    if failure.error is not None or failure.mismatch is None:
        culprit = culprit_of_error(bench.joined, failure.error or KernelFaultError("fails"))
        return replace(culprit, candidates=tuple(c for c in team if c in culprit.candidates) or team, failure=failure)
    suspect = None
    if not (failure.cores_clash or failure.only_cover):
        find = first_wrong_call if all(candidate in bench.joined.finals for candidate in team) else first_lost_values
        with suppress(CannotRunError):
            suspect = find(bench, failure.trial)
    suspect = suspect or _wrong_store(bench, failure, failure.mismatch)
    owners = tuple(c for c in team if c in bench.joined.source.owners(suspect.line)) or team
    if not suspect.is_sure:
        owners = tuple(c for c in team if c in owners or (c.group < owners[0].group and bench.code.feeds_others(c)))
    return Culprit(owners, suspect.line, suspect.nodes, suspect.message, failure, _reads_junk(bench, failure))


def _wrong_store(bench: Bench, failure: Failure, mismatch: Mismatch) -> Suspect:
    """The one that wrote the first wrong cell, or the nearest cell that is written."""
    joined, team, port = bench.joined, list(failure.trial.runner.candidates), mismatch.port
    first = int(mismatch.wrong.argmax())
    writers = np.flatnonzero(mismatch.found.nodes != NO_NODE)
    line = team[-1].function.line
    if writers.size:
        line = int(mismatch.found.nodes[writers[np.abs(writers - first).argmin()]])
    program = bench.baseline.program
    stores = tuple(program.facts.nodes[store].name for store, ports in program.stores.items() if port in ports)
    nodes = _nodes_at(joined, joined.source.owners(line), line) or stores[:1]
    subject = f"`{nodes[0]}`" if nodes else "this line"
    has_dumps = all(candidate in joined.finals for candidate in team)
    if failure.cores_clash:
        message = f"{subject} writes one cell from two cores, with different values"
    elif not mismatch.written[first]:
        lacking = int(np.count_nonzero(mismatch.due & ~mismatch.written))
        cells = f"{'at least ' if failure.only_cover else ''}{count(lacking, 'cell')}"
        message = f"{cells} of {port} {'is' if lacking == 1 else 'are'} never written"
    elif bench.is_large and mismatch.due[first]:
        message = f"{subject} stores wrong values; at this size we cannot tell which call first gets them wrong"
        return Suspect(line, nodes, message, is_sure=False)
    elif has_dumps or not mismatch.due[first]:
        message = f"{subject} is given the right tiles, and does not copy them to the right cells"
    else:
        message = f"{subject} stores wrong values"
    return Suspect(line, nodes, message, is_sure=has_dumps or failure.cores_clash)


def _reads_junk(bench: Bench, failure: Failure) -> bool:
    if failure.mismatch is None or failure.mismatch.first.found is None:
        return False
    cell, runner = np.array([failure.mismatch.first.address]), failure.trial.runner
    with suppress(CannotRunError):
        runs = (bench.run(failure.trial, junk=junk) for junk in (runner.junk, runner.junk ^ 0x45))
        one, other = (run.lookup(failure.mismatch.port, cell)[0] for run in runs)
        return one.tobytes() != other.tobytes()
    return False
