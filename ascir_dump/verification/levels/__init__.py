"""The levels at which a kernel is judged, in their order, and all that is said of each."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from ascir_dump.compiles import Kernel
from ascir_dump.model.names import DEBUG_FLAGS, OUTPUT_CODE

if TYPE_CHECKING:
    from ascir_dump.verification.trial import LevelResult, Trial


class Link(NamedTuple):
    """A part of the chain from PyTorch to the device, as a user knows it. One level or several judge it."""

    title: str
    files: Callable[[Kernel], list[str]]
    agreement: str
    how_to_get: str
    """How a user gets its files. Empty for a link that is shown only where it is there."""
    phases: tuple[str, ...] = ()
    """The phases of a compile that fails at this link."""
    is_compiled: bool = False
    """Whether the compiler makes it from PyTorch's graph."""


class Level(NamedTuple):
    name: str
    module: str
    """The module with its function `judge`. That imports NumPy, so it is loaded only to be run."""
    link: Link
    heading: str
    """The first line of a fault. It may have `{kernel}`, `{short_name}` and `{stage}`."""
    title: str = "wrong numbers"
    cause: str | None = None

    def judge(self, trial: "Trial") -> "LevelResult":
        result: LevelResult = import_module(f"{__name__}.{self.module}").judge(trial)
        return result


def _output_code(kernel: Kernel) -> list[str]:
    model = kernel.files.model
    return [model.file(OUTPUT_CODE)] if kernel.pytorch and model and model.output_code else []


def _code(kernel: Kernel) -> list[str]:
    versions, problems = kernel.code_versions
    unread = (problem.file for problem in problems if problem.file in kernel.files.code)
    return [*(version.source.file for version in versions), *filter(None, unread)]


_DEBUG_FOLDER = (
    "Run the model with TORCH_COMPILE_DEBUG=1 TORCHINDUCTOR_FORCE_DISABLE_CACHES=1, and add torch_compile_debug/."
)
_CALLS = Link("its calls", _output_code, "output_code.py calls it as the loop IR says.", _DEBUG_FOLDER)
_SCRIPT = Link(
    "PyTorch's graph",
    lambda kernel: [dump.file for dump in kernel.dumps if dump.facts.dump.script],
    "asc_graph.py computes what the loop IR says.",
    _DEBUG_FOLDER,
    ("front-end", "input"),
)
_STAGES = Link(
    "the compiler's stages",
    lambda kernel: [dump.file for dump in kernel.dumps if not dump.facts.dump.script],
    "They compute what the first graph does.",
    f"Compile with {DEBUG_FLAGS}, and add DIR/autofuse_compile_debug/.",
    ("schedule", "crash"),
    is_compiled=True,
)
_CODE = Link(
    "the C++",
    _code,
    "It computes what the first graph does.",
    "Compile in the same way on a host with CANN, and add asc_kernel.py or *_op_kernel.cpp.",
    ("codegen", "tiling", "build", "set-up"),
    is_compiled=True,
)
_DEVICE = Link(
    "the device",
    lambda kernel: [launch.file for launch in kernel.files.recorded],
    "Its recorded launches gave what the loop IR says.",
    "",
    ("device",),
)
_FROM_STAGE = "{kernel} computes something else from stage {stage} on"

LEVELS = [
    Level(
        "front-end",
        "front_end",
        _SCRIPT,
        "the graph of {short_name} is not what PyTorch asked for",
        "not what PyTorch asked for",
        "the front end wrote this graph, so the fault is there before the compiler starts",
    ),
    Level(
        "call",
        "calls",
        _CALLS,
        "a call of {short_name} is not what PyTorch asked for",
        "wrong call",
        "the graph is right, so the fault is in the code around the kernel",
    ),
    Level("logical", "logical", _STAGES, _FROM_STAGE),
    Level("tiled", "tiled", _STAGES, _FROM_STAGE),
    Level("kernel", "cpp", _CODE, "the generated kernel of {short_name}", "wrong generated code"),
    Level("device", "device", _DEVICE, "{short_name} goes wrong on the device", "wrong on the device"),
]
LINKS = list(dict.fromkeys(level.link for level in LEVELS))


def level_named(name: str) -> Level:
    return next(level for level in LEVELS if level.name == name)
