"""Find out whether a kernel has C++ to run. The engine and tree-sitter are imported only then."""

from typing import TYPE_CHECKING

from ascir_dump.compiles.code import code_of
from ascir_dump.compiles.compile import Compile
from ascir_dump.errors import InputError
from ascir_dump.verification.verdicts import Unverified

if TYPE_CHECKING:
    from ascir_dump.verification.generated.level import KernelLevel


def kernel_level(compile: Compile) -> "tuple[KernelLevel | None, list[Unverified]]":
    """C++ that is here and cannot be run is a gap. A kernel that has none, or only a stub, has no such link."""
    try:
        joined = code_of(compile)
    except InputError as error:
        at = f" at line {error.line}" if error.line else ""
        return None, [Unverified(file=error.file or "", reason=f"its C++ cannot be used{at}: it {error.message}")]
    if joined is None:
        return None, []
    if reason := joined.source.unusable:
        return None, [Unverified(file=joined.source.file, reason=f"its C++ cannot be run: {reason}")]
    from ascir_dump.verification.generated.level import KernelLevel

    return KernelLevel(compile, joined), []
