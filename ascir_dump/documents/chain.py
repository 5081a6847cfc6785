"""A kernel's chain from PyTorch to the C++, and how each link has fared in `check` and `verify`."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from ascir_dump.checks import RuleFault
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.pytorch.kernel import pytorch_kernel
from ascir_dump.documents.check import CheckDocument
from ascir_dump.model.names import DEBUG_FLAGS, OUTPUT_CODE
from ascir_dump.verification.verdicts import KernelVerdict

_DEBUG_FOLDER = (
    "Run the model with TORCH_COMPILE_DEBUG=1 TORCHINDUCTOR_FORCE_DISABLE_CACHES=1, and add torch_compile_debug/."
)


class ChainLink(NamedTuple):
    title: str
    state: Literal["agrees", "wrong", "not judged", "absent"]
    text: str
    """What agrees, the fault, why it was not judged, or how to get it."""
    files: list[str]


class _Kind(NamedTuple):
    title: str
    levels: tuple[str, ...]
    agreement: str
    how_to_get: str
    phases: tuple[str, ...] = ()
    """Of a compile that fails at this link."""


_PYTORCH = _Kind("PyTorch", ("call",), "output_code.py calls it as the loop IR says.", _DEBUG_FOLDER)
_SCRIPT = _Kind("Script", ("front-end",), "asc_graph.py computes what the loop IR says.", _DEBUG_FOLDER, ("input",))
_STAGES = _Kind(
    "Stages",
    ("logical", "tiled"),
    "They compute what the first graph does.",
    f"Compile with {DEBUG_FLAGS}, and add DIR/autofuse_compile_debug/.",
    ("schedule", "crash"),
)
_GENERATED = _Kind(
    "Generated kernel",
    ("kernel",),
    "It computes what the first graph does.",
    "Compile in the same way on a host with CANN, and add asc_kernel.py or *_op_kernel.cpp.",
    ("codegen", "tiling", "build"),
)


def chain_of(
    compile: Compile, code: JoinedCode | None, check: CheckDocument, numbers: KernelVerdict | None
) -> list[ChainLink]:
    kernel = pytorch_kernel(compile)
    folder = kernel.folder if kernel else None
    unusable = [entry.file for entry in numbers.unverified if entry.file in compile.files.code] if numbers else []
    files = {
        _PYTORCH: [folder.file(OUTPUT_CODE)] if folder and folder.output_code else [],
        _SCRIPT: [dump.file for dump in compile.dumps if dump.facts.dump.script],
        _STAGES: [dump.file for dump in compile.dumps if not dump.facts.dump.script],
        _GENERATED: [code.source.file] if code else [file for file in unusable if not file.endswith(OUTPUT_CODE)],
    }
    links = [_link(kind, own, check, numbers) for kind, own in files.items()]
    failure = next((fault.first for fault in check.faults if fault.first.phase), None)
    return _failed(links, list(files), failure) if failure else links


def _failed(links: list[ChainLink], kinds: list[_Kind], failure: RuleFault) -> list[ChainLink]:
    at = next(position for position, kind in enumerate(kinds) if failure.phase in kind.phases)
    later = (own if own.files else own._replace(text="Mend the compile first.") for own in links[at + 1 :])
    return [*links[:at], links[at]._replace(state="wrong", text=failure.message), *later]


def _link(kind: _Kind, files: list[str], check: CheckDocument, numbers: KernelVerdict | None) -> ChainLink:
    if not files:
        return ChainLink(kind.title, "absent", kind.how_to_get, files)
    faults = [fault.message for fault in numbers.faults if fault.level in kind.levels] if numbers else []
    errors = (fault.first for fault in check.faults if fault.severity == "error" and not fault.first.phase)
    faults += [error.message for error in errors if error.file in files]
    if faults:
        return ChainLink(kind.title, "wrong", faults[0], files)
    if numbers and kind.levels[0] in numbers.levels:
        return ChainLink(kind.title, "agrees", kind.agreement, files)
    return ChainLink(kind.title, "not judged", _why_not(kind, files, numbers), files)


def _why_not(kind: _Kind, files: Collection[str], numbers: KernelVerdict | None) -> str:
    if numbers is None:
        return "Nothing was run, because of --no-verify."
    if reason := next((entry.reason for entry in numbers.unverified if entry.file in files), None):
        return reason
    if kind is _STAGES and numbers.unverified:
        return numbers.unverified[0].reason
    if numbers.faults:
        return "It builds on a link that is wrong."
    return "There is no loop IR to compare it with." if kind in (_PYTORCH, _SCRIPT) else "It was not run."
