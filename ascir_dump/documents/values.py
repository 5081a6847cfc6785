"""What a document reports of a size: a number where the sizes settle one, and otherwise the formula."""

from pydantic import Field

from ascir_dump.analysis.bindings import amount, pending
from ascir_dump.expr import Formula
from ascir_dump.model.fields import Record


class Count(Record):
    value: int | None
    formula: str | None = Field(description="Where `value` needs a size that is not set.")

    def __str__(self) -> str:
        return self.formula or ("?" if self.value is None else str(self.value))


def counted(formula: Formula) -> Count:
    return Count(value=amount(formula), formula=pending(formula))
