"""Follow what a console says of the kernel that was being written: its FX nodes, and the model's lines."""

import re
from dataclasses import dataclass, field

from ascir_dump.failures.lines import KERNEL_FOLLOWS
from ascir_dump.readers.inductor.source_lines import SourceLine, fx_nodes

FRAME = re.compile(r'File "([^"]*)", line ([0-9]{1,9})(?:,? in ([^\s,]+))?')

_STACK_FOLLOWS = ("stack_traces = {", "Found from", "Original traceback", "from user code")
_MOST_KEPT = 1000


@dataclass
class Origins:
    fx_nodes: list[str] = field(default_factory=list)
    frames: list[SourceLine | None] = field(default_factory=list)
    """The innermost frame of each of the model's stacks, as PyTorch quotes them before or after its exception."""
    in_stack: bool = False

    @property
    def source_lines(self) -> tuple[SourceLine, ...]:
        return tuple(sorted(set(filter(None, self.frames)), key=lambda frame: (frame.file, frame.line)))

    def take(self, text: str) -> bool:
        """Takes in a line, and tells whether it was about the kernel's nodes or the model's stack."""
        if any(words in text for words in KERNEL_FOLLOWS):
            self.fx_nodes, self.frames, self.in_stack = [], [], False
        elif text.startswith("#   %") and len(self.fx_nodes) < _MOST_KEPT:
            self.fx_nodes += fx_nodes(text)
        elif text.startswith(_STACK_FOLLOWS) and len(self.frames) < _MOST_KEPT:
            self.frames.append(None)
            self.in_stack = True
        elif self.in_stack and (frame := FRAME.match(text)):
            self.frames[-1] = SourceLine(file=frame[1], line=int(frame[2]), function=frame[3] or "", code="")
        elif self.in_stack and (last := self.frames[-1]) and not last.code:
            code = text.removesuffix(",")  # the inductor puts one after each line of a stack
            self.frames[-1] = last.model_copy(update={"code": code})
        elif not re.fullmatch(r"[~^,]+", text):
            self.in_stack = False
            return False
        return True
