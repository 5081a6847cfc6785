"""Judge the dumps of one compile against its first stage, as whole tensors.

A dump's outputs are compared with the first stage's. A Workspace is compared with, and read from, the first dump to
write it. So each group is judged alone, and one that is wrong casts no blame on its partners.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import phase_2_sizes
from ascir_dump.compiles import Compile, CompileDump, Finding
from ascir_dump.compiles.schedules import group_of, groups_run_with, is_group
from ascir_dump.engines import REAL, Cells, Outputs, Port, Program, ops
from ascir_dump.engines.arithmetic import is_float, numpy_dtype, widened
from ascir_dump.engines.graph.runner import LogicalOutputs, LogicalRunner
from ascir_dump.engines.inputs.sizes import tile_sizes
from ascir_dump.engines.kernel import KernelMemory
from ascir_dump.engines.memory import addresses, cells_by_port
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.expr import Bindings
from ascir_dump.model import Trait, dtypes
from ascir_dump.model.names import KEPT_ELEMENTS
from ascir_dump.verification.baseline import Baseline
from ascir_dump.verification.blame import StageBlame
from ascir_dump.verification.compare import UNROUNDED, RoundedComparison, compare
from ascir_dump.words import count


class Verdict(NamedTuple):
    """The result for one dump. If it has neither a finding nor a reason, the dump agrees."""

    finding: Finding[str] | None = None
    """What is wrong. For wrong cells it names no node until it is explained, which takes further runs."""
    unverified_reason: str | None = None

    @property
    def agrees(self) -> bool:
        return self.finding is None and self.unverified_reason is None


AGREES = Verdict()


@dataclass
class Judge:
    """Judges the dumps of one compile against one baseline, each once."""

    compile: Compile
    programs: Mapping[CompileDump, Program]
    baseline: Baseline
    tiles: Mapping[CompileDump, Bindings]
    """The sizes that some dumps really ran with."""
    cut_short: bool = False
    """Whether some dump or candidate agrees only on some of its cores or trips."""

    def __post_init__(self) -> None:
        self.sampled = self.baseline.outputs.sampled
        """Whether the tensors are so large that only some of their cells are computed."""
        self._has_holes = bool(self.compile.files.missing_counters)
        self._verdicts: dict[CompileDump, Verdict] = {}
        self._runs: dict[CompileDump, LogicalOutputs] = {}

    def verdict(self, dump: CompileDump) -> Verdict:
        """Judges a dump as whole tensors."""
        if dump not in self._verdicts:
            self._verdicts[dump] = Verdict(unverified_reason="its groups read each other's Workspaces")
            verdict = self._decide(dump)
            if verdict.finding and self._may_lack_a_relative(dump):
                verdict = Verdict(unverified_reason="it uses a Workspace, and the dump that defines it may be missing")
            self._verdicts[dump] = verdict
        return self._verdicts[dump]

    def _may_lack_a_relative(self, dump: CompileDump) -> bool:
        """Whether it may be compared with the wrong dump: the children of a missing one are taken for another's."""
        ports = self.programs[dump].ports.values()
        return self._has_holes and (len(self.compile.files.graphs) > 1 or any(p.kind == "workspace" for p in ports))

    def _decide(self, dump: CompileDump) -> Verdict:
        if dump is self.baseline.dump:
            return AGREES
        if dump.parent and self.is_unchanged(dump):
            return self.verdict(dump.parent)
        try:
            run = self.run(dump)
            return Verdict(self._wrong_cells(dump, run) or self._wrong_dtype(dump) or self._too_narrow(dump, run))
        except IllFormedError as error:
            sizes = tile_sizes(self.programs[dump].facts, self.baseline.shape)
            return Verdict(Finding(error.nodes, str(error), sizes=sizes))
        except CannotRunError as error:
            return Verdict(unverified_reason=str(error))

    def is_unchanged(self, dump: CompileDump) -> bool:
        if (parent := dump.parent) is None:
            return False
        a, b = dump.facts.graph, parent.facts.graph
        same = a.axes == b.axes and a.nodes == b.nodes and (a.sizes == b.sizes or "IndexExpr" not in dump.facts.ops)
        return same and not dump.facts.bodies and self.programs[dump].ports == self.programs[parent].ports

    def run(self, dump: CompileDump) -> LogicalOutputs:
        """Runs a dump. The run is kept only if other dumps are compared with it."""
        if dump is self.baseline.dump and self.baseline.graph:
            return self.baseline.graph
        if dump in self._runs:
            return self._runs[dump]
        kernel_memory = self.memory_of(dump)
        run = self.run_at(dump, kernel_memory, kernel_memory.sizes_with(self.tiles.get(dump, {})))
        if group_of(dump) is dump or any(port.kind == "workspace" for port in run.cells):
            self._runs[dump] = run
        return run

    def run_at(self, dump: CompileDump, kernel_memory: KernelMemory, sizes: Bindings) -> LogicalOutputs:
        return LogicalRunner(self.programs[dump], seed=self.baseline.seed).run(sizes, kernel_memory)

    def memory_of(self, dump: CompileDump, writers: Mapping[Port, LogicalOutputs] = {}) -> KernelMemory:
        """Gives what a dump reads: the inputs, and each Workspace from these writers, or else from a sound one."""
        kernel_memory = KernelMemory(self.baseline.inputs, self.baseline.shape)
        for port in [*writers, *sorted(self.programs[dump].reads - self.baseline.program.reads - {*writers}, key=str)]:
            if port.kind == "workspace":
                kernel_memory.take_from(writers.get(port) or self._writer_for(dump, port), port)
        return kernel_memory

    def _earliest_writer(self, dump: CompileDump, port: Port) -> CompileDump | None:
        return next((d for d in reversed(list(dump.ancestors)) if port in self.programs[d].writes), None)

    def _writer_for(self, reader: CompileDump, port: Port) -> LogicalOutputs:
        """Runs a writer of the Workspace: an ancestor, or else a sound group. Only a tiled one tests phase 2."""
        if ancestor := self._earliest_writer(reader, port):
            with suppress(CannotRunError):
                return self.run(ancestor)
        others = [*self.tiles, *groups_run_with(self.compile, reader), *reversed(self.compile.dumps)]
        writers = [group for group in _groups_beside(reader, others) if port in self.programs[group].writes]
        if not writers:
            raise CannotRunError(f"it reads {port}, and no dump that writes that is here")
        sound = next((writer for writer in writers if self.verdict(writer).agrees), None)
        if sound is None:
            raise CannotRunError(f"it reads {port}, and no dump that writes that is known to be right")
        return self.run(sound)

    def _wrong_cells(self, dump: CompileDump, run: LogicalOutputs) -> Finding[str] | None:
        self.sampled |= run.sampled
        for port, cells in run.cells.items():
            if port.kind == "workspace" and port not in self.baseline.outputs.cells:
                if finding := self._wrong_workspace(dump, run, port):
                    return finding
            elif mismatch := self.baseline.mismatch(port, cells):
                return Finding((), "", sizes=run.geometry.bindings, mismatch=mismatch)
        return self._unwritten_cells(dump, run)

    def _wrong_dtype(self, dump: CompileDump) -> Finding[str] | None:
        """Finds an argument whose dtype has changed. Our inputs are values and not bytes, so no number shows that."""
        program, flow = self.programs[dump], dump.facts.flow
        for port in (port for port in program.dtypes if port.kind != "workspace" and self.baseline.dump):
            before = [dtype for dtype in self.baseline.program.dtypes.get(port, ()) if dtype]
            for dtype in sorted(filter(None, program.dtypes[port])):
                if before and not any(_same_bytes(dtype, other) for other in before):
                    buffers = (index for index in program.ports if program.ports[index] == port)
                    nodes = dump.facts.names(n for i in buffers for n in (*flow.consumers(i), *flow.producers(i), i))
                    verb = "reads" if port.kind == "in" else "writes"
                    message = f"`{nodes[0]}` {verb} {port} as {dtype}, and that buffer holds {min(before)}"
                    return Finding(nodes, message, sizes=self.baseline.shape)
        return None

    def _too_narrow(self, dump: CompileDump, run: LogicalOutputs) -> Finding[str] | None:
        """Finds a newly narrowed float that overflows, or cannot hold its integers. To round more is no fault."""
        first, parent = self.baseline.graph, dump.parent
        if first is None or self.baseline.inputs.magnitude:
            return None
        before = parent.facts if parent and self.verdict(parent).agrees else first.program.facts
        if not (new := newly_narrow(dump.facts, before)):
            return None
        known = {node.name: node.outputs[0].dtype for _, node in first.program.facts.compute if node.outputs}
        nodes = sorted(new, key=lambda name: name not in known)
        has_integers = any(dtype and not is_float(dtype) for dtype in map(known.get, nodes))
        for port, cells in run.rerun(REAL).cells.items():
            if port in first.cells and (mismatch := RoundedComparison(first).mismatch(port, cells, cover=False)):
                overflows = np.isfinite(mismatch.expected) & ~np.isfinite(widened(cells.values))
                if (wrong := mismatch.wrong & (overflows | has_integers)).any():
                    why = "cannot hold its integers" if has_integers else "overflows"
                    message = f"`{nodes[0]}` now computes in a narrow float, which {why}"
                    return Finding(nodes, message, sizes=run.geometry.bindings, mismatch=mismatch._replace(wrong=wrong))
        return None

    def _wrong_workspace(self, dump: CompileDump, run: LogicalOutputs, port: Port) -> Finding[str] | None:
        if not is_group(dump):
            return None  # it reads the Workspace itself, and is judged by its outputs
        ancestor = self._earliest_writer(dump, port)
        if ancestor is None:
            return self._wrong_for_a_reader(dump, run, port)
        finding, reason = self.verdict(ancestor) if is_group(ancestor) else AGREES
        if reason:
            raise CannotRunError(reason)
        if finding:
            return finding
        cells = _partial_results_combined(run, port) if dump.facts.axes.partial_results else run.cells[port]
        with suppress(IllFormedError):
            mismatch = compare(port, cells, self.run(ancestor), self.baseline.tolerance)
            return mismatch and Finding((), "", sizes=run.geometry.bindings, mismatch=mismatch)
        raise CannotRunError(f"the dump that first writes {port} is ill-formed")

    def _wrong_for_a_reader(self, dump: CompileDump, run: LogicalOutputs, port: Port) -> Finding[str] | None:
        """Runs a reader on its Workspace. If that goes wrong, it is at fault only for values that its parent lacks."""
        reader = next((d for d in _groups_beside(dump, self.compile.dumps) if port in self.programs[d].reads), None)
        if reader is None:
            raise CannotRunError(f"it writes {port}, and no dump that reads that is here")
        kernel_memory, together = self.memory_of(reader, {port: run}), None
        with suppress(IllFormedError):
            together = self._wrong_cells(reader, self.run_at(reader, kernel_memory, kernel_memory.sizes))
            if together is None:
                return None
        store, blame = int(run.cells[port].nodes[0]), self.stage_blame(dump, run)
        if blame is None or blame.is_sound(dump.facts.flow.producers(store)[0]):
            return None
        return blame.blame(store)._replace(sizes=run.geometry.bindings, mismatch=together and together.mismatch)

    def _unwritten_cells(self, dump: CompileDump, run: LogicalOutputs) -> Finding[str] | None:
        """Finds cells that the first stage writes and it does not. A group need write only what it did untiled."""
        group = group_of(dump)
        if is_group(dump) and (group in (None, dump) or not self.verdict(group).agrees):
            return None
        if self._has_holes or ((name := dump.facts.dump.name) and not name.known):
            return None
        whole = self.run(group) if group else self.baseline.outputs
        for port in whole.cells:
            if port in self.baseline.program.results and run.count(port) < whole.count(port):
                return _with_stray_stores(missing_cells(port, [run], whole, run.geometry.bindings), run, whole)
        return None

    def stage_blame(self, dump: CompileDump, run: LogicalOutputs) -> StageBlame | None:
        """Sets a run beside that of the nearest ancestor that can be run, or of the graph that the user gave."""
        for ancestor in dump.ancestors:
            with suppress(CannotRunError):
                return StageBlame(run, self.run(ancestor))
        return StageBlame(run, self.baseline.graph) if self.baseline.graph else None

    def explained(self, dump: CompileDump, finding: Finding[str]) -> Finding[str]:
        """Adds the nodes at fault, and what they do wrong."""
        if finding.nodes or finding.mismatch is None or (store := finding.mismatch.first.store) is None:
            return finding
        blame, name = self.stage_blame(dump, self.run(dump)), dump.facts.nodes[store].name
        cause = blame.blame(store) if blame else Finding([name], f"`{name}` stores other values than the reference")
        return cause._replace(sizes=finding.sizes, mismatch=finding.mismatch)


