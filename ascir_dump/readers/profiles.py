"""The profiler's table of launches, `op_summary_*.csv` or `kernel_details.csv`, summed by kernel as it is read."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter, mul
from typing import NamedTuple, TextIO

from ascir_dump.errors import InputError
from ascir_dump.readers.positions import in_file
from ascir_dump.words import quote

_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_DECIMAL_MARK = re.compile(
    r"(?:[0-9]*|[0-9, '\xa0\u202f]+(?=\.)|[0-9. '\xa0\u202f]+(?=,))([.,])[0-9]+(?:[eE][-+]?[0-9]+)?%?"
)
PIPES = ("AIV_MTE2", "AIV_MTE3", "AIV_VEC", "AIV_SCALAR", "AIC_MAC", "AIC_MTE2")

_NAME, _DURATION = ("opname", "name"), ("taskduration(us)", "duration(us)")
_DELIMITERS = ",;\t|"
_TITLE_LINES, _LONGEST_HEADER, _SAMPLE_ROWS = 50, 20_000, 200
_BATCH, _MOST_NAMES, _MOST_DISTINCT = 32, 20_000, 8
_LONGEST_US = 1e18
_NO_VALUE = ("", "N/A", "#N/A", "NA", "-")
_NO_LAUNCH = ("", "total", "grand total", "合计", "总计")
_NO_HEADER = (
    "is not a table of launches: it has no columns `Op Name` and `Task Duration(us)`, as in op_summary_*.csv, "
    "or `Name` and `Duration(us)`, as in kernel_details.csv"
)


class Numbers:
    """Reads numbers as a spreadsheet in any language may have saved them."""

    def __init__(self, mark: str | None) -> None:
        self.mark = mark
        """The decimal mark. None if nothing has shown it: then a point is one, and a comma is in doubt."""
        self.quick: Callable[[str], float] = _with_comma if mark == "," else float
        """Reads a plain number fast, and raises a ValueError for any other."""
        decimal, thousands = (",", ".") if mark == "," else (r"\.", ",")
        groups = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '\xa0\u202f][0-9]{{3}})+"
        self._form = re.compile(rf"({groups}|[0-9]+|(?={decimal}[0-9]))(?:{decimal}([0-9]*))?([eE][-+]?[0-9]+)? ?(%?)")

    @classmethod
    def like(cls, cells: Iterable[str], delimiter: str) -> "Numbers":
        """Takes the decimal mark from the first cell that can be read in only one way."""
        has_comma = False
        for cell in (cell.strip()[:100] for cell in cells):
            has_comma |= "," in cell
            if (found := _DECIMAL_MARK.fullmatch(cell)) and not _AMBIGUOUS.fullmatch(cell):
                return cls(found[1])
        return cls("," if has_comma and delimiter == ";" else None)

    def read(self, cell: str) -> float | None:
        """Reads a cell in any form. None if it is no number, or is below 0."""
        text = cell.strip()
        if self.mark is None and "," in text and _AMBIGUOUS.fullmatch(text):
            problem = f"cannot tell whether the comma in {quote(text)} marks decimals or thousands"
            raise InputError(f"{problem}: save the file with decimal points, and no mark for thousands")
        if not (found := self._form.fullmatch(text)):
            return None
        whole, fraction, exponent, percent = found.groups("")
        return float(f"0{re.sub('[^0-9]', '', whole)}.{fraction}{exponent}") / (100 if percent else 1)


def _with_comma(cell: str) -> float:
    if "." in cell:
        raise ValueError(cell)
    return float(cell.replace(",", "."))


@dataclass
class Timing:
    """The launches of one kernel."""

    launches: int = 0
    total_us: float = 0
    cores: set[int] = field(default_factory=set)
    shapes: set[str] = field(default_factory=set)
    """The first few distinct cells of `Input Shapes`."""
    busy_us: dict[str, float] = field(default_factory=dict)
    """How long each pipe worked."""

    def add(self, other: "Timing") -> None:
        self.launches += other.launches
        self.total_us += other.total_us
        self.cores |= other.cores
        self.shapes.update(islice(other.shapes, max(_MOST_DISTINCT - len(self.shapes), 0)))
        for pipe, busy in other.busy_us.items():
            self.busy_us[pipe] = self.busy_us.get(pipe, 0) + busy


@dataclass
class ProfileTable:
    file: str
    kernels: dict[str, Timing] = field(default_factory=dict)
    rest: Timing = field(default_factory=Timing)
    """The count and the time of the launches that belong to none of the kernels."""
    unused_rows: int = 0
    """The number of rows that have no name or no duration, or are cut off."""
    first_unused_line: int | None = None


class _Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[str]

    def column(self, *names: str) -> int | None:
        return next((self.columns.index(name) for name in names if name in self.columns), None)


def is_profile(path: str) -> bool:
    try:
        with _opened(path) as stream:
            return _header(stream) is not None
    except OSError:
        return False


def read_profile(path: str, kernel_of: Callable[[str], str | None]) -> ProfileTable:
    """Sums the launches by the kernel that `kernel_of` gives for each name. Memory grows only with the kernels."""
    with in_file(path), _opened(path) as stream:
        try:
            if (header := _header(stream)) is None:
                stream.seek(0)
                raise InputError("is UTF-16 text; save it as UTF-8" if "\0" in stream.read(100) else _NO_HEADER)
            return _Reader(path, header, stream, kernel_of).read()
        except csv.Error as error:
            raise InputError(f"is not CSV, or has a quote that is never closed: {error}") from None


def _opened(path: str) -> TextIO:
    return open(path, encoding="utf-8-sig", errors="replace", newline="")


def _spelled(heading: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", heading)).lower().replace("μ", "u")


def _header(stream: TextIO) -> _Header | None:
    """Finds the header, which may have title rows above it."""
    for line in range(1, _TITLE_LINES + 1):
        text = stream.readline(_LONGEST_HEADER).replace("\0", "?")
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            header = _Header(line, delimiter, list(map(_spelled, cells)))
            if header.column(*_NAME) is not None and header.column(*_DURATION) is not None:
                return header
    return None


@dataclass(slots=True)
class _Pending:
    """A kernel's rows that are not yet summed. Summing a batch column by column is faster than row by row."""

    timing: Timing
    durations: list[float]
    cells: list[str]
    """The other cells that count, row after row."""


