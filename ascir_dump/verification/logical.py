"""Judge the dumps of one compile against its first stage, as whole tensors.

A dump's outputs are compared with the first stage's. A Workspace is compared with, and read from, the first dump to
write it. So each group is judged alone, and one that is wrong casts no blame on its partners.
"""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import phase_2_sizes
from ascir_dump.compare.matching import Matching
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
from ascir_dump.verification.baseline import AGREES, Baseline, Verdict
from ascir_dump.verification.blame import CapturedTensors, StageBlame
from ascir_dump.verification.compare import UNROUNDED, RoundedComparison, compare
from ascir_dump.words import count


class Judge:
    def __init__(
        self,
        compile: Compile,
        programs: Mapping[CompileDump, Program],
        baseline: Baseline,
        tiles: Mapping[CompileDump, Bindings],
    ) -> None:
        """`tiles` has the sizes that some dumps really ran with."""
        self.programs = programs
        self.compile = compile
        self.baseline = baseline
        self.tiles = tiles
        self.sampled = bool(baseline.outputs.sampled)
        """Whether the tensors are so large that only some of their cells are computed."""
        self.cut_short = False
        """Whether some dump or candidate agrees only on some of its cores or trips."""
        self._has_holes = bool(compile.files.missing_counters)
        self._verdicts: dict[CompileDump, Verdict] = {}
        self._runs: dict[CompileDump, LogicalOutputs] = {}

    def verdict(self, dump: CompileDump) -> Verdict:
        """At the logical level."""
        if dump not in self._verdicts:
            self._verdicts[dump] = Verdict(unverified_reason="its groups read each other's Workspaces")
            verdict = self._decide(dump)
            if verdict.finding and self._may_lack_a_relative(dump):
                verdict = Verdict(
                    unverified_reason="it goes by a Workspace, and a dump that tells what that holds may be missing"
                )
            self._verdicts[dump] = verdict
        return self._verdicts[dump]

    def _may_lack_a_relative(self, dump: CompileDump) -> bool:
        """Where a dump is missing, its children are taken for another's."""
        ports = self.programs[dump].ports.values()
        return self._has_holes and (len(self.compile.files.graphs) > 1 or any(p.kind == "workspace" for p in ports))

    def _decide(self, dump: CompileDump) -> Verdict:
        if dump is self.baseline.dump:
            return AGREES
        if dump.parent and self.is_unchanged(dump):
            return self.verdict(dump.parent)
        try:
            verdict = self._compare(dump, run := self.run(dump))
            verdict = self._judge_dtypes(dump) if verdict.agrees else verdict
            return self._judge_narrowing(dump, run) if verdict.agrees else verdict
        except IllFormedError as error:
            return Verdict(
                Finding(error.nodes, str(error), sizes=tile_sizes(self.programs[dump].facts, self.baseline.shape))
            )
        except CannotRunError as error:
            return Verdict(unverified_reason=str(error))

    def is_unchanged(self, dump: CompileDump) -> bool:
        if (parent := dump.parent) is None:
            return False
        a, b = dump.facts.graph, parent.facts.graph
        same = a.axes == b.axes and a.nodes == b.nodes and (a.sizes == b.sizes or "IndexExpr" not in dump.facts.ops)
        return same and not dump.facts.bodies and self.programs[dump].ports == self.programs[parent].ports

    def run(self, dump: CompileDump) -> LogicalOutputs:
        """Only the runs that other dumps are compared with are kept."""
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

    def memory_of(self, dump: CompileDump) -> KernelMemory:
        kernel_memory = KernelMemory(self.baseline.inputs, self.baseline.shape)
        for port in sorted(self.programs[dump].reads - self.baseline.program.reads, key=str):
            if port.kind == "workspace":
                kernel_memory.take_from(self._writer_for(dump, port), port)
        return kernel_memory

    def _earliest_writer(self, dump: CompileDump, port: Port) -> CompileDump | None:
        return next((d for d in reversed(list(dump.ancestors)) if port in self.programs[d].writes), None)

    def _writer_for(self, reader: CompileDump, port: Port) -> LogicalOutputs:
        """An ancestor, or else a sound group: a tiled one if possible, since only that puts phase 2 to the test."""
        if ancestor := self._earliest_writer(reader, port):
            with suppress(CannotRunError):
                return self.run(ancestor)
        others = [*self.tiles, *groups_run_with(self.compile, reader), *reversed(self.compile.dumps)]
        writers = [
            d for d in others if is_group(d) and d.subkernel == reader.subkernel and port in self.programs[d].writes
        ]
        if not writers:
            raise CannotRunError(f"it reads {port}, and no dump that writes that is here")
        sound = next((writer for writer in writers if self.verdict(writer).agrees), None)
        if sound is None:
            raise CannotRunError(f"it reads {port}, and no dump that writes that is known to be right")
        return self.run(sound)

    def _compare(self, dump: CompileDump, run: LogicalOutputs) -> Verdict:
        self.sampled |= bool(run.sampled)
        for port, cells in run.cells.items():
            if port.kind == "workspace" and port not in self.baseline.outputs.cells:
                if not (verdict := self._judge_workspace(dump, run, port)).agrees:
                    return verdict
            elif mismatch := self.baseline.mismatch(port, cells):
                return Verdict(Finding((), "", sizes=run.geometry.bindings, mismatch=mismatch))
        return self._judge_cover(dump, run)

    def _judge_dtypes(self, dump: CompileDump) -> Verdict:
        """The caller's buffers keep their dtypes. Our inputs are values and not bytes, so no number shows a change."""
        own, first = self.programs[dump], self.baseline.program.dtypes
        for port in (port for port in own.dtypes if port.kind != "workspace" and self.baseline.dump):
            before = [dtype for dtype in first.get(port, ()) if dtype]
            for dtype in sorted(filter(None, own.dtypes[port])):
                if before and not any(_same_bytes(dtype, other) for other in before):
                    users = (i for i, own_port in own.ports.items() if own_port == port)
                    flow = dump.facts.flow
                    nodes = dump.facts.names(
                        user for i in users for user in (*flow.consumers(i), *flow.producers(i), i)
                    )
                    verb = "reads" if port.kind == "in" else "writes"
                    message = f"`{nodes[0]}` {verb} {port} as {dtype}, and that buffer holds {min(before)}"
                    return Verdict(Finding(nodes, message, sizes=self.baseline.shape))
        return AGREES

    def _judge_narrowing(self, dump: CompileDump, run: LogicalOutputs) -> Verdict:
        """A narrower float may round more. It may not overflow, nor stand for integers that it cannot hold."""
        first, parent = self.baseline.graph, dump.parent
        if first is None or self.baseline.inputs.magnitude:
            return AGREES
        before = parent.facts if parent and self.verdict(parent).agrees else first.program.facts
        if not (new := {name for name, _ in narrow_floats(dump.facts) - narrow_floats(before)}):
            return AGREES
        known = {node.name: node.outputs[0].dtype for _, node in first.program.facts.compute if node.outputs}
        nodes = sorted(new, key=lambda name: (name not in known, name))
        has_integers = any(dtype and not is_float(dtype) for dtype in map(known.get, nodes))
        for port, cells in run.rerun(REAL).cells.items():
            if port in first.cells and (mismatch := RoundedComparison(first).mismatch(port, cells, cover=False)):
                overflows = np.isfinite(mismatch.expected) & ~np.isfinite(widened(cells.values))
                if (wrong := mismatch.wrong & (overflows | has_integers)).any():
                    why = "cannot hold its integers" if has_integers else "overflows"
                    message = f"`{nodes[0]}` now computes in a narrow float, which {why}"
                    return Verdict(
                        Finding(nodes, message, sizes=run.geometry.bindings, mismatch=mismatch._replace(wrong=wrong))
                    )
        return AGREES

    def _judge_workspace(self, dump: CompileDump, run: LogicalOutputs, port: Port) -> Verdict:
        if not is_group(dump):
            return AGREES  # it reads the Workspace itself, and is judged by its outputs
        ancestor = self._earliest_writer(dump, port)
        if ancestor is None:
            return self._judge_by_a_reader(dump, run, port)
        if is_group(ancestor) and not self.verdict(ancestor).agrees:
            return self.verdict(ancestor)
        cells = _partial_results_combined(run, port) if dump.facts.axes.partial_results else run.cells[port]
        with suppress(IllFormedError):
            mismatch = compare(port, cells, self.run(ancestor), self.baseline.tolerance)
            return Verdict(Finding((), "", sizes=run.geometry.bindings, mismatch=mismatch)) if mismatch else AGREES
        return Verdict(unverified_reason=f"the dump that first writes {port} is ill-formed")

    def _judge_by_a_reader(self, dump: CompileDump, run: LogicalOutputs, port: Port) -> Verdict:
        """If the two are wrong together, the writer is to blame only if it stores values that its parent lacks."""
        groups = (d for d in self.compile.dumps if is_group(d) and d.subkernel == dump.subkernel)
        reader = next((d for d in groups if port in self.programs[d].reads), None)
        if reader is None:
            return Verdict(unverified_reason=f"it writes {port}, and no dump that reads that is here")
        kernel_memory = KernelMemory(self.baseline.inputs, self.baseline.shape)
        kernel_memory.take_from(run, port)
        for other in self.programs[reader].reads - self.baseline.program.reads - {port}:
            if other.kind == "workspace":
                kernel_memory.take_from(self._writer_for(reader, other), other)
        together = None
        with suppress(IllFormedError):
            together = self._compare(reader, self.run_at(reader, kernel_memory, kernel_memory.sizes))
        if together and together.finding is None:
            return together
        store = int(run.cells[port].nodes[0])
        blame = self.stage_blame(dump, run)
        if blame is None or blame.is_sound(dump.facts.flow.producers(store)[0]):
            return AGREES
        mismatch = together.finding.mismatch if together and together.finding else None
        return Verdict(blame.blame(store)._replace(sizes=run.geometry.bindings, mismatch=mismatch))

    def _judge_cover(self, dump: CompileDump, run: LogicalOutputs) -> Verdict:
        """A group writes the cells that it did before it was tiled; any other dump those of the first stage."""
        group = group_of(dump)
        if is_group(dump) and (group in (None, dump) or not self.verdict(group).agrees):
            return AGREES
        if self._has_holes or ((name := dump.facts.dump.name) and not name.known):
            return AGREES
        whole = self.run(group) if group else self.baseline.outputs
        for port in whole.cells:
            if port in self.baseline.program.results and run.count(port) < whole.count(port):
                finding = missing_cells(port, [run], whole, run.geometry.bindings)
                return Verdict(_with_stray_stores(finding, run, whole))
        return AGREES

    def stage_blame(self, dump: CompileDump, run: LogicalOutputs) -> StageBlame | None:
        """Against the nearest ancestor that can be run, or the graph that the user gave."""
        for ancestor in dump.ancestors:
            with suppress(CannotRunError):
                return StageBlame(
                    CapturedTensors(run),
                    CapturedTensors(self.run(ancestor)),
                    Matching(self.programs[ancestor].facts, run.program.facts),
                )
        if (first := self.baseline.graph) is None:
            return None
        return StageBlame(
            CapturedTensors(run), CapturedTensors(first), Matching(first.program.facts, run.program.facts)
        )

    def explained(self, dump: CompileDump, finding: Finding[str]) -> Finding[str]:
        """Adds the nodes at fault, and what they do wrong."""
        if finding.nodes or finding.mismatch is None or (store := finding.mismatch.first.store) is None:
            return finding
        blame, name = self.stage_blame(dump, self.run(dump)), dump.facts.nodes[store].name
        cause = blame.blame(store) if blame else Finding([name], f"`{name}` stores other values than the reference")
        return cause._replace(sizes=finding.sizes, mismatch=finding.mismatch)


