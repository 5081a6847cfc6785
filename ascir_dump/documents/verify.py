"""The `verify` document: the verdict on each kernel."""

from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field

from ascir_dump.compiles import Inventory, KernelFiles, Unverified
from ascir_dump.compiles.counterparts import pair_kernels
from ascir_dump.compiles.selection import only_kernel
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.verification.verdicts import KernelVerdict

if TYPE_CHECKING:
    from ascir_dump.verification.baseline import Function

FILES_A_BATCH = 12


class VerifyDocument(FolderDocument):
    """What `ascir-dump verify --json` prints."""

    seed: int
    kernels: list[KernelVerdict]
    unverified: list[Unverified] = Field(
        [], description="The files that no kernel took, and the parts that are missing."
    )

    @property
    def status(self) -> int:
        """The command's exit status."""
        verdicts = {kernel.verdict for kernel in self.kernels}
        if self.unreadable or not ("differs" in verdicts or any(kernel.verified for kernel in self.kernels)):
            return 2
        return 1 if "differs" in verdicts else 3 if "unverified" in verdicts or self.unverified else 0


def verify_document(request: Request, seed: int, against: "Request | Function | None") -> VerifyDocument:
    from ascir_dump.verification.driver import verify_against, verify_kernel  # which import NumPy

    if isinstance(against, Request):
        others, graph = _counterparts(request.inventory, against.inventory), against.settings.graph
        work = partial(verify_against, seed=seed, others=others, graph=graph)
    else:
        work = partial(verify_kernel, seed=seed, against=against)
    request.find_logged_failures()
    gaps = request.inventory.gaps  # which reads each model's output code, once for all workers
    kernels = request.gather(work, "all", FILES_A_BATCH)
    skipped = request.inventory.skipped
    return VerifyDocument(seed=seed, kernels=kernels, unverified=gaps, unreadable=request.unreadable, skipped=skipped)


def _counterparts(found: Inventory, against: Inventory) -> dict[str, KernelFiles]:
    """Maps the first file of each kernel to what it is compared with. A lone kernel serves for all."""
    if len(against.kernels) <= 1:
        return dict.fromkeys((kernel.files[0].path for kernel in found.kernels), only_kernel(against))
    return {own.files[0].path: other for own, other in pair_kernels(found, against) if own and other}
