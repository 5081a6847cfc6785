"""Line numbers for readers, and the input errors that carry a line or a file's name."""

import ast
import textwrap
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from ascir_dump.errors import InputError
from ascir_dump.expr import ExprError


class LineCounter:
    """The line of each offset in a text. Offsets that are asked for in order cost one pass in all."""

    def __init__(self, text: str) -> None:
        self._text, self._offset, self._line = text, 0, 1

    def __call__(self, offset: int) -> int:
        self._line += self._text.count("\n", self._offset, offset) - self._text.count("\n", offset, self._offset)
        self._offset = offset
        return self._line


def input_error(error: InputError | ValidationError | ExprError, line: int | None) -> InputError:
    """Turns what a reader, the model or the size grammar refused into an input error at that line."""
    if isinstance(error, InputError):
        error.line = error.line or line
        return error
    if isinstance(error, ExprError):
        return InputError(str(error), line)
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"])) or error.title
    if first["type"] == "too_long":
        return InputError(f"{field} has more than the limit of {first['ctx']['max_length']:,} entries", line)
    return InputError(f"{field}: {first['msg'].removeprefix('Value error, ')}", line)


@contextmanager
def at_line(line: int | None) -> Iterator[None]:
    try:
        yield
    except (InputError, ValidationError, ExprError) as error:
        raise input_error(error, line) from None


@contextmanager
def in_file(file: str) -> Iterator[None]:
    """Puts the file's name on each input error. A file that cannot be read is one too."""
    try:
        yield
    except InputError as error:
        error.file = file
        raise
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", file=file) from None


def parse_python(text: str, first_line: int = 1) -> ast.Module:
    """Parses Python. `first_line` is where the text starts in its file, and counts for messages only."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(textwrap.dedent(text) if text[:1].isspace() else text)
    except SyntaxError as error:
        raise InputError(f"is not valid Python: {error.msg}", error.lineno and error.lineno + first_line - 1) from None
    except ValueError as error:
        raise InputError(f"is not valid Python: {error}") from None
    except (RecursionError, MemoryError):
        raise InputError("is nested too deeply to follow", first_line) from None
