"""The values of cells, as text."""

from ascir_dump.verification.verdicts import CellValue


def value_text(value: CellValue, digits: int = 4) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def cell_text(buffer: str, index: list[int], found: CellValue | None, expected: CellValue | None) -> str:
    """With as many digits as it takes to show that the two differ. None stands for a cell that is not written."""
    digits = 4
    while found is not None and expected is not None and value_text(found, digits) == value_text(expected, digits):
        if (digits := digits + 1) == 17:
            break
    has = "not written" if found is None else value_text(found, digits)
    should = "not be written" if expected is None else f"be {value_text(expected, digits)}"
    return f"{buffer}[{', '.join(map(str, index))}] is {has}, and should {should}"
