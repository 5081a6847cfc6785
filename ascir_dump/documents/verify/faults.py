"""Turn the evidence against a dump into a finding that a user can act on."""

import math

import numpy as np

from ascir_dump.compiles.compile import CompileDump
from ascir_dump.compiles.partners import team
from ascir_dump.documents.values import cell_value
from ascir_dump.documents.verify.schema import NumericFault, WrongCell
from ascir_dump.interpreter.stages.evidence import Evidence, Mismatch
from ascir_dump.interpreter.stages.judge import Judge
from ascir_dump.interpreter.stages.trials import tiled_verdict
from ascir_dump.interpreter.tolerance import picture
from ascir_dump.model.stages import Stage

_LONGEST_TRIED = 200_000


def described_fault(
    judge: Judge, dumps: list[CompileDump], evidence: Evidence, finals: list[CompileDump]
) -> NumericFault:
    """`dumps` are broken alike. The first stands for them."""
    dump, facts, seed = dumps[0], dumps[0].facts, judge.experiment.seed
    known = {
        *dump.root.facts.symbols,
        *(name for d in team(judge.compile, dump) for name in d.facts.symbols),
    }
    sizes = {name: value for name, value in evidence.sizes.items() if name in known}
    run = ["run", dump.file, *(["--tiled"] if evidence.tiled else [])]
    if not judge.compile.is_tree and len(judge.compile.roots) > 1:
        run += ["--graph", dump.name]
    if sizes:
        run += ["--set", ",".join(f"{name}={value}" for name, value in sizes.items())]
    if seed:
        run += ["--seed", str(seed)]
    homes = (graph for name in evidence.nodes for graph in (facts, *facts.bodies.values()) if name in graph.flow.named)
    home = next(homes, facts)
    index = next((home.flow.named[name][0] for name in evidence.nodes if name in home.flow.named), None)
    return NumericFault(
        file=home.dump.file,
        line=home.dump.line_of(index),
        stage=dump.label or str(facts.stage),
        graph=dump.name,
        nodes=list(dict.fromkeys(evidence.nodes))[:3],
        message=evidence.message,
        level="tiled" if evidence.tiled else "logical",
        cell=evidence.mismatch and _cell(evidence.mismatch, judge.experiment.shape_of(evidence.mismatch.port)),
        set=sizes,
        only_if=_condition(judge, dump, evidence) if evidence.tiled else None,
        also_in=[other.file for other in dumps[1:]],
        candidates=[final.file for final in judge.compile.finals if final in finals],
        all_candidates=len(judge.compile.finals),
        run=run,
        slice=_slice(judge, dump, evidence),
    )


def _cell(mismatch: Mismatch, shape: tuple[int, ...]) -> WrongCell:
    end = int(mismatch.addresses.max()) + 1
    if math.prod(shape) < end or not shape:
        shape = (end,)
    return WrongCell(
        buffer=str(mismatch.port),
        index=list(map(int, np.unravel_index(mismatch.address, shape))),
        found=None if mismatch.found is None else cell_value(mismatch.found),
        expected=None if mismatch.expected is None else cell_value(mismatch.expected),
        differing=int(mismatch.wrong.sum()),
        compared=mismatch.wrong.size,
        picture=picture(mismatch.addresses, mismatch.wrong, shape),
    )


def _condition(judge: Judge, dump: CompileDump, evidence: Evidence) -> str | None:
    """`z1t_size < s1`, if the fault goes away when that tile is the whole axis."""
    tree = dump.facts.axes
    for axis in reversed(tree.of_type("tile_inner")):
        name, split = axis.size.text, tree.splits.get(axis.name)
        if split is None or name not in evidence.sizes or split.whole not in tree.by_name:
            continue
        size = tree.by_name[split.whole].size
        whole = size.at(evidence.sizes).whole
        if not (whole and evidence.sizes[name] < whole <= _LONGEST_TRIED):
            continue
        if tiled_verdict(judge, dump, evidence.sizes | {name: whole}).agrees:
            return f"{name} < {size.formula}"
    return None


def _slice(judge: Judge, dump: CompileDump, evidence: Evidence) -> list[str] | None:
    """The wrong output's Store in the first dump. What follows a faulty node is often what set the fault off."""
    root = dump.root
    first, stores = root.facts, judge.programs[root].stores
    if first.stage != Stage.UNSCHEDULED or not stores:
        return None

    def likelihood(store: int) -> tuple[bool, bool]:
        above = first.names(first.flow.upstream([store]))
        return bool(evidence.mismatch and evidence.mismatch.port in stores[store]), any(
            n in above for n in evidence.nodes
        )

    several = ["--graph", root.name] if len(judge.compile.roots) > 1 and not judge.compile.is_tree else []
    return ["slice", root.file, first.nodes[max(stores, key=likelihood)].name, *several, "--to", "py"]
