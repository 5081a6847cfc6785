"""What a document reports of a size: a number where the sizes settle one, and otherwise the formula."""

from pydantic import Field

from ascir_dump.analysis.arguments import Argument
from ascir_dump.analysis.bindings import amount, pending
from ascir_dump.analysis.facts import Facts
from ascir_dump.expr import UNKNOWN, Bindings, Formula, substitute
from ascir_dump.model import Record, dtypes


class Count(Record):
    value: int | None
    formula: str | None = Field(description="Where `value` needs a size that is not set.")

    def __str__(self) -> str:
        return self.formula or ("?" if self.value is None else str(self.value))


def counted(formula: Formula) -> Count:
    return Count(value=amount(formula), formula=pending(formula))


class KernelArgument(Record):
    """An input or output in global memory."""

    index: int
    name: str
    dtype: str | None
    shape: list[str] | None = Field(description="null: the graph does not show it.")
    bytes: Count

    def __str__(self) -> str:
        return f"{self.dtype or '?'}[{'?' if self.shape is None else ','.join(self.shape)}]"


def described(facts: Facts, arguments: list[Argument], bindings: Bindings) -> list[KernelArgument]:
    found = []
    for argument in arguments:
        bits, known = dtypes.bits(argument.dtype), argument.elements.known
        found.append(
            KernelArgument(
                index=argument.number,
                name=facts.nodes[argument.nodes[0]].name,
                dtype=argument.dtype,
                shape=[substitute(extent, bindings).text for extent in argument.shape] if known else None,
                bytes=counted(substitute(argument.elements, bindings) * bits / 8 if bits else UNKNOWN),
            )
        )
    return found
