import pytest

from ascir_dump.engines.loop_ir import runner


@pytest.fixture(params=["in full", "on demand"])
def both_ways(request, monkeypatch):
    if request.param == "on demand":
        monkeypatch.setattr(runner, "IN_FULL", 1)
