"""Trace each wrong dump back to the first, and describe its fault so that a user can act on it."""

import math
from collections.abc import Callable, Collection

import numpy as np

from ascir_dump.compiles import Compile, CompileDump, Finding
from ascir_dump.compiles.schedules import groups_run_with
from ascir_dump.engines import Mismatch
from ascir_dump.engines.tiled.run import TiledRunner
from ascir_dump.expr import Bindings
from ascir_dump.model import Stage, labels
from ascir_dump.verification.expected import picture
from ascir_dump.verification.logical import Judge, Verdict
from ascir_dump.verification.tiled import TiledCheck, condition, tiled_verdict
from ascir_dump.verification.trial import Case, LevelResult
from ascir_dump.verification.verdicts import NumericFault, WrongCell, cell_value


def add_faults(usual: Case, verdict: Callable[[Case, CompileDump], Verdict], result: LevelResult) -> None:
    """Judges the dumps in a case and in its further ones. A dump that is wrong in one is left out of the next."""
    known: set[CompileDump] = set()
    for case in usual.with_further_cases:
        suspects = (dump for dump in case.suspects or () if dump not in known)
        if case.suspects is None or any(verdict(case, dump).finding for dump in suspects):
            dumps = (dump for dump in case.dumps if not dump.is_body and dump not in known)
            wrong = {dump: finding for dump in dumps if (finding := verdict(case, dump).finding)}
            known.update(wrong)
            result.faults += _faults(case.judge, _without_tilings(case.trial.kernel, wrong, result), wrong)


def _without_tilings(compile: Compile, wrong: Collection[CompileDump], result: LevelResult) -> list[CompileDump]:
    """Leaves out the wrong tilings. One counts only through a wrong final graph that comes from it."""
    if not (compile.files.is_folder and compile.finals):
        return list(wrong)
    tilings = [dump for dump in wrong if dump.label in (labels.TILING, labels.LOOPED) and not dump.final]
    for dump in (dump for dump in tilings if dump.parent not in wrong):
        if not dump.finals:
            reason = "it computes something else, and no final dump is here to show whether that is mended"
            result.cannot_tell(dump.file, reason)
        elif not any(final in wrong for final in dump.finals):
            result.notes.append(f"{compile.title(dump)} computes something else, but its final candidates do not")
    return [dump for dump in wrong if dump not in tilings]


def _faults(judge: Judge, dumps: list[CompileDump], wrong: dict[CompileDump, Finding[str]]) -> list[NumericFault]:
    """Gives each fault once. Dumps that one stage has broken at one node share it."""
    origins: dict[CompileDump, Finding[str]] = {}
    finals: dict[CompileDump, list[CompileDump]] = {}
    for dump in dumps:
        is_inherited = wrong[dump].level != TiledRunner.name and dump.parent in wrong
        known = next((ancestor for ancestor in dump.ancestors if ancestor in origins and is_inherited), None)
        origin, finding = (known, origins[known]) if known else _origin(judge, dump, wrong[dump])
        origins.setdefault(origin, finding)
        finals.setdefault(origin, []).extend([dump] if dump.final else [])
    alike: dict[object, tuple[Finding[str], list[CompileDump]]] = {}
    for origin in sorted(origins, key=judge.compile.dumps.index):
        if (finding := origins[origin]).level == TiledRunner.name:
            finding = TiledCheck(judge, origin, finding.sizes).explained(finding)
        else:
            finding = judge.explained(origin, finding)
        nodes = [name.removeprefix(origin.name) for name in finding.nodes[:1]]
        alike.setdefault((origin.label, *nodes), (finding, []))[1].append(origin)
    return [
        described_fault(judge, broken, finding, [final for dump in broken for final in finals[dump]])
        for finding, broken in alike.values()
    ]


