"""The inductor's loop IR, as it stands in a script's docstrings and in `ir_post_fusion.txt`.

A model has thousands of scheduler nodes and a command needs few, so each part is parsed when it is asked for.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.readers.inductor.index import Index, Layout, read_layout
from ascir_dump.readers.inductor.loop_body import LoopBody, Result, Step, read_loop_body
from ascir_dump.readers.inductor.templates import CONCAT, MATMULS, template_body
from ascir_dump.readers.positions import LineCounter, parse_python

_HEAD = re.compile(
    r"^(?: *(?P<member>\w+)\.snodes\[\d+\] =\n)? *(?P<name>\w+): (?P<kind>\w*SchedulerNode)\((?P<of>\w*)", re.M
)
_CLASS = re.compile(r"^( *)class \w+_loop_body:\n(?:\1 .*(?:\n|\Z))*", re.M)
_LAYOUT = re.compile(r"^ *(\w+)[._]layout = (.*)", re.M)
_LIST = re.compile(r"^ *(\w+)\.(users|mutations|aliases) = \[([^\]]*)", re.M)
_NAMED = re.compile(r"(?:'(\w+)'|=OUTPUT)(\)?, can_inplace=\w+, is_weak=True)?")
_MEMBERS_OR_READ = re.compile(r"^(op[0-9]+(?:_op[0-9]+)+)[.:]|(?:Memory|Star)Dep\((?:name=)?'(buf[0-9]+)'", re.M)
STORES = ("store", "store_reduction")


class Buffer(NamedTuple):
    """A buffer that a scheduler node writes."""

    users: list[str]
    """Scheduler nodes by name, and OUTPUT for the model's result. Those that only wait for it start with `~`."""
    mutations: list[str]
    """The buffer whose storage it writes, if not its own."""
    aliases: list[str]


@dataclass(eq=False)
class SchedulerNode:
    """One loop nest, or one call of a library."""

    name: str
    text: str
    file: str
    line: int
    kind: str = ""
    """The class of the buffer that it writes."""
    comments: str = ""
    """The comments above it, or above its kernel's call. They quote its part of the FX graph."""

    @contextmanager
    def reading(self, start: int = 0) -> Iterator[int]:
        """Gives the line of that place in its text, and puts it on an error that has none."""
        line = self.line + self.text.count("\n", 0, start)
        try:
            yield line
        except InputError as error:
            raise InputError(error.message, max(error.line or 0, line), self.file) from None

    @cached_property
    def buffers(self) -> dict[str, Buffer]:
        found: dict[str, Buffer] = {}
        for name, field, items in _LIST.findall(self.text):
            buffer = found.setdefault(name, Buffer([], [], []))
            for named, weak in _NAMED.findall(items):
                getattr(buffer, field).append(("~" if weak else "") + (named or "OUTPUT"))
        return found

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        """The layouts of the buffers that it reads and writes."""
        with self.reading():
            return {name: layout for name, text in _LAYOUT.findall(self.text) if (layout := read_layout(text))}

    def field(self, name: str) -> str | None:
        found = re.search(rf"\.{re.escape(name)} = (.*)", self.text)
        return found[1] if found else None

    @cached_property
    def body_text(self) -> tuple[int, str]:
        """The first line and the text of its loop body."""
        found = _CLASS.search(self.text)
        with self.reading(found.start() if found else 0) as line:
            if found is None and self.kind not in (CONCAT, *MATMULS):
                raise InputError(f"{self.name} has no loop body")
            return line, found[0] if found else self.text.partition("\n")[0]

    @cached_property
    def body(self) -> LoopBody:
        line, text = self.body_text
        with self.reading(self.text.index(text)):
            if self.kind not in (CONCAT, *MATMULS):
                return read_loop_body(text, line)
            if (name := min(self.buffers.keys() & self.layouts.keys(), default=None)) is None:
                raise InputError(f"{self.name} does not say which buffer it writes")
            return template_body(self.kind, self.text, self.comments, (name, self.layouts[name]), line)

    @cached_property
    def steps(self) -> list[Step]:
        with self.reading():
            return self.body.steps()

    def index_of(self, access: Step) -> Index | None:
        """Finds the index of a load or a store."""
        lookups = (step for step in self.steps if step.method == "get_index" and step.line <= access.line)
        names = [step.arguments for step in lookups if (Result(step.result),) == access.arguments[1:2]]
        return self.body.indexes.get(names[-1][0]) if names and names[-1] else None

    @cached_property
    def reduced(self) -> list[str]:
        """The variables that its reduction folds: the last of its loops."""
        variables = list(self.body.ranges)
        if self.kind in MATMULS:
            return variables[-1:]
        with self.reading():
            match parse_python(self.field("sizes") or "").body:
                case [ast.Expr(ast.Tuple([_, ast.List(sizes) | ast.Tuple(sizes)]))] if len(sizes) <= len(variables):
                    return variables[len(variables) - len(sizes) :]
            raise InputError(f"{self.name} does not say which of its loops are reduced")


