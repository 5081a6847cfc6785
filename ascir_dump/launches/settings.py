"""What the user has said of sizes and of the chip: with options, or with a log that has them for each launch."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ascir_dump import limits
from ascir_dump.analysis.bindings import set_hint
from ascir_dump.compiles.compile import Compile, CompileDump, Scope
from ascir_dump.compiles.selection import Picked
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.chips import Chip, Target
from ascir_dump.words import bindings_text, listing

if TYPE_CHECKING:
    from ascir_dump.launches.logfile import TilingLog
    from ascir_dump.launches.plan import Plan, Sizing


@dataclass(frozen=True)
class Settings:
    bindings: Bindings = field(default_factory=dict)
    target: Target = field(default_factory=Target)
    graph: str | None = None
    ignored: frozenset[str] = frozenset()
    log: "TilingLog | None" = None
    kernels: tuple[str, ...] = ()
    """The names of all that the command was given, so that none takes another's launches for its own."""
    plan: "Plan | None" = None
    """The launch that these are the settings of."""
    omissions: tuple[str, ...] = ()
    """Which of the log's other launches are left out."""

    @classmethod
    def given(cls, bindings: Bindings, target: Target, log: str | None) -> "Settings":
        if log is None:
            return cls(bindings, target.checked())
        from ascir_dump.launches.logfile import read_log

        return cls(bindings, target.checked(), log=read_log(log, bindings))

    @property
    def scope(self) -> Scope:
        """A log knows a candidate by its position among all the final dumps."""
        return "all" if self.log else "given"

    def chips(self, compile: Compile, dump: CompileDump | None = None) -> list[Chip]:
        if self.plan and self.plan.logged:
            return [self.plan.chip]
        return self.target.chips(compile.arch_of(dump) if dump else compile.arch)

    @property
    def shape(self) -> Bindings:
        return {**self.plan.shape, **self.bindings} if self.plan else self.bindings

    def sizing(self, dump: CompileDump) -> "Sizing | None":
        """An earlier stage has the sizes of a final graph that comes from it, and a body those of its caller."""
        if self.plan is None:
            return None
        own = dump.parent if dump.is_body and dump.parent else dump
        finals = [final for final in (*self.plan.winners, *own.finals) if final in own.finals]
        return next((sizing for final in finals if (sizing := self.plan.sizings[final]).source), None)

    def sizes(self, dump: CompileDump) -> Bindings:
        return {**sizing.sizes, **self.shape} if (sizing := self.sizing(dump)) else self.shape

    def plans(self, compile: Compile, most: int = limits.LAUNCHES_SHOWN) -> "list[Plan]":
        from ascir_dump.launches.matching import logged_plans

        return logged_plans(compile, self.log, self.kernels, self.bindings, self.target, most) if self.log else []

    def launches(self, compile: Compile, most: int = limits.LAUNCHES_SHOWN) -> list["Settings"]:
        """The settings of each distinct launch in the log that is not cut off. With no log, these."""
        if self.log is None:
            return [self]
        plans = self.plans(compile, most)
        if plans and not any(plan.is_whole for plan in plans):
            logged, lacking = plans[0].logged, plans[0].lacking
            assert logged
            why = f"does not give its shape: add {set_hint(lacking)}" if lacking else "is cut off before its choice"
            raise InputError(f"the launch of {compile.name} {why}", logged.line, logged.file)
        omissions = tuple(f"{compile.name}: {omission}" for plan in plans for omission in plan.omissions)
        return [replace(self, plan=plan, omissions=omissions) for plan in plans if plan.is_whole]

    def with_tiles(self, compile: Compile) -> "Settings":
        """With predicted or largest tiles for each candidate, if the shape is known and no log gives them."""
        from ascir_dump.launches.plan import open_sizes, planned

        if self.plan or not compile.finals or open_sizes(compile, self.bindings):
            return self
        return replace(self, plan=planned(compile, self.bindings, self.target))

    def no_launch(self) -> InputError:
        assert self.log
        at = f" at {bindings_text(self.bindings)}" if self.bindings else ""
        has = f"; it has {listing(self.log.launches, 3)}" if self.log.launches else ""
        return InputError(f"has no launch{' of the kernel' if self.kernels else ''}{at}{has}", file=self.log.file)

    def chosen(self, picked: Picked) -> list[tuple["Settings", list[CompileDump]]]:
        """For each launch, the dumps to work on: those that the user named, or else the candidates that ran."""
        if not (launches := self.launches(picked.compile)):
            raise self.no_launch()
        return [
            (launch, launch.plan.winners if launch.plan and launch.plan.winners and not picked.named else picked.dumps)
            for launch in launches
        ]
