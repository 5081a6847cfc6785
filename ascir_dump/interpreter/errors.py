"""The two ways in which a graph can fail to give numbers."""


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
