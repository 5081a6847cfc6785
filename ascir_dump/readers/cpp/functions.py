"""Find the generated functions among thousands of lines of library, past comments, strings and dead `#if`s."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.readers.cpp import syntax

_TOKEN = re.compile(
    r"""//[^\n]*
      | /\*.*?(?:\*/|\Z)
      | "(?:[^"\\\n]|\\.)*+"?
      | '(?:[^'\\\n]|\\.)'
      | \#[ \t]*(?P<directive>\w*)(?P<rest>(?:[^\n/\\]++|\\\n?|/(?![/*]))*+)""",
    re.VERBOSE | re.DOTALL,
)
_COMPILERS_GUARD = re.compile(r"defined\(__DAV_C310__\).*|TILING_KEY_VAR==\d+")
_IS_DEFINED = re.compile(r"(!?)defined\(?(\w+)\)?")
VECTOR_FUNCTION = "VFCall"

Role = Literal["entry", "packed", "candidate", "vector"]
"""What a function is for. A "packed" one holds a part of the entry's dispatch, in GE's kernels of many groups."""

_BRACE = re.compile(r"[{}]")
_HEAD = re.compile(
    r'(?P<qualifiers>(?:\b(?:extern\s*""|inline|static|__\w+__)\s+){0,8})'
    r"\bvoid\s+(?P<name>\w+)\s*\((?P<parameters>[^()]*+)\)\s*\Z"
)
_TILING_DATA = re.compile(r"\b(?P<struct>\w*TilingData)(?:\s+const)?\s*(?P<passed>[*&])\s*t\s*\Z")
_COMMENTED_OUT = re.compile(r"\b(?:const\s+uint32_t\s+\w+\s*=|tpipe\s*\.\s*InitBuffer\b)[^;]*+;?")
_MOST_WRAPPED_LINES = 20


class Comment(NamedTuple):
    line: int
    text: str
    """The comment without its `//`."""


@dataclass
class Conditional:
    """An `#if`, with its further branches."""

    text: str
    line: int
    last_line: int
    is_live: bool = False
    """Whether the branch that is being read counts."""
    is_settled: bool = False
    """Whether no later branch can count."""


class Preprocessed(NamedTuple):
    code: str
    comments: list[Comment]
    undecided: list[Conditional]
    """The conditionals that depend on a macro of the build. `code` has their first branch. An include guard is none."""
    macros: list[str]


def preprocess(text: str, first_line: int = 1) -> Preprocessed:
    """Gives the code that the device compiler would parse. Macros are not expanded."""
    pieces, comments = [], []
    directives, position, line = _Directives(first_line + text.count("\n")), 0, first_line
    for token in _TOKEN.finditer(text):
        pieces.append(directives.kept(text[position : token.start()]))
        line += text.count("\n", position, token.start())
        if token["directive"] is not None:
            directives.follow(token["directive"], token["rest"], line)
        elif token[0].startswith("//") and directives.is_live:
            comments.append(Comment(line, token[0][2:]))
        breaks = token[0].count("\n")
        pieces.append(directives.kept('""' if token[0][0] in "\"'" else " ") + "\n" * breaks)
        position, line = token.end(), line + breaks
    pieces.append(directives.kept(text[position:]))
    return Preprocessed("".join(pieces), comments, directives.undecided, list(directives.defined))


class _Directives:
    def __init__(self, last_line: int) -> None:
        self.last_line = last_line
        self.open: list[Conditional] = []
        self.undecided: list[Conditional] = []
        self.defined: dict[str, bool] = {}
        """The macros that the file itself defines or undefines."""

    @property
    def is_live(self) -> bool:
        return not self.open or self.open[-1].is_live

    def kept(self, code: str) -> str:
        return code if self.is_live else "\n" * code.count("\n")

    def follow(self, directive: str, rest: str, line: int) -> None:
        condition = re.sub(r"[\s\\]", "", rest)
        if directive in ("if", "ifdef", "ifndef"):
            text = " ".join([f"#{directive}", *rest.split()])
            self.open.append(Conditional(text, line, self.last_line, is_settled=not self.is_live))
            self._enter({"ifdef": "defined", "ifndef": "!defined"}.get(directive, "") + condition)
        elif directive in ("elif", "else") and self.open:
            self._enter(condition if directive == "elif" else "1")
        elif directive == "endif" and self.open:
            self.open.pop().last_line = line
        elif directive in ("define", "undef") and self.is_live and (macro := re.search(r"\w+", rest)):
            self.defined[macro[0]] = directive == "define"
            if self.open and self.open[-1].text == f"#ifndef {macro[0]}" and self.undecided[-1:] == self.open[-1:]:
                self.undecided.pop()

    def _enter(self, condition: str) -> None:
        conditional = self.open[-1]
        holds = False if conditional.is_settled else self._holds(condition)
        if holds is None:
            self.undecided.append(conditional)
        conditional.is_live = holds is not False
        conditional.is_settled |= conditional.is_live

    def _holds(self, condition: str) -> bool | None:
        """Whether a condition holds, if we can tell. The compiler's own guards hold wherever their code is used."""
        if _COMPILERS_GUARD.fullmatch(condition):
            return True
        if (test := _IS_DEFINED.fullmatch(condition)) and test[2] in self.defined:
            return self.defined[test[2]] != bool(test[1])
        return {"0": False, "false": False, "1": True, "true": True}.get(condition.strip("()"))


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    role: Role
    struct: str
    """The type of its tiling data, if it takes that by address."""
    line: int
    """Its first line in the user's file."""
    text: str
    """Its lines as the file has them, to be shown."""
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
        """Its definition, or an empty one if we cannot read it. The error is reported when it is run."""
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
    """Yields the generated functions in the order of the file. One that is cut off is left out."""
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
