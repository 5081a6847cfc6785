"""The values of a node's ir attributes, and their spelling in a text dump (protobuf's one-line form)."""

import re
import struct
from dataclasses import dataclass
from functools import lru_cache

from ascir_dump.expr import Expr, parse


@dataclass(frozen=True)
class RawAttr:
    """A value that has no plainer form here, such as a list. It is kept as it was written."""

    text: str

    @property
    def only_numbers(self) -> bool:
        return bool(
            re.fullmatch(
                r"(?:list|val_type|VT_LIST_(?:INT|FLOAT|BOOL)|true|false|[ifb]:|[-+0-9.e{}\[\],: ])*", self.text
            )
        )


Attr = bool | int | float | str | Expr | RawAttr

_ESCAPES = {b"\n": b"\\n", b"\r": b"\\r", b"\t": b"\\t", b'"': b'\\"', b"'": b"\\'", b"\\": b"\\\\"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}


def attr_text(value: Attr) -> str:
    """`i: 0`, `s: "1e-06"`, `expression: "0"`."""
    match value:
        case bool():
            return f"b: {str(value).lower()}"
        case int():
            return f"i: {value}"
        case float():
            return f"f: {_float_text(value)}"
        case str():
            return f"s: {_quoted(value)}"
        case Expr():
            return f"expression: {_quoted(value.text)}"
    return value.text


def attr_value_text(value: Attr) -> str:
    """`attr_text` without the kind in front."""
    text = attr_text(value)
    return text.partition(": ")[2] or text


@lru_cache(maxsize=1024)
def read_attr(text: str) -> Attr:
    """The inverse of `attr_text`."""
    kind, _, body = text.partition(": ")
    value: Attr = RawAttr(text)
    if kind == "b":
        value = body == "true"
    elif kind == "i" and re.fullmatch(r"-?[0-9]{1,20}", body):
        value = int(body)
    elif kind == "f" and re.fullmatch(r"-?[0-9]{1,10}(\.[0-9]+)?(e[-+][0-3][0-9])?", body) and abs(float(body)) < 3e38:
        value = float(body)
    elif kind in ("s", "expression") and re.fullmatch(r'".*"', body):
        string = _unquoted(body)
        return string if kind == "s" else parse(string)
    return value if attr_text(value) == text else RawAttr(text)


def scalar_value(value: Attr) -> int | float | None:
    """The number that a Scalar's `value` spells in C++. None if it spells none."""
    if isinstance(value, int | float):
        return value
    text = value.strip() if isinstance(value, str) else ""
    if text in ("true", "false"):
        return int(text == "true")
    if re.fullmatch(r"[-+]?[0-9]{1,40}", text):
        return int(text)
    number = re.fullmatch(r"(?i)([-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?|nan))f?", text)
    return float(number[1]) if number else None


def _float_text(value: float) -> str:
    """A float32 in 6 digits if they identify it, else in 9."""
    if abs(value) > 3.4e38:
        return f"{value:.9g}"
    bits = struct.pack("f", value)
    short = f"{value:.6g}"
    return short if struct.pack("f", float(short)) == bits else f"{struct.unpack('f', bits)[0]:.9g}"


def _quoted(string: str) -> str:
    data = string.encode(errors="backslashreplace")
    escaped = re.sub(rb"""[^ -~]|["'\\]""", lambda m: _ESCAPES.get(m[0], b"\\%03o" % ord(m[0])), data)
    return f'"{escaped.decode()}"'


def _unquoted(body: str) -> str:
    def plain(m: re.Match[bytes]) -> bytes:
        return bytes([int(m[1], 8)]) if m[1] else _UNESCAPES.get(m[0], m[0])

    return re.sub(rb"\\([0-3][0-7][0-7])|\\.", plain, body[1:-1].encode()).decode(errors="backslashreplace")
