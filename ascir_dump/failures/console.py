"""What one process printed: its tracebacks, the script inside PyTorch's, a build's errors, or a crash."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from ascir_dump import limits
from ascir_dump.failures import signs
from ascir_dump.failures.lines import ConsoleLine
from ascir_dump.failures.record import Failure, Message, Phase, Script

_SCRIPT_FOLLOWS = re.compile(r"Failed to execute graph code:(?!\{)")
_SCRIPT_ENDS = re.compile(r"\.codegen\([^()]*\)")
_FRAME = re.compile(r'File "([^"]*)", line ([0-9]{1,9})')
_EXCEPTION = re.compile(r"(?:[\w.]{0,200}(?:Error|Exception|Failed): )+")
_BUILDS_A_GRAPH = re.compile(r"asc_graph\.py|_asc_codegen\.py|\bascir\.|\.infer_dtypes\(|\.attr\.\w+\.|\.y\.\w+ = ")
_BUILD_ERROR = re.compile(r"\berror: |undefined (?:symbol|reference)")
_CALLS: dict[str, Phase] = {"fuser.schedule(": "schedule", "fuser.codegen(": "codegen"}
_LONGEST_LINE = 2000
_MOST_MESSAGES = 20


class Console:
    """A failure is told over several lines and exceptions, so it is held until another starts."""

    def __init__(self, file: str, writer: str) -> None:
        self.file = file
        self.process = pid[1] if (pid := re.search(r".*pid=([0-9]+)", writer)) else None
        self._held: Failure | None = None
        self._chained = False
        """Whether the next exception was caused by the last."""
        self._phase: Phase | None = None
        """What the frames of the current traceback show to be running."""
        self._script_line: int | None = None
        self._script: list[ConsoleLine] = []
        self._script_bytes = 0

    def add(self, line: ConsoleLine) -> Iterator[Failure]:
        if self._script and line.text.lstrip().startswith("Traceback (most"):
            yield from self._end_script(None)
        if self._script:
            yield from self._continue_script(line)
        elif start := _SCRIPT_FOLLOWS.search(line.text):
            self._script, self._script_bytes = [line._replace(text=line.text[start.end() :])], 0
        else:
            yield from self._read(line.number, line.text[:_LONGEST_LINE].strip())

    def rest(self) -> Iterator[Failure]:
        if self._script:
            yield from self._end_script(None)
        if self._held:
            yield self._held

    def _read(self, number: int, text: str) -> Iterator[Failure]:
        exception = _EXCEPTION.match(text)
        said = text[exception.end() :] if exception else text.removeprefix("stderr: ")
        message, held = Message(self.file, number, said), self._held
        if text.startswith("Traceback (most"):
            self._phase = None
        elif text.startswith(("The above exception was", "During handling of the above")):
            self._chained = held is not None and number - held.messages[-1].line <= 3
        elif frame := _FRAME.match(text):
            if frame[1] == "<string>" or frame[1].endswith("asc_graph.py"):
                self._script_line = int(frame[2])
            self._phase = self._phase or ("input" if _BUILDS_A_GRAPH.search(frame[1]) else None)
        elif text.startswith("raise "):
            return
        elif phase := signs.ending(said):
            yield from self._found(phase, message)
        elif held and held.phase == "build" and number - held.messages[-1].line < 50 and _BUILD_ERROR.search(said):
            yield from self._found("build", message)
        elif held and (last := held.messages[-1]).line == number - 1 and ": error: " in last.text:
            self._held = replace(held, messages=(*held.messages[:-1], last._replace(code=text)))
        elif exception and self._phase and not said.startswith("backend="):
            yield from self._found(self._phase, message)
        elif phase := next((phase for call, phase in _CALLS.items() if call in text), None):
            self._phase = phase
        elif _BUILDS_A_GRAPH.search(text):
            self._phase = self._phase or "input"

    def _continue_script(self, line: ConsoleLine) -> Iterator[Failure]:
        """The inner exception's message follows the script's last statement, after a space."""
        if _SCRIPT_ENDS.search(self._script[-1].text) and not re.match(r"\s*(?:\w+ = |[\w.]+\(|#)", line.text):
            yield from self._end_script(line)
            return
        end = _SCRIPT_ENDS.search(line.text)
        self._script.append(line._replace(text=line.text[: end.end()]) if end else line)
        self._script_bytes += len(line.text)
        if end and (rest := line.text[end.end() :].strip()):
            yield from self._end_script(line._replace(text=rest))
        elif self._script_bytes > limits.FUNCTION_BYTES:
            yield from self._end_script(None)

    def _end_script(self, inner: ConsoleLine | None) -> Iterator[Failure]:
        first, *others = lines = self._script
        text = f"{first.text}\n" + textwrap.dedent("".join(f"{line.text}\n" for line in others))
        script = Script(self.file, text, tuple(line.number for line in lines))
        self._script = []
        said = inner.text.strip()[:_LONGEST_LINE] if inner else ""
        phase = signs.ending(said) or (self._held.phase if self._held and self._chained else "input")
        # With no message, only the logger's lines can tell how far the compile got.
        yield from self._found(phase if inner else None, Message(self.file, (inner or lines[-1]).number, said), script)

    def _found(self, phase: Phase | None, message: Message, script: Script | None = None) -> Iterator[Failure]:
        kernel = signs.kernel_in(script.text if script else message.text)
        new = Failure(phase, (message,), kernel, None, self.process, script, self._script_line)
        held, chained = self._held, self._chained
        self._chained, self._phase, self._script_line = False, None, None
        one_story = held and held.phase == phase and phase in ("build", "tiling", "crash")
        if held and (chained or one_story) and held.agrees_with(new):
            merged = held.followed_by(replace(new, phase=held.phase))
            self._held = replace(merged, messages=merged.messages[:_MOST_MESSAGES])
        else:
            yield from filter(None, [held])
            self._held = new
