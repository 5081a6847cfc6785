"""`tiling` against the tiling data of real launches, and against the tiled runner."""

import json
import re
from collections import Counter
from os.path import basename

import numpy as np
import pytest

from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.scan import scan
from ascir_dump.costs.wastes import Traffic
from ascir_dump.engines.arithmetic import EXACT
from ascir_dump.engines.geometry import Geometry
from ascir_dump.engines.inputs.sizes import shapes_to_try, tile_sizes
from ascir_dump.engines.memory import Table
from ascir_dump.engines.program import Program
from ascir_dump.engines.tiled.run import TiledRun
from tests.support import CORPUS, refusal, run

TILING, MODEL = CORPUS / "tiling", CORPUS / "inductor" / "model"
PHASE_2 = ("Rm_org_size", "A_org_size")


def launches():
    found = [
        (chosen.parent, launch, ["--kernel", launch["kernel"]] if "kernel" in launch else [])
        for chosen in (*sorted(TILING.glob("*/chosen.json")), MODEL / "chosen.json")
        for launch in json.loads(chosen.read_text())
    ]
    assert len(found) == 72
    return found


def test_the_log_gives_the_winners_with_their_sizes_cores_and_bytes():
    for folder, launch, options in launches():
        result = run("tiling", folder, "--log", folder / launch["log"], *options, "--json")
        [found] = result.json["launches"]
        winners = [
            {"file": basename(c["file"]), "sizes": c["sizes"], "ub_bytes": c["ub_bytes"], "cores": c["cores"]}
            for c in found["candidates"]
            if c["chosen"]
        ]
        assert winners == [{key: w[key] for key in ("file", "sizes", "ub_bytes", "cores")} for w in launch["winners"]]
        assert (found["set"], result.status) == (launch["bindings"], int(not winners))


def test_from_the_shape_alone_the_predictable_winners_are_predicted_and_no_prediction_is_wrong():
    """Phase 2 counts as predictable from its input, which a phase 1 that goes by the cost model does not give."""
    labels, winners = Counter(), Counter()
    for folder, launch, options in launches():
        logged = run("tiling", folder, "--log", folder / launch["log"], *options, "--json").json["launches"][0]
        truth = {c["file"]: c for c in logged["candidates"]}
        sizes = [f"--set={name}={value}" for name, value in launch["bindings"].items()]
        [found] = run("tiling", folder, *sizes, "--cores", 48, *options, "--json").json["launches"]
        for c in found["candidates"]:
            assert c["fits"] is not False or not truth[c["file"]]["sizes_from"], c["file"]
            if c["sizes_from"] in ("predicted", "either") and truth[c["file"]]["sizes_from"]:
                assert truth[c["file"]]["sizes"] in (c["sizes"], *c["alternatives"]), c["file"]
                assert bool(c["alternatives"]) == (c["sizes_from"] == "either")
                labels[c["sizes_from"]] += 1
        own = {basename(c["file"]): c["sizes_from"] for c in found["candidates"]}
        for winner in (w for w in launch["winners"] if w["predictable"]):
            winners[own[winner["file"]]] += 1
            assert own[winner["file"]] != "largest" or folder.name == "channel_mean-2201"
    assert (labels, winners) == ({"predicted": 119, "either": 6}, {"predicted": 39, "either": 1, "largest": 3})


def test_a_log_gives_the_same_winners_without_its_dumps_and_with_only_its_prof_lines():
    for folder, launch, options in launches():
        log = folder / launch["log"]
        expected = [(w["sizes"], w["cores"], w["ub_bytes"]) for w in launch["winners"]]
        prof = "".join(line for line in log.read_text().splitlines(True) if "[PROF]" in line) * 2
        results = [run("tiling", log, *options, "--json")]
        results += [run("tiling", folder, "--log", "-", *options, "--json", stdin=prof)] if expected else []
        for result, times in zip(results, (1, 2), strict=False):
            [found] = result.json["launches"]
            winners = [c for c in found["candidates"] if c["chosen"]]
            tiles = [({k: n for k, n in c["sizes"].items() if k not in PHASE_2}, c["ub_bytes"]) for c in winners]
            assert tiles == [({k: n for k, n in s.items() if k not in PHASE_2}, ub) for s, _, ub in expected], log
            assert ([c["cores"] for c in winners], found["count"]) == ([cores for _, cores, _ in expected], times), log


def test_a_static_kernel_has_the_winners_of_its_real_tiling_data():
    headers = [h for h in CORPUS.glob("kernels/good/*/device/*.h") if "const uint32_t block_dim =" in h.read_text()]
    assert len(headers) == 16
    for folder in (header.parent.parent for header in headers):
        [launch] = run("tiling", folder, "--json").json["launches"]
        winners = [c for c in launch["candidates"] if c["chosen"]]
        real = set(re.findall(r'"(\w+)": (\d+)', (folder / "tiling_data.json").read_text()))
        assert winners and {c["sizes_from"] for c in winners} == {"source"}
        assert {(name, str(n)) for c in winners for name, n in (*c["sizes"].items(), ("block_dim", c["cores"]))} <= real


def test_one_log_of_a_model_serves_all_its_kernels():
    document = run("tiling", MODEL, "--log", MODEL / "plog.txt", "--json").json
    assert [launch["outcome"] for launch in document["launches"]] == ["chosen"] * 12
    assert run("verify", MODEL, "--log", MODEL / "plog.txt").status == 0


def test_a_log_of_another_compile_is_an_error():
    folders = sorted(TILING.iterdir())
    for position, folder in enumerate(folders):
        for other in (folders[position - step] for step in (1, 2, 7)):
            for log in other.glob("*.log"):
                assert re.search("is not from the compile|has no launch", refusal("tiling", folder, "--log", log)), log


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("softmax_rows-3510", {"s0=4_s1=8192.log", "s0=2_s1=100000.log"}),
        ("softmax_columns-3510", {"static.log"}),
        ("split_of_slice-3510", set()),  # its wrong candidates did not run
        ("prod_row-2201", set()),
        ("kv_append_long-3510", set()),
    ],
)
def test_verify_judges_only_what_ran(name, wrong):
    statuses = {log.name: run("verify", TILING / name, "--log", log).status for log in (TILING / name).glob("*.log")}
    assert statuses == {log: int(log in wrong) for log in statuses} and wrong <= statuses.keys()


def test_a_kernel_that_leaves_most_cores_idle_is_told_so():
    folder = TILING / "dequantize_wide-2201"
    assert any("uses 2 of 48 cores" in run("tiling", folder, "--log", log).out for log in folder.glob("*.log"))


def test_the_closed_form_counts_what_the_tiled_runner_moves():
    kernels = scan([str(CORPUS / "numbers" / "good")]).kernels
    programs = [
        Program(dump.facts, platform=kernel.folder[-4:]) for kernel in kernels for dump in Compile(kernel, "all").finals
    ]
    programs = [program for program in programs if not program.why_not_tiled]
    assert len(programs) > 800
    for number, program in enumerate(programs):
        facts = program.facts
        sizes = tile_sizes(facts, next(shapes_to_try(facts, {})), "random" if number % 2 else "tails")
        tiled = TiledRun(program, Geometry(facts, sizes), lambda port: Table(np.zeros(7, np.int64)), EXACT)
        for core in range(tiled.cores):
            tiled.run_core(core)
        traffic = Traffic(facts, sizes)
        assert {t.node: traffic.elements(t.node) for t in traffic.transfers()} == tiled.moved, facts.dump.file
