"""How a run of generated code stops early. Whoever runs the statement adds its line. Any other exception is our bug."""

from types import UnionType
from typing import Any

from ascir_dump.interpreter.errors import CannotRunError, IllFormedError

UNKNOWN_FORM = "we do not know this form of the statement"


class CodeError(CannotRunError):
    """We cannot run this line. It says nothing of the kernel."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class TooLongError(CodeError):
    """The run has used up its steps."""


class UnknownNameError(CodeError):
    """A name that the function does not declare. A header that we do not have may declare it."""

    def __init__(self, name: str) -> None:
        super().__init__(f"we do not know what {name} is")
        self.name = name


class KernelFaultError(CodeError, IllFormedError):
    """What no kernel may do. The message is the rest of a sentence about the line, such as "writes beyond its slot"."""


class BuildError(KernelFaultError):
    """The device compiler would refuse the line. The message is a whole sentence."""


def require(holds: object) -> None:
    """Refuses the statement, unless this holds."""
    if not holds:
        raise CodeError(UNKNOWN_FORM)


def expect(value: object, kind: type | UnionType) -> Any:
    """Gives the value, or refuses the statement if it is of another kind."""
    if not isinstance(value, kind):
        raise CodeError(UNKNOWN_FORM)
    return value
