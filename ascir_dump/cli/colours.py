"""Syntax colour. It is laid over finished lines by pattern, so no text from a dump is ever read as markup."""

import re
from collections.abc import Sequence

from rich.color import ColorSystem
from rich.style import Style

# For each syntax, (pattern, style) in order of precedence.
_SYNTAXES = {
    "views": [
        (r"# !! .*", "bold red"),
        (r"^(?:VIEW \d|Graph|Sizes|Axis|Nodes|Queue \d+|Buffer \S+)\b:?.*", "bold"),
        (r"^[-=]{80}$|(?:^|(?<=  ))#(?: .*|$)", "dim"),
        (r"(?<=ascir\.ops\.)\w+", "bold blue"),
        (r"\b(?:func|for|if|in)(?= [@%(]| \S+ \{$)", "magenta"),
        (r"%[^\s,():]+", "cyan"),
        (r"vector<.*?>|\b(?:b?f|[iu])\d+\b(?![\w.])", "green"),
        (r"(?<=^  )\[\d+\] .*?(?= : |$)", "bold"),
        (r"(?<= )\.[\w.\[\]]+(?= =|:)", "yellow"),
    ],
    "report": [
        (r"^error\[[\w-]+\]|^wrong:|\b(?:does not fit|nothing fits)\b|✗.*", "bold red"),
        (r"^warning(?:\[[\w-]+\]|:)|^skipped:|^unverified:|\bcannot tell\b|⚠.*|^\? .*|^unchecked\b|^note:", "yellow"),
        (r"\bfits\b|^No findings|^No (?:new )?fault\.|^agrees:|^No differences", "bold green"),
        (r"^ +(?:-->|\||= \w+:)", "blue"),
        (r"^[A-Z][^:]*:?$|^(?:Graph|Kernel):? .*", "bold"),
        (r"^ *\+ .*", "green"),
        (r"^ *- .*", "red"),
        (r"(?:^|(?<=  ))# .*|[░·]+", "dim"),
        (r"\b(?:for|on core)(?= )", "magenta"),
        (r"[█▓━]+|%\w+|--set \S+", "cyan"),
        (r"\[\d+\]", "blue"),
    ],
}


def coloured(lines: Sequence[str], syntax: str) -> list[str]:
    rules = _SYNTAXES[syntax]
    pattern = re.compile("|".join(f"({regex})" for regex, _ in rules))
    styles = [Style.parse(style) for _, style in rules]

    def paint(m: re.Match[str]) -> str:
        return styles[(m.lastindex or 1) - 1].render(m[0], color_system=ColorSystem.STANDARD)

    return [pattern.sub(paint, line) for line in lines]
