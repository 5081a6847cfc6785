"""Take the comments, the strings and the dead branches of `#if` out of C++. Each line stays where it is."""

import re
from dataclasses import dataclass
from typing import NamedTuple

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


class Comment(NamedTuple):
    line: int
    text: str
    """Without its `//`."""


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
        """Gives None if we cannot tell. The guards that the compiler writes hold wherever their code is used."""
        if _COMPILERS_GUARD.fullmatch(condition):
            return True
        if (test := _IS_DEFINED.fullmatch(condition)) and test[2] in self.defined:
            return self.defined[test[2]] != bool(test[1])
        return {"0": False, "false": False, "1": True, "true": True}.get(condition.strip("()"))
