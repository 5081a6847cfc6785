"""The strings that PyTorch's files assign for each kernel: its C++, its header, its wrapper and so on."""

import ast
from typing import NamedTuple


class Artifact(NamedTuple):
    text: str
    line: int


Artifacts = dict[str, dict[str, Artifact]]
"""The strings, by kernel and name. A file that is for one kernel has them under the empty name."""


def artifacts_in(module: ast.Module, lines: list[str]) -> Artifacts:
    """Finds `device_impl = …` and `KERNEL_artifacts['device_impl'] = …` in the module of these lines."""
    found: Artifacts = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Subscript(ast.Name(table), ast.Constant(str(name)))], ast.Constant(str()) as string):
                found.setdefault(table.removesuffix("_artifacts"), {})[name] = _artifact(string, lines)
            case ast.Assign([ast.Name(name)], ast.Constant(str()) as string):
                found.setdefault("", {})[name] = _artifact(string, lines)
    return found


def _artifact(string: ast.Constant, lines: list[str]) -> Artifact:
    """Gives a string's value, or its source text if escapes would make its line numbers differ from the file's."""
    text, written = str(string.value), lines[string.lineno - 1 : string.end_lineno]
    if len(written) > 1 and len(written) != text.count("\n") + 1:
        written[-1] = written[-1].encode()[: string.end_col_offset].decode()[:-3]
        written[0] = written[0].encode()[string.col_offset :].decode().lstrip("rR")[3:]
        text = "\n".join(written)
    return Artifact(text, string.lineno)
