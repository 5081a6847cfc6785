"""The small grammars that the text dumps share: lists, references, `.mem` and the lines of the two tables."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import cast, get_args

from ascir_dump.errors import InputError
from ascir_dump.expr import Expr, parse
from ascir_dump.model import Axis, Buffer, Input, Mem, Queue, SizeVar, TmpBuffer
from ascir_dump.model.axes import TYPE_LABELS
from ascir_dump.model.graph import ExecCondition, Hardware, Position
from ascir_dump.words import quote

_TYPES = {label: axis_type for axis_type, label in TYPE_LABELS.items()}
_AXIS_HEAD = re.compile(r"(.*?)\((-?[0-9]{1,18})\) : (.*)")
_REFERENCE_END = re.compile(r"\.y(?:\[([0-9]{1,9}|\?)\])?(?:, |$)")
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_NO_INPUT = re.compile(r"(?:nil)?(?:, |$)")
_POSITIONS, _HARDWARE = get_args(Position), get_args(Hardware)
_MEM_KEYS = {"tensor_id", "que_id", "buf_id", "buf_num", "reuse_id", "depth", "pos"}


def expected(wanted: str, found: str) -> InputError:
    return InputError(f"expected {wanted}, found {quote(found)}")


def inside(text: str, brackets: str) -> str:
    if len(text) < 2 or text[0] + text[-1] != brackets:
        raise InputError(f"expected a list in {brackets[0]} {brackets[1]}, found {quote(text)}: is the line cut off?")
    return text[1:-1]


def integer(text: str) -> int:
    if not _INTEGER.fullmatch(text):
        raise expected("an integer", text)
    return int(text)


def recorded(text: str) -> int | None:
    """Reads an integer, or the `?` that our own views print where a format did not record one."""
    return None if text == "?" else integer(text)


def split(text: str) -> list[str]:
    """Splits at the commas outside parentheses. The flat dumps end their lists with a comma."""
    items, depth, start = [], 0, 0
    for m in re.finditer(r"[(),]", text):
        if m[0] != ",":
            depth += 1 if m[0] == "(" else -1
        elif depth <= 0:
            items.append(text[start : m.start()].strip())
            start = m.end()
    return [*items, last] if (last := text[start:].strip()) else items


@lru_cache(maxsize=4096)
def sizes(text: str) -> tuple[Expr, ...]:
    return tuple(parse(item) for item in split(inside(text, "{}" if text.startswith("{") else "()")))


def exec_condition(text: str) -> ExecCondition:
    if text not in get_args(ExecCondition):
        raise expected(f"one of {', '.join(get_args(ExecCondition))}", text)
    return cast(ExecCondition, text)


def size_var(line: str) -> SizeVar:
    name, colon, value = (" " + line).rpartition(": ")
    if not colon:
        raise expected("'<symbol>: VAR' or '<name>: <size>'", line)
    if constant := re.fullmatch(r"CONST\((.*)\)", value):  # in 8.5 and 9.0, where its value is its name too
        return SizeVar(value=parse(constant[1]))
    return SizeVar(name=name.strip(), value=None if value == "VAR" else parse(value))


class AxisNames:
    """Reads lists of axes. A name may hold a comma or a colon, so the declared names settle where one ends."""

    def __init__(self, axis_lines: Iterable[str]) -> None:
        declared = [m[1] for line in axis_lines if (m := _AXIS_HEAD.fullmatch(line))]
        odd = sorted((name for name in declared if re.search(r"[,:()]", name)), key=len, reverse=True)
        self._odd = {f"<\n{number}>": name for number, name in enumerate(odd)}  # stand-ins that no line can hold
        # A dump repeats a few lists many times.
        self.names = cache(self._names)
        self.vectorized = cache(self._vectorized)

    def axis(self, line: str, position: int) -> Axis:
        """Reads `z0t(3) : TILE_IN, size:z0t_size, from: {z0}`; 8.5 has the size first, and more at the end."""
        head = _AXIS_HEAD.fullmatch(line)
        described, _, parents = head[3].partition("from: ") if head else ("", "", "")
        first, second, *_ = [*split(described), "", ""]
        label, size = (first, second.removeprefix("size:")) if second.startswith("size:") else (second, first)
        if not head or label not in _TYPES:
            raise expected("an axis such as 'z0(0) : ORIGINAL, size:s0'", line)
        number = int(head[2])
        return Axis(
            name=head[1],
            id=None if number == position else number,
            type=_TYPES[label],
            size=parse(size),
            parents=self.names(parents[: parents.rfind("}") + 1] or parents) if parents else (),
        )

    def _names(self, text: str) -> tuple[str, ...]:
        return tuple(name for name, _ in self._items(text, ",") if name)

    def _vectorized(self, text: str) -> tuple[tuple[str, ...], tuple[Expr, ...]]:
        """Reads `{z0t:64, z1:1}`. A stride that the compiler lacks is left blank."""
        items = self._items(text, ":")
        strides = [stride for _, stride in items]
        while strides and not strides[-1]:
            strides.pop()
        return tuple(name for name, _ in items), tuple(map(parse, strides))

    def _items(self, text: str, after_name: str) -> list[tuple[str, str]]:
        body = inside(text, "{}") + ","
        for stand_in, name in self._odd.items():
            body = re.sub(rf"(?:^|(?<=, )){re.escape(name)}(?={after_name})", stand_in, body)
        items = [item.partition(":") if after_name == ":" else (item, "", "") for item in split(body)]
        return [(self._odd.get(name, name), rest) for name, _, rest in items if name or rest]


class References:
    """Reads `a.y, b.y[1]`. Names are printed raw, so one that holds `.y, ` is matched against the declared names."""

    def __init__(self, names: Iterable[str]) -> None:
        odd = (name for name in names if name.startswith(", ") or _REFERENCE_END.search(name + " "))
        self._odd = sorted(odd, key=len, reverse=True)

    def inputs(self, text: str) -> list[Input | None]:
        inputs: list[Input | None] = []
        at = 0
        while at < len(text):
            odd = next((name for name in self._odd if text.startswith(name + ".y", at)), "")
            if not odd and (gap := _NO_INPUT.match(text, at)):
                inputs.append(None)
                at = gap.end()
                continue
            end = _REFERENCE_END.search(text, at + len(odd))
            if end is None:
                raise expected("inputs such as 'a.y, b.y[1]'", text)
            inputs.append(Input(node=text[at : end.start()], output=recorded(end[1] or "0")))
            at = end.end()
        return [*inputs, None] if text.endswith(", ") else inputs


def position(text: str) -> Position:
    word = text.removeprefix("TPosition::").lower()
    if word not in _POSITIONS:
        raise expected("GM, VECIN, VECOUT or VECCALC", text)
    return cast(Position, word)


def hardware(text: str, contained: bool) -> Hardware | None:
    """Reads GM or UB. Gives None for the one that the tensor's queue or buffer implies."""
    if text.lower() not in _HARDWARE:
        raise expected("GM or UB", text)
    return None if text == ("UB" if contained else "GM") else cast(Hardware, text.lower())


