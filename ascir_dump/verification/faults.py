"""Describe a finding against a dump so that a user can act on it."""

import math

import numpy as np

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.finding import Finding
from ascir_dump.compiles.partners import groups_run_with
from ascir_dump.interpreter.memory import Mismatch
from ascir_dump.interpreter.tiled.runner import TiledRunner
from ascir_dump.model.stages import Stage
from ascir_dump.verification.logical import Judge
from ascir_dump.verification.patterns import picture
from ascir_dump.verification.tiled import condition
from ascir_dump.verification.verdicts import NumericFault, WrongCell, cell_value


def described_fault(
    judge: Judge, dumps: list[CompileDump], finding: Finding[str], finals: list[CompileDump]
) -> NumericFault:
    """`dumps` are broken alike. The first stands for them."""
    dump, facts, seed = dumps[0], dumps[0].facts, judge.baseline.seed
    tiled = finding.level == TiledRunner.name
    known = {
        *dump.root.facts.symbols,
        *(name for d in groups_run_with(judge.compile, dump) for name in d.facts.symbols),
    }
    sizes = {name: value for name, value in finding.sizes.items() if name in known}
    run = ["run", dump.file]
    if facts.stage > Stage.UNSCHEDULED:
        run.append("--tiled" if tiled else "--whole")
    if not judge.compile.is_tree and len(judge.compile.roots) > 1:
        run += ["--graph", dump.name]
    if sizes:
        run += ["--set", ",".join(f"{name}={value}" for name, value in sizes.items())]
    if seed:
        run += ["--seed", str(seed)]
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
        run=run,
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


def _script_command(compile: Compile, root: CompileDump) -> list[str] | None:
    """Of the whole first graph. A slice may be scheduled in another way, and lose the fault."""
    if root.facts.stage != Stage.UNSCHEDULED or root.facts.dump.script:
        return None
    several = ["--graph", root.name] if len(compile.roots) > 1 and not compile.is_tree else []
    return ["convert", root.file, *several, "--to", "py"]
