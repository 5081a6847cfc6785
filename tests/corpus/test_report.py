"""The page of real models: its chain, its figures, and what it gives away."""

# ruff: noqa: F401, F811 (it borrows the fixtures of the page's tests)

import re

import pytest
from playwright.sync_api import expect

from tests.support import CORPUS, run
from tests.views.html.conftest import browser, pages_of_examples, report
from tests.views.html.leaks import leaks, whole_text
from tests.views.html.test_times import assert_as_tiling

BUILT = CORPUS / "pytorch" / "built"


def test_the_cpp_of_a_wrong_stage_inherits_its_fault(report):
    page = report(BUILT / "deepfm-f32-master-2201", "--kernel", "d76673")
    expect(page.locator("#chain li").last).to_contain_text("the C++ ✗ inherits the fault")


def test_the_figures_of_a_model_are_those_of_tiling(report):
    paths = BUILT / "llama-f16-infer-master-2201", CORPUS / "profiles" / "invented_kernel_details.csv"
    assert_as_tiling(report(*paths, "--no-verify"), *paths)


@pytest.mark.parametrize(
    "folder",
    [
        "pytorch/built/deepfm-f32-master-2201",
        "pytorch/wrong/swapped-pointers",
        "torch_npu/faults/decoder-dyn-2.13-A2",
        "torch_npu/failed/rows_from_the_end-static-2.15-A5-gather",
        "models/grpo_loss-static-real-2201",
        "failed/cases/fill_nan",
        "numbers/wrong/buffer-reused-early",
    ],
)
def test_an_anonymized_page_gives_nothing_away(folder):
    assert leaks(CORPUS / folder) == []


def test_no_page_of_a_failed_compile_has_an_absolute_path():
    cases = sorted((CORPUS / "failed" / "cases").iterdir())
    pages = [whole_text(run("report", case, "--no-verify", "-o", "-").out) for case in cases]
    assert any("…/kernel.cpp" in page for page in pages)
    assert [path for page in pages for path in re.findall(r"/(?:home|tmp|usr)/\S*", page)] == []
