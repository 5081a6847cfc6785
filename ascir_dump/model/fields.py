"""The field types of the model, and how `graph.json` spells each."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, Strict, WithJsonSchema

from ascir_dump.expr import Expr, parse
from ascir_dump.model.attrs import Attr, RawAttr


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
_ATTR_SCHEMA = {
    "anyOf": [
        {"type": ["number", "string", "boolean"]},
        _object_of("expression", _SIZE_SCHEMA),
        _object_of("raw", {"type": "string"}),
    ]
}

Int = Annotated[int, Strict()]
Size = Annotated[Expr, PlainValidator(_read_size), PlainSerializer(_write_size), WithJsonSchema(_SIZE_SCHEMA)]
AttrValue = Annotated[Attr, PlainValidator(_read_attr), PlainSerializer(_write_attr), WithJsonSchema(_ATTR_SCHEMA)]
