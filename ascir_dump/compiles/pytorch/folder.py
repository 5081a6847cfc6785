"""The folder of one compiled graph of a model, such as `model__2_forward_6.3`. Its kernels' folders lie in it."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Literal, TypeVar, cast

from ascir_dump.compiles.pytorch.storage import FollowedCall, follow_calls
from ascir_dump.errors import InputError
from ascir_dump.model.names import OUTPUT_CODE, short_hash
from ascir_dump.readers.inductor.loop_ir import LoopIr, Schedule, read_whole_schedule
from ascir_dump.readers.inductor.output_code import KernelCall, OutputCode, read_output_code
from ascir_dump.readers.inductor.source_lines import SourceLine, read_fx_graph
from ascir_dump.readers.source import code_text
from ascir_dump.words import listing

SCHEDULE = "ir_post_fusion.txt"
_FX_GRAPHS = ("fx_graph_transformed.py", "fx_graph_readable.py")

Direction = Literal["forward", "backward", "inference"]
_Content = TypeVar("_Content")


def read_file(path: str, reader: Callable[[str], _Content]) -> _Content | None:
    """None if it is not there."""
    if not os.path.isfile(path):
        return None
    try:
        return reader(code_text(path))
    except InputError as error:
        error.file = path
        raise


class ModelFolder:
    """Each file is read when it is first needed. One that cannot be is in `problems`, and otherwise as if absent."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.problems: dict[str, InputError] = {}

    def file(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.path, name))

    def _read(self, name: str, reader: Callable[[str], _Content]) -> _Content | None:
        try:
            return read_file(self.file(name), reader)
        except InputError as error:
            self.problems[name] = error
            return None

    @property
    def exists(self) -> bool:
        """False for the folder above a script that was copied elsewhere."""
        return any(os.path.exists(self.file(name)) for name in (OUTPUT_CODE, SCHEDULE, *_FX_GRAPHS))

    @property
    def direction(self) -> Direction | None:
        found = re.search(r"_(forward|backward|inference)_\d", os.path.basename(os.path.abspath(self.path)))
        return cast(Direction, found[1]) if found else None

    @property
    def stopped(self) -> bool:
        """The inductor writes its schedule before the first kernel, and its output code after the last."""
        return os.path.isfile(self.file(SCHEDULE)) and not os.path.exists(self.file(OUTPUT_CODE))

    @cached_property
    def output_code(self) -> OutputCode | None:
        return self._read(OUTPUT_CODE, read_output_code)

    @cached_property
    def schedule(self) -> Schedule | None:
        return self._read(SCHEDULE, lambda text: read_whole_schedule(text, self.file(SCHEDULE)))

    @cached_property
    def _origins(self) -> dict[str, SourceLine]:
        return next(filter(None, (self._read(name, read_fx_graph) for name in _FX_GRAPHS)), {})

    def source_lines(self, fx_nodes: Iterable[str]) -> list[SourceLine]:
        origins = {self._origins[node] for node in fx_nodes if node in self._origins}
        return sorted(origins, key=lambda origin: (origin.file, origin.line))

    @cached_property
    def _calls(self) -> list[KernelCall]:
        events = self.output_code.events if self.output_code else []
        return [event for event in events if isinstance(event, KernelCall)]

    @cached_property
    def calls(self) -> dict[str, list[KernelCall]]:
        """By kernel."""
        by_kernel: dict[str, list[KernelCall]] = {}
        for call in self._calls:
            by_kernel.setdefault(call.kernel, []).append(call)
        return by_kernel

    @property
    def unread_sources(self) -> list[str]:
        return [f"no source lines are shown: {self.problems[name]}" for name in _FX_GRAPHS if name in self.problems]

    @cached_property
    def omissions(self) -> list[str]:
        """A kernel that came from the cache is called, and has written no script."""
        absent = [short_hash(name) for name in self.calls if not os.path.isdir(self.file(name))]
        return [f"{self.file(OUTPUT_CODE)} also calls {listing(absent, 3)}, with no script beside it"] if absent else []

    @cached_property
    def loop_irs(self) -> dict[int, LoopIr]:
        """That of each call, by its line. Empty where the schedule's kernels do not pair with the calls."""
        kernels, calls = self.schedule.kernels if self.schedule else [], self._calls
        if len(kernels) != len(calls):  # loop nests on the host go to the inductor's own back end
            kernels = [kernel for kernel in kernels if kernel.nodes[0].field("group.device") != "cpu"]
        pairs = zip(calls, kernels, strict=True) if len(kernels) == len(calls) else ()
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


def model_folder(path: str) -> ModelFolder:
    """The kernels of one folder share what has been read of it, for as long as its files do not change."""
    stamps = []
    for name in (OUTPUT_CODE, SCHEDULE, *_FX_GRAPHS):
        with suppress(OSError):
            status = os.stat(os.path.join(path, name))
            stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return _shared(path, tuple(stamps))


@lru_cache(maxsize=4)
def _shared(path: str, stamps: object) -> ModelFolder:
    return ModelFolder(path)
