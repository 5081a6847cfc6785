"""One kernel as PyTorch sees it. Each part is read when it is first asked for."""

import os
from contextlib import suppress
from functools import cached_property

from ascir_dump.compiles.compile import CompileDump
from ascir_dump.compiles.pytorch.folder import BENCHMARK, ModelFolder, read_file
from ascir_dump.compiles.pytorch.wiring import Wiring, by_arguments, by_first_load, copies_in
from ascir_dump.errors import InputError
from ascir_dump.readers.inductor.index import Sizes, read_benchmark
from ascir_dump.readers.inductor.loop_ir import LoopIr, read_docstrings
from ascir_dump.readers.inductor.output_code import KernelCall
from ascir_dump.readers.inductor.source_lines import SourceLine, fx_nodes
from ascir_dump.readers.inductor.wrapper import Route, Wrapper


class PyTorchKernel:
    """The graphs of one script, with the folder of the model that calls it."""

    def __init__(self, graphs: list[CompileDump], folder: ModelFolder | None) -> None:
        self.graphs, self.folder = graphs, folder
        self.script = graphs[0].facts.dump
        self.name = self.script.kernel or ""

    @cached_property
    def loop_ir(self) -> LoopIr | None:
        """The loop IR of its first call. Front ends before 26.0 write none."""
        return read_docstrings(self.script.loop_ir, self.script.file) if self.script.loop_ir else None

    @property
    def only_copies(self) -> bool:
        """Whether it is one of torch_npu's kernels that transpose an input for another."""
        return bool(self.folder and self.folder.output_code and self.name in self.folder.output_code.pre_kernels)

    @property
    def calls(self) -> list[KernelCall] | None:
        """Its calls in the output code. None if that is missing, and for a kernel that only copies another's input."""
        if not (self.folder and self.folder.output_code) or self.only_copies:
            return None
        return self.folder.calls.get(self.name, [])

    @property
    def times_called(self) -> int | None:
        """How often its PyTorch graph calls it, also if it only copies. None where there is no output code to tell."""
        code = self.folder.output_code if self.folder else None
        return None if code is None else len(self.calls or ()) + code.copies_made[self.name]

    @property
    def from_torch_npu(self) -> bool:
        code = self.folder and self.folder.output_code
        return self.script.from_torch_npu or bool(code and code.from_torch_npu)

    def as_written(self, loop_ir: LoopIr) -> LoopIr | None:
        """Numbers the buffers of a loop IR as the script shows that its front end did, if it shows that."""
        return by_first_load(self.graphs[0].facts, loop_ir) if self.from_torch_npu else loop_ir

    def as_called(self, call: KernelCall, route: Route) -> LoopIr | None:
        """Numbers the buffers of a call's loop IR as that call of torch_npu hands them over, if it does."""
        assert self.folder
        loop_ir, followed = self.folder.loop_irs.get(call.line), self.folder.followed_calls.get(call.line)
        inputs = route.pointers[: len(self.graphs[0].facts.of_op("Data", "ScalarData"))]
        return by_arguments(call, inputs, loop_ir, followed) if loop_ir and followed and self.from_torch_npu else None

    @cached_property
    def wirings(self) -> list[Wiring]:
        """The ways in which its inputs may stand for the buffers of its docstring, with its first call's first."""
        if self.loop_ir is None:
            return []
        ways, copies = [self.as_written(self.loop_ir)], {}
        with suppress(InputError):
            if self.from_torch_npu and self.calls and len(self.calls[0].arguments) == len(self.wrapper.parameters):
                copies = copies_in(self.calls[0], self.wrapper.routes[0])
                called = self.as_called(self.calls[0], self.wrapper.routes[0])
                if called and sorted(called.loaded) == sorted(self.loop_ir.loaded):
                    ways.insert(0, self.loop_ir.numbered(called.inputs))
        return [Wiring(way, copies) for way in {way.numbering: way for way in ways if way}.values()]

    @cached_property
    def wrapper(self) -> Wrapper:
        assert self.folder and self.folder.output_code
        return self.folder.output_code.wrapper(self.name)

    def source_of(self, call: KernelCall | None = None) -> list[SourceLine]:
        """The lines that one call comes from; with none, the first."""
        comments = call.comments if call else "\n".join(text for _, text in self.script.loop_ir)
        return self.folder.source_lines(fx_nodes(comments)) if self.folder else []

    def source_of_node(self, name: str) -> list[SourceLine]:
        """The lines that one node of its script comes from. Empty where we cannot tell."""
        from ascir_dump.compiles.pytorch.steps import fx_nodes_of

        with suppress(InputError):
            if self.folder and self.wirings:
                return self.folder.source_lines(fx_nodes_of(name, self.graphs, self.wirings[0].loop_ir))
        return []

    @cached_property
    def source_lines(self) -> list[SourceLine]:
        """The model's lines that all its calls come from, with the first call's first."""
        calls = [self.folder.first_to_use(self.name)] if self.folder and self.only_copies else self.calls or []
        return list(dict.fromkeys(line for call in (None, *calls) for line in self.source_of(call)))

    @cached_property
    def symbols(self) -> list[str]:
        """The sizes of its script."""
        return list(dict.fromkeys(name for graph in self.graphs for name in graph.facts.symbols))

    def sizes_of(self, call: KernelCall, route: Route) -> Sizes:
        assert self.folder and self.folder.output_code
        code = self.folder.output_code
        given = {name: call.arguments[position].text for name, position in route.sizes}
        return Sizes({name: code.meaning(text) for name, text in given.items()}, code.traced)

    @cached_property
    def sizes(self) -> Sizes | None:
        """What its symbols stand for, by its benchmark or else by its first call. None if neither says."""
        if not self.symbols:
            return Sizes({}, {})
        for find in (self._benchmarked, self._first_called):
            with suppress(InputError):
                sizes = find()
                if sizes and sizes.meanings.keys() >= set(self.symbols) and self._are_the_loops(sizes):
                    return sizes
        return None

    def _are_the_loops(self, sizes: Sizes) -> bool:
        named = {symbol for meaning in sizes.meanings.values() for symbol in meaning.symbols}
        return named <= sizes.traced.keys() and (self.loop_ir is None or named >= set(self.loop_ir.symbols))

    def _benchmarked(self) -> Sizes | None:
        path = os.path.join(os.path.dirname(self.script.file), BENCHMARK)
        return read_file(path, read_benchmark) if os.path.isfile(self.script.file) else None

    def _first_called(self) -> Sizes | None:
        if not self.calls or len(self.calls[0].arguments) != len(self.wrapper.parameters):
            return None
        return self.sizes_of(self.calls[0], self.wrapper.routes[0])

    @property
    def traced(self) -> dict[str, int]:
        """The value of each of its symbols when the model was traced."""
        with suppress(InputError):
            if self.sizes:
                return {name: self.sizes.meanings[name].as_int(self.sizes.traced) for name in self.symbols}
        return {}
