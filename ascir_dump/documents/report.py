"""All that the commands say of one kernel, gathered for the report."""

from collections.abc import Iterator
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.compile import Compile
from ascir_dump.documents.check import CheckDocument, Settings, audit
from ascir_dump.documents.explain.explainer import Explainer, body_of
from ascir_dump.documents.explain.schema import Explanation
from ascir_dump.documents.memory import GraphMemory, graph_memory
from ascir_dump.documents.passes import DumpStep, KernelPasses, kernel_passes, steps
from ascir_dump.model.stages import Stage


class DumpSurvey(NamedTuple):
    facts: Facts
    step: DumpStep
    explanations: list[Explanation]
    memory: GraphMemory | None


class Survey:
    def __init__(self, family: Compile, settings: Settings) -> None:
        self.family = family
        self.settings = settings
        self.check: CheckDocument = audit(family, settings)
        self.kernel: KernelPasses = kernel_passes(family, settings, self.check)

    def dumps(self) -> Iterator[DumpSurvey]:
        bindings, chips = self.settings.bindings, self.settings.target.chips(self.family.proves_3510)
        for member, step in zip(self.family.members, steps(self.family), strict=True):
            facts = member.facts
            at_hand = [other.facts for other in member.children or self.family.members]
            explainer = Explainer(facts, bindings)
            yield DumpSurvey(
                facts,
                step,
                [explainer.explain(index, body_of(facts, index, at_hand)) for index in range(len(facts.nodes))],
                graph_memory(facts, bindings, chips) if facts.stage == Stage.ALLOCATED else None,
            )
