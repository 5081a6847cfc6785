"""Python's own parser, with its failures told as faults of the input."""

import ast
import textwrap
import warnings

from ascir_dump.errors import InputError


def parse_python(text: str, first_line: int = 1) -> ast.Module:
    """`first_line` is where the text starts in its file. It counts for messages only."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(textwrap.dedent(text) if text[:1].isspace() else text)
    except SyntaxError as error:
        raise InputError(f"is not valid Python: {error.msg}", error.lineno and error.lineno + first_line - 1) from None
    except ValueError as error:
        raise InputError(f"is not valid Python: {error}") from None
    except (RecursionError, MemoryError):
        raise InputError("is nested too deeply to follow", first_line) from None
