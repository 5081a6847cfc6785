"""Save real launches of fused kernels. `ascir-dump record` gives this file to each Python as its `sitecustomize`.

It runs in the user's environment, so it needs only Python 3.9 and the torch that is there. It never imports torch
itself, and no error of its own reaches the user's program.

The code that the inductor generates ends its kernels' definitions with `async_compile.wait(globals())`. There each
fused kernel is replaced by a stand-in that calls it. The copies that the stand-in makes go to the current stream, as
the kernel does, so they wait for it in torch_npu's task queue too.
"""

from __future__ import annotations

import atexit
import ctypes
import importlib.util
import json
import math
import os
import re
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

FORMAT = 1
SETTINGS = "ASCIR_DUMP_RECORD"
"""The variable that has, as JSON, the folder, the limit in bytes with its ledger, and the picked launches."""
SUMMARY = "recording.json"

_HOOKED = "torch._inductor.async_compile"
_TESTS = {"NaN": "isnan", "inf": "isposinf", "-inf": "isneginf"}
"""PyTorch's test for each value that is not finite. The infinities are apart, so a mask's -inf hides no overflow."""
_SHARE_OF_FIRSTS = 0.75
"""The share of the limit that first launches may take. The rest is kept for later launches, which tell more."""


def debug_folders(folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Gives the variables that make PyTorch and the compiler write their files into a folder."""
    given = environment.get("AUTOFUSE_DFX_FLAGS", "").split(";")
    flags = [flag for flag in given if flag and not flag.startswith(("--codegen_compile_debug=", "--debug_dir="))]
    return {
        "TORCH_COMPILE_DEBUG_DIR": folder,
        "AUTOFUSE_DFX_FLAGS": ";".join([*flags, "--codegen_compile_debug=true", f"--debug_dir={folder}"]),
        "DUMP_GRAPH_PATH": folder,
    }


def write_whole(path: str, parts: Sequence[Any]) -> None:
    """Writes a file that only its owner can read. It gets its name once it is whole."""
    draft = os.path.join(os.path.dirname(path), f".draft-{os.getpid()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
            for part in parts:
                stream.write(part)
        os.replace(draft, path)
    finally:
        with suppress(OSError):
            os.remove(draft)


class Recording:
    """The folder of one process."""

    def __init__(self, settings: Mapping[str, Any], folder: str) -> None:
        self.process = os.getpid()
        self.folder = os.path.join(folder, f"launches_pid_{self.process}")
        self.limit, self.picks = settings["limit"], settings["picks"]
        self.ledger = settings["ledger"]
        """The file in which all processes of the run count the bytes that they have taken."""
        self.lock = threading.RLock()
        self.order = 0
        self.launches: dict[str, int] = {}
        """How often each kernel has run."""
        self.left_out: dict[str, str] = {}
        """Why a launch of each kernel was not kept although it should have been. One with a NaN comes first."""
        self.in_captures = 0
        atexit.register(self.write_summary)

    def is_picked(self, kernel: str, number: int) -> bool:
        return any(words in kernel and first <= number <= last for words, first, last in self.picks)

    def reserve(self, size: int, is_only_first: bool) -> bool:
        """Takes that many bytes of the limit, if they are left."""
        with self.lock, open(self.ledger, "r+", encoding="ascii") as ledger:
            os.lockf(ledger.fileno(), os.F_LOCK, 0)
            taken = int(ledger.read() or 0) + size
            if taken > self.limit * (_SHARE_OF_FIRSTS if is_only_first else 1):
                return False
            ledger.seek(0)
            ledger.write(str(taken))
            return True

    def leave_out(self, kernel: str, reason: str, comes_first: bool = False) -> None:
        if comes_first:
            self.left_out = {kernel: reason, **{name: why for name, why in self.left_out.items() if name != kernel}}
        if comes_first or kernel not in self.left_out:
            self.left_out.setdefault(kernel, reason)
            self.write_summary()

    def write(self, name: str, parts: Sequence[Any]) -> None:
        with self.lock:
            os.makedirs(self.folder, 0o700, exist_ok=True)
            write_whole(os.path.join(self.folder, name), parts)

    def write_summary(self) -> None:
        with suppress(Exception):
            if os.getpid() == self.process:  # and not a fork of it, such as a DataLoader's worker
                told = {"launches": self.launches, "left_out": self.left_out, "in_captures": self.in_captures}
                self.write(SUMMARY, [json.dumps({"format": FORMAT, **told}, indent=1).encode()])


class Roles(NamedTuple):
    """The positions of the arguments that a kernel reads, and of those that it writes."""

    read: list[int]
    written: list[int]


def roles_in(artifacts: Mapping[str, Any]) -> Roles:
    """Reads the roles from the tables of the wrapper that all kernels share, or else from the kernel's own wrapper."""
    if artifacts.get("device_layout") and artifacts.get("prof_desc"):
        slots = [slot.split(":") for slot in artifacts["device_layout"].split(";")]
        passed = [int(slot[2]) for slot in slots if slot[2] != "-1"]
        is_written = [entry.startswith("1:") for entry in artifacts["prof_desc"].split("|")[2].split(";")]
        written = sorted({position for position, flag in zip(passed, is_written) if flag})
        return Roles([at for at in passed if at not in written or passed.count(at) > 1], written)
    wrapper = artifacts["cpp_wrapper"]
    names = [re.findall(r"\w+", text)[-1] for text in re.findall(r" wrapper\(([^()]*)\)", wrapper)[0].split(",")]
    read = re.findall(r"asc_input\d+ = (?:\w+<[^;>]*>\()?(\w+)", wrapper) or [n for n in names if n.startswith("in_")]
    return Roles(
        [at for at, name in enumerate(names) if name in read], [at for at, name in enumerate(names) if "out_" in name]
    )


def _is_tensor(argument: Any) -> bool:
    return isinstance(argument, sys.modules["torch"].Tensor)


def _tensors(arguments: Sequence[Any]) -> dict[int, Any]:
    return {at: argument for at, argument in enumerate(arguments) if _is_tensor(argument)}


def _is_capturing() -> bool:
    """Whether a device graph is being captured. A copy or a wait would then spoil it."""
    npu: Any = vars(sys.modules["torch"]).get("npu")
    return hasattr(npu, "is_current_stream_capturing") and bool(npu.is_current_stream_capturing())


def _memory(tensor: Any) -> Any:
    """Gives the elements from a tensor's first to its last, as they lie in memory."""
    length = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    return tensor.detach().as_strided([length if tensor.numel() else 0], [1])


def _bytes(memory: Any) -> bytes:
    on_host = memory.cpu()
    return bytes((ctypes.c_char * (on_host.numel() * on_host.element_size())).from_address(on_host.data_ptr()))


def _not_finite(arguments: Sequence[Any], kinds: Iterable[str]) -> set[str]:
    """Tells which of these kinds of values they hold. One sum shows most of those that a tensor cannot have."""
    torch, found = sys.modules["torch"], set[str]()
    for argument in arguments:
        if isinstance(argument, float):
            found.update(kind for kind in kinds if kind.lower() == str(argument))
        elif _is_tensor(argument) and argument.is_floating_point():
            values = argument if argument.element_size() > 1 else argument.float()
            total = values.sum(dtype=torch.float32).item()
            if not math.isfinite(total):
                possible = (kind for kind in kinds if math.isnan(total) or kind == repr(total))
                found.update(kind for kind in possible if getattr(values, _TESTS[kind])().any())
    return found


class Kernel:
    """Takes the place of a fused kernel in one module of generated code."""

    def __init__(self, kernel: Any, artifacts: Mapping[str, Any], model: str | None, recording: Recording) -> None:
        self._kernel, self._name, self._model, self._recording = kernel, artifacts["name"], model, recording
        self._roles = roles_in(artifacts)
        self._has_run = False
        self._awaited = set(_TESTS)
        """The kinds of values in `_TESTS` that it has not yet produced."""
        self._is_broken = False
        self._overwritten: dict[int, list[int]] = {}
        recording.launches.setdefault(self._name, 0)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__["_kernel"], name)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        launch = None
        try:
            launch = self._before(arguments, sys._getframe(1).f_lineno)
        except Exception as error:
            self._give_up(error)
        result = self._kernel(*arguments, **options)
        try:
            if launch is not None:
                self._after(launch, arguments)
        except Exception as error:
            self._give_up(error)
        return result

    def _give_up(self, error: Exception) -> None:
        self._is_broken = True
        self._recording.leave_out(self._name, f"the recorder failed, and left the kernel alone: {error!r}")

    def _before(self, arguments: Sequence[Any], line: int) -> _Launch | None:
        """Counts a launch, and copies what may be needed of it. It gives None if nothing more is to be done."""
        recording = self._recording
        if self._is_broken or os.getpid() != recording.process:
            return None
        if _is_capturing():
            recording.in_captures += 1
            return None
        with recording.lock:
            recording.order += 1
            recording.launches[self._name] += 1
            launch = _Launch(recording.order, recording.launches[self._name], line, [], {})
        if not self._has_run:
            self._has_run = True
            launch.reasons.append("first")
        if recording.picks and recording.is_picked(self._name, launch.number):
            launch.reasons.append("picked")
        if launch.reasons and self._has_room(launch, tensors := _tensors(arguments)):
            launch.before.update((at, _memory(tensor).to("cpu", copy=True)) for at, tensor in tensors.items())
            return launch
        if not self._awaited:
            return None
        launch.reasons.clear()
        for at in self._overwritten_at(line, arguments):
            launch.before[at] = _memory(arguments[at]).clone()
        return launch

    def _overwritten_at(self, line: int, arguments: Sequence[Any]) -> list[int]:
        """Finds the inputs that share memory with an output at this call. They cannot be saved afterwards."""
        if line not in self._overwritten:
            storages = {at: tensor.untyped_storage().data_ptr() for at, tensor in _tensors(arguments).items()}
            written = {storages[at] for at in self._roles.written if at in storages}
            self._overwritten[line] = [at for at in self._roles.read if storages.get(at) in written]
        return self._overwritten[line]

    def _has_room(self, launch: _Launch, tensors: Mapping[int, Any]) -> bool:
        sizes = {at: _memory(tensor).numel() * tensor.element_size() for at, tensor in tensors.items()}
        size = sum(sizes.values()) + sum(sizes.get(at, 0) for at in self._roles.written) + 1024 * len(tensors)
        if not (fits := self._recording.reserve(size, launch.reasons == ["first"])):
            why = f"launch {launch.number} ({', '.join(launch.reasons)}) takes {size:,} B, past `record --limit`"
            self._recording.leave_out(self._name, why, comes_first="NaN" in launch.reasons)
        return fits

    def _after(self, launch: _Launch, arguments: Sequence[Any]) -> None:
        new = _not_finite([arguments[at] for at in self._roles.written], self._awaited)
        if new:
            had = _not_finite([self._as_it_was(at, arguments[at], launch) for at in self._roles.read], _TESTS)
            new = set() if "NaN" in had else new - had
            self._awaited -= new
        if new or launch.reasons:
            has_room = bool(launch.reasons)
            launch.reasons.extend(sorted(new))
            if has_room or self._has_room(launch, _tensors(arguments)):
                self._save(launch, arguments)

    @staticmethod
    def _as_it_was(at: int, argument: Any, launch: _Launch) -> Any:
        return launch.before[at].as_strided(argument.shape, argument.stride()) if at in launch.before else argument

    def _save(self, launch: _Launch, arguments: Sequence[Any]) -> None:
        """Writes a safetensors file of bytes. An argument's memory is there a second time only if it has changed."""
        described, memories, storages = [], dict[str, bytes](), dict[int, int]()
        for at, argument in enumerate(arguments):
            if not _is_tensor(argument):
                described.append({"value": str(argument) if isinstance(argument, (int, float)) else None})
                continue
            described.append(_described(argument, storages))
            after = _bytes(_memory(argument))
            if at in launch.before:
                memories[f"{at}.before"] = _bytes(launch.before[at])
            if memories.get(f"{at}.before") != after:
                is_output = at in launch.before or at in self._roles.written
                memories[f"{at}.after" if is_output else f"{at}.before"] = after
        about = {
            "format": FORMAT,
            "kernel": self._name,
            "model": self._model and os.path.relpath(self._model, self._recording.folder),
            "order": launch.order,
            "number": launch.number,
            "line": launch.line,
            "reasons": launch.reasons,
            "arguments": described,
        }
        name = f"{launch.order:09}_{self._name[:150]}_{launch.number}.launch"
        self._recording.write(name, [_header(about, memories), *memories.values()])


