"""One kernel as PyTorch sees it. Each part is read when it is first asked for."""

import os
from contextlib import suppress
from functools import cached_property

from ascir_dump.compiles.compile import CompileDump
from ascir_dump.compiles.pytorch.folder import BENCHMARK, ModelFolder, read_file
from ascir_dump.errors import InputError
from ascir_dump.readers.inductor.index import Index, Sizes, read_benchmark
from ascir_dump.readers.inductor.loop_ir import LoopIr, read_docstrings
from ascir_dump.readers.inductor.output_code import KernelCall, Route, Wrapper
from ascir_dump.readers.inductor.source_lines import SourceLine, fx_nodes


class PyTorchKernel:
    def __init__(self, graphs: list[CompileDump], folder: ModelFolder | None) -> None:
        """`graphs` are those of its script."""
        self.graphs = graphs
        self.folder = folder
        self.script = graphs[0].facts.dump
        self.name = self.script.kernel or ""

    @cached_property
    def loop_ir(self) -> LoopIr | None:
        """That of its first call. Front ends before 26.0 write none."""
        return read_docstrings(self.script.loop_ir, self.script.file) if self.script.loop_ir else None

    @property
    def calls(self) -> list[KernelCall] | None:
        """None where there is no output code to tell, and for a kernel that only copies another's input."""
        if not (self.folder and self.folder.output_code) or self.name in self.folder.output_code.pre_kernels:
            return None
        return self.folder.calls.get(self.name, [])

    @property
    def why_buffers_are_unknown(self) -> str | None:
        """Why its inputs and outputs may not be the loop IR's buffers in their order, as they are with torchair."""
        if not (self.script.from_torch_npu and self.loop_ir):
            return None
        nodes = self.script.graph.nodes
        inputs = [node.argument for node in nodes if node.op in ("Data", "ScalarData")]
        outputs = [node for node in nodes if node.op == "Output"]
        if inputs != list(range(len(self.loop_ir.inputs))) or len(outputs) != len(self.loop_ir.outputs):
            return "we do not know which buffer torch_npu hands to each of its inputs and outputs"
        if not (self.folder and self.folder.output_code) or self.folder.output_code.pre_kernels:
            return "torch_npu may hand it a transposed copy of an input, which we do not follow"
        return None

    @cached_property
    def wrapper(self) -> Wrapper:
        assert self.folder and self.folder.output_code
        return self.folder.output_code.wrapper(self.name)

    def source_of(self, call: KernelCall | None = None) -> list[SourceLine]:
        """The lines that one call comes from; with none, the first."""
        nodes = call.fx_nodes if call else fx_nodes("\n".join(text for _, text in self.script.loop_ir))
        return self.folder.source_lines(nodes) if self.folder else []

    @cached_property
    def source_lines(self) -> list[SourceLine]:
        """Those of all its calls, with the first call's first."""
        return list(dict.fromkeys(line for call in (None, *(self.calls or ())) for line in self.source_of(call)))

    @cached_property
    def symbols(self) -> list[str]:
        """The sizes of its script."""
        return list(dict.fromkeys(name for graph in self.graphs for name in graph.facts.symbols))

    def sizes_of(self, call: KernelCall, route: Route) -> Sizes:
        assert self.folder and self.folder.output_code
        code = self.folder.output_code
        given = {name: call.arguments[position].text for name, position in route.sizes}
        return Sizes({name: code.derived.get(text, Index(text)) for name, text in given.items()}, code.traced)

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
        return self.sizes_of(self.calls[0], next(iter(self.wrapper.routes)))

    @property
    def traced(self) -> dict[str, int]:
        """The value of each of its symbols when the model was traced."""
        with suppress(InputError):
            if self.sizes:
                return {name: self.sizes.meanings[name].as_int(self.sizes.traced) for name in self.symbols}
        return {}