def optional_id(text: str) -> int | None:
    return None if text in ("-1", "nil") else integer(text)


@lru_cache(maxsize=4096)
def mem(text: str, absent_buf_num: str) -> Mem:
    """Reads `UB[tensor_id=2, que_id=0, buf_num=2, reuse_id=0, depth=2, pos=VECIN]`."""
    m = re.fullmatch(r"(\w+)\[(.*)\]", text)
    fields = dict(item.partition("=")[::2] for item in m[2].split(", ")) if m else {}
    if not m or "pos" not in fields or not fields.keys() <= _MEM_KEYS:
        raise expected("storage such as 'UB[tensor_id=3, buf_id=1, pos=VECCALC]'", text)
    queue = buffer = None
    if "que_id" in fields:
        buf_num = recorded(fields.get("buf_num", absent_buf_num))
        queue = Queue(id=integer(fields["que_id"]), buf_num=buf_num, depth=integer(fields.get("depth", "")))
    if "buf_id" in fields:
        buffer = Buffer(id=integer(fields["buf_id"]))
    return Mem(
        tensor_id=optional_id(fields.get("tensor_id", "-1")),
        position=position(fields["pos"]),
        queue=queue,
        buffer=buffer,
        reuse_id=optional_id(fields.get("reuse_id", "-1")),
        hardware=hardware(m[1], bool(queue or buffer)),
    )


@lru_cache(maxsize=1024)
def tmp_buffers(text: str) -> tuple[TmpBuffer, ...]:
    """Reads `{{id=0, size=8192, life_cycle=-1}, ...}`; 9.0 says `buf_id`, and has no life cycle."""
    found = []
    for item in inside(inside(text, "{}"), "{}").split("}, {"):
        m = re.fullmatch(r"(?:buf_)?id=([^,]*), size=(.*?)(?:, life_cycle=([^,]*))?", item)
        if not m:
            raise expected("scratch space such as '{id=0, size=8192, life_cycle=-1}'", item)
        found.append(TmpBuffer(id=recorded(m[1]), size=parse(m[2]), life_cycle=recorded(m[3] or "?")))
    return tuple(found)