class _Reader:
    def __init__(self, path: str, header: _Header, stream: TextIO, kernel_of: Callable[[str], str | None]) -> None:
        self.table, self.header, self.kernel_of = ProfileTable(path), header, kernel_of
        self.name, self.duration = header.column(*_NAME) or 0, header.column(*_DURATION) or 0
        pipes = {pipe: header.column(_spelled(f"{pipe}_ratio")) for pipe in PIPES}
        self.has_ratios = any(column is not None for column in pipes.values())
        if not self.has_ratios:
            pipes = {pipe: header.column(_spelled(f"{pipe}_time(us)")) for pipe in PIPES}
        details = {"cores": header.column("blockdim", "blocknum"), "shapes": header.column("inputshapes"), **pipes}
        self.details = {what: column for what, column in details.items() if column is not None}
        sample = list(islice(stream, _SAMPLE_ROWS))
        self.rows = csv.reader(chain(sample, stream), delimiter=header.delimiter, skipinitialspace=True)
        self.numbers = Numbers.like(self._numbers_in(sample), header.delimiter)
        self.pending: dict[str, _Pending] = {}

    def _numbers_in(self, lines: list[str]) -> Iterator[str]:
        """Yields the durations, and then the pipes' cells. A start time keeps its point in any spreadsheet."""
        rows = list(csv.reader(lines, delimiter=self.header.delimiter, skipinitialspace=True))
        for column in (self.duration, *(self.details[pipe] for pipe in PIPES if pipe in self.details)):
            yield from (row[column] for row in rows if column < len(row))

    @property
    def _line(self) -> int:
        return self.header.line + self.rows.line_num

    def read(self) -> ProfileTable:
        name, duration, number, width = self.name, self.duration, self.numbers.quick, len(self.header.columns)
        details = itemgetter(*self.details.values()) if len(self.details) > 1 else self._few_details
        known: dict[str, _Pending | None] = {}
        other_launches, other_us = 0, 0.0
        for row in self.rows:
            if len(row) != width and not self._is_usable(row):
                continue
            try:
                time = number(row[duration])
            except ValueError:
                time = math.nan
            if not 0 <= time < _LONGEST_US:
                if (spelled := self._unusual_duration(row)) is None:
                    continue
                time = spelled
            try:
                pending = known[row[name]]
            except KeyError:
                if row[name].strip().lower() in _NO_LAUNCH:
                    self._leave_out(row)
                    continue
                if len(known) == _MOST_NAMES:
                    known.clear()
                pending = known[row[name]] = self._pending_for(row[name].strip())
            if pending is None:
                other_launches += 1
                other_us += time
                continue
            pending.durations.append(time)
            pending.cells += details(row)
            if len(pending.durations) == _BATCH:
                self._sum(pending)
        for pending in self.pending.values():
            self._sum(pending)
        self.table.rest = Timing(other_launches, other_us)
        return self.table

    def _few_details(self, row: list[str]) -> list[str]:
        return [row[column] for column in self.details.values()]

    def _is_usable(self, row: list[str]) -> bool:
        """Whether a row of another length than the header has the cells that we need. A longer one is refused."""
        if any(cell.strip() for cell in row[len(self.header.columns) :]):
            problem = f"this row has {len(row)} cells, and the header {len(self.header.columns)}"
            raise InputError(f"{problem}: put quotes around cells that have a {self.header.delimiter!r}", self._line)
        if len(row) > max(self.name, self.duration + 1, *self.details.values()):
            return True
        self._leave_out(row)
        return False

    def _unusual_duration(self, row: list[str]) -> float | None:
        """Reads a duration that is not a plain number. None for a row that is no launch."""
        text = row[self.duration].strip()
        if text.upper() in _NO_VALUE or row[self.name].strip().lower() in _NO_LAUNCH:
            self._leave_out(row)
            return None
        if _spelled(text) in _DURATION:  # the header again, in files that were joined
            return None
        try:
            time = self.numbers.read(text)
        except InputError as error:
            error.line = self._line
            raise
        if time is None or not 0 <= time < _LONGEST_US:
            raise InputError(f"expected a duration in microseconds, and found {quote(text)}", self._line)
        return time

    def _leave_out(self, row: list[str]) -> None:
        if any(cell.strip() for cell in row):
            self.table.unused_rows += 1
            self.table.first_unused_line = self.table.first_unused_line or self._line

    def _pending_for(self, name: str) -> _Pending | None:
        if (kernel := self.kernel_of(name)) is None:
            return None
        return self.pending.setdefault(kernel, _Pending(self.table.kernels.setdefault(kernel, Timing()), [], []))

    def _sum(self, pending: _Pending) -> None:
        batch = Timing(len(pending.durations), sum(pending.durations))
        for position, what in enumerate(self.details):
            cells = pending.cells[position :: len(self.details)]
            if what == "shapes":
                batch.shapes = {cell.strip(' \t"') for cell in set(cells)}.difference(_NO_VALUE)
            elif what == "cores":
                batch.cores = {int(n) for n in self._values(list(set(cells))) if 0 < n < 1 << 16}
            else:
                values = self._values(cells)
                busy = sum(map(mul, values, pending.durations) if self.has_ratios else values)
                batch.busy_us |= {what: busy} if 0 < busy < math.inf else {}
        pending.timing.add(batch)
        pending.durations.clear()
        pending.cells.clear()

    def _values(self, cells: list[str]) -> list[float]:
        """Reads the number in each cell, with 0 for a cell that has none."""
        try:
            return list(map(self.numbers.quick, cells))
        except ValueError:
            values = {cell: self.numbers.read(cell) or 0 for cell in set(cells)}
            return [values[cell] for cell in cells]
