"""The input is wrong, or we lack something to run it. Anything else that is raised is a bug of ours."""

from types import UnionType
from typing import Any

UNKNOWN_FORM = "we do not know this form of the statement"
SCRIPT_CUT_OFF = "the script is cut off: it ends before the graph's last Output"


class InputError(Exception):
    """A file or an argument that cannot be used, with the place to look."""

    def __init__(self, message: str, line: int | None = None, file: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.file = file

    def __str__(self) -> str:
        if self.file is None:
            return self.message
        return f"{self.file}:{self.line}: {self.message}" if self.line else f"{self.file}: {self.message}"


class CannotRunError(Exception):
    """An error of ours: we lack an op's meaning, a body, a size, or the memory. It says nothing of the graph."""

    nodes: tuple[str, ...] = ()
    file: str | None = None
    line: int | None = None


class IllFormedError(CannotRunError):
    """The graph has no meaning. `nodes` are the names of those at fault, the likeliest first."""

    def __init__(self, message: str, *nodes: str) -> None:
        super().__init__(message)
        self.nodes = nodes


class CodeError(CannotRunError):
    """A line of C++ that we cannot run. It says nothing of the kernel."""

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
    """Refuses a statement of C++, unless this holds."""
    if not holds:
        raise CodeError(UNKNOWN_FORM)


def expect(value: object, kind: type | UnionType) -> Any:
    """Gives the value, or refuses the statement if it is of another kind."""
    if not isinstance(value, kind):
        raise CodeError(UNKNOWN_FORM)
    return value
