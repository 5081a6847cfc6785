"""Which line of the user's code each node of the FX graph came from."""

import re

from pydantic import Field

from ascir_dump.model import Record

_ORIGIN = re.compile(r"File: (?P<file>.+?):(?P<line>\d{1,9}) in (?P<function>.*?), code: ?(?P<code>.*)")
_NODE = re.compile(r"(\w+)(?::| =) ")
_LONGEST_COMMENT = 2000


class SourceLine(Record):
    """A line of the model's own code. PyTorch keeps only the innermost frame."""

    file: str
    line: int
    function: str
    code: str = Field(description="The text of the line.")


def read_fx_graph(text: str) -> dict[str, SourceLine]:
    """`fx_graph_transformed.py` or `fx_graph_readable.py`, in which a comment holds for all the nodes below it."""
    origins: dict[str, SourceLine] = {}
    origin = None
    for line in map(str.strip, text.split("\n")):
        if line.startswith("#") and (found := _ORIGIN.search(line[:_LONGEST_COMMENT])):
            origin = SourceLine(**found.groupdict() | {"line": int(found["line"])})
        elif line.startswith(("# No stacktrace", "def ")):
            origin = None
        elif origin and (node := _NODE.match(line)):
            origins.setdefault(node[1], origin)
    return origins


def fx_nodes(comments: str) -> list[str]:
    """Those that the comments above a loop nest or a call name as its ops."""
    return re.findall(r"^ *# +%(\w+) : [^\n]*?call_function\[", comments, re.M)