def _groups_beside(dump: CompileDump, others: list[CompileDump]) -> list[CompileDump]:
    return [other for other in others if is_group(other) and other.subkernel == dump.subkernel]


def newly_narrow(facts: Facts, before: Facts) -> list[str]:
    """Names the nodes, also in bodies, that now compute in a float of 16 bits or fewer, and did not before."""
    return sorted({name for name, _ in _narrow_floats(facts) - _narrow_floats(before)})


def _narrow_floats(facts: Facts) -> set[tuple[str, str | None]]:
    graphs = (facts, *facts.bodies.values())
    nodes = (node for graph in graphs for node in graph.of_kind("elementwise", "reduce", "cube").values())
    floats = {(node.name, y.dtype) for node in nodes for y in node.outputs if y.dtype and dtypes.is_any_float(y.dtype)}
    return {(name, dtype) for name, dtype in floats if (dtypes.bits(dtype) or 0) <= 16}


def _same_bytes(a: str, b: str) -> bool:
    """Whether two dtypes are equal, or integers of one width. A changed sign shows in the numbers."""
    return a == b or (not (is_float(a) or is_float(b)) and numpy_dtype(a).itemsize == numpy_dtype(b).itemsize)


def _together(runs: list[LogicalOutputs]) -> Outputs:
    return runs[0] if len(runs) == 1 else Outputs([write for run in runs for write in run.writes])


