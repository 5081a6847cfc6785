"""The files that a command could not read, and those that it did not try to."""

from ascir_dump.errors import InputError
from ascir_dump.model.fields import Record


class Unreadable(Record):
    file: str
    line: int | None = None
    message: str

    @property
    def error(self) -> InputError:
        return InputError(self.message, self.line, self.file)

    def __str__(self) -> str:
        return str(self.error)


class Skipped(Record):
    file: str
    reason: str
