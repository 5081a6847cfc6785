"""Profiles from devices, and an invented one of a real model."""

import csv
import json
from collections import Counter

import pytest

from tests.support import CORPUS, EXAMPLES, run

PROFILES = CORPUS / "profiles"


def test_the_totals_of_a_model():
    truth = json.loads((PROFILES / "invented_kernel_details.json").read_text())
    paths = CORPUS / truth["model"], PROFILES / "invented_kernel_details.csv"
    expected = truth["kernels"] | {truth["not_launched"]: None}
    listed = run("list", *paths, "--sort", "time", "--json").json["kernels"]
    ranked = run("tiling", *paths, "--json").json["ranking"]
    assert [(row["kernel"], row["measured"]) for row in listed] == [(row["kernel"], row["measured"]) for row in ranked]
    assert {row["kernel"]: row["measured"] for row in listed} == expected


@pytest.mark.parametrize("name", ["real_short_kernel_details.csv", "real_long_kernel_details.csv"])
def test_a_real_profile_opens_and_has_none_of_our_kernels(name):
    durations = [float(row["Duration(us)"]) for row in csv.DictReader((PROFILES / name).read_text().splitlines())]
    profile = run("list", PROFILES / name, "--json").json["profile"]
    assert (profile["launches"], profile["not_fused_us"]) == (len(durations), pytest.approx(sum(durations)))
    result = run("list", EXAMPLES / "pytorch", PROFILES / name)
    assert result.status == 0 and "has no fused kernel" in result.out


def test_a_kernel_of_the_forward_and_the_backward_graph_is_one_row():
    model = CORPUS / "models" / "swinv2_train-static-tiny-2201"
    listed, document = run("list", model, "--json").json["kernels"], run("tiling", model, "--json").json
    calls = Counter()
    for row in listed:
        calls[row["kernel"]] += row["calls"]
    assert len(document["ranking"]) == len(calls) < len(listed)
    assert {row["kernel"]: row["calls"] for row in document["ranking"]} == calls
    lines = [launch["log_line"] for launch in document["launches"]]
    assert len(set(lines)) == len(lines)


@pytest.mark.parametrize("model", ["pytorch/good/llama-f16-infer-master", "torch_npu/good/vit-dyn-2.13-A5"])
def test_the_unfused_ops_are_those_that_the_front_end_logs(model):
    """The log has the views too, and that of torch_npu lacks the matrix products."""
    document = run("list", CORPUS / model, "--json").json
    logged = Counter()
    for group in document["unfused"]:
        for op, times in group["ops"].items():
            logged[op.rpartition(".")[0]] += times
    found = {op["op"]: op["calls"] for op in document["unfused_ops"]}
    both = found.keys() - {"aten.addmm", "aten.bmm"}
    assert both and {op: found[op] for op in both} == {op: logged[op] for op in both}
    assert all(op["bytes"] and op["source_lines"] for op in document["unfused_ops"])
