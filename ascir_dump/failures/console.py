"""Read the failures in what one process printed: tracebacks, errors of a build, and the reports of a crash."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ascir_dump import limits
from ascir_dump.failures.lines import KERNEL_FOLLOWS, TRACEBACK, ConsoleLine
from ascir_dump.failures.messages import ending, kernel_in
from ascir_dump.failures.record import Failure, Message, Phase, Script
from ascir_dump.readers.inductor.source_lines import SourceLine, fx_nodes

TOLD_IN_PARTS = ("set-up", "build", "tiling", "crash", "device")
"""The phases in which one failure prints several messages, each of which could end a compile."""

OF_THE_TRACER = "torch._dynamo.exc."
"""The start of an exception with which PyTorch says that it could not trace the model."""

_FRAME = re.compile(r'File "([^"]*)", line ([0-9]{1,9})(?:,? in ([^\s,]+))?')
_STACK_FOLLOWS = ("stack_traces = {", "Found from", "Original traceback", "from user code")
_SCRIPT_FOLLOWS = re.compile(r"Failed to execute graph code:(?!\{)")
_SCRIPT_ENDS = re.compile(r"\.codegen\([^()]*\)")
_EXCEPTION = re.compile(r"(?:(?:[\w.]{0,200}(?:Error|Exception|Failed)|torch\._dynamo\.exc\.\w+)(?:: |:?$))+")
_WRAPPERS = re.compile(r"(?:[\w.]{0,40}(?:InductorError|LoweringException|BackendCompilerFailed): )+")
_CAUSE_FOLLOWS = re.compile(r"backend=.* raised:$|An exception occurred in a subprocess")
_FRONT_END = re.compile(r"torch_npu/_inductor/|inductor_npu_ext/|/torchair/")
_GENERATED = re.compile(r"/c[a-z2-7]{51}\.py$|/output_code\.py$")
_IS_A_SLIP = re.compile(r"(?:Name|UnboundLocal|Syntax|Type|Attribute)Error: ")
_COMPILER = re.compile(r"torch_npu|inductor|torchair|autofuse|/Ascend/|/asc_\w+\.py|<string>")
_IMPORT_ERROR = re.compile(r"(?:ModuleNotFound|Import)Error: |cannot open shared object|undefined symbol")
_BUILDS_A_GRAPH = re.compile(r"asc_graph\.py|_asc_codegen\.py|\bascir\.|\.infer_dtypes\(|\.attr\.\w+\.|\.y\.\w+ = ")
_BUILD_ERROR = re.compile(r"\berror: |undefined (?:symbol|reference)|: note: .*(?:requested here|macro)|required from")
_IN_CODE = re.compile(r":[0-9]+:[0-9]+: ")
_CALLS: dict[str, Phase] = {"fuser.schedule(": "schedule", "fuser.codegen(": "codegen"}
_MAY_BUILD = ("build", "set-up", "front-end")
_LONGEST_LINE = 2000
_MOST_MESSAGES = 20
_MOST_ORIGINS = 1000


@dataclass
class _Traceback:
    """What the frames so far have shown."""

    is_open: bool = False
    phase: Phase | None = None
    script_line: int | None = None
    has_compiler: bool = False
    in_front_end: bool = False
    """Whether the innermost frame is the front end's."""
    in_generated: bool = False
    """Whether it is in the Python that the front end has written."""
    has_generated: bool = False
    cause_follows: bool = False


@dataclass
class _Origins:
    """What the console says of the kernel that was being written: its FX nodes, and the model's lines."""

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
        elif text.startswith("#   %") and len(self.fx_nodes) < _MOST_ORIGINS:
            self.fx_nodes += fx_nodes(text)
        elif text.startswith(_STACK_FOLLOWS) and len(self.frames) < _MOST_ORIGINS:
            self.frames.append(None)
            self.in_stack = True
        elif self.in_stack and (frame := _FRAME.match(text)):
            self.frames[-1] = SourceLine(file=frame[1], line=int(frame[2]), function=frame[3] or "", code="")
        elif self.in_stack and (last := self.frames[-1]) and not last.code:
            code = text.removesuffix(",")  # the inductor puts one after each line of a stack
            self.frames[-1] = last.model_copy(update={"code": code})
        elif not re.fullmatch(r"[~^,]+", text):
            self.in_stack = False
            return False
        return True


