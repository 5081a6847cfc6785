from collections import Counter

import pytest

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.fit import pinned
from ascir_dump.documents.memory import graph_memory
from ascir_dump.documents.trace import Tracer
from ascir_dump.model.chips import CHIPS
from tests.corpus.data import finals, load

CHIP = [CHIPS["2201"]]


def bindings():
    for path, expected in finals():
        facts = Facts(load(path))
        yield from ((path, facts, expected, at) for at in expected["at"])


def test_bytes_are_the_compilers():
    for path, facts, _, at in bindings():
        memory = graph_memory(facts, "", at["set"], CHIP)
        assert {str(queue.id): queue.slot_bytes for queue in memory.queues} == at["queue_slot_bytes"], path
        assert {str(buffer.id): buffer.bytes for buffer in memory.buffers} == at["buffer_bytes"], path
        assert memory.total_bytes == at["total_bytes"], path
        assert (
            sum(term.bytes for term in memory.queues + memory.buffers + memory.blocks + memory.reserve)
            == at["total_bytes"]
        )


def test_loops_and_estimates_are_the_compilers():
    with_loops, with_estimates = set(), set()
    for path, facts, expected, at in bindings():
        nodes = Tracer(facts, at["set"]).trace("", CHIP).nodes
        if "loops" in expected:
            assert {node.name: node.loops for node in nodes} == expected["loops"], path
            with_loops.add(path)
        if "estimated_calls" in at:
            assert {node.name: node.estimated_calls for node in nodes} == pytest.approx(at["estimated_calls"]), path
            with_estimates.add(path)
    assert (len(with_loops), len(with_estimates)) == (464, 455)


def test_calls_are_the_lines_of_the_unrolled_run():
    compared = 0
    for path, facts, _, at in bindings():
        last_core = (Tracer(facts, at["set"]).run.cores.as_int or 1) - 1
        trace = Tracer(facts, at["set"], last_core).trace("", CHIP, max_trip_count=64)
        if trace.unrolled and all(step.kind != "loop" for step in trace.unrolled):
            lines = Counter(step.node for step in trace.unrolled)
            counted = [node for node in trace.nodes if node.calls is not None]
            assert all(node.calls == lines[node.index] for node in counted), path
            compared += len(counted)
    assert compared > 4000


def test_the_fitted_value_fits_and_the_next_does_not():
    fitted = 0
    for path, facts, _, at in bindings():
        for tile in facts.axes.of_type("tile_inner")[:1]:
            memory = graph_memory(facts, "", at["set"], CHIP, tile.size.text)
            if memory.fit and memory.fit.largest:
                larger = graph_memory(facts, "", at["set"] | {tile.size.text: memory.fit.largest + 1}, CHIP).total_bytes
                assert memory.total_bytes <= 196_352 and (larger > 196_352 or memory.fit.limited_by == "axis"), path
                fitted += 1
    assert fitted > 800


def test_nothing_follows_a_tensor_that_we_call_pinned():
    reasons = Counter()
    for path, _ in finals():
        facts = Facts(load(path))
        reasons.update(pinned(facts).values())
        for tenant in pinned(facts):
            assert all(other.first <= tenant.last for other in facts.storage.homes[tenant].tenants), path
    assert len(reasons) >= 3 and reasons.total() > 150
