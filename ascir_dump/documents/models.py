"""What two runs of a model come to: their kernels, bytes and times, and the findings that came and went."""

from pydantic import Field

from ascir_dump.costs.profile import ProfileSummary
from ascir_dump.costs.wastes import sum_if_known
from ascir_dump.documents.faults import Entry, Fault, not_among
from ascir_dump.documents.request import Request
from ascir_dump.documents.summary import LinkCounts, SummaryDocument, summary_document, would_show
from ascir_dump.model import Record


class ModelTotals(Record):
    kernels: int
    calls: int | None = Field(
        description="The calls in PyTorch's graphs. null: a kernel has no output_code.py to tell."
    )
    bytes: int = Field(description="The least that those calls must move, at the sizes that are set or were traced.")
    not_counted: int = Field(description="The kernels that `bytes` leaves out, as their shape or calls are unknown.")
    profile: ProfileSummary | None
    links: list[LinkCounts]


class ModelDiff(Record):
    a: ModelTotals
    b: ModelTotals
    came: list[Fault] = Field(description="The errors and warnings that only B has, by cause.")
    went: list[Fault]
    unseen: list[Fault] = Field(description="The faults of A in a link that B lacks. B may have them too.")
    new_gaps: list[Entry] = Field(description="What could not be judged in B alone.")


def is_a_model(request: Request) -> bool:
    """Whether it has PyTorch's debug folder or a profile, and --kernel has left all of it."""
    inventory = request.inventory
    return inventory.dropped is None and bool(inventory.profiles or any(kernel.model for kernel in inventory.kernels))


def diff_models(a: Request, b: Request) -> ModelDiff:
    before, after = _summary(a), _summary(b)
    missing = not_among(before.faults, after.faults)
    return ModelDiff(
        a=_totals(before),
        b=_totals(after),
        came=not_among(after.faults, before.faults),
        went=[fault for fault in missing if would_show(fault, after.links)],
        unseen=[fault for fault in missing if not would_show(fault, after.links)],
        new_gaps=not_among(after.gaps, before.gaps),
    )


def _summary(request: Request) -> SummaryDocument:
    request.symbols.update(dict.fromkeys(request.settings.bindings))  # a size that is set may be the other run's
    return summary_document(request)


def _totals(summary: SummaryDocument) -> ModelTotals:
    names = {kernel.kernel for kernel in summary.kernels}
    ranked = [kernel for kernel in summary.ranking if kernel.kernel in names]
    moved = [own.least_bytes * own.calls for own in ranked if own.least_bytes is not None and own.calls is not None]
    return ModelTotals(
        kernels=len(summary.kernels),
        calls=sum_if_known(kernel.calls for kernel in ranked),
        bytes=sum(moved),
        not_counted=len(ranked) - len(moved),
        profile=summary.profile,
        links=summary.links,
    )
