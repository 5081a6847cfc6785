"""The `verify` document: the verdict on each kernel."""

from functools import partial
from typing import TYPE_CHECKING

from ascir_dump.compiles.selection import only_graph
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.verification.verdicts import KernelVerdict

if TYPE_CHECKING:
    from ascir_dump.interpreter.function import Function

FILES_A_BATCH = 12


class VerifyDocument(FolderDocument):
    """What `ascir-dump verify --json` prints."""

    seed: int
    kernels: list[KernelVerdict]


def verify_document(request: Request, seed: int, against: "Request | Function | None") -> VerifyDocument:
    from ascir_dump.verification.kernel import verify_kernel  # which imports NumPy

    reference = only_graph(against.pick("first")).facts if isinstance(against, Request) else against
    work = partial(verify_kernel, settings=request.settings, seed=seed, against=reference)
    gathered = request.gather(work, "all", FILES_A_BATCH)
    return VerifyDocument(seed=seed, kernels=gathered.parts, unreadable=gathered.unreadable, skipped=gathered.skipped)
