"""Read a JSON file that we wrote earlier, such as a part of a recording or a baseline."""

from typing import Literal, TypeVar

from pydantic import ValidationError

from ascir_dump.errors import InputError
from ascir_dump.model import Record
from ascir_dump.readers.source import code_text

_Content = TypeVar("_Content", bound=Record)


def read_stored(
    kind: type[_Content], path: str, what: str, text: str | None = None, extra: Literal["ignore"] | None = None
) -> _Content:
    """Reads a `kind`, which messages call `what`. `text` is its JSON, if that is not the whole file."""
    try:
        return kind.model_validate_json(code_text(path) if text is None else text, extra=extra)
    except ValidationError as error:
        if any(problem["loc"] == ("format",) and problem["type"] == "literal_error" for problem in error.errors()):
            raise InputError("is in a later format than 1: upgrade ascir-dump", file=path) from None
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"is not {what}: {place}{': ' if place else ''}{first['msg']}", file=path) from None
