"""Run one graph with its partners, and fill in the `run` document."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.analysis.feasibility import shape_symbols, tile_symbols
from ascir_dump.analysis.lookup import find_name
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.partners import is_group, whole_kernel
from ascir_dump.compiles.schedules import in_running_order
from ascir_dump.compiles.selection import Picked, one_of_each_subkernel
from ascir_dump.documents.run.buffers import Signature, given_inputs, seeded_inputs
from ascir_dump.documents.run.schema import ArraySummary, Comparison, NotFinite, RunDocument
from ascir_dump.documents.run.summaries import Comparer, Result, result_of, summary
from ascir_dump.documents.settings import Settings
from ascir_dump.errors import InputError
from ascir_dump.interpreter.arithmetic import EXACT, Array, portable
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.inputs.arrays import UserArray
from ascir_dump.interpreter.launch import Launch
from ascir_dump.interpreter.memory import Buffer, Port
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.programs import Programs
from ascir_dump.interpreter.stages.experiment import extents_of
from ascir_dump.interpreter.tiled.run import why_not_tiled
from ascir_dump.words import bindings_text, listing


@dataclass(frozen=True)
class Request:
    inputs: Mapping[int, UserArray] = field(default_factory=dict)
    expected: Mapping[int, UserArray] = field(default_factory=dict)
    nodes: Sequence[str] = ()
    tiled: bool = False
    seed: int = 0
    rtol: float | None = None
    atol: float | None = None
    with_first_stage: bool = False
    """Whether to run that too, and compare."""


class RunResult(NamedTuple):
    arrays: dict[str, Array]
    """`out0`, `out1`, …, and each node that was asked for."""
    document: RunDocument


def runner_for(picked: Picked, settings: Settings) -> "Runner":
    (launch, dumps), *others = settings.chosen(picked)
    if others and settings.log:
        shapes = listing((f"({bindings_text(own.shape)})" for own in (launch, *(other for other, _ in others))), 4)
        raise InputError(
            f"has {len(others) + 1} launches of the kernel, at {shapes}: pick one with --set", file=settings.log.file
        )
    if dumps is picked.dumps:
        dumps = one_of_each_subkernel(picked)
    ran = launch.plan.winners if launch.plan else []
    own = [winner for winner in ran if winner in dumps[0].finals]
    partners = [winner for winner in ran if winner not in (*own, *dumps)] if own and is_group(dumps[0]) else []
    return Runner(picked.compile, [*dumps, *partners], launch)


class Runner:
    def __init__(self, compile: Compile, dumps: Sequence[CompileDump], settings: Settings) -> None:
        """`dumps` are of different groups or sub-kernels. The rest of the kernel is found."""
        self.compile, self.dump, self.settings = compile, dumps[0], settings
        if self.dump.is_body:
            caller = f": run {self.dump.parent.file}" if self.dump.parent else ""
            raise InputError(
                f"is the body of a VectorFunc, and runs only through its caller{caller}", file=self.dump.file
            )
        programs = Programs(compile)
        self.dumps = {programs[dump]: dump for dump in whole_kernel(compile, dumps)}
        self.members = in_running_order(self.dumps)
        roots = list(dict.fromkeys(dump.root for dump in (*dumps, *self.dumps.values())))
        self.signature = Signature([programs[root] for root in roots], partial=any(map(is_group, roots)))
        self.program = programs[self.dump]

    def only(self, kind: str) -> int | None:
        """The number of its input or output, if it has just one."""
        numbers = [port.key for port in self.signature.arguments if port.kind == kind]
        return int(numbers[0]) if len(numbers) == 1 else None

    def run(self, request: Request) -> RunResult:
        signature = self.signature
        refuse_unknown(
            self.settings.bindings, (n for p in (*signature.programs, *self.members) for n in p.facts.symbols)
        )
        if request.tiled and (reason := why_not_tiled(self.program)):
            raise InputError(f"cannot be run tile by tile: {reason}", file=self.dump.file)
        wanted = [self._node(name, request.tiled) for name in request.nodes]
        given, expected = signature.known("in", request.inputs), signature.known("out", request.expected)
        sizes, inputs = self._inputs(request, given, expected)
        launch = self._launch(self.members, Launch(inputs, sizes, request.tiled, wanted))
        shapes = {port: signature.output_shape(port, launch) for port in sorted(launch.writes, key=str)}
        shapes |= {port: self._expected_shape(port, expected[port], launch) for port in shapes if port in expected}
        results = {port: result_of(launch, port, shape) for port, shape in shapes.items() if self._is_result(port)}
        outputs = {str(port.key if port.kind == "workspace" else port): result for port, result in results.items()}
        nodes = {name: Result(*kept) for name, kept in launch.tensors.items()} | self._buffers(wanted, launch)
        tiles_known = request.tiled or self._has_all_tiles
        comparer = Comparer(launch, signature.programs, request.rtol, request.atol, tiles_known)
        summaries = [summary(name, result) for name, result in outputs.items()]
        document = RunDocument(
            kernel=self.compile.name,
            file=self.dump.file,
            graph=self.dump.name,
            level="tiled" if request.tiled else "logical",
            set=self._sizes_used(launch, request),
            seed=None if request.inputs else request.seed,
            partners=[self.dumps[member].file for member in self.members if member is not self.program],
            outputs=summaries,
            nodes=[summary(name, result) for name, result in nodes.items()],
            not_finite=self._first_not_finite(launch, summaries),
            hazards=[hazard.message for hazard in launch.hazards],
            expected=self._with_expected(comparer, results, expected) if request.expected else [],
            first_stage=self._with_first_stage(launch, shapes, request) if request.with_first_stage else [],
            notes=[*self._of_level(request), *self._of_arrays(request, launch, results)],
        )
        arrays = {name: portable(result.values, result.dtype) for name, result in (nodes | outputs).items()}
        return RunResult(arrays, document)

    def _inputs(
        self, request: Request, given: dict[Port, UserArray], expected: dict[Port, UserArray]
    ) -> tuple[dict[str, int], dict[Port, Buffer]]:
        try:
            sizes = self.signature.sizes(given | expected, self.settings.shape)
            if request.inputs:
                return sizes, given_inputs(self.signature, self.members, given, sizes)
            return seeded_inputs(self.signature, sizes, request.seed)
        except CannotRunError as error:
            raise _refusal(self.signature.programs[0], error) from None

    def _launch(self, members: list[Program], launch: Launch) -> Launch:
        for program in members:
            try:
                launch.run(program, self.settings.sizes(self.dumps[program]) if program in self.dumps else {})
            except CannotRunError as error:
                raise _refusal(program, error) from None
        return launch

    def _first_not_finite(self, launch: Launch, outputs: list[ArraySummary]) -> list[NotFinite]:
        """By a second run, if the first has shown a sign of one. After a hazard, a NaN is only our mark for garbage."""
        if launch.hazards or not (launch.float_errors or any(output.nan or output.inf for output in outputs)):
            return []
        again = Launch(launch.inputs, launch.sizes, launch.tiled)
        again.not_finite = {}
        found = self._launch(self.members, again).not_finite or {}
        return [NotFinite(kind=kind, node=node.name, op=node.op) for kind, node in found.items()]

    def _node(self, name: str, tiled: bool) -> str:
        outer = [node.name for program in self.members for node in program.facts.nodes]
        inner = [node.name for program in self.members for body in program.facts.bodies.values() for node in body.nodes]
        found = find_name(name, outer + inner)
        if tiled and found not in outer:
            problem = f"`{found}` is in the body of a VectorFunc, and has no tensor in the UB: leave out --tiled"
            raise InputError(problem, file=self.dump.file)
        return found

    def _buffers(self, wanted: list[str], launch: Launch) -> dict[str, Result]:
        """A Data, Output or Workspace stands for its whole buffer."""
        found = {}
        for program in self.members:
            for index, port in program.ports.items():
                if (name := program.facts.nodes[index].name) not in wanted:
                    continue
                if port in launch.writes:
                    found[name] = result_of(launch, port, self.signature.output_shape(port, launch))
                elif port in launch.inputs:
                    cells, extents = launch.inputs[port].cells, extents_of(self.signature.arguments[port], launch.sizes)
                    found[name] = Result(np.resize(cells, extents), self.signature.dtype(port))
        for name in wanted:
            if name not in found and not any(
                kept.partition(".y")[0] == name or kept == name for kept in launch.tensors
            ):
                raise InputError(f"`{name}` has no values in this run: nothing reads it", file=self.dump.file)
        return found

    def _is_result(self, port: Port) -> bool:
        """An output; or a Workspace whose reader is not here."""
        readers = (program.ports.get(index) for program in self.members for index in program.order)
        return port.kind == "out" or port not in readers

    def _expected_shape(self, port: Port, array: UserArray, launch: Launch) -> tuple[int, ...]:
        self.signature.checked(port, array, launch.sizes)
        shape, own = array.shape(self.signature.dtype(port)), self.signature.output_shape(port, launch)
        if (end := launch.end(port)) > math.prod(shape):
            problem = f"{port} has {math.prod(shape):,} elements, and the graph writes as far as element {end - 1:,}"
            raise InputError(problem, file=array.file)
        return own if len(shape) == 1 and math.prod(own) == shape[0] else shape

    def _with_expected(
        self, comparer: Comparer, results: dict[Port, Result], expected: dict[Port, UserArray]
    ) -> list[Comparison]:
        comparisons = []
        for port in (port for port in results if port in expected):
            found, array = results[port], expected[port]
            right = Result(array.as_dtype(found.dtype or "f32").reshape(found.values.shape), found.dtype)
            cover = port in self.signature.arguments and self.signature.arguments[port].whole
            comparisons.append(comparer.compare(port, found, right, array.file or "the expected array", cover))
        if not comparisons:
            raise InputError(f"no expected array is given for {listing(results)}", file=self.dump.file)
        return comparisons

    def _with_first_stage(
        self, launch: Launch, shapes: dict[Port, tuple[int, ...]], request: Request
    ) -> list[Comparison]:
        """Both are run with no rounding, as `verify` does, so that a small fault does not pass for a rounding error."""
        firsts, comparisons = in_running_order(self.signature.programs), []
        if set(firsts) == set(self.members) and not request.tiled:
            return []
        with suppress(InputError):
            own = self._launch(self.members, Launch(launch.inputs, launch.sizes, request.tiled, (), EXACT))
            first = self._launch(firsts, Launch(launch.inputs, launch.sizes, False, (), EXACT))
            comparer = Comparer(own, [], None, None, request.tiled)
            for port in (port for port in shapes if port.kind == "out" and port in first.writes):
                shape = max(shapes[port], self.signature.output_shape(port, first), key=math.prod)
                found, right = result_of(own, port, shape), result_of(first, port, shape)
                comparisons.append(comparer.compare(port, found, right, firsts[0].facts.dump.file, cover=True))
        return comparisons

    @property
    def _has_all_tiles(self) -> bool:
        return all(name in self.settings.sizes(self.dump) for name in tile_symbols(self.dump.facts))

    def _sizes_used(self, launch: Launch, request: Request) -> dict[str, int]:
        """Tile sizes change nothing at the logical level, but for the partial results of a multi-core reduce."""
        sizes: dict[str, int] = {}
        for program in (self.program, *self.members):
            facts, bindings = program.facts, launch.geometries[program].bindings
            matter = facts.symbols if request.tiled or facts.axes.partial_results else shape_symbols(facts)
            sizes |= {name: bindings[name] for name in matter if name in bindings and name not in sizes}
        return sizes

    def _of_level(self, request: Request) -> Iterator[str]:
        if not request.tiled and not why_not_tiled(self.program):
            yield "run as whole tensors, its loops, tiles and buffers play no part: --tiled runs it as the kernel does"
        for program in self.members if request.tiled else ():
            if reason := why_not_tiled(program):
                yield f"{program.facts.graph.name} was run as whole tensors: {reason}"

    def _of_arrays(self, request: Request, launch: Launch, results: dict[Port, Result]) -> Iterator[str]:
        """What was given and not used, and what was not given."""
        inputs = {Port("in", number): array for number, array in request.inputs.items()}
        expected = {Port("out", number): array for number, array in request.expected.items()}
        if expected and not inputs:
            yield f"no --input is given, so it is compared on inputs from seed {request.seed}"
        yield from (f"{port} is not used: the graph does not read it" for port in inputs if port not in launch.inputs)
        yield from (f"{port} is not compared: the graph does not write it" for port in expected if port not in results)
        if expected:
            yield from (f"{port} is not compared: no array is given for it" for port in results if port not in expected)
        for port, array in (inputs | expected).items():
            if other := self.signature.other_shape(port, array, launch.sizes):
                yield f"{port} is given as {array.values.shape}, and the graph has {other}: it is taken in C order"


def _refusal(program: Program, error: CannotRunError) -> InputError:
    facts = program.facts
    named = [index for name in getattr(error, "nodes", ()) for index in facts.flow.named.get(name, ())]
    return InputError(f"cannot be run: {error}", facts.dump.line_of(named[0]) if named else None, facts.dump.file)
