"""Moving about in a page: picking a line or a verdict, the way back, the wheel, the keys and the search."""

import pytest
from playwright.sync_api import expect

from tests.support import EXAMPLES, GRAPH
from tests.views.html.pages import ARGMAX, SOFTMAX, WRONG_SCRIPT, expect_selected, open_dump, scrolled, select


def expect_in_view(page, name):
    expect_selected(page, name)
    for part in ("#explain b", "#graph .selected"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_a_click_on_the_wrong_line_keeps_it_in_view_and_lists_it(report):
    page = report(ARGMAX)
    page.locator("#cpp .error").click()
    expect(page.locator("#cpp .error")).to_be_in_viewport(ratio=0.9)
    expect(page.locator("#explain .listed.error")).to_contain_text("UpdateMaxIndexAndValue")
    expect_in_view(page, "argmax_0")


@pytest.mark.parametrize(
    ("source", "line", "name"),
    [(ARGMAX, "#cpp [data-owner=store_0]", "store_0"), (WRONG_SCRIPT, "#loop-ir :text('ops.store')", "store")],
)
def test_a_picked_line_shows_together_with_its_node(report, source, line, name):
    page = report(source)
    page.locator(line).click()
    expect_in_view(page, name)
    expect(page.locator(line)).to_be_in_viewport()


@pytest.mark.parametrize(("source", "name"), [(ARGMAX, "argmax_0"), (SOFTMAX, "truediv_0_softmax")])
def test_a_verdict_leads_to_its_node_and_back_each_time(report, source, name):
    page = report(source)
    page.set_viewport_size({"width": 1280, "height": 600})
    for back in (page.go_back, page.go_back, page.locator("#to-verdict").click, page.locator("#to-verdict").click):
        page.locator("#verdict a").first.click()
        expect_in_view(page, name)
        back()
        expect(page.locator("#verdict h2")).to_be_in_viewport()


def test_selected_node_leads_back_to_its_lines_each_time(report):
    page = report(ARGMAX)
    for _ in range(2):
        page.locator("#cpp").evaluate("pane => pane.scrollTop = 0")
        page.locator("#structure").scroll_into_view_if_needed()
        page.locator("#explain button", has_text="C++").click()
        expect(page.locator("#cpp .error")).to_be_in_viewport()


def test_the_wheel_scrolls_the_page_over_the_graph_and_zooms_it_with_ctrl(report):
    page = report(GRAPH)
    canvas = page.locator("#graph > g")
    before = canvas.get_attribute("transform")
    page.locator("#graph").hover()
    start = scrolled(page)
    page.mouse.wheel(0, 60)
    page.wait_for_function(f"() => main.scrollTop > {start}")
    assert canvas.get_attribute("transform") == before
    page.keyboard.down("Control")
    page.mouse.wheel(0, 60)
    expect(canvas).not_to_have_attribute("transform", before)


@pytest.mark.parametrize("source", [EXAMPLES, SOFTMAX])
def test_page_down_scrolls_a_fresh_page(report, source):
    page = report(source)
    page.keyboard.press("PageDown")
    expect(page.locator("#verdict h2")).not_to_be_in_viewport()


def test_the_heads_of_the_columns_stay(report):
    page = report(EXAMPLES)
    page.locator("#kernels .name a").last.scroll_into_view_if_needed()
    expect(page.locator("#filter")).not_to_be_in_viewport()
    expect(page.locator("#kernels th").first).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize(("words", "name"), [("load_x.y", "load_x"), ("queue 2", "add")])
def test_search_finds_a_tensor_and_a_queue(report, words, name):
    page = report(GRAPH)
    select(page, words)
    expect_in_view(page, name)


def test_search_finds_a_queue_from_a_stage_that_has_none(report):
    page = report(ARGMAX)
    open_dump(page, "00000")
    select(page, "queue 0")
    expect(page.locator("#dump h2")).to_contain_text("AutoFuseAfterOptimize")
    expect_selected(page, "load_0")


@pytest.mark.parametrize("words", ["snippets.py:38", "w.to(torch.bool)"])
def test_search_finds_a_source_line(report, words):
    page = report(EXAMPLES)
    select(page, words)
    expect(page.locator("#chain .origin")).to_contain_text("return x * w.to(torch.bool)")


def test_search_finds_a_line_of_the_cpp(report):
    page = report(ARGMAX)
    select(page, "q0.FreeTensor")
    expect(page.locator("#cpp .selected")).to_contain_text("q0.FreeTensor")
    expect(page.locator("#cpp .selected")).to_be_in_viewport()
