"""Pick a graph or its C++, run it with its partners, and fill in the `run` document."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.bindings import find_name, refuse_unknown
from ascir_dump.analysis.feasibility import shape_symbols, tile_symbols
from ascir_dump.compiles import CompileDump, Kernel, Launch
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.programs import kernel_programs
from ascir_dump.compiles.schedules import in_running_order, is_group, whole_kernel
from ascir_dump.compiles.selection import Picked, one_of_each_subkernel, only_kernel
from ascir_dump.documents.request import Request
from ascir_dump.documents.run.schema import ArraySummary, NotFinite, Result, RunDocument, result_of, summary
from ascir_dump.engines import Array, Port, Program
from ascir_dump.engines.arithmetic import portable
from ascir_dump.engines.inputs.arrays import Arrays, Files, UserArray, UserArrays
from ascir_dump.engines.inputs.signature import Signature, given_inputs, seeded_inputs
from ascir_dump.engines.kernel import KernelRun, KernelRunner, NotFiniteSearch, Probe
from ascir_dump.engines.memory import Buffer, span, view
from ascir_dump.errors import CannotRunError, InputError
from ascir_dump.expr import Bindings
from ascir_dump.model import labels
from ascir_dump.readers.recording import SUFFIX, read_launch
from ascir_dump.verification.expected import RunJudge
from ascir_dump.verification.pytorch.recorded import BoundLaunch
from ascir_dump.verification.pytorch.tensors import PyTorchTensors, laid_out
from ascir_dump.verification.verdicts import Comparison
from ascir_dump.words import bindings_text, listing, quote

_ByPort = dict[Port, UserArray]


def pick_graphs(request: Request) -> tuple[Picked, str | None]:
    """Picks the graphs to run. With no final dumps, --stage names a candidate of the C++, and is handed on."""
    files, settings = only_kernel(request.inventory), request.settings
    has_finals = any(file.name and file.name.label == labels.FINAL for file in files.files)
    if (files.code or files.model) and not has_finals and re.fullmatch(r"([SGC][0-9]+)+", settings.stage or ""):
        request.settings = replace(settings, stage=None)
        return request.pick("first", "all"), settings.stage
    return request.pick("first", "all"), None


def code_to_run(
    picked: Picked, stage: str | None, level: str | None, nodes: Sequence[str]
) -> tuple[JoinedCode | None, list[str]]:
    """Gives the C++ to run, which is the default for a candidate or a launch, or a note on why it is not used."""
    required = level == "kernel" or stage is not None
    is_candidate = picked.kernel.only_logged or all(dump.final for dump in picked.dumps)
    if not required and (level or nodes or not is_candidate):
        return None, []
    file = picked.dumps[0].file
    if nodes or level not in (None, "kernel"):
        raise InputError("a candidate's C++ gives only its outputs: leave out --node, --whole and --tiled", file=file)
    code, problems = picked.kernel.code, picked.kernel.code_versions.problems
    if code and code.source.unusable:
        problems = [InputError(f"cannot be run: {code.source.unusable}", file=code.source.file)]
    if problems and required:
        raise problems[0]
    if problems:
        return None, [f"its generated C++ is not used: {problems[0]}"]
    if required and code is None:
        problem = "has no generated C++ here: give its asc_kernel.py, output_code.py or *_op_kernel.cpp too"
        raise InputError(problem, file=file)
    return code, []


def launch_of(request: Request, picked: Picked) -> tuple[list[CompileDump], Launch]:
    """Gives the one launch to run, with the picked dumps and those that the log has run with them."""
    (launch, dumps), *others = (
        request.launches(picked) if request.settings.log else [(picked.kernel.usual, picked.dumps)]
    )
    if others and request.log:
        shapes = listing((f"({bindings_text(own.bindings)})" for own in (launch, *(other for other, _ in others))), 4)
        problem = f"has {len(others) + 1} launches of the kernel, at {shapes}: pick one with --set"
        raise InputError(problem, file=request.log.file)
    if dumps is picked.dumps:
        dumps = one_of_each_subkernel(picked)
    if dumps[0].is_body:
        caller = f": run {dumps[0].parent.file}" if dumps[0].parent else ""
        raise InputError(f"is the body of a VectorFunc, and runs only through its caller{caller}", file=dumps[0].file)
    ran = launch.winning_dumps
    own = [winner for winner in ran if winner in dumps[0].finals]
    partners = [winner for winner in ran if winner not in (*own, *dumps)] if own and is_group(dumps[0]) else []
    return [*dumps, *partners], launch


@dataclass(frozen=True)
class RunOptions:
    inputs: Arrays = ()
    expected: Arrays = ()
    nodes: Sequence[str] = ()
    level: str | None = None
    """The level to run at. None: the nearest to the device that the graph allows."""
    seed: int = 0
    rtol: float | None = None
    atol: float | None = None
    magnitude: int | None = None


class RunResult(NamedTuple):
    arrays: dict[str, Array]
    """`out0`, `out1`, …, and each node that was asked for."""
    document: RunDocument


def run_document(request: Request, options: RunOptions) -> RunResult:
    picked, stage = pick_graphs(request)
    kernel = picked.kernel
    if request.inventory.unreadable:
        raise request.inventory.unreadable[0].error
    try:
        code, notes = code_to_run(picked, stage, options.level, options.nodes)
        dumps, launch = launch_of(request, picked)
        builder = _RunBuilder(kernel, dumps, launch, options)
        if code:
            try:
                return builder.result_of_code(code, dumps, stage)
            except CannotRunError as error:
                if options.level == "kernel" or not kernel.finals:
                    raise
                notes.append(f"its generated C++ cannot be run: {error}")
        return builder.result(notes)
    except CannotRunError as error:
        raise InputError(f"cannot be run: {error}", error.line, error.file or picked.dumps[0].file) from None


class _RunBuilder:
    def __init__(self, kernel: Kernel, dumps: Sequence[CompileDump], launch: Launch, options: RunOptions) -> None:
        """Finds the rest of the kernel around `dumps`, which are of different groups or sub-kernels."""
        self.kernel, self.dump, self.launch, self.options = kernel, dumps[0], launch, options
        programs = kernel_programs(kernel, kernel.settings.target)
        self.is_alone = kernel.settings.graph is not None and len(kernel.roots) > 1 and not kernel.is_tree
        """Whether it is one graph of a script's several, which then numbers its own buffers."""
        if self.is_alone:
            programs[self.dump] = Program(self.dump.facts, None, programs[self.dump].platform)
        self.program = programs[self.dump]
        self.dumps = {programs[dump]: dump for dump in whole_kernel(kernel, dumps)}
        self.members = in_running_order(self.dumps)
        roots = list(dict.fromkeys(dump.root for dump in (*dumps, *self.dumps.values())))
        self.signature = signature = Signature([programs[root] for root in roots], partial=any(map(is_group, roots)))
        self.tiled = options.level == "tiled"
        self.nodes = [self._node(name) for name in options.nodes]
        if options.level is None:
            outer = {node.name for program in self.members for node in program.facts.nodes}
            self.tiled = not self.program.why_not_tiled and outer.issuperset(self.nodes)
        self.recorded_sizes: dict[str, int] = {}
        given, expected = self._unpacked(options.inputs, "in"), self._unpacked(options.expected, "out")
        arrays = UserArrays(given, expected, {kind: signature.numbers(kind) for kind in ("in", "out")})
        self.given, self.expected, self.unknown = arrays.inputs, arrays.expected, arrays.unknown
        self.inputs: dict[Port, Buffer] = {}
        self.expected_at: _ByPort = {}

    def _unpacked(self, arrays: Arrays, kind: str) -> Arrays:
        """Gives a recorded launch as the memory of its inputs, and for "out" of its outputs too. It sets the sizes."""
        if not isinstance(arrays, Files | str | os.PathLike):
            return arrays
        paths = list(arrays) if isinstance(arrays, Files) else [os.fspath(arrays)]
        if not any(path.endswith(SUFFIX) for path in paths):
            return arrays
        if len(paths) > 1:
            raise InputError("a recorded launch has all the arrays: give no other file beside it", file=paths[0])
        launch = BoundLaunch(self.kernel.pytorch, read_launch(paths[0]))
        self.recorded_sizes |= launch.sizes
        outputs = {port: launch.after(port) for port in launch.outputs if kind == "out"}
        return {str(port): cells for port, cells in (launch.inputs | outputs).items()}

    def _prepared(self, given_sizes: Bindings, more_names: Sequence[str] = ()) -> dict[str, int]:
        """Sets the inputs and what is expected at each port, and gives the sizes."""
        signature, options = self.signature, self.options
        symbols = (name for program in (*signature.programs, *self.members) for name in program.facts.symbols)
        refuse_unknown(self.launch.given, (*symbols, *more_names))
        given, expected = signature.known("in", self.given), signature.known("out", self.expected)
        sizes, given, self.expected_at = self._in_buffers(given, expected, {**self.recorded_sizes, **given_sizes})
        if self.given:
            self.inputs = given_inputs(signature, self.members, given, sizes)
        else:
            sizes, self.inputs = seeded_inputs(signature, sizes, options.seed, options.magnitude)
        return sizes

    def result(self, notes: Sequence[str]) -> RunResult:
        if self.tiled and (reason := self.program.why_not_tiled):
            raise InputError(f"cannot be run tile by tile: {reason}", file=self.dump.file)
        sizes, probe = self._prepared(self.launch.bindings), Probe(self.nodes)
        tiles = {program: self.launch.sizes(dump) for program, dump in self.dumps.items()}
        runner = KernelRunner(self.members, "tiled" if self.tiled else "logical", tiles=tiles)
        run = runner.run(sizes, self._memory, probe if self.nodes else None)
        tiles_known = self.tiled or set(tile_symbols(self.dump.facts)) <= set(tiles[self.program])
        judge = RunJudge(self.signature, run, tiles_known)
        nodes = {name: Result(*kept) for name, kept in probe.tensors.items()} | self._buffers(probe, run)
        arrays, document = self._judged(judge, nodes, judge.with_first_stage(runner, self._memory))
        changes = {
            "level": runner.name,
            "set": self._sizes_used(run),
            "not_finite": self._first_not_finite(runner, run, document.outputs),
            "hazards": [str(hazard) for part in run.parts for hazard in part.hazards],
            "notes": [*notes, *self._of_level(), *document.notes],
        }
        return RunResult(arrays, document.model_copy(update=changes))

    def result_of_code(self, code: JoinedCode, dumps: Sequence[CompileDump], stage: str | None) -> RunResult:
        from ascir_dump.verification.cpp.picked import pick_candidates, run_generated  # which import tree-sitter

        first, picked = self.signature.programs[0], pick_candidates(code, dumps, stage, self.launch)
        sizes = self._prepared(
            self.launch.bindings, [name for own in code.source.candidates for name in own.size_names]
        )
        run = run_generated(code, picked, first, sizes, self._memory)
        judge = RunJudge(self.signature, run, tiles_known=False)
        arrays, document = self._judged(judge, {}, judge.with_first_graph(self._memory), stopped=bool(run.faults))
        others = [candidate for candidate in picked.tiles if candidate != picked.candidate]
        changes = {
            "file": code.source.file,
            "level": "kernel",
            "candidates": [candidate.id for candidate in (picked.candidate, *others)],
            "partners": [code.finals[candidate].file for candidate in others if candidate in code.finals],
            "set": {name: sizes[name] for name in first.facts.symbols if name in sizes} | run.tile_sizes,
            "hazards": run.faults,
            "notes": [*run.warnings, *document.notes],
        }
        return RunResult(arrays, document.model_copy(update=changes))

    def _judged(
        self, judge: RunJudge, nodes: dict[str, Result], with_first: Iterator[Comparison], stopped: bool = False
    ) -> RunResult:
        """Compares a run of any level, and makes its document. `stopped`: a fault has left it with too few outputs."""
        run, options, expected = judge.run, self.options, self.expected_at
        ports = [port for port in sorted(run.dtypes, key=str) if self._is_result(port)]
        results = {port: self._result(judge, port, expected.get(port)) for port in ports}
        compared = {port: expected[port] for port in ports if port in expected}
        if self.expected and not compared and not stopped:
            raise InputError(f"no expected array is given for {listing(results)}", file=self.dump.file)
        first_stage, unverified = [], [] if stopped else self._not_compared(results)
        try:
            first_stage = [] if self.expected else list(with_first)
        except CannotRunError as error:
            unverified.append(f"it cannot be compared with the first stage: {error}")
        outputs = {str(port.key if port.kind == "workspace" else port): result for port, result in results.items()}
        document = RunDocument(
            kernel=self.kernel.name,
            file=self.dump.file,
            graph=self.dump.name,
            level="",
            set={},
            seed=None if self.given else options.seed,
            partners=[self.dumps[member].file for member in self.members if member is not self.program],
            outputs=[summary(name, result) for name, result in outputs.items()],
            nodes=[summary(name, result) for name, result in nodes.items()],
            not_finite=[],
            hazards=[],
            expected=list(judge.with_arrays(compared, options.rtol, options.atol)),
            first_stage=first_stage,
            unverified=unverified,
            notes=[*self._of_log(), *self._of_arrays(run, results)],
        )
        return RunResult({name: self._handed_over(result) for name, result in (nodes | outputs).items()}, document)

    def _in_buffers(
        self, given: _ByPort, expected: _ByPort, shape: Bindings
    ) -> tuple[dict[str, int], _ByPort, _ByPort]:
        """Gives the sizes, and the arrays as they lie in memory. What nothing else settles is as PyTorch traced it."""
        tensors = PyTorchTensors(None if self.is_alone else self.kernel.pytorch)
        shown = tensors.settled(given | expected, shape)
        places = tensors.places(shown)
        given, expected = ({port: laid_out(own[port], places.get(port)) for port in own} for own in (given, expected))
        own = {name: value for name, value in shown.items() if name in tensors.traced or name in shape}
        sizes = tensors.traced | self.signature.sizes(given | expected, own)
        self.signature.take_tensors(tensors.places(shown | sizes), sizes)
        return sizes, given, expected

    def _result(self, judge: RunJudge, port: Port, expected: UserArray | None) -> Result:
        shape, tensor = judge.shape_of(port, expected), self.signature.tensors.get(port)
        if tensor is None or judge.run.end(port) > span(tensor)[1] + 1 or (expected and tensor.is_in_c_order):
            return result_of(judge.run, port, shape)
        flat = result_of(judge.run, port, (span(tensor)[1] + 1,))
        return Result(
            view(flat.values, tensor), flat.dtype, None if flat.written is None else view(flat.written, tensor)
        )

    def _memory(self, port: Port) -> Buffer:
        if port not in self.inputs:
            raise CannotRunError(f"it reads {port}, and no dump that writes that lies beside it")
        return self.inputs[port]

    def _handed_over(self, result: Result) -> Array:
        """Gives an array that the caller may write to, and that is not one of their own."""
        array = portable(result.values, result.dtype)
        shared = any(np.may_share_memory(array, own.values) for own in self.given.values())
        return array.copy() if shared or not array.flags.writeable else array

    def _first_not_finite(self, runner: KernelRunner, run: KernelRun, outputs: list[ArraySummary]) -> list[NotFinite]:
        """Finds the first NaN or inf by a second run. After a hazard, a NaN is only our mark for garbage."""
        signs = any(part.float_errors for part in run.parts) or any(output.nan or output.inf for output in outputs)
        if any(part.hazards for part in run.parts) or not signs:
            return []
        runner.run(run.sizes, self._memory, search := NotFiniteSearch({"NaN": np.isnan, "inf": np.isinf}))
        return [NotFinite(kind=kind, node=node.name, op=node.op) for kind, node in search.first.items()]

    def _node(self, name: str) -> str:
        outer = [node.name for program in self.members for node in program.facts.nodes]
        inner = [node.name for program in self.members for body in program.facts.bodies.values() for node in body.nodes]
        found = find_name(name, outer + inner)
        if self.tiled and found not in outer:
            problem = f"`{found}` is in the body of a VectorFunc, and has no tensor in the UB: run it with --whole"
            raise InputError(problem, file=self.dump.file)
        return found

    def _buffers(self, probe: Probe, run: KernelRun) -> dict[str, Result]:
        """Gives the whole buffer of each Data, Output or Workspace that was asked for."""
        found = {}
        for program in self.members:
            for index, port in program.ports.items():
                if (name := program.facts.nodes[index].name) not in probe.wanted:
                    continue
                if port in run.dtypes:
                    found[name] = result_of(run, port, self.signature.output_shape(port, run))
                elif port in self.inputs:
                    cells, extents = self.inputs[port].cells, self.signature.arguments[port].extents(run.sizes)
                    found[name] = Result(np.resize(cells, extents), self.signature.dtype(port))
        for name in probe.wanted:
            if name not in found and not any(kept.partition(".y")[0] == name or kept == name for kept in probe.tensors):
                raise InputError(f"`{name}` has no values in this run: nothing reads it", file=self.dump.file)
        return found

    def _is_result(self, port: Port) -> bool:
        """Whether it is an output, or a Workspace whose reader is not here."""
        readers = (program.ports.get(index) for program in self.members for index in program.order)
        return port.kind == "out" or port not in readers

    def _sizes_used(self, run: KernelRun) -> dict[str, int]:
        """Gives the sizes that matter. As whole tensors, tile sizes do so only in a multi-core reduce."""
        sizes: dict[str, int] = {}
        for part in sorted(run.parts, key=lambda part: part.program is not self.program):
            facts, bindings = part.program.facts, part.geometry.bindings
            matter = facts.symbols if self.tiled or facts.axes.partial_results else shape_symbols(facts)
            sizes |= {name: bindings[name] for name in matter if name in bindings and name not in sizes}
        return sizes

    def _of_log(self) -> list[str]:
        if self.kernel.only_logged:
            return self.kernel.omissions()
        files = dict.fromkeys(launch.logged.file for launch in self.kernel.logged() if launch.logged)
        return [f"{file} has launches of this kernel: --log runs one of them" for file in files]

    def _of_level(self) -> Iterator[str]:
        if not self.tiled and not self.program.why_not_tiled:
            yield "run as whole tensors, its loops, tiles and buffers play no part"
        for program in self.members if self.tiled else ():
            if reason := program.why_not_tiled:
                yield f"{program.facts.graph.name} was run as whole tensors: {reason}"

    def _not_compared(self, results: dict[Port, Result]) -> list[str]:
        """Names the expected arrays that nothing was compared with."""
        unused = [f"out{number}" for number in self.expected if Port("out", number) not in results]
        reasons = [f"{name} is not compared: the graph does not write it" for name in unused]
        lacking = [port for port in results if port.kind == "out" and port.key not in self.expected]
        if lacking and self.unknown:
            unknown = listing(map(quote, self.unknown), 3)
            reasons.append(f"nothing uses the array {unknown}, and {listing(lacking)} has none: is it misnamed?")
        return reasons

    def _of_arrays(self, run: KernelRun, results: dict[Port, Result]) -> Iterator[str]:
        """Yields notes on what was given and not used, and on what was not given."""
        inputs = {Port("in", number): array for number, array in self.given.items()}
        expected = {Port("out", number): array for number, array in self.expected.items()}
        if expected and self.inputs and not inputs:
            yield f"no --input is given, so it is compared on inputs from seed {self.options.seed}"
        yield from (f"{port} is not used: the graph does not read it" for port in inputs if port not in self.inputs)
        if expected:
            yield from (f"{port} is not compared: no array is given for it" for port in results if port not in expected)
        for port, array in (inputs | expected).items():
            dtype = self.signature.dtype(port) if port in self.signature.arguments else None
            if dtype and array.holds_bits(dtype):
                yield f"{port} is given as {array.values.dtype}, and is read as the bits of {dtype}"
            if dtype and port in self.inputs and (value := array.misfit(dtype)) is not None:
                yield f"{port} holds {value}, which is changed to fit the graph's {dtype}"
            if other := self.signature.other_shape(port, array, run.sizes):
                yield f"{port} is given as {array.values.shape}, and the graph has {other}: it is taken in C order"
