"""All that the commands say of one kernel, gathered for the report."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ascir_dump.analysis.bindings import own_bindings
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.documents.check import check_compile
from ascir_dump.documents.explain.explainer import Explainer
from ascir_dump.documents.explain.schema import Explanation
from ascir_dump.documents.list import kernel_row
from ascir_dump.documents.memory.build import dump_memory
from ascir_dump.documents.memory.schema import GraphMemory
from ascir_dump.documents.passes import DumpStep, KernelPasses, kernel_passes, steps
from ascir_dump.documents.settings import Settings
from ascir_dump.documents.tiling.build import launch_tiling
from ascir_dump.documents.tiling.schema import LaunchTiling
from ascir_dump.documents.verify.schema import KernelVerdict
from ascir_dump.launches.sources import Source
from ascir_dump.model.stages import Stage


class DumpSurvey(NamedTuple):
    dump: CompileDump
    step: DumpStep
    sizes: dict[str, int]
    tiles_from: Source | None
    explanations: list[Explanation]
    memory: GraphMemory | None


class Survey:
    """Of several launches in a log, the first gives the sizes that the dumps are shown at."""

    def __init__(self, compile: Compile, settings: Settings, verify: bool) -> None:
        self.compile = compile
        self._plans = plans = settings.plans(compile)
        self.launched = bool(plans)
        self.settings = settings if plans else replace(settings, log=None)
        self._launch = replace(self.settings, plan=next((p for p in plans if p.outcome != "cut off"), None))
        self.check = check_compile(compile, self._launch)
        self.row = kernel_row(compile, replace(settings, bindings=self._launch.shape), self.check)
        self.numbers = self._verified() if verify else None

    def _verified(self) -> KernelVerdict:
        from ascir_dump.documents.verify.build import verify_compile

        return verify_compile(self.compile, self.settings)

    @property
    def has_findings(self) -> bool:
        return bool(self.check.faults or (self.numbers and (self.numbers.faults or self.numbers.warnings)))

    def passes(self) -> KernelPasses:
        return kernel_passes(self.compile, self._launch, self.check)

    def tilings(self) -> list[LaunchTiling]:
        plans = self._plans or filter(None, [self._with_tiles.plan])
        return [launch_tiling(self.compile, plan, self.settings) for plan in plans]

    @cached_property
    def _with_tiles(self) -> Settings:
        return self._launch.with_tiles(self.compile)

    def dumps(self) -> Iterator[DumpSurvey]:
        compile, settings = self.compile, self._with_tiles
        for dump, step in zip(compile.dumps, steps(compile), strict=True):
            facts, sizes = dump.facts, settings.sizes(dump)
            explainer = Explainer(facts, compile.name, sizes, settings.chips(compile, dump))
            sizing = settings.sizing(dump)
            yield DumpSurvey(
                dump,
                step,
                own_bindings(sizes, facts.symbols),
                sizing.source if sizing and facts.stage != Stage.UNSCHEDULED else None,
                [explainer.explain(index) for index in range(len(facts.nodes))],
                dump_memory(compile, dump, settings) if facts.stage == Stage.ALLOCATED else None,
            )
