"""What `trace` and `tiling` count from a final dump is what its generated C++ does."""

import math
from collections import Counter

import pytest

from ascir_dump.analysis.code_lines import nodes_by_line
from ascir_dump.analysis.loops.calls import CallCounter
from ascir_dump.costs.wastes import Traffic
from ascir_dump.engines.cpp.machine import gm
from ascir_dump.engines.runner import Listener
from tests.corpus.kernels import WITH_TRUTH, sample


class Tally(Listener):
    """The trips on which each node runs on each core, and the bytes of GM that it touches."""

    def __init__(self, kernel, team):
        finals = {candidate: kernel.joined.finals[candidate].facts for candidate in team}
        self.nodes = {
            line: (facts, index)
            for candidate, facts in finals.items()
            for line, index in nodes_by_line(facts, candidate.function).items()
            if "dimr_recip" not in kernel.code.source.text_at(line)  # a Mean divides once, after its loop
        }
        self.trips, self.bytes, self.node = set(), Counter(), None

    def on_statement(self, frame):
        self.node = self.nodes.get(frame.core.line)
        if self.node:
            facts, index = self.node
            self.trips.add((self.node, frame["block_dim"], tuple(map(frame.get, facts.paths[index]))))

    def counting(self, method):
        def counted(storage, start, *arguments):
            shape, strides = arguments[-2:]
            moving = (extent for extent, stride in zip(shape, strides or [1], strict=False) if stride)
            self.bytes[self.node] += math.prod(moving) * start.element.size
            return method(storage, start, *arguments)

        return counted


@pytest.mark.parametrize("folder", WITH_TRUTH)
def test_calls_and_bytes(folder, monkeypatch):
    kernel, differences = sample(folder), []
    for team in kernel.teams():
        for style in ("tails", "whole"):
            tally = Tally(kernel, team)
            runner, sizes = kernel.runner(team, style=style)
            with monkeypatch.context() as patch:
                for storage in (gm.Input, gm.Output, gm.Workspace):
                    patch.setattr(storage, "read", tally.counting(storage.read))
                    patch.setattr(storage, "write", tally.counting(storage.write))
                runner.run(sizes, kernel.inputs.get, tally)
            calls = Counter((node, core) for node, core, _ in tally.trips)
            for candidate, tiling in runner.tilings.items():
                facts = kernel.joined.finals[candidate].facts
                at = {name: tiling.fields[name] for name in facts.symbols if name in tiling.fields}
                made = {}
                for core in {0, min(1, tiling.cores - 1), tiling.cores - 1}:
                    counter = CallCounter(facts, at, core)
                    made |= {(i, core): (counter.calls(i).as_int, calls[(facts, i), core]) for i, _ in facts.compute}
                for transfer in Traffic(facts, at).transfers():
                    if facts.nodes[transfer.node].op != "Gather":
                        made[transfer.node, "bytes"] = transfer.bytes, tally.bytes[facts, transfer.node]
                differences += [
                    (candidate.id, facts.nodes[index].name, what, counted, real, tiling.chosen)
                    for (index, what), (counted, real) in made.items()
                    if counted != real
                ]
    assert differences == []