def missing_cells(port: Port, runs: list[LogicalOutputs], whole: Outputs, sizes: Bindings) -> Finding[str]:
    """Describes the cells that `whole` writes and these runs together do not."""
    lacking, mismatch = whole.count(port) - sum(run.count(port) for run in runs), None
    if not any(run.sampled for run in (*runs, whole)):
        mismatch = compare(port, _together(runs).cells.get(port), whole, UNROUNDED, cover=True)
        lacking = int((~mismatch.written).sum()) if mismatch else lacking
    cells, never = f"{count(lacking, 'cell')} of {port}", f"{'is' if lacking == 1 else 'are'} never written"
    if not isinstance(whole, LogicalOutputs):
        return Finding((), f"{cells} {never}", sizes=sizes, mismatch=mismatch)
    at = np.searchsorted(whole.cells[port].addresses, mismatch.first.address) if mismatch else 0
    store = whole.program.facts.nodes[int(whole.cells[port].nodes[at])].name
    return Finding((store,), f"{cells} that `{store}` wrote {never}", sizes=sizes, mismatch=mismatch)


def _with_stray_stores(finding: Finding[str], run: LogicalOutputs, whole: Outputs) -> Finding[str]:
    """Blames a Store that has missed its cells, even if another Store has written over what it left."""
    for write in run.writes:
        if write.port in whole.cells and compare(write.port, cells_by_port([write])[write.port], whole, UNROUNDED):
            name = run.program.facts.nodes[write.node].name
            message = f"`{name}` writes its values to other cells, so {finding.message}"
            return finding._replace(nodes=(name, *finding.nodes), message=message)
    return finding


def _partial_results_combined(run: LogicalOutputs, port: Port) -> Cells:
    """Reduces phase 1's Workspace [Rm, A] over Rm, which gives what phase 1 wrote before it was tiled."""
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


def unfilled_output(judge: Judge, runs: list[LogicalOutputs]) -> Port | None:
    """Finds an output of which these runs together write fewer cells than the first stage."""
    first = judge.baseline.outputs
    is_sampled, together = any(run.sampled for run in (*runs, first)), _together(runs)
    for port in judge.baseline.program.results:
        if (sum(run.count(port) for run in runs) if is_sampled else together.count(port)) < first.count(port):
            return port
    return None


def missing_from_result(judge: Judge, groups: list[CompileDump]) -> Finding[str] | None:
    """Finds the cells that no group of one schedule result writes, and the Store of their template that did."""
    origins = [group if (group := group_of(dump)) and judge.verdict(group).agrees else dump for dump in groups]
    runs = [judge.run(origin) for origin in origins]
    if (port := unfilled_output(judge, runs)) is None:
        return None
    template = next((d for d in groups[0].ancestors if not is_group(d) and judge.verdict(d).agrees), None)
    return missing_cells(port, runs, judge.run(template) if template else judge.baseline.outputs, judge.baseline.shape)