class Console:
    """The output of one process. A failure takes several lines and exceptions, so it is held until another starts."""

    def __init__(self, file: str, writer: str) -> None:
        self.file = file
        self.process = pid[1] if (pid := re.search(r".*pid=([0-9]+)", writer)) else None
        self.foreign: Message | None = None
        self.stray: Message | None = None
        """The last of the foreign exceptions that came out of the compiled model."""
        self._held: Failure | None = None
        self._chained = False
        """Whether the next exception was caused by the last."""
        self._traceback = _Traceback()
        self._script: list[ConsoleLine] = []
        self._script_bytes = 0
        self._origins = _Origins()

    @property
    def in_script(self) -> bool:
        return bool(self._script)

    def add(self, line: ConsoleLine) -> Iterator[Failure]:
        if self._script and line.text.lstrip().startswith(TRACEBACK):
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
        held = self._held
        is_near = held is not None and number - held.messages[-1].line < 50
        if self._origins.take(text):
            if held and is_near and held.phase == "front-end" and self._origins.source_lines:
                self._held = replace(held, source_lines=self._origins.source_lines)
        elif text.startswith(TRACEBACK):
            self._traceback = _Traceback(is_open=True)
        elif text.startswith(("The above exception was", "During handling of the above")):
            self._chained = held is not None and number - held.messages[-1].line <= 3
        elif frame := _FRAME.match(text):
            self._note_frame(frame[1], int(frame[2]), is_near)
        elif not text.startswith("raise "):
            yield from self._read_message(number, text, is_near)

    def _note_frame(self, file: str, line: int, is_near: bool) -> None:
        traceback, held = self._traceback, self._held
        if file == "<string>" or file.endswith("asc_graph.py"):
            traceback.script_line = line
        traceback.phase = traceback.phase or ("input" if _BUILDS_A_GRAPH.search(file) else None)
        traceback.in_front_end = bool(_FRONT_END.search(file))
        traceback.in_generated = bool(_GENERATED.search(file))
        traceback.has_generated |= traceback.in_generated
        traceback.has_compiler |= bool(_COMPILER.search(file))
        if held and held.phase == "crash" and is_near and not traceback.is_open:  # Python lists its threads
            script_line = held.script_line or traceback.script_line
            self._held = replace(held, elsewhere=not traceback.has_compiler, script_line=script_line)

    def _read_message(self, number: int, text: str, is_near: bool) -> Iterator[Failure]:
        exception, held, traceback = _EXCEPTION.match(text), self._held, self._traceback
        said = text[exception.end() :] if exception else text.removeprefix("stderr: ")
        message = Message(self.file, number, said)
        if phase := ending(said):
            yield from self._found(phase, message)
        elif held and held.phase in _MAY_BUILD and is_near and _BUILD_ERROR.search(said) and not exception:
            self._held = replace(held, messages=(*held.messages, message)[:_MOST_MESSAGES])
        elif held and (last := held.messages[-1]).line == number - 1 and _IN_CODE.search(last.text) and not exception:
            code = re.sub(r"^[0-9]+ \| +", "", text)
            self._held = replace(held, messages=(*held.messages[:-1], last._replace(code=code)))
        elif exception and _CAUSE_FOLLOWS.search(said):
            traceback.cause_follows = said.endswith("raised:")
        elif exception or traceback.cause_follows or (traceback.in_front_end and re.match(r"[\w.]+: ", text)):
            yield from self._read_exception(message, text)
        elif phase := next((phase for call, phase in _CALLS.items() if call in text), None):
            traceback.phase = phase
        elif _BUILDS_A_GRAPH.search(text):
            traceback.phase = traceback.phase or "input"

    def _read_exception(self, message: Message, text: str) -> Iterator[Failure]:
        """Places an exception by its type and its frames, where no message of the compiler explains it."""
        traceback, wrapper = self._traceback, _WRAPPERS.match(text)
        typed = message._replace(text=text[wrapper.end() if wrapper else 0 :].removesuffix(":"))
        is_wrapped = bool(wrapper) or traceback.cause_follows or text.startswith(OF_THE_TRACER)
        is_slip = traceback.in_generated and _IS_A_SLIP.match(text)
        if _IMPORT_ERROR.search(text) and (is_wrapped or traceback.has_compiler or _COMPILER.search(text)):
            yield from self._found("set-up", typed)
        elif traceback.phase and (traceback.script_line or not (is_wrapped or traceback.in_front_end)):
            yield from self._found(traceback.phase, message)
        elif is_wrapped or traceback.in_front_end or is_slip or "LayoutContractError" in text:
            yield from self._found("front-end", typed)
        elif traceback.is_open:
            self.foreign, self._traceback = typed, _Traceback()
            self.stray = typed if traceback.has_generated else self.stray

    def _continue_script(self, line: ConsoleLine) -> Iterator[Failure]:
        """Adds a line to the quoted script. The inner exception's message follows its last statement, after a space."""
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
        phase = ending(said) or (self._held.phase if self._held and self._chained else "input")
        # With no message, only the logger's lines can tell how far the compile got.
        yield from self._found(phase if inner else None, Message(self.file, (inner or lines[-1]).number, said), script)

    def _found(self, phase: Phase | None, message: Message, script: Script | None = None) -> Iterator[Failure]:
        kernel = kernel_in(script.text if script else message.text)
        new = Failure(phase, (message,), kernel, None, self.process, script, self._traceback.script_line)
        if phase == "front-end":
            new = replace(new, fx_nodes=tuple(self._origins.fx_nodes), source_lines=self._origins.source_lines)
        held, chained = self._held, self._chained
        self._chained, self._traceback, self._origins = False, _Traceback(), _Origins()
        # What is missing at set-up makes the build or the first call fail.
        stories = (phase, "set-up") if phase in ("build", "tiling") else (phase,)
        one_story = held and held.phase in stories and phase in TOLD_IN_PARTS
        if held and (chained or one_story) and held.agrees_with(new):
            merged = held.followed_by(replace(new, phase=held.phase))
            self._held = replace(merged, messages=merged.messages[:_MOST_MESSAGES])
        else:
            yield from filter(None, [held])
            self._held = new
