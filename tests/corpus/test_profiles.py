"""Profiles from devices, and an invented one of a real model."""

import csv
import json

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