@dataclass(eq=False)
class LoopIr:
    """The loop IR of one kernel: its loop nests, in the order in which they run."""

    nodes: list[SchedulerNode]
    numbering: tuple[str, ...] | None = None
    """The buffer behind each Data of a script of torch_npu, where one buffer may have several. None for torchair's."""
    part: tuple[tuple[int, int], ...] = ()
    """The length of each long reduce and how much of it is run, where only a part of the loops is run."""

    def numbered(self, inputs: Iterable[str]) -> "LoopIr":
        return replace(self, numbering=tuple(inputs))

    @cached_property
    def buffers(self) -> dict[str, Buffer]:
        return {name: buffer for node in self.nodes for name, buffer in node.buffers.items()}

    @cached_property
    def steps(self) -> list[Step]:
        return [step for node in self.nodes for step in node.steps]

    @cached_property
    def inputs(self) -> list[str]:
        """The buffer behind each Data."""
        return self.loaded if self.numbering is None else list(self.numbering)

    @cached_property
    def loaded(self) -> list[str]:
        """The buffers that it loads before it has stored them, in that order."""
        first_use: dict[str, str] = {}
        for step in self.steps:
            if step.method in ("load", *STORES):
                first_use.setdefault(step.arguments[0], step.method)
        return [name for name, op in first_use.items() if op == "load"]

    @cached_property
    def outputs(self) -> list[str]:
        """The buffer behind each Output: those that it stores and that something outside it uses."""
        inside = {node.name for node in self.nodes}
        stored = dict.fromkeys(step.arguments[0] for step in self.steps if step.method in STORES)
        if unlisted := [name for name in stored if name not in self.buffers]:
            raise self.error(f"the users of {unlisted[0]} are not listed")
        users = {name: self.buffers[name].users for name in stored}
        if self.numbering is not None:  # torch_npu writes nothing for a user that only waits
            users = {name: [user for user in users[name] if user[0] != "~"] for name in stored}
        return [name for name in stored if any(user.lstrip("~") not in inside for user in users[name])]

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        return {name: layout for node in self.nodes for name, layout in node.layouts.items()}

    def dtype(self, name: str) -> str:
        """Finds a buffer's dtype. One that was changed in place is loaded by its old name, and listed by a new one."""
        if name in self.layouts:
            return self.layouts[name].dtype
        loaded = {step.arguments[0] for step in self.steps if step.method in ("load", *STORES)}
        renamed = {layout.dtype for other, layout in self.layouts.items() if other not in loaded and not layout.owns}
        if len(renamed) != 1:
            raise self.error(f"{name} has no layout")
        return renamed.pop()

    def storage(self, name: str) -> str:
        """The name by which later loads ask for what is stored under this one."""
        for _ in self.buffers:
            if name in self.buffers and self.buffers[name].mutations:
                name = self.buffers[name].mutations[0]
        return name

    @cached_property
    def read_after_change(self) -> list[str]:
        """The inputs that it loads again after it has changed them in place."""
        changed, found = set(), []
        for step in self.steps:
            if step.method in STORES:
                changed.add(self.storage(step.arguments[0]))
            elif step.method == "load" and step.arguments[0] in changed and step.arguments[0] in self.inputs:
                found.append(step.arguments[0])
        return found

    @cached_property
    def symbols(self) -> list[str]:
        """The sizes that its loops and indexes depend on."""
        found: dict[str, None] = {}
        for node in self.nodes:
            with node.reading():
                used = (index.symbols for index in (*node.body.ranges.values(), *node.body.indexes.values()))
                found.update(dict.fromkeys(name for names in used for name in sorted(names - node.body.ranges.keys())))
        return [name for name in found if not name.startswith("indirect")]

    @cached_property
    def computation(self) -> list[object]:
        """A value that is equal for two kernels that differ only in what their buffers are called."""
        numbers = {name: f"in{n}" for n, name in enumerate(self.inputs)}
        slots = [numbers[name] for name in self.inputs]
        numbers |= {name: f"out{n}" for n, name in enumerate(self.outputs)}
        parts: list[object] = [slots, *((node.body.ranges, node.body.indexes, node.reduced) for node in self.nodes)]
        for step in self.steps:
            arguments = step.arguments
            if step.method in ("load", *STORES):
                buffer = numbers.setdefault(arguments[0], str(len(numbers)))
                arguments = (buffer, self.dtype(arguments[0]), *arguments[1:])
            parts.append((step.method, arguments))
        return parts

    def error(self, message: str) -> InputError:
        return InputError(message, self.nodes[0].line, self.nodes[0].file)


