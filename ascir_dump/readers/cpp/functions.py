"""Find the generated functions among the thousands of lines of library, which are only scanned for their braces."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ascir_dump.errors import InputError
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.preprocess import Comment, Preprocessed

VECTOR_FUNCTION = "VFCall"

Role = Literal["entry", "packed", "candidate", "vector"]
"""A "packed" function holds a part of the entry's dispatch. GE writes them for a kernel of many groups."""

_BRACE = re.compile(r"[{}]")
_HEAD = re.compile(
    r'(?P<qualifiers>(?:\b(?:extern\s*""|inline|static|__\w+__)\s+){0,8})'
    r"\bvoid\s+(?P<name>\w+)\s*\((?P<parameters>[^()]*+)\)\s*\Z"
)
_TILING_DATA = re.compile(r"\b(?P<struct>\w*TilingData)(?:\s+const)?\s*(?P<passed>[*&])\s*t\s*\Z")
_COMMENTED_OUT = re.compile(r"\b(?:const\s+uint32_t\s+\w+\s*=|tpipe\s*\.\s*InitBuffer\b)[^;]*+;?")
_MOST_WRAPPED_LINES = 20


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    role: Role
    struct: str
    """The type of its tiling data, if it takes that by address."""
    line: int
    """In the user's file."""
    text: str
    """As the file has it, to be shown."""
    code: str
    """The same lines, preprocessed."""
    comments: Sequence[Comment]

    @property
    def last_line(self) -> int:
        return self.line + self.code.count("\n")

    @cached_property
    def definition(self) -> syntax.Definition:
        """Its syntax tree. It raises an InputError if we cannot read it."""
        from ascir_dump.readers.cpp.parser import parse_function

        return parse_function(self.code, self.line)

    @cached_property
    def tree(self) -> syntax.Definition:
        """Its definition, or an empty one if we cannot read it. That is told when it is to run."""
        with suppress(InputError):
            return self.definition
        return syntax.Definition((), syntax.Block(self.line, ()))

    @cached_property
    def statements(self) -> list[syntax.Simple]:
        """All its actions with their lines, conditions and the heads of loops included."""
        return list(syntax.everything_in(self.tree.body))

    @cached_property
    def calls(self) -> list[syntax.Call]:
        return [call for statement in self.statements for call in statement.action.calls]

    @cached_property
    def callees(self) -> set[str]:
        return {call.callee.name for call in self.calls}

    @cached_property
    def fields(self) -> dict[str, int]:
        """The fields of the tiling data that it reads, each with its first line."""
        found: dict[str, int] = {}
        for line, action in self.statements:
            for name in action.fields:
                found.setdefault(name, line)
        return found

    @cached_property
    def declarations(self) -> dict[str, syntax.Declaration]:
        """The first declaration of each variable of its body, in any scope."""
        found: dict[str, syntax.Declaration] = {}
        for _, action in self.statements:
            if isinstance(action.what, syntax.Declaration):
                found.setdefault(action.what.name, action.what)
        return found

    @cached_property
    def commented_out(self) -> list[syntax.Action]:
        """The statements in its comments that give a buffer's bytes. A formatter may have wrapped them."""
        from ascir_dump.readers.cpp.parser import parse_statement

        found: list[syntax.Action] = []
        for text in _COMMENTED_OUT.findall("".join(comment.text for comment in self.comments)):
            with suppress(InputError):
                found += parse_statement(text)
        return found

    @cached_property
    def _rows(self) -> list[str]:
        return self.code.split("\n")

    def text_at(self, line: int) -> str:
        """The code that starts at this line, with the lines onto which a formatter has wrapped it."""
        text = ""
        for row in self._rows[line - self.line : line - self.line + _MOST_WRAPPED_LINES]:
            text = (text + ("" if text.endswith("(") else " ") + row.strip()).strip()
            if not text or (text.endswith((";", "{", "}")) and text.count("(") <= text.count(")")):
                break
        return text


def find_functions(text: str, preprocessed: Preprocessed, first_line: int) -> Iterator[Function]:
    """Yields them in the order of the file. One that is cut off is left out."""
    code, comments = preprocessed.code, preprocessed.comments
    lines, position, line = text.split("\n"), 0, first_line
    for start, opening, end in _definitions(code):
        if not (head := _HEAD.search(code, start, opening)):
            continue
        tiling_data = _TILING_DATA.search(head["parameters"])
        role: Role
        if "__global__" in head["qualifiers"].split():
            role = "entry"
        elif head["name"].startswith(VECTOR_FUNCTION):
            role = "vector"
        elif tiling_data and "template" not in re.findall(r"\w+", code[start : head.start()]):
            role = "candidate" if tiling_data["passed"] == "*" else "packed"
        else:
            continue
        position, line = head.start(), line + code.count("\n", position, head.start())
        after = line + code.count("\n", position, end) + 1
        yield Function(
            head["name"],
            role,
            tiling_data["struct"] if tiling_data else "",
            line,
            "\n".join(lines[line - first_line : after - first_line]),
            code[position:end],
            comments[bisect_left(comments, (line,)) : bisect_left(comments, (after,))],
        )


def outer_variables(code: str) -> Iterator[str]:
    """Yields the name of each variable that is declared outside of all braces."""
    end = 0
    for _, opening, next_end in (*_definitions(code), (0, len(code), 0)):
        yield from re.findall(r"\b(\w++)\s*[=;{\[]", code[end : opening + 1])
        end = next_end


def _definitions(code: str) -> Iterator[tuple[int, int, int]]:
    """Yields where each outermost pair of braces has the start of its head, its opening, and its end."""
    depth = opening = end = 0
    for brace in _BRACE.finditer(code):
        if brace[0] == "{":
            opening = opening if depth else brace.start()
            depth += 1
        elif depth == 1:
            yield max(end, code.rfind(";", end, opening) + 1), opening, brace.end()
            depth, end = 0, brace.end()
        elif depth:
            depth -= 1
