"""A kernel's C++ wrapper: which argument of the Python call becomes which input, output and size of the kernel."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.readers.inductor.artifacts import Artifact

_FUNCTION = re.compile(r'^extern "C" \w+ (\w+)\(([^()]*)\)\s*\{', re.M)
_ASSIGNMENT = re.compile(
    r"^[ \t]*(?:const )?(?:(?:auto|void|u?int\d+_t)[ *]+)?(\w+) = (?:static_cast<\w+>\()?(\w+)\)?;", re.M
)
_PACKED = re.compile(r"^[ \t]*launch_args\.(asc_\w+) = (?:reinterpret_cast<\w+>\()?(\w+)\)?;", re.M)
_TILING = re.compile(r"\bAutofuseTiling\(([^()]*)\)")
_MOST_ROUTES = 64


class Route(NamedTuple):
    """One way from `wrapper` to a launch. Each number is the position of an argument in the Python call."""

    pointers: tuple[int, ...]
    """The argument for each input of the kernel, and then for each output."""
    sizes: tuple[tuple[str, int], ...]
    """The argument for each size of the script."""


class Wrapper(NamedTuple):
    parameters: list[str]
    """The parameters that the Python call gives."""
    routes: list[Route]


class _Function(NamedTuple):
    parameters: list[str]
    body: str
    line: int


def read_wrapper(parts: Mapping[str, Artifact]) -> Wrapper:
    """Reads a wrapper from a kernel's strings. The tiling code declares the order in which the sizes are taken."""
    declared = _TILING.search(parts["host_impl"].text) if "host_impl" in parts else None
    sizes = [name for name in _names(declared[1]) if re.fullmatch(r"k?s\d+", name)] if declared else []
    if "wrapper_sig" in parts and "device_layout" in parts:
        return _shared(parts["wrapper_sig"].text, parts["device_layout"], sizes)
    return _by_name(*parts["cpp_wrapper"], sizes)


def _shared(signature: str, layout: Artifact, sizes: list[str]) -> Wrapper:
    """Reads the tables of the wrapper that all kernels share: a letter for each argument, and `kind:bytes:argument`."""
    slots = re.findall(r"(?:^|;)[01]:\d+:(-1|\d{1,4})(?=;|$)", layout.text)
    pointers = tuple(int(slot) for slot in slots if slot != "-1")
    if len(slots) != layout.text.count(";") + 1 or max(pointers, default=0) >= len(signature):
        raise InputError("we cannot read the kernel's device_layout", layout.line)
    given = [position for position, letter in enumerate(signature) if letter == "d"]
    names = sizes or [f"ks{number}" for number in range(len(given))]
    parameters = [f"argument {position + 1}" for position in range(len(signature))]
    return Wrapper(parameters, [Route(pointers, tuple(zip(names, given, strict=False)))])


def _by_name(text: str, line: int, sizes: list[str]) -> Wrapper:
    heads = list(_FUNCTION.finditer(text))
    ends = [*(head.start() for head in heads[1:]), len(text)]
    functions = {
        head[1]: _Function(_names(head[2]), text[head.end() : end], line + text.count("\n", 0, head.start()))
        for head, end in zip(heads[:_MOST_ROUTES], ends, strict=False)
    }
    if "wrapper" not in functions:
        raise InputError("the C++ wrapper has no function `wrapper`", line)
    parameters = [name for name in functions["wrapper"].parameters if name not in ("stream", "kernel_key")]
    routes: dict[Route, None] = {}
    pending = [("wrapper", {name: position for position, name in enumerate(parameters)})]
    for name, positions in pending:
        function = functions[name]
        for target, source in _ASSIGNMENT.findall(function.body):
            if source in positions:
                positions[target] = positions[source]
        routes |= {_route(function, tensors, positions, sizes): None for tensors in _launches(function.body)}
        if len(pending) >= _MOST_ROUTES:
            continue
        for callee in (other for other in functions if other != name):
            for given in _calls(callee, function.body):
                pairs = zip(functions[callee].parameters, given, strict=False)
                pending.append((callee, {inner: positions[outer] for inner, outer in pairs if outer in positions}))
    if not routes:
        raise InputError("the C++ wrapper launches no kernel in a way that we know", line)
    return Wrapper(parameters, list(routes))


def _launches(body: str) -> list[list[str]]:
    """Lists the tensors of each launch. They stand between the stream and the workspace, or are packed in a struct."""
    packed = sorted(dict(_PACKED.findall(body)).items(), key=lambda field: ("output" in field[0], len(field[0]), field))
    called = [call[2:-2] for call in _calls("(?:launch|launch_fn)", body) if call]
    return [*called, [value for _, value in packed]] if packed else called


def _route(function: _Function, tensors: list[str], positions: dict[str, int], declared: list[str]) -> Route:
    if unknown := [name for name in tensors if name not in positions]:
        raise InputError(f"we cannot follow {unknown[0]} through the C++ wrapper", function.line)
    given = [name for call in _calls("tiling_fn", function.body)[-1:] for name in call if name in positions]
    names = declared if len(declared) == len(given) else given
    sizes = tuple(zip(names, (positions[name] for name in given), strict=True))
    return Route(tuple(positions[name] for name in tensors), sizes)


def _calls(function: str, body: str) -> list[list[str]]:
    return [_names(arguments) for arguments in re.findall(rf"\b{function}\(([^;]{{0,20000}})\);", body)]


def _names(items: str) -> list[str]:
    """Gives the last word of each parameter or argument."""
    return [words[-1] for item in items.split(",") if (words := re.findall(r"\w+", item.partition("=")[0]))]