class Schedule(NamedTuple):
    """All of a model's scheduler nodes."""

    kernels: list[LoopIr]
    nodes: list[SchedulerNode]


def read_schedule(text: str, file: str, line: int = 1) -> Schedule:
    """Reads the scheduler nodes, and groups them into kernels. A fused node lists its members after itself."""
    text = "\n".join(row.rstrip() for row in text.expandtabs(4).split("\n"))
    schedule, heads, line_at = Schedule([], []), list(_HEAD.finditer(text)), LineCounter(text)
    members: list[SchedulerNode] = []
    for head, end in zip(heads, [*(head.start() for head in heads[1:]), len(text)], strict=False):
        start = head.start("name")
        node = SchedulerNode(head["name"], text[start:end], file, line + line_at(start) - 1, head["of"])
        if not head["member"]:
            members = []
        is_bare_product = node.kind in MATMULS and not head["member"]  # which a library computes
        if head["kind"] == "SchedulerNode" and not is_bare_product:
            if not members:
                schedule.kernels.append(LoopIr(members))
            members.append(node)
        if head["kind"] in ("SchedulerNode", "ExternKernelSchedulerNode", "NopKernelSchedulerNode"):
            schedule.nodes.append(node)
    return schedule


def read_whole_schedule(text: str, file: str) -> Schedule:
    """Reads a schedule, and refuses one that is cut off: its loop nests would be paired with the wrong calls."""
    schedule = read_schedule(text, file)
    if not schedule.nodes:
        raise InputError("has no scheduler node, so it may be cut off", file=file)
    known = {name for node in schedule.nodes for name in (node.name, *node.buffers)}
    for named in _MEMBERS_OR_READ.finditer(text):
        if lost := [name for name in (named[1] or named[2]).split("_") if name not in known]:
            line = 1 + text.count("\n", 0, named.start())
            raise InputError(f"refers to {lost[0]}, which is not in it, so it may be cut off", line, file)
    return schedule


def read_docstrings(docstrings: Iterable[tuple[int, str]], file: str) -> LoopIr:
    """Reads a script's loop IR from its docstrings, each given as its first line and its text."""
    nodes = []
    for line, text in docstrings:
        found = read_schedule(text, file, line).nodes
        if len(found) != text.count("<Node %"):
            raise InputError("a section of the loop IR has no scheduler node", line, file)
        for node, section in zip(found, text.split("<Node %")[1:], strict=True):
            nodes.append(replace(node, comments=section))
    return LoopIr(nodes)
