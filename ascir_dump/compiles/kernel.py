"""A kernel and its parts. Each part is worked out once, when it is first asked for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ascir_dump import limits
from ascir_dump.analysis.bindings import set_hint
from ascir_dump.compiles.compile import Compile, Scope
from ascir_dump.compiles.files import KernelFiles
from ascir_dump.compiles.launch import Candidate, Launch
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model import Target
from ascir_dump.readers.inductor.source_lines import SourceLine

if TYPE_CHECKING:
    from ascir_dump.compiles.code import CodeVersions, JoinedCode
    from ascir_dump.readers.tiling_log.launches import TilingLog


@dataclass(frozen=True)
class Settings:
    """What the user has said with options."""

    bindings: Bindings = field(default_factory=dict)
    target: Target = field(default_factory=Target)
    graph: str | None = None
    stage: str | None = None
    log: str | None = None
    ignored: frozenset[str] = frozenset()


class Kernel(Compile):
    def __init__(
        self,
        files: KernelFiles,
        scope: Scope = "given",
        settings: Settings | None = None,
        log: "TilingLog | None" = None,
    ) -> None:
        super().__init__(files, scope)
        self.settings = settings or Settings()
        self.log = log
        self.usual = Launch(self, self.settings.bindings, self.settings.target)
        """The launch at the sizes that the user has set, or that a command picks."""
        self.log_problem: InputError | None = None
        """Why a log that was only found is not used, once its launches have been asked for."""
        self._logged: dict[int, list[Launch]] = {}

    @cached_property
    def pytorch(self) -> PyTorchKernel | None:
        """Its script, loop IR and calls. None if it has no script with a FusedGraph."""
        graphs = [dump for dump in self.dumps if dump.facts.dump.script and dump.facts.dump.kernel]
        return PyTorchKernel(graphs, self.files.model) if graphs else None

    @property
    def source_lines(self) -> list[SourceLine]:
        return self.pytorch.source_lines if self.pytorch else []

    @cached_property
    def code_versions(self) -> "CodeVersions":
        from ascir_dump.compiles.code import read_code

        return read_code(self, self.settings.target.arch)

    @property
    def code(self) -> "JoinedCode | None":
        """The first version of its C++ that can be read."""
        return next(iter(self.code_versions.usable), None)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """Its candidates, by sub-kernel, schedule result and group. Empty if it has neither final dumps nor C++."""
        from ascir_dump.compiles.matching import candidates_in_code, candidates_in_dumps

        if self.finals or self.code is None or self.code.source.unusable:
            return candidates_in_dumps(self)
        return candidates_in_code(self.code.source)

    @property
    def only_logged(self) -> bool:
        return self.settings.log is not None

    def logged(self, most: int = limits.LAUNCHES_SHOWN) -> list[Launch]:
        """Each distinct launch that the log has of it. A log that the user has named must be of this compile."""
        if self.log is None:
            return []
        if most not in self._logged:
            from ascir_dump.compiles.matching import logged_launches

            try:
                self._logged[most] = logged_launches(self.usual, self.candidates, self.log, most)
            except InputError as error:
                if self.log.is_named:
                    raise
                self._logged[most], self.log_problem = [], error
        return self._logged[most]

    def launches(self, most: int = limits.LAUNCHES_SHOWN) -> list[Launch]:
        """The usual launch, and then the logged ones that are not cut off. With --log, only those."""
        logged = self.logged(most)
        complete = [launch for launch in logged if launch.is_complete]
        if self.only_logged and logged and not complete and (first := logged[0].logged):
            lacking = logged[0].lacking
            why = f"does not give its shape: add {set_hint(lacking)}" if lacking else "is cut off before its choice"
            raise InputError(f"the launch of {self.name} {why}", first.line, first.file)
        return complete if self.only_logged else [self.usual, *complete]

    def omissions(self, most: int = limits.LAUNCHES_SHOWN) -> list[str]:
        """What `launches` leaves out of the log."""
        cut = [omission for launch in self.logged(most) for omission in launch.omissions]
        unused = [f"a log is not used: {self.log_problem}"] if self.log_problem else []
        return [f"{self.name}: {omission}" for omission in (*cut, *unused)]

    def with_tiles(self, launch: Launch) -> Launch:
        """Adds predicted or largest tiles for each candidate, if the shape is known and no log gives them."""
        from ascir_dump.compiles.solver import open_sizes, planned

        if launch.logged or not self.finals or open_sizes(self, launch.given):
            return launch
        return planned(launch, self.candidates)
