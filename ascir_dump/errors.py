"""The input is wrong, or we lack something to run it. Anything else that is raised is a bug of ours."""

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
    """We lack something: an op's meaning, a body, a size, or the memory. It says nothing of the graph."""

    nodes: tuple[str, ...] = ()
    file: str | None = None
    line: int | None = None


class IllFormedError(CannotRunError):
    """The graph has no meaning. `nodes` are the names of those at fault, the likeliest first."""

    def __init__(self, message: str, *nodes: str) -> None:
        super().__init__(message)
        self.nodes = nodes
