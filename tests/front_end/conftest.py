import subprocess
import sys

import pytest

from tests.front_end import wheels
from tests.front_end.models import MODELS
from tests.support import ROOT

HOSTS = [(release, chip) for release in wheels.RELEASES for chip in ("A2", "A5")]
ARCHS = {"A2": "2201", "A5": "3510"}


@pytest.fixture(scope="session", params=HOSTS, ids="-".join)
def host(request):
    return request.param


@pytest.fixture
def arch(host):
    return ARCHS[host[1]]


@pytest.fixture(scope="session")
def compiled(host, tmp_path_factory, pytestconfig):
    """Compiles and runs all models with one release for one chip, and gives the folder that has their folders."""
    release, chip = host
    folder = tmp_path_factory.mktemp(f"{release}-{chip}-")
    wheels.unpack(wheels.download(release, pytestconfig.cache.mkdir("wheels")), chip, folder / "front_end")
    command = [sys.executable, "-m", "tests.front_end.compile_models", folder / "front_end", folder, "gather"]
    subprocess.run(command, cwd=ROOT, check=True)
    return folder


@pytest.fixture(params=[f"{name}-{shapes}" for name in MODELS for shapes in ("static", "dynamic")])
def folder(request, compiled):
    """Gives the folder of one model."""
    return compiled / request.param


@pytest.fixture
def scripts(folder):
    found = sorted(folder.rglob("asc_graph.py"))
    assert found, "the front end fused nothing"
    return found
