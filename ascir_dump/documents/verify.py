"""The `verify` document: the verdict on each kernel."""

from functools import partial
from typing import TYPE_CHECKING

from ascir_dump.compiles.counterparts import pair_kernels
from ascir_dump.compiles.discover import Found
from ascir_dump.compiles.kernels import KernelFiles
from ascir_dump.compiles.selection import only_kernel
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.verification.verdicts import KernelVerdict

if TYPE_CHECKING:
    from ascir_dump.interpreter.function import Function

FILES_A_BATCH = 12


class VerifyDocument(FolderDocument):
    """What `ascir-dump verify --json` prints."""

    seed: int
    kernels: list[KernelVerdict]

    @property
    def status(self) -> int:
        """The command's exit status."""
        verdicts = {kernel.verdict for kernel in self.kernels}
        if self.unreadable or not ("differs" in verdicts or any(kernel.verified for kernel in self.kernels)):
            return 2
        return 1 if "differs" in verdicts else 3 if "unverified" in verdicts else 0


def verify_document(request: Request, seed: int, against: "Request | Function | None") -> VerifyDocument:
    from ascir_dump.verification.kernel import verify_against, verify_kernel  # which import NumPy

    if isinstance(against, Request):
        others, graph = _counterparts(request.found, against.found), against.settings.graph
        work = partial(verify_against, settings=request.settings, seed=seed, others=others, graph=graph)
    else:
        work = partial(verify_kernel, settings=request.settings, seed=seed, against=against)
    gathered = request.gather(work, "all", FILES_A_BATCH)
    return VerifyDocument(seed=seed, kernels=gathered.parts, unreadable=gathered.unreadable, skipped=gathered.skipped)


def _counterparts(found: Found, against: Found) -> dict[str, KernelFiles]:
    """For the first file of each kernel, what it is compared with. A lone kernel serves for all."""
    if len(against.kernels) <= 1:
        return dict.fromkeys((kernel.files[0].path for kernel in found.kernels), only_kernel(against))
    return {own.files[0].path: other for own, other in pair_kernels(found, against) if own and other}
