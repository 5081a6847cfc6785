"""The lines of a log that may tell of a failure, and the logger's `[ERROR]` lines in one chain for each compile."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from ascir_dump.failures.record import Failure, Message, Phase
from ascir_dump.model.chips import arch_of_product, platform_of
from ascir_dump.readers.logs import COLOUR, Block
from ascir_dump.readers.source import plain

# Nearly all of a plog is lines of the lower levels, and nearly all of a training log has none of these words.
_NOT_ROUTINE = re.compile(rb"\n(?!\[(?:INFO|DEBUG|WARNING|EVENT|PROF|TRACE)\] )([^\n]+)")
_WORDS = (b"ERROR", b"rror", b"fail", b"Traceback", b'File "', b"fault", b"Abort", b"ignal", b"SIG", b"ascir", b".y.")

_PREFIX = re.compile(
    r"""(?: [ ]{0,8} (?:
        \[(?:rank|default)[0-9]+\]:                                              # torchrun
      | \([^()]{0,80}pid=[0-9]+[^()]{0,80}\)                                     # vLLM, Ray
      | (?:ERROR|WARNING|INFO|CRITICAL)[ ][0-9-]+[ ][0-9:.]+[ ]\[[^\]]{1,200}\]  # vLLM's logger
      | [EWI][0-9]{4}[ ][0-9:.]+[ ][0-9]+[ ]\S{1,300}\](?:[ ]\[[0-9/_]+\])?      # PyTorch's logger
      | \[?[0-9]{4}-[0-9-]{5}[T ][0-9:.,]{8,}Z?\]?                               # a CI job's clock
      | >(?=[ ]|$) | E(?=[ ]{3}|$)                                               # a quotation; pytest
    ) [ ]? ){0,8}""",
    re.VERBOSE,
)
_WRITER = re.compile(r"(?:rank|default|pid=)[0-9]+")
_LOGGED = re.compile(
    r"\[ERROR\] (?:(?P<module>\w+)\((?P<process>[0-9]+),[^)]{0,200}\):(?P<time>\S{0,40}) )?"
    r"\[(?P<source>[^\]]{1,400}):[0-9]+\] ?(?:\[AUTOFUSE\]|[0-9]* ?(?:[\w~]+: ?)?)"
    r"(?:ErrorNo: ?-?[0-9]+\([^)]{0,200}\))?(?P<message>.*)"
)
_MODULES = (None, "GE", "AUTOFUSE", "ATT")
_LONGEST_MESSAGE = 2000
_ENDINGS: dict[Phase, str] = {
    "input": r"dtype failed for \S+ \w+;|infer dtype failed|should has [0-9]+ input|inputs\.Size\(\)"
    r"|(?:module 'ops'|'IrAttr' object) has no attribute",
    "schedule": r"(?:^|Error: )Optimize fail",
    "codegen": r"(?:^|Error: )Codegen generate \w+ failed or abort",
    "build": r"(?:Device|Host|LinkObj) compile failed with code|Failed to build ascend kernel"
    r"|(?:_op_kernel|_tiling_func\w*)\.cpp:[0-9]+:[0-9]+: (?:fatal )?error: ",
    "tiling": r"_[^\W_]+ tiling failed|tiling failed in lambda|NPU kernel .* (?:execution failed\(-1\)|init failed)",
    "crash": r"Segmentation fault|Fatal Python error: (?:Aborted|Bus|Illegal|Floating)|^Aborted\b|[0-9] Aborted\b"
    r"|\bSIG(?:SEGV|ABRT)\b|\b[Ss]ignal 11\b|terminate called|std::bad_alloc",
}
_ENDING = re.compile("|".join(f"(?P<{phase}>{pattern})" for phase, pattern in _ENDINGS.items()))

_CALLERS: dict[Phase, str] = {
    "schedule": r"Failed to (?:optimize for|do schedule|unfold graph)|optimize failed, graph",
    "codegen": r"Codegen (?:parse graph|generate [\w ]+) failed",
}
"""A compile does not recover once one of these has passed the error on."""
_TILING_GENERATOR = re.compile(r"(?:^|/)(?:att/|codegen_tiling|gen_tiling|gen_model_info|\w*tiling_code_gen|\w*solver)")
_FILES_OF_ARCH = {
    "2201": re.compile(r"(?:^|/)(?:v1_|platformv1)"),
    "3510": re.compile(r"(?:^|/)(?:v2_|platformv2|reg_|vf_|vector_func|v35/)"),
}
_HARMLESS = re.compile(r"node_axis\.size\(\) == reordered_axis\.size\(\)|not the first dim|Cannot get const int value")
"""Compiles that succeed log these too."""
_LONGEST_CHAIN = 200
_PAUSE = timedelta(minutes=1)
"""Errors that lie further apart are of different compiles."""


class ConsoleLine(NamedTuple):
    number: int
    writer: str
    """What tells one rank's lines from another's."""
    text: str


class LoggedError(NamedTuple):
    number: int
    process: str | None
    time: str
    source: str
    text: str


def lines_of(block: Block) -> Iterator[ConsoleLine | LoggedError]:
    data = b"\n" + block.text
    matches = list(_NOT_ROUTINE.finditer(data))
    if not matches or not any(word in data for word in _WORDS):
        return
    number, counted = block.line, 0
    for match in matches:
        number += data.count(b"\n", counted, match.start())
        counted = match.start()
        for text in plain(COLOUR.sub("", match[1].decode(errors="replace"))).split("\n"):
            if text.strip() and (line := _parsed(number, text.rstrip())):
                yield line


def _parsed(number: int, text: str) -> ConsoleLine | LoggedError | None:
    if "[ERROR] " in text and (logged := _LOGGED.search(text[:_LONGEST_MESSAGE])):
        if logged["module"] not in _MODULES:
            return None
        message = re.sub(r"^Assert (.*) failed$", r"\1", logged["message"].strip())
        return LoggedError(number, logged["process"], logged["time"] or "", logged["source"], message)
    prefix = _PREFIX.match(text)
    assert prefix
    return ConsoleLine(number, " ".join(_WRITER.findall(prefix[0])), text[prefix.end() :])


def ending(text: str) -> Phase | None:
    """The phase of which this is the last word."""
    found = _ENDING.search(text)
    return next(phase for phase in _ENDINGS if found[phase]) if found else None


def failing_phase(chain: Sequence[LoggedError], ended: Phase | None) -> Phase | None:
    """The phase that a chain of errors shows to have failed. `ended` is the one whose last word it has, if any."""
    passed_on = (phase for error in chain for phase, caller in _CALLERS.items() if re.search(caller, error.text))
    phase = ended or next(passed_on, None)
    if phase is None and "_tiling_func" in chain[-1].source:  # the generated code that runs when the kernel is called
        return "tiling"
    return "tiling" if phase == "codegen" and any(_TILING_GENERATOR.search(e.source) for e in chain) else phase


def kernel_in(text: str) -> str | None:
    """The inductor ends a kernel's name with a hash. Other kernels are named by the build driver alone."""
    found = re.search(r"\b(?:scheduled_)?(autofused_\w{0,400}?_[0-9a-f]{32})|(?:^|[/ ])(\w+)_op_kernel\.cpp", text)
    return found[1] or found[2] if found else None


