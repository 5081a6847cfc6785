"""The C++ between a call in `output_code.py` and the kernel's launch. Only its wiring is read."""

import re
from typing import NamedTuple

from ascir_dump.errors import InputError

_FUNCTION = re.compile(r'^extern "C" \w+ (\w+)\(([^()]*)\)\s*\{', re.M)
_ASSIGNMENT = re.compile(r"^[ \t]*(?:const )?(?:(?:auto|void|u?int\d+_t)[ *]+)?(\w+) = (\w+);", re.M)
_TILING = re.compile(r"\bAutofuseTiling\(([^()]*)\)")
_MOST_ROUTES = 64


class Route(NamedTuple):
    """One way from `wrapper` to a launch. Each number is the position of an argument in the Python call."""

    pointers: tuple[int, ...]
    """For each input of the kernel, and then each output."""
    sizes: tuple[tuple[str, int], ...]
    """For each size of the script."""


class Wrapper(NamedTuple):
    parameters: list[str]
    """Those that the Python call gives: all but the stream."""
    routes: dict[Route, int]
    """With the line of each one's function."""


class _Function(NamedTuple):
    parameters: list[str]
    body: str
    line: int


def read_wrapper(text: str, line: int, tiling_code: str = "") -> Wrapper:
    """`tiling_code` declares the order in which the sizes are taken."""
    heads = list(_FUNCTION.finditer(text))
    ends = [*(head.start() for head in heads[1:]), len(text)]
    functions = {
        head[1]: _Function(_names(head[2]), text[head.end() : end], line + text.count("\n", 0, head.start()))
        for head, end in zip(heads[:_MOST_ROUTES], ends, strict=False)
    }
    if "wrapper" not in functions:
        raise InputError("the C++ wrapper has no function `wrapper`", line)
    parameters = [name for name in functions["wrapper"].parameters if name != "stream"]
    declared = _TILING.search(tiling_code)
    sizes = [name for name in _names(declared[1]) if name in parameters] if declared else []
    wrapper = Wrapper(parameters, {})
    pending = [("wrapper", {name: position for position, name in enumerate(parameters)})]
    for name, positions in pending:
        function = functions[name]
        for target, source in _ASSIGNMENT.findall(function.body):
            if source in positions:
                positions[target] = positions[source]
        for launch in _calls("launch_fn", function.body):
            wrapper.routes.setdefault(_route(function, launch, positions, sizes), function.line)
        for callee in functions.keys() - {name} if len(pending) < _MOST_ROUTES else ():
            for given in _calls(callee, function.body):
                pairs = zip(functions[callee].parameters, given, strict=False)
                pending.append((callee, {inner: positions[outer] for inner, outer in pairs if outer in positions}))
    if not wrapper.routes:
        raise InputError("the C++ wrapper launches no kernel in a way that we know", line)
    return wrapper


def _route(function: _Function, launch: list[str], positions: dict[str, int], declared: list[str]) -> Route:
    """A launch takes the block count, the stream, the tensors, the workspace and the tiling data."""
    if unknown := [name for name in launch[2:-2] if name not in positions]:
        raise InputError(f"we cannot follow {unknown[0]} through the C++ wrapper", function.line)
    given = [name for call in _calls("tiling_fn", function.body)[-1:] for name in call if name in positions]
    names = declared if len(declared) == len(given) else given
    sizes = tuple(zip(names, (positions[name] for name in given), strict=True))
    return Route(tuple(positions[name] for name in launch[2:-2]), sizes)


def _calls(function: str, body: str) -> list[list[str]]:
    return [_names(arguments) for arguments in re.findall(rf"\b{function}\(([^;]{{0,20000}})\);", body)]


def _names(items: str) -> list[str]:
    """The last word of each parameter or argument."""
    return [words[-1] for item in items.split(",") if (words := re.findall(r"\w+", item.partition("=")[0]))]
