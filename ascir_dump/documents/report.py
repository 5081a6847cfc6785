"""All that the commands say of one kernel, gathered for the report."""

from collections.abc import Iterator
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.compile import Compile
from ascir_dump.documents.check import CheckDocument, check_compile
from ascir_dump.documents.explain.explainer import Explainer
from ascir_dump.documents.explain.schema import Explanation
from ascir_dump.documents.memory.build import graph_memory
from ascir_dump.documents.memory.schema import GraphMemory
from ascir_dump.documents.passes import DumpStep, KernelPasses, kernel_passes, steps
from ascir_dump.documents.settings import Settings
from ascir_dump.model.stages import Stage


class DumpSurvey(NamedTuple):
    facts: Facts
    step: DumpStep
    explanations: list[Explanation]
    memory: GraphMemory | None


class Survey:
    def __init__(self, compile: Compile, settings: Settings) -> None:
        self.compile = compile
        self.settings = settings
        self.check: CheckDocument = check_compile(compile, settings)
        self.kernel: KernelPasses = kernel_passes(compile, settings, self.check)

    def dumps(self) -> Iterator[DumpSurvey]:
        name, bindings = self.compile.name, self.settings.bindings
        for dump, step in zip(self.compile.dumps, steps(self.compile), strict=True):
            facts, chips = dump.facts, self.settings.chips(self.compile, dump)
            explainer = Explainer(facts, name, bindings, chips)
            yield DumpSurvey(
                facts,
                step,
                [explainer.explain(index) for index in range(len(facts.nodes))],
                graph_memory(facts, name, bindings, chips) if facts.stage == Stage.ALLOCATED else None,
            )
