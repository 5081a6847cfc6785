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
    stacks: list[list[SourceLine]] = field(default_factory=list)
    """The model's frames, as PyTorch quotes them before or after its exception."""
    in_stack: bool = False

    @property
    def source_lines(self) -> tuple[SourceLine, ...]:
        return tuple(sorted({stack[-1] for stack in self.stacks if stack}, key=lambda own: (own.file, own.line)))

    def take(self, text: str) -> bool:
        """Notes a line, and tells whether it was one of these."""
        stack = self.stacks[-1] if self.in_stack else None
        if any(words in text for words in KERNEL_FOLLOWS):
            self.fx_nodes, self.stacks, self.in_stack = [], [], False
        elif text.startswith("#   %") and len(self.fx_nodes) < _MOST_KEPT:
            self.fx_nodes += fx_nodes(text)
        elif text.startswith(_STACK_FOLLOWS) and len(self.stacks) < _MOST_KEPT:
            self.stacks.append([])
            self.in_stack = True
        elif stack is not None and (frame := FRAME.match(text)):
            stack[:] = [SourceLine(file=frame[1], line=int(frame[2]), function=frame[3] or "", code="")]
        elif stack and not stack[-1].code:
            code = text.removesuffix(",")  # the inductor puts one after each line of a stack
            stack[-1] = stack[-1].model_copy(update={"code": code})
        elif not re.fullmatch(r"[~^,]+", text):
            self.in_stack = False
            return False
        return True
