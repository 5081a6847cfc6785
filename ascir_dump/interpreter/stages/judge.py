"""Judge the dumps of one compile against its first stage, at the logical and at the tiled level.

A dump's outputs are compared with the first stage's. A Workspace is compared with, and read from, the first dump to
write it. So each group is judged alone, and one that is wrong casts no blame on its partners.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ascir_dump.analysis.feasibility import phase_2_sizes
from ascir_dump.compare.matching import Matching
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.compiles.partners import is_group, team
from ascir_dump.compiles.schedules import group_of
from ascir_dump.expr import Bindings
from ascir_dump.interpreter import ops
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.inputs.sizes import tile_sizes
from ascir_dump.interpreter.memory import Cells, Port, Source, addresses, cells_by_port
from ascir_dump.interpreter.programs import Programs
from ascir_dump.interpreter.stages.blame import StageBlame, Tensors
from ascir_dump.interpreter.stages.evidence import Evidence, other_values, unwritten
from ascir_dump.interpreter.stages.experiment import Experiment
from ascir_dump.interpreter.stages.reference import Reference
from ascir_dump.model.names import KEPT_ELEMENTS, reduce_phase
from ascir_dump.model.ops import Trait
from ascir_dump.words import count


@dataclass(frozen=True)
class Verdict:
    """With neither evidence nor doubt, the dump agrees."""

    evidence: Evidence | None = None
    doubt: str | None = None

    @property
    def agrees(self) -> bool:
        return self.evidence is None and self.doubt is None


AGREES = Verdict()


class Surroundings:
    """What a dump reads, and the sizes that follow from that."""

    def __init__(self, experiment: Experiment) -> None:
        self.inputs = experiment.inputs
        self.sizes = dict(experiment.shape)
        self.workspaces: dict[Port, Source] = {}

    def take_from(self, writer: Reference, port: Port) -> None:
        self.workspaces[port] = writer.source(port)
        if reduce_phase(writer.program.facts.graph.name) == 1:
            self.sizes |= {**writer.geometry.bindings, **phase_2_sizes(writer.program.facts, writer.geometry.bindings)}

    def __call__(self, port: Port) -> Source:
        return self.workspaces.get(port) or self.inputs(port)


class Judge:
    def __init__(self, programs: Programs, experiment: Experiment, tiles: Mapping[CompileDump, Bindings]) -> None:
        """`tiles` has the sizes that some dumps really ran with."""
        self.programs = programs
        self.compile = programs.compile
        self.experiment = experiment
        self.tiles = tiles
        self.sampled = bool(experiment.reference.picks)
        self._verdicts: dict[CompileDump, Verdict] = {}
        self._runs: dict[CompileDump, Reference] = {}

    def verdict(self, dump: CompileDump) -> Verdict:
        """At the logical level."""
        if dump not in self._verdicts:
            self._verdicts[dump] = Verdict(doubt="its groups read each other's Workspaces")
            self._verdicts[dump] = self._decide(dump)
        return self._verdicts[dump]

    def _decide(self, dump: CompileDump) -> Verdict:
        if dump.facts is self.experiment.program.facts:
            return AGREES
        if dump.parent and self._is_unchanged(dump, dump.parent):
            return self.verdict(dump.parent)
        try:
            run = self.run(dump)
            return self._compare(dump, run)
        except IllFormedError as error:
            return Verdict(Evidence(error.nodes, str(error), tile_sizes(dump.facts, self.experiment.shape)))
        except CannotRunError as error:
            return Verdict(doubt=str(error))

    def _is_unchanged(self, dump: CompileDump, parent: CompileDump) -> bool:
        a, b = dump.facts.graph, parent.facts.graph
        same = a.axes == b.axes and a.nodes == b.nodes and (a.sizes == b.sizes or "IndexExpr" not in dump.facts.ops)
        return same and not dump.facts.bodies and self.programs[dump].ports == self.programs[parent].ports

    def run(self, dump: CompileDump) -> Reference:
        """Only the runs that other dumps are compared with are kept."""
        if dump.facts is self.experiment.program.facts:
            return self.experiment.reference
        if dump in self._runs:
            return self._runs[dump]
        around = self.surroundings(dump)
        run = self.run_at(dump, around, tile_sizes(dump.facts, {**around.sizes, **self.tiles.get(dump, {})}))
        if group_of(dump) is dump or any(port.kind == "workspace" for port in run.cells):
            self._runs[dump] = run
        return run

    def run_at(self, dump: CompileDump, around: Surroundings, sizes: Bindings) -> Reference:
        return Reference(self.programs[dump], Geometry(dump.facts, sizes), around, self.experiment.seed)

    def surroundings(self, dump: CompileDump) -> Surroundings:
        around = Surroundings(self.experiment)
        for port in sorted(self.programs[dump].reads - self.experiment.program.reads, key=str):
            if port.kind == "workspace":
                around.take_from(self._writer_for(dump, port), port)
        return around

    def _earliest_writer(self, dump: CompileDump, port: Port) -> CompileDump | None:
        return next((d for d in reversed(list(dump.ancestors)) if port in self.programs[d].writes), None)

    def _writer_for(self, reader: CompileDump, port: Port) -> Reference:
        """An ancestor, or else a sound group: a tiled one if possible, since only that puts phase 2 to the test."""
        if ancestor := self._earliest_writer(reader, port):
            with suppress(CannotRunError):
                return self.run(ancestor)
        others = [*self.tiles, *team(self.compile, reader), *reversed(self.compile.dumps)]
        writers = [
            d for d in others if is_group(d) and d.subkernel == reader.subkernel and port in self.programs[d].writes
        ]
        if not writers:
            raise CannotRunError(f"it reads {port}, and no dump that writes that is here")
        sound = next((writer for writer in writers if self.verdict(writer).agrees), None)
        if sound is None:
            raise CannotRunError(f"it reads {port}, and no dump that writes that is known to be right")
        return self.run(sound)

    def _compare(self, dump: CompileDump, run: Reference) -> Verdict:
        self.sampled |= bool(run.picks)
        sizes = dict(run.geometry.bindings)
        for port, cells in run.cells.items():
            if port.kind == "workspace" and port not in self.experiment.reference.cells:
                if not (verdict := self._judge_workspace(dump, run, port)).agrees:
                    return verdict
            elif mismatch := other_values(port, cells, self.experiment.reference):
                return Verdict(Evidence((), "", sizes, mismatch))
        return self._judge_cover(dump, run)

    def _judge_workspace(self, dump: CompileDump, run: Reference, port: Port) -> Verdict:
        if not is_group(dump):
            return AGREES  # it reads the Workspace itself, and is judged by its outputs
        ancestor = self._earliest_writer(dump, port)
        if ancestor is None:
            return self._judge_by_a_reader(dump, run, port)
        if is_group(ancestor) and not self.verdict(ancestor).agrees:
            return self.verdict(ancestor)
        cells = _partial_results_combined(run, port) if dump.facts.axes.partial_results else run.cells[port]
        with suppress(IllFormedError):
            mismatch = other_values(port, cells, self.run(ancestor))
            return Verdict(Evidence((), "", dict(run.geometry.bindings), mismatch)) if mismatch else AGREES
        return Verdict(doubt=f"the dump that first writes {port} is ill-formed")

    def _judge_by_a_reader(self, dump: CompileDump, run: Reference, port: Port) -> Verdict:
        """If the two are wrong together, the writer is to blame only if it stores values that its parent lacks."""
        groups = (d for d in self.compile.dumps if is_group(d) and d.subkernel == dump.subkernel)
        reader = next((d for d in groups if port in self.programs[d].reads), None)
        if reader is None:
            return Verdict(doubt=f"it writes {port}, and no dump that reads that is here")
        around = Surroundings(self.experiment)
        around.take_from(run, port)
        for other in self.programs[reader].reads - self.experiment.program.reads - {port}:
            if other.kind == "workspace":
                around.take_from(self._writer_for(reader, other), other)
        together = None
        with suppress(IllFormedError):
            together = self._compare(reader, self.run_at(reader, around, tile_sizes(reader.facts, around.sizes)))
        if together and together.evidence is None:
            return together
        store = int(run.cells[port].nodes[0])
        blame = self.stage_blame(dump, run)
        if blame.is_sound(dump.facts.flow.producers(store)[0]):
            return AGREES
        mismatch = together.evidence.mismatch if together and together.evidence else None
        nodes, message = blame.blame(store)
        return Verdict(Evidence(nodes, message, dict(run.geometry.bindings), mismatch))

    def _judge_cover(self, dump: CompileDump, run: Reference) -> Verdict:
        """A group writes the cells that it did before it was tiled; any other dump those of the first stage."""
        group = group_of(dump)
        if is_group(dump) and (group in (None, dump) or not self.verdict(group).agrees):
            return AGREES
        if (name := dump.facts.dump.name) and not name.known:
            return AGREES
        whole = self.run(group) if group else self.experiment.reference
        for port in whole.cells:
            if port in self.experiment.outputs and run.count(port) < whole.count(port):
                evidence = missing_cells(port, [run], whole, dict(run.geometry.bindings))
                return Verdict(_with_stray_stores(evidence, run, whole))
        return AGREES

    def stage_blame(self, dump: CompileDump, run: Reference) -> StageBlame:
        """Against the nearest ancestor that can be run, or the graph that the user gave."""
        for ancestor in dump.ancestors:
            with suppress(CannotRunError):
                return StageBlame(Tensors(run), Tensors(self.run(ancestor)), Matching(ancestor.facts, dump.facts))
        first = self.experiment.reference
        return StageBlame(Tensors(run), Tensors(first), Matching(first.program.facts, dump.facts))

    def explained(self, dump: CompileDump, evidence: Evidence) -> Evidence:
        """With the nodes at fault."""
        if evidence.nodes or evidence.mismatch is None or evidence.mismatch.store is None:
            return evidence
        nodes, message = self.stage_blame(dump, self.run(dump)).blame(evidence.mismatch.store)
        return replace(evidence, nodes=nodes, message=message)


def missing_cells(port: Port, runs: list[Reference], whole: Reference, sizes: dict[str, int]) -> Evidence:
    """That these runs together leave out cells which `whole` writes."""
    lacking = whole.count(port) - sum(run.count(port) for run in runs)
    mismatch = None
    if not any(run.picks for run in (*runs, whole)):
        written = [run.cells[port].addresses for run in runs if port in run.cells]
        mismatch = unwritten(port, np.concatenate([np.zeros(0, np.int64), *written]), whole.cells[port])
    cells = whole.cells[port]
    store = whole.program.facts.nodes[int(cells.nodes[mismatch.wrong.argmax() if mismatch else 0])].name
    lacking = int(mismatch.wrong.sum()) if mismatch else lacking
    return Evidence(
        (store,), f"{count(lacking, 'cell')} of {port} that `{store}` wrote are never written", sizes, mismatch
    )


def _with_stray_stores(evidence: Evidence, run: Reference, whole: Reference) -> Evidence:
    """Cells may stay unwritten because a Store has missed them, and another has covered its traces."""
    for write in run.writes:
        if write.port in whole.cells and other_values(write.port, cells_by_port([write])[write.port], whole):
            name = run.program.facts.nodes[write.node].name
            message = f"`{name}` writes its values to other cells, so {evidence.message}"
            return replace(evidence, nodes=(name, *evidence.nodes), message=message)
    return evidence


def _partial_results_combined(run: Reference, port: Port) -> Cells:
    """Phase 1's Workspace is [Rm, A]. Reduced over Rm, it is what phase 1 wrote before it was tiled."""
    facts = run.program.facts
    write = next(write for write in run.writes if write.port == port)
    op = next((facts.nodes[i].op for i in sorted(run.geometry.partial) if facts.nodes[i].has(Trait.COLLAPSES)), None)
    if op is None or write.node not in run.geometry.partial:
        return run.cells[port]
    where, kept = addresses(write.place), phase_2_sizes(facts, run.geometry.bindings)[KEPT_ELEMENTS]
    if (np.diff(where, axis=0) != kept).any():
        name = facts.nodes[write.node].name
        raise IllFormedError(f"`{name}` does not lay its partial results {kept} elements apart", name)
    values = ops.reduce(op, np.broadcast_to(write.values, where.shape), [0]).astype(write.values.dtype)
    return cells_by_port([write._replace(place=where[:1], values=values)])[port]


def missing_from_result(judge: Judge, groups: list[CompileDump]) -> Evidence | None:
    """The cells that no group of one schedule result writes. The Store that should is sought in their template."""
    origins = [group if (group := group_of(dump)) and judge.verdict(group).agrees else dump for dump in groups]
    runs = [judge.run(origin) for origin in origins]
    first = judge.experiment.reference
    for port in judge.experiment.outputs:
        if any(run.picks for run in (*runs, first)):
            written = sum(run.count(port) for run in runs)
        else:
            parts = [run.cells[port].addresses for run in runs if port in run.cells]
            written = parts[0].size if len(parts) == 1 else np.unique(np.concatenate([[], *parts])).size
        if written < first.count(port):
            template = next((d for d in groups[0].ancestors if not is_group(d) and judge.verdict(d).agrees), None)
            return missing_cells(port, runs, judge.run(template) if template else first, judge.experiment.shape)
    return None