def arch_in(text: str, source: str = "") -> str | None:
    if (named := re.search(r"Unknown npu arch: ([0-9]+)", text)) and platform_of(named[1]):
        return platform_of(named[1])
    if product := re.search(r"soc_version\W{1,4}(Ascend\w+)", text):
        return arch_of_product(product[1])
    return next((arch for arch, files in _FILES_OF_ARCH.items() if files.search(source)), None)


def graphs_in(text: str) -> list[str]:
    return re.findall(r"\b[Gg]raph ?[:=\[] ?\[?([^\s\[\],]+)", text)


class Chains:
    def __init__(self, file: str) -> None:
        self.file = file
        self.harmless = 0
        self._open: dict[str | None, deque[LoggedError]] = {}

    def add(self, error: LoggedError) -> Iterator[Failure]:
        """The chains that are over with this line."""
        if _HARMLESS.search(error.text):
            self.harmless += 1
            return
        if (chain := self._open.get(error.process)) and _is_later(error, chain[-1]):
            yield self._close(error.process, None)
        chain = self._open.setdefault(error.process, deque(maxlen=_LONGEST_CHAIN))
        chain.append(error)
        phase = ending(error.text)
        if phase in ("schedule", "codegen") or "infer dtype failed" in error.text or "should has" in error.text:
            yield self._close(error.process, phase)

    def rest(self) -> Iterator[Failure]:
        """The chains that have not come to a last word."""
        for process in list(self._open):
            yield self._close(process, None)

    def _close(self, process: str | None, phase: Phase | None) -> Failure:
        chain = self._open.pop(process)
        return Failure(
            failing_phase(chain, phase),
            tuple(Message(self.file, error.number, error.text, error.source) for error in chain),
            kernel=next(filter(None, (kernel_in(f"{e.source} {e.text}") for e in reversed(chain))), None),
            arch=next(filter(None, (arch_in(error.text, error.source) for error in chain)), None),
            process=process,
        )


def _is_later(error: LoggedError, last: LoggedError) -> bool:
    minute = len("2026-07-01-10:14")
    if error.time[:minute] != last.time[:minute]:
        with suppress(ValueError):
            now, then = (datetime.strptime(e.time.partition(".")[0], "%Y-%m-%d-%H:%M:%S") for e in (error, last))
            return now - then > _PAUSE
    return False
