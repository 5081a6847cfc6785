"""What two runs of a model come to: their kernels, bytes and times, and the findings that came and went."""

from typing import TYPE_CHECKING

from pydantic import Field

from ascir_dump.costs.profile import ProfileSummary
from ascir_dump.costs.wastes import sum_if_known
from ascir_dump.documents.faults import Entry, Fault, not_among
from ascir_dump.documents.request import Request
from ascir_dump.model import Record

if TYPE_CHECKING:
    from ascir_dump.documents.summary import SummaryDocument


class ModelTotals(Record):
    kernels: int
    calls: int | None = Field(
        description="The calls in PyTorch's graphs. null: a kernel has no output_code.py to tell."
    )
    bytes: int = Field(description="The least that those calls must move, at the sizes that are set or were traced.")
    not_counted: int = Field(description="The kernels that `bytes` leaves out, as their shape or calls are unknown.")
    stopped: bool = Field(description="Whether a compile stopped, so that kernels may be missing.")
    profile: ProfileSummary | None


class ModelDiff(Record):
    a: ModelTotals
    b: ModelTotals
    came: list[Fault] = Field(description="The errors and warnings that only B has, by cause.")
    went: list[Fault]
    unseen: list[Fault] = Field(description="The faults of A at which B was not judged. B may have them too.")
    new_gaps: list[Entry] = Field(description="What could not be judged in B alone.")


def is_a_model(request: Request) -> bool:
    """Whether it has PyTorch's debug folder or a profile, and --kernel has left all of it."""
    inventory = request.inventory
    has_pytorch = inventory.models or any(kernel.model for kernel in inventory.kernels)
    return inventory.dropped is None and bool(has_pytorch or inventory.profiles)


def diff_models(a: Request, b: Request) -> ModelDiff:
    from ascir_dump.documents.summary import summary_document, would_show  # which a diff of two graphs can do without

    for request in (a, b):
        request.symbols.update(dict.fromkeys(request.settings.bindings))  # a size that is set may be the other run's
    before, after = summary_document(a), summary_document(b)
    missing = not_among(before.faults, after.faults, in_any_kernel=True)
    return ModelDiff(
        a=_totals(before, a),
        b=_totals(after, b),
        came=not_among(after.faults, before.faults, in_any_kernel=True),
        went=[fault for fault in missing if would_show(fault, after.kernels)],
        unseen=[fault for fault in missing if not would_show(fault, after.kernels)],
        new_gaps=not_among(after.gaps, before.gaps),
    )


def _totals(summary: "SummaryDocument", request: Request) -> ModelTotals:
    names = {kernel.kernel for kernel in summary.kernels}
    ranked = [kernel for kernel in summary.ranking if kernel.kernel in names]
    moved = [own.least_bytes * own.calls for own in ranked if own.least_bytes is not None and own.calls is not None]
    return ModelTotals(
        kernels=len(summary.kernels),
        calls=sum_if_known(kernel.calls for kernel in ranked),
        bytes=sum(moved),
        not_counted=len(ranked) - len(moved),
        stopped=any(model.stopped for model in request.inventory.models),
        profile=summary.profile,
    )