def narrow_floats(facts: Facts) -> set[tuple[str, str]]:
    """The nodes that compute in a float of 16 bits or fewer, those of bodies too, each with its dtype."""
    graphs = (facts, *facts.bodies.values())
    computing = (
        node for graph in graphs for _, node in graph.compute if node.kind in ("elementwise", "reduce", "cube")
    )
    return {(node.name, y.dtype) for node in computing for y in node.outputs if y.dtype and _is_narrow(y.dtype)}


def _is_narrow(dtype: str) -> bool:
    return dtypes.is_any_float(dtype) and (dtypes.bits(dtype) or 0) <= 16


def _same_bytes(a: str, b: str) -> bool:
    """Integers of one width differ only in how their bits are read, which the numbers show."""
    return a == b or (not (is_float(a) or is_float(b)) and numpy_dtype(a).itemsize == numpy_dtype(b).itemsize)


def _together(runs: list[LogicalOutputs]) -> Outputs:
    return runs[0] if len(runs) == 1 else Outputs([write for run in runs for write in run.writes])


def missing_cells(port: Port, runs: list[LogicalOutputs], whole: Outputs, sizes: Bindings) -> Finding[str]:
    """That these runs together leave out cells which `whole` writes."""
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
    """Cells may stay unwritten because a Store has missed them, and another has covered its traces."""
    for write in run.writes:
        if write.port in whole.cells and compare(write.port, cells_by_port([write])[write.port], whole, UNROUNDED):
            name = run.program.facts.nodes[write.node].name
            message = f"`{name}` writes its values to other cells, so {finding.message}"
            return finding._replace(nodes=(name, *finding.nodes), message=message)
    return finding


def _partial_results_combined(run: LogicalOutputs, port: Port) -> Cells:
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


def missing_from_result(judge: Judge, groups: list[CompileDump]) -> Finding[str] | None:
    """The cells that no group of one schedule result writes. The Store that should is sought in their template."""
    origins = [group if (group := group_of(dump)) and judge.verdict(group).agrees else dump for dump in groups]
    runs = [judge.run(origin) for origin in origins]
    first = judge.baseline.outputs
    for port in judge.baseline.program.results:
        if any(run.sampled for run in (*runs, first)):
            written = sum(run.count(port) for run in runs)
        else:
            written = _together(runs).count(port)
        if written < first.count(port):
            template = next((d for d in groups[0].ancestors if not is_group(d) and judge.verdict(d).agrees), None)
            return missing_cells(port, runs, judge.run(template) if template else first, judge.baseline.shape)
    return None
