"""The field types of the model and the values of attributes, as `graph.json` and a text dump spell them."""

import math
import re
import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, Strict, WithJsonSchema

from ascir_dump.expr import Expr, parse

_LIST_OF_NUMBERS = re.compile(r"(?:list|val_type|VT_LIST_(?:INT|FLOAT|BOOL)|true|false|[ifb]:|[-+0-9.e{}\[\],: ])*")


@dataclass(frozen=True)
class RawAttr:
    """A value that has no plainer form here, such as a list. It is kept as it was written."""

    text: str

    @property
    def only_numbers(self) -> bool:
        return bool(_LIST_OF_NUMBERS.fullmatch(self.text))


Attr = bool | int | float | str | Expr | RawAttr

_ESCAPES = {b"\n": b"\\n", b"\r": b"\\r", b"\t": b"\\t", b'"': b'\\"', b"'": b"\\'", b"\\": b"\\\\"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}


def attr_text(value: Attr) -> str:
    """Spells a value as a text dump does: `i: 0`, `s: "1e-06"`, `expression: "0"`."""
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
    """Spells a value as `attr_text` does, but without its kind in front."""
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
    """Spells a float32 in 6 digits if they identify it, else in 9."""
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


class Record(BaseModel):
    """The base of every model and JSON document: immutable, with no unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, validate_by_name=True, serialize_by_alias=True
    )


def _read_size(value: object) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str) or (isinstance(value, int | float) and not isinstance(value, bool) and _finite(value)):
        return parse(str(value))
    raise ValueError("expected a size: a number, or an expression in a string")


def _write_size(size: Expr) -> int | str:
    return int(size.text) if not size.symbols and size.text == str(size.formula.as_int) else size.text


def _finite(value: float) -> bool:
    return isinstance(value, int) or math.isfinite(value)


def _read_attr(value: object) -> Attr:
    match value:
        case Expr() | RawAttr() | str():
            return value
        case int() | float() if _finite(value) and abs(value) < 2**128:
            return value
        case {"expression": size, **rest} if not rest:
            return _read_size(size)
        case {"raw": str(text), **rest} if not rest:
            return RawAttr(text)
    raise ValueError('expected a number, a string, true, false, {"expression": size} or {"raw": text}')


def _write_attr(value: Attr) -> Any:
    if isinstance(value, Expr):
        return {"expression": _write_size(value)}
    return {"raw": value.text} if isinstance(value, RawAttr) else value


def _object_of(key: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": {key: schema}, "required": [key], "additionalProperties": False}


_SIZE_SCHEMA = {"type": ["number", "string"]}
_PLAIN_SCHEMA = {"type": ["number", "string", "boolean"]}
_ATTR_SCHEMA = {"anyOf": [_PLAIN_SCHEMA, _object_of("expression", _SIZE_SCHEMA), _object_of("raw", {"type": "string"})]}

Int = Annotated[int, Strict()]
Size = Annotated[Expr, PlainValidator(_read_size), PlainSerializer(_write_size), WithJsonSchema(_SIZE_SCHEMA)]
AttrValue = Annotated[Attr, PlainValidator(_read_attr), PlainSerializer(_write_attr), WithJsonSchema(_ATTR_SCHEMA)]