def _origin(judge: Judge, dump: CompileDump, finding: Finding[str]) -> tuple[CompileDump, Finding[str]]:
    """Finds the first of an unbroken line of wrong ancestors."""
    for parent in dump.ancestors:
        verdict = judge.verdict(parent)
        if verdict.agrees and finding.level == TiledRunner.name and not judge.programs[parent].why_not_tiled:
            verdict = tiled_verdict(judge, parent, finding.sizes)
        if verdict.finding is None:
            break
        dump, finding = parent, verdict.finding
    return dump, finding


def described_fault(
    judge: Judge, dumps: list[CompileDump], finding: Finding[str], finals: list[CompileDump]
) -> NumericFault:
    """Describes a fault by the first of the `dumps` that have it."""
    dump, facts, tiled = dumps[0], dumps[0].facts, finding.level == TiledRunner.name
    known = {name for other in (dump.root, *groups_run_with(judge.compile, dump)) for name in other.facts.symbols}
    sizes = {name: value for name, value in finding.sizes.items() if name in known}
    run = ["run", dump.file]
    if facts.stage > Stage.UNSCHEDULED:
        run.append("--tiled" if tiled else "--whole")
    run += _graph_option(judge.compile, dump) + repeating_options(sizes, judge.baseline.seed)
    if magnitude := judge.baseline.inputs.magnitude:
        run += ["--magnitude", str(magnitude)]
    homes = (graph for name in finding.nodes for graph in (facts, *facts.bodies.values()) if name in graph.flow.named)
    home = next(homes, facts)
    index = next((home.flow.named[name][0] for name in finding.nodes if name in home.flow.named), None)
    return NumericFault(
        file=home.dump.file,
        line=home.dump.line_of(index),
        stage=dump.label or str(facts.stage),
        graph=dump.name,
        nodes=list(dict.fromkeys(finding.nodes))[:3],
        message=finding.message,
        level=finding.level,
        cell=finding.mismatch and wrong_cell(judge.baseline.with_shape(finding.mismatch)),
        set=sizes,
        only_if=condition(judge, dump, finding) if tiled else "some inputs are far from 1" if magnitude else None,
        also_in=[other.file for other in dumps[1:]],
        candidates=[final.file for final in judge.compile.finals if final in finals],
        all_candidates=len(judge.compile.finals),
        run=[] if judge.baseline.part else run,
        inputs=judge.baseline.unusual if judge.baseline.part else None,
        slice=_script_command(judge.compile, dump.root),
    )


def wrong_cell(mismatch: Mismatch) -> WrongCell:
    first, shape, end = mismatch.first, mismatch.shape, int(mismatch.found.addresses.max()) + 1
    if math.prod(shape) < end or not shape:
        shape = (end,)
    return WrongCell(
        buffer=str(mismatch.port),
        index=list(map(int, np.unravel_index(first.address, shape))),
        found=None if first.found is None else cell_value(first.found),
        expected=None if first.expected is None else cell_value(first.expected),
        differing=int(mismatch.wrong.sum()),
        compared=mismatch.wrong.size,
        picture=picture(mismatch.found.addresses, mismatch.wrong, shape),
    )


def repeating_options(sizes: Bindings, seed: int) -> list[str]:
    """Gives the options with which `run` takes the same sizes and inputs."""
    options = ["--set", ",".join(f"{name}={value}" for name, value in sizes.items())] if sizes else []
    return options + (["--seed", str(seed)] if seed else [])


def _graph_option(compile: Compile, dump: CompileDump) -> list[str]:
    return ["--graph", dump.name] if len(compile.roots) > 1 and not compile.is_tree else []


def _script_command(compile: Compile, root: CompileDump) -> list[str] | None:
    """Gives the command that writes the whole first graph. A slice may be scheduled otherwise, and lose the fault."""
    if root.facts.stage != Stage.UNSCHEDULED or root.facts.dump.script:
        return None
    return ["convert", root.file, *_graph_option(compile, root), "--to", "py"]