class _Launch(NamedTuple):
    order: int
    """Its place among the launches of all kernels."""
    number: int
    line: int
    """The line of its call in the generated code."""
    reasons: list[str]
    """Why it is kept."""
    before: dict[int, Any]


def _described(tensor: Any, storages: dict[int, int]) -> dict[str, Any]:
    """Describes a tensor's layout. Tensors that share memory get the same number for their storage."""
    return {
        "dtype": str(tensor.dtype),
        "shape": list(tensor.shape),
        "strides": list(tensor.stride()),
        "storage": storages.setdefault(tensor.untyped_storage().data_ptr(), len(storages)),
        "offset": tensor.storage_offset(),
    }


def _header(about: Mapping[str, Any], memories: Mapping[str, bytes]) -> bytes:
    entries, end = {"__metadata__": dict[str, Any](launch=json.dumps(about))}, 0
    for name, data in memories.items():
        entries[name] = {"dtype": "U8", "shape": [len(data)], "data_offsets": [end, end + len(data)]}
        end += len(data)
    text = json.dumps(entries).encode()
    return len(text).to_bytes(8, "little") + text


class _Hook:
    """Finds the inductor's module as Python would, and adds to its `wait` once it is loaded."""

    def __init__(self, settings: Mapping[str, Any], folder: str) -> None:
        self.settings, self.folder = settings, folder
        self.recording: Recording | None = None

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != _HOOKED:
            return None
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        with suppress(AttributeError):
            execute = spec.loader.exec_module

            def execute_and_hook(module: Any) -> None:
                execute(module)
                with suppress(AttributeError):
                    self._hook(module.AsyncCompile)

            spec.loader.exec_module = execute_and_hook
        return spec

    def _hook(self, compiler: Any) -> None:
        wait = compiler.wait

        def wait_and_replace(instance: Any, scope: dict[str, Any], *rest: Any, **options: Any) -> Any:
            result = wait(instance, scope, *rest, **options)
            with suppress(Exception):
                self._replace_kernels(scope)
            return result

        compiler.wait = wait_and_replace

    def _replace_kernels(self, scope: dict[str, Any]) -> None:
        inductor = getattr(sys.modules.get("torch._inductor.virtualized"), "V", None)
        model = getattr(getattr(inductor, "debug", None), "_path", None)
        for name in [key[: -len("_artifacts")] for key in scope if key.endswith("_artifacts")]:
            if self.recording is None or self.recording.process != os.getpid():
                self.recording = Recording(self.settings, self.folder)
            key = f"{name}_compiled" if f"{name}_compiled" in scope else name  # one that transposes has a function too
            try:
                scope[key] = Kernel(scope[key], scope[f"{name}_artifacts"], model, self.recording)
            except Exception as error:
                self.recording.leave_out(name, f"the recorder does not know the form of this kernel: {error!r}")
        if self.recording:
            self.recording.write_summary()


def _start() -> None:
    settings = json.loads(os.environ[SETTINGS])
    folder = settings["folder"]
    if os.environ.get("RANK", "").isdecimal():
        folder = os.path.join(folder, f"rank{os.environ['RANK']}")
        os.makedirs(folder, 0o700, exist_ok=True)
        os.environ.update(debug_folders(folder, os.environ))
    sys.meta_path.insert(0, _Hook(settings, folder))


def _run_the_other_sitecustomize() -> None:
    """Runs the one that this file hides, if this Python has one."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    this = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    with suppress(Exception):
        _start()
    _run_the_other_sitecustomize()
