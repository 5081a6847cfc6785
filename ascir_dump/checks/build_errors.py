"""Lead an error of the C++ compiler back to its call and its nodes, and foresee one from the C++ itself."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles import Kernel
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.failures.nodes import input_nodes_for
from ascir_dump.failures.record import Failure, Message
from ascir_dump.readers.cpp.source import KernelSource

_CALL = re.compile(r"\b([A-Z]\w+)\s*(?:<[^()]{0,200}>)?\s*\(")
_ROUTINE = re.compile(r"__(?:aicore|simd_vf|simd_callee)__[^(){};]{0,200}?\b(\w+)\s*\(")
_INSTANTIATED = re.compile(r"specialization '(?:\w+::)*(\w+)")


class Site(NamedTuple):
    """Where a build error lies."""

    nodes: list[int]
    """The positions of its nodes in the compiler's input."""
    evidence: list[str]


def unbuildable(kernel: Kernel) -> Iterator[Failure]:
    """Yields the failure that a build would meet first, for each version of the kernel's C++ that has one."""
    for source in (joined.source for joined in kernel.code_versions.usable if not joined.source.unusable):
        from ascir_dump.engines.cpp.code import KernelCode  # which imports NumPy

        if error := next(KernelCode(source).build_errors(), None):
            line = error.line or source.first_line
            message = Message(source.file, line, str(error), code=source.text_at(line).strip())
            yield Failure("build", (message,), kernel.name, foreseen=True)


def site_of(messages: Sequence[Message], graph: Facts, code: JoinedCode | None) -> Site:
    """Finds an error by the lines that it and its notes quote. Their numbers count a library that may be cut."""
    first, *rest = [message for message in messages if message.code] or [messages[0]]
    errors_at = (position for position, message in enumerate(rest) if ": note: " not in message.text)
    quoted = [first, *rest[: next(errors_at, None)]]
    lines = [line for message in quoted for line in _lines_of(message, code.source)][:1] if code else []
    routines = [name for message in quoted for name in _INSTANTIATED.findall(message.text)]
    if code and not (lines or routines) and first.code:
        routines = _routine_with(first.code, code.source)
    evidence = [f"the error lies in the library's routine {routines[0]}"] if routines else []
    if code and routines and not lines:
        lines = _calls_of(routines[-1], code.source)
    if code and lines and code.source.file != first.file:
        evidence.append(f"{code.source.file}:{lines[0]}: {code.source.text_at(lines[0]).strip()}")
    names = [name for line in lines for name in code.nodes_at(line)] if code else []
    nodes = list(dict.fromkeys(index for name in names for index in input_nodes_for(name, graph)))
    return Site(nodes or _nodes_by_call([*routines[-1:], *_CALL.findall(quoted[-1].code)], graph), evidence)


def _lines_of(message: Message, source: KernelSource) -> list[int]:
    """Finds the generated lines that read like the quoted one, with that of its number first."""
    number = re.search(r":([0-9]{1,9}):[0-9]+: ", message.text)
    told = source.first_line + int(number[1]) - 1 if number else message.line
    every = (line for function in source.functions for line in range(function.line, function.last_line + 1))
    alike = [line for line in every if message.code and source.text_at(line).strip() == message.code]
    return sorted(alike, key=lambda line: line != told)


def _routine_with(line: str, source: KernelSource) -> list[str]:
    """Names the routine of the pasted library that has this line, if just one has."""
    return _ROUTINE.findall(source.text.partition(line)[0])[-1:] if source.text.count(line) == 1 else []


def _calls_of(routine: str, source: KernelSource) -> list[int]:
    statements = (statement for function in source.functions for statement in function.statements)
    return [line for line, action in statements if any(word.rpartition("::")[2] == routine for word in action.words)]


def _nodes_by_call(calls: Sequence[str], graph: Facts) -> list[int]:
    """Finds nodes by a routine's name, with no final dump: `CastExtend` is a Cast's, and `ReduceSum` a Sum's."""
    for call in calls:
        stem = re.sub(r"^Reduce(?=[A-Z])|Extend\w*$", "", call)
        if nodes := list(graph.of_op(stem)):
            return nodes
    return []
