"""The `verify` document: the verdict on each kernel."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ascir_dump.compiles.discover import Found
from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.selection import only_graph, pick
from ascir_dump.documents.gather import FolderDocument, gather
from ascir_dump.launches.settings import Settings
from ascir_dump.verification.verdicts import KernelVerdict

if TYPE_CHECKING:
    from ascir_dump.interpreter.function import Function

FILES_A_BATCH = 12


class VerifyDocument(FolderDocument):
    """What `ascir-dump verify --json` prints."""

    seed: int
    kernels: list[KernelVerdict]


class VerifyRequest(NamedTuple):
    seed: int = 0
    against: "Found | Function | None" = None
    against_graph: str | None = None
    """Its name, where the file holds several."""


def verify_document(found: Found, settings: Settings, workers: Workers, request: VerifyRequest) -> VerifyDocument:
    from ascir_dump.verification.kernel import verify_kernel  # which imports NumPy

    given = request.against
    against = only_graph(pick(given, request.against_graph, None, "first")).facts if isinstance(given, Found) else given
    work = partial(verify_kernel, settings=settings, seed=request.seed, against=against)
    gathered = gather(found, work, workers, "all", FILES_A_BATCH).checked(settings.bindings)
    return VerifyDocument(
        seed=request.seed, kernels=gathered.parts, unreadable=gathered.unreadable, skipped=gathered.skipped
    )
