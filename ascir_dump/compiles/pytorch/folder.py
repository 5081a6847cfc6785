"""The folder of one compiled graph of a model, such as `model__2_forward_6.3`. Its kernels' folders lie in it."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal, TypeVar, cast

from ascir_dump import limits
from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.files import SCRIPT, DumpFile
from ascir_dump.compiles.inventory import File, Inventory
from ascir_dump.compiles.pytorch.storage import FollowedCall, follow_calls
from ascir_dump.errors import InputError
from ascir_dump.model import Dump
from ascir_dump.model.names import OUTPUT_CODE, short_hash
from ascir_dump.readers.inductor.fx_graph import FxStatement, read_statements
from ascir_dump.readers.inductor.loop_ir import LoopIr, Schedule, read_whole_schedule
from ascir_dump.readers.inductor.output_code import KernelCall, OutputCode, read_output_code
from ascir_dump.readers.inductor.source_lines import SourceLine, read_fx_graph
from ascir_dump.readers.source import code_text

if TYPE_CHECKING:
    from ascir_dump.readers.cpp.source import KernelSource

BENCHMARK = "benchmark.py"
SCHEDULE = "ir_post_fusion.txt"
_FX_GRAPHS = ("fx_graph_transformed.py", "fx_graph_readable.py")
_FILES = (OUTPUT_CODE, SCHEDULE, *_FX_GRAPHS)

Direction = Literal["forward", "backward", "inference"]
_Content = TypeVar("_Content")


def read_file(path: str, reader: Callable[[str], _Content]) -> _Content | None:
    """Reads one of PyTorch's files, and gives None if it is not there."""
    if not os.path.isfile(path):
        return None
    try:
        return reader(code_text(path, limits.MODEL_FILE_BYTES))
    except InputError as error:
        error.file = path
        raise


