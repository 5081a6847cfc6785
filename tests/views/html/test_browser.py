"""The report in headless Chromium. Every test also demands no console error and no request."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import EXAMPLES, GRAPH, Draft, run

BAD = EXAMPLES / "wrap_bytes" / "bad"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def report(browser, tmp_path):
    page = browser.new_page(viewport={"width": 1500, "height": 900})
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or trouble.append(request.url))

    def open_report(source, *args):
        path, stdin = ("-", source) if isinstance(source, dict) else (source, None)
        assert run("report", path, *args, "-o", tmp_path / "r.html", stdin=stdin).status == 0
        page.goto((tmp_path / "r.html").as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


def expect_selected(page, name):
    for view in ("#graph", "#loops", "#structure"):
        expect(page.locator(f"{view} .selected").last).to_contain_text(name)
    expect(page.locator("#explain b")).to_contain_text(name)


def test_it_opens_on_the_verdict_and_a_finding_leads_to_its_node(report):
    page = report(BAD)
    expect(page.locator("#verdict h2")).to_have_text("1 error in 11 graphs.")
    page.locator("#tree a").first.click()
    page.keyboard.press("Escape")
    page.locator("#verdict a").click()
    expect(page.locator("#dump h2")).to_contain_text("AfterDtypeConsistency")
    expect_selected(page, "as_unsigned")
    expect(page.locator("#graph .selected .badge")).to_have_text("✗")
    expect(page.locator("#graph [data-node]", has_text="cast_to").locator(".badge")).to_have_text("+")


@pytest.mark.parametrize("view", ["#graph", "#loops", "#structure", "#memory"])
def test_selecting_a_node_anywhere_selects_it_everywhere(report, view):
    page = report(GRAPH, "--set", "z0t_size=64")
    page.locator(f'{view} [data-node="5"]').click()
    expect_selected(page, "add")
    expect(page.locator("#explain")).to_contain_text("26,624 B")


def test_the_selection_stays_across_stages_and_in_the_url(report):
    page = report(EXAMPLES / "bias_gelu")
    page.keyboard.press("/")
    page.keyboard.type("gelu_0")
    page.keyboard.press("Enter")
    expect_selected(page, "gelu_0")
    page.keyboard.press("k")
    expect(page.locator("#dump h2")).to_contain_text("B0Y0_AfterDoTiling")
    page.reload()
    expect(page.locator("#dump h2")).to_contain_text("B0Y0_AfterDoTiling")
    expect_selected(page, "gelu_0")
    page.keyboard.press("j")
    page.keyboard.press("n")
    expect_selected(page, "cast_1")


def test_memory_says_at_which_sizes_it_is(report):
    expect(report(GRAPH).locator("#memory h2")).to_have_text("Memory: 10,688 B at the smallest tile (z0t_size = 1)")


def test_the_candidates_stand_side_by_side(report):
    page = report(EXAMPLES / "bias_gelu")
    expect(page.locator("#candidates a")).to_have_count(4)
    page.locator("#candidates a").last.click()
    expect(page.locator("#dump h2")).to_contain_text("inline")


def test_a_hostile_name_stays_text(report):
    name = "</script><img src=x onerror=alert(1)>"
    draft = Draft.of()
    draft.rename("add", name)
    draft["name"] = name
    draft.node("relu")["op"] = "Tanh"
    page = report(draft)
    page.locator('#loops [data-node="5"]').click()
    expect_selected(page, name)
    expect(page.locator("#verdict")).to_contain_text(name)
    assert page.locator("img").count() == 0 and name in page.title()


def test_cycles_and_dangling_inputs_still_draw(report):
    draft = Draft.of()
    draft.node("add")["inputs"] = ["add", "ghost"]
    draft.node("spread")["inputs"] = ["relu"]
    page = report(draft)
    expect(page.locator("#graph [data-node]")).to_have_count(9)
    expect(page.locator("#graph")).to_contain_text("ghost is missing")


def test_a_graph_with_no_nodes(report):
    expect(report(Draft(format=1, name="empty", nodes=[])).locator("#dump h2")).to_contain_text("empty")


def test_pan_zoom_and_theme(report):
    page = report(GRAPH)
    canvas, seen = page.locator("#graph > g"), set()
    area = page.locator("#graph").bounding_box()
    page.mouse.move(area["x"] + 10, area["y"] + 10)
    for act in (
        page.mouse.down,
        lambda: (page.mouse.move(area["x"] + 90, area["y"] + 60), page.mouse.up()),
        page.locator("#zoom-in").click,
        lambda: page.locator("#graph").press("ArrowLeft"),
    ):
        act()
        seen.add(canvas.get_attribute("transform"))
    assert len(seen) == 4
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    page.locator("#theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
