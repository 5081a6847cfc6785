"""Numbers as a spreadsheet saves them: with a decimal point or comma, and perhaps with their thousands marked."""

import re
from collections.abc import Callable, Iterable

from ascir_dump.errors import InputError
from ascir_dump.words import quote

_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_DECIMAL_MARK = re.compile(
    r"(?:[0-9]*|[0-9, '\xa0\u202f]+(?=\.)|[0-9. '\xa0\u202f]+(?=,))([.,])[0-9]+(?:[eE][-+]?[0-9]+)?%?"
)


class Numbers:
    def __init__(self, mark: str | None) -> None:
        """`mark` is the decimal mark. None: nothing has shown it, so a point is one and a comma is in doubt."""
        self.mark = mark
        self.quick: Callable[[str], float] = _with_comma if mark == "," else float
        """For the plain ones. It raises a ValueError for any other."""
        decimal, thousands = (",", ".") if mark == "," else (r"\.", ",")
        groups = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '\xa0\u202f][0-9]{{3}})+"
        self._form = re.compile(rf"({groups}|[0-9]+|(?={decimal}[0-9]))(?:{decimal}([0-9]*))?([eE][-+]?[0-9]+)? ?(%?)")

    @classmethod
    def like(cls, cells: Iterable[str], delimiter: str) -> "Numbers":
        """The first cell that can be read in only one way tells the decimal mark."""
        has_comma = False
        for cell in (cell.strip()[:100] for cell in cells):
            has_comma |= "," in cell
            if (found := _DECIMAL_MARK.fullmatch(cell)) and not _AMBIGUOUS.fullmatch(cell):
                return cls(found[1])
        return cls("," if has_comma and delimiter == ";" else None)

    def read(self, cell: str) -> float | None:
        """None if it is no number, or is below 0."""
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