class ModelFolder:
    """The files of one graph, each read when first needed. An unreadable one is in `problems`, and as if absent."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.problems: dict[str, InputError] = {}
        self._graphs: dict[str, list[Dump]] = {}

    def file(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.path, name))

    def _read(self, name: str, reader: Callable[[str], _Content]) -> _Content | None:
        try:
            return read_file(self.file(name), reader)
        except InputError as error:
            self.problems[name] = error
            return None

    @cached_property
    def _has_transposers(self) -> bool:
        return bool(glob.glob(os.path.join(glob.escape(self.path), "autofused_transpose_*")))

    def graphs_in(self, file: DumpFile) -> list[Dump]:
        """Reads a file of one of its kernels. A script that another kernel may need too is read only once."""
        if file.name or not self._has_transposers:
            return file.read()
        if (path := os.path.realpath(file.path)) not in self._graphs:
            self._graphs[path] = file.read()
        return [replace(dump, file=file.path) for dump in self._graphs[path]]

    def script_of(self, kernel: str) -> Facts:
        """Gives the graph of a kernel of torch_npu, which has only one."""
        if not os.path.isfile(path := self.file(os.path.join(kernel, SCRIPT))):
            raise InputError(
                f"it can be judged only with {short_hash(kernel)}, whose script is not here", file=self.path
            )
        return Facts(self.graphs_in(DumpFile(path))[0])

    @property
    def direction(self) -> Direction | None:
        found = re.search(r"_(forward|backward|inference)_\d", os.path.basename(os.path.abspath(self.path)))
        return cast(Direction, found[1]) if found else None

    @property
    def stopped(self) -> bool:
        """Whether its compile stopped: it has the schedule, written first, and no output code, written last."""
        return os.path.isfile(self.file(SCHEDULE)) and not os.path.exists(self.file(OUTPUT_CODE))

    @cached_property
    def output_code(self) -> OutputCode | None:
        return self._read(OUTPUT_CODE, read_output_code)

    @cached_property
    def schedule(self) -> Schedule | None:
        return self._read(SCHEDULE, lambda text: read_whole_schedule(text, self.file(SCHEDULE)))

    @cached_property
    def origins(self) -> dict[str, SourceLine]:
        return next(filter(None, (self._read(name, read_fx_graph) for name in _FX_GRAPHS)), {})

    @cached_property
    def statements(self) -> list[FxStatement]:
        return next(filter(None, (self._read(name, read_statements) for name in _FX_GRAPHS)), [])

    def source_lines(self, fx_nodes: Iterable[str]) -> list[SourceLine]:
        origins = {self.origins[node] for node in fx_nodes if node in self.origins}
        return sorted(origins, key=lambda origin: (origin.file, origin.line))

    @cached_property
    def _calls(self) -> list[KernelCall]:
        events = self.output_code.events if self.output_code else []
        return [event for event in events if isinstance(event, KernelCall)]

    @cached_property
    def calls(self) -> dict[str, list[KernelCall]]:
        """The calls of each kernel."""
        by_kernel: dict[str, list[KernelCall]] = {}
        for call in self._calls:
            by_kernel.setdefault(call.kernel, []).append(call)
        return by_kernel

    def first_to_use(self, transposer: str) -> KernelCall | None:
        """Finds the first call that is handed a copy which this kernel makes."""
        return next((c for c in self._calls if any(x.copy and x.copy.kernel == transposer for x in c.arguments)), None)

    @property
    def unread_sources(self) -> list[str]:
        return [f"no source lines are shown: {self.problems[name]}" for name in _FX_GRAPHS if name in self.problems]

    @property
    def kernels(self) -> list[str]:
        """The names of all that it calls."""
        return [*self.calls, *sorted(self.output_code.pre_kernels if self.output_code else ())]

    def code_of(self, kernel: str) -> "KernelSource | None":
        """The C++ that its output code has for a kernel. That is what PyTorch runs."""
        from ascir_dump.readers.cpp.source import kernel_in

        if self.output_code is None and OUTPUT_CODE in self.problems:
            raise self.problems[OUTPUT_CODE]
        parts = self.output_code.artifacts.get(kernel, {}) if self.output_code else {}
        return kernel_in(self.file(OUTPUT_CODE), kernel, parts)

    @cached_property
    def loop_irs(self) -> dict[int, LoopIr]:
        """The loop IR of each call, by its line. Empty where the schedule's kernels do not pair with the calls."""
        kernels, calls = self.schedule.kernels if self.schedule else [], self._calls
        if len(kernels) != len(calls):  # loop nests on the host go to the inductor's own back end
            kernels = [kernel for kernel in kernels if kernel.nodes[0].field("group.device") != "cpu"]
        pairs = list(zip(calls, kernels, strict=True)) if len(kernels) == len(calls) else []
        for call, kernel in pairs:
            for node in kernel.nodes:
                node.comments = call.comments
        return {call.line: kernel for call, kernel in pairs}

    @cached_property
    def followed_calls(self) -> dict[int, FollowedCall]:
        """Where the arguments of each call lie, by its line."""
        try:
            return follow_calls(self.output_code, self.schedule, self.loop_irs) if self.output_code else {}
        except InputError as error:
            error.file = error.file or self.file(OUTPUT_CODE)
            self.problems[os.path.basename(error.file)] = error
            return {}


def _places_of_model(folder: str) -> list[str]:
    """Lists where a kernel's model may lie: above its folder, above where that links to, or in the same folder."""
    above = os.path.join(folder, os.pardir)
    return [os.path.normpath(above), os.path.realpath(above), os.path.normpath(folder)]


def place_models(inventory: Inventory, files: list[File]) -> Inventory:
    """Gives each script the folder of its model, also where that was not given. What is read of it is shared."""
    models: dict[str, ModelFolder] = {}

    @cache
    def model_at(folder: str) -> ModelFolder | None:
        if not any(os.path.isfile(os.path.join(folder, name)) for name in _FILES):
            return None
        return models.setdefault(os.path.realpath(folder), ModelFolder(folder))

    given = dict.fromkeys(model_at(os.path.normpath(file.folder)) for file in files if file.name in _FILES)
    kernels = []
    for kernel in inventory.kernels:
        first = kernel.files[0].path
        around: Iterator[ModelFolder | None]
        if first.endswith(".py") and os.path.isfile(first):
            around = map(model_at, (place for folder in kernel.script_folders for place in _places_of_model(folder)))
        else:
            around = (model for model in filter(None, given) if kernel.name in model.kernels)
        kernels.append(replace(kernel, model=model) if (model := next(filter(None, around), None)) else kernel)
    used = [model.file(name) for model in models.values() for name in _FILES]
    used += [os.path.join(kernel.script_folders[-1], BENCHMARK) for kernel in kernels if kernel.model]
    return inventory.using(filter(os.path.isfile, used), kernels=tuple(kernels), models=tuple(filter(None, given)))
