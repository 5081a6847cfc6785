"""One failure of a compile or of a kernel, as its text tells it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ascir_dump.readers.inductor.source_lines import SourceLine

Phase = Literal["front-end", "set-up", "input", "schedule", "codegen", "tiling", "build", "crash", "device"]
OUTSIDE_THE_COMPILER: tuple[Phase, ...] = ("front-end", "set-up", "device")


class Message(NamedTuple):
    file: str
    line: int
    text: str
    """The message without prefixes, the logger's header, or the type of an exception."""
    source: str = ""
    """The compiler's file that logged it. Empty for a line of the console."""
    code: str = ""
    """The line of C++ that a build error quotes."""


class Script(NamedTuple):
    """The script that PyTorch puts into its exception."""

    file: str
    text: str
    lines: tuple[int, ...]
    """Where each of its lines stands in the file."""


@dataclass(frozen=True)
class Failure:
    """A failure, or one half of it: the logger's chain and the console's traceback are read apart, and then paired."""

    phase: Phase | None
    """The phase that failed. None for a chain that stops before it has said that the compile failed."""
    messages: tuple[Message, ...]
    """Its messages, from the cause to its callers."""
    kernel: str | None = None
    arch: str | None = None
    process: str | None = None
    script: Script | None = None
    script_line: int | None = None
    """The line of the script at which Python stopped."""
    fx_nodes: tuple[str, ...] = ()
    """The nodes of the kernel that the front end was writing, where its log has them."""
    source_lines: tuple[SourceLine, ...] = ()
    """The model's line that PyTorch's exception quotes."""
    elsewhere: bool = False
    """Whether it is a crash that came while no compile was running."""
    foreseen: bool = False
    """Whether no log tells of it, and we have found it in the C++."""

    @property
    def file(self) -> str:
        return self.messages[0].file

    @property
    def logged(self) -> bool:
        """Whether it has the logger's lines, which by default only the plog gets."""
        return any(message.source for message in self.messages)

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(message.text for message in self.messages)

    def agrees_with(self, other: "Failure") -> bool:
        """Whether nothing shows that they are of different compiles."""
        pairs = (self.kernel, other.kernel), (self.process, other.process)
        return all(None in pair or pair[0] == pair[1] for pair in pairs)

    def followed_by(self, later: "Failure") -> "Failure":
        return Failure(
            later.phase or self.phase,
            self.messages + later.messages,
            self.kernel or later.kernel,
            self.arch or later.arch,
            self.process or later.process,
            self.script or later.script,
            self.script_line or later.script_line,
            self.fx_nodes or later.fx_nodes,
            self.source_lines or later.source_lines,
            self.elsewhere,
        )
