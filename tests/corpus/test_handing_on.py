"""Scripts, slices and the library, on every first dump."""

import random

import numpy as np

import ascir_dump
from tests.rewrites.test_slice import assert_gives_the_nodes_values
from tests.support import CORPUS, run

FIRSTS = sorted(file for kind in ("numbers/good", "runs/kernels") for file in CORPUS.glob(f"{kind}/*/ascgraph_00000*"))


def test_each_script_reads_back_with_no_difference():
    """But for the one attribute that Python cannot set."""
    assert len(FIRSTS) == 189
    for file in FIRSTS + sorted(CORPUS.glob("inductor/kernels/*norm/asc_graph.py")):
        changes = run("diff", file, "-", "--json", stdin=run("convert", file, "--to", "py").out).json["changes"]
        assert [c for c in changes if "negative_index_support" not in c["message"]] == [], file


def test_a_script_is_the_compilers_own_but_for_the_spelling_of_sizes():
    def statements(text):
        return sorted(
            line.replace(" ", "") for line in text.splitlines() if ".size" not in line and ".strides" not in line
        )

    scripts = list(CORPUS.glob("formats/*/*/builder.py"))
    assert len(scripts) == 17
    for script in scripts:
        assert statements(ascir_dump.to_py(script)) == statements(script.read_text()), script


def test_the_slice_at_each_node_is_well_formed_and_gives_its_values():
    for file in random.Random(0).sample(FIRSTS, 20):
        graph = ascir_dump.load(file)
        for node in (node for node in graph.nodes[:40] if node.kind != "buffer"):
            for depth in (0, 1, None):
                assert ascir_dump.check(ascir_dump.slice(graph, node.name, depth))[0] == [], (file, node.name, depth)
            if "numbers" in file.parts:
                assert_gives_the_nodes_values(graph, node, np.load(file.with_name("truth.npz")))


def test_checking_a_loaded_graph_is_checking_its_file():
    files = sorted(file for kind in ("runs/*/*", "faulty/*/*") for file in CORPUS.glob(f"{kind}/ascgraph_*"))
    for file in random.Random(0).sample(files, 400):
        document, (findings, unchecked) = run("check", file, "--json").json, ascir_dump.check(ascir_dump.load(file))
        assert [finding.model_dump(mode="json") for finding in findings] == document["findings"], file
        assert [doubt.model_dump(mode="json") for doubt in unchecked] == document["unchecked"], file
