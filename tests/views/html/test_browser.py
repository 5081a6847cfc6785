"""One kernel's page: its panes, and a node that is followed through its stages."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import ascir_dump
from ascir_dump.verification.expected import picture
from benchmarks.inputs import chain
from tests.small_graphs import graph, loaded, node, stored
from tests.support import EXAMPLES, GRAPH, Draft, run
from tests.views.html.leaks import data_of, texts_in
from tests.views.html.pages import BAD, SOFTMAX, expect_selected, open_dump, select


def test_it_opens_on_the_verdict_and_a_finding_leads_to_its_node(report):
    page = report(BAD)
    expect(page.locator("#verdict h2")).to_have_text("It computes wrong numbers: 1 fault. Rules: 1 error in 11 graphs.")
    page.locator("#tree a").first.click()
    page.keyboard.press("Escape")
    page.locator("#verdict a").last.click()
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
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")


def test_a_fault_of_verify_is_marked_with_its_values_and_its_cells(report):
    page = report(SOFTMAX)
    expect(page.locator("#verdict")).to_contain_text("out0[0, 0] is 0.3513, and should be 0.09812")
    expect(page.locator("#verdict figure .differs")).to_have_count(23)
    expect(page.locator("#tree [aria-current]")).to_contain_text("✗ 00009")
    expect_selected(page, "truediv_0_softmax")
    expect(page.locator("#graph .selected .badge")).to_have_text("✗")
    expect(report(SOFTMAX, "--no-verify").locator("#verdict")).not_to_contain_text("wrong numbers")


def test_with_a_log_the_candidates_are_those_of_tiling(report):
    page = report(SOFTMAX, "--log", SOFTMAX.with_name("4x8192.log"))
    expect(page.locator("#candidates .winner")).to_contain_text("S0G0C1")
    expect(page.locator("#candidates .winner .bar")).to_have_count(3)
    expect(page.locator("#candidates")).to_contain_text("uses 4 of 48 cores")
    expect(page.locator("#dump")).to_contain_text("z1t_size=688")


def test_a_node_is_followed_into_its_vector_func_and_its_body_and_back(report):
    page = report(SOFTMAX)
    open_dump(page, "00000")
    select(page, "graph0/mul_0")
    open_dump(page, "00012 AutoFuse")
    expect(page.locator("#explain .story")).to_contain_text("fused into")
    expect_selected(page, "VfNode_0")
    page.get_by_text("Open its body").click()
    expect_selected(page, "mul_0")
    expect(page.locator("#dump")).to_contain_text("inside the loops z0TB > z0Tb. output 0: buffer 1")
    page.locator("#dump a").click()
    expect_selected(page, "VfNode_0")


def test_a_node_that_a_stage_removed_leads_to_what_took_its_place(report):
    page = report(SOFTMAX)
    open_dump(page, "00000")
    select(page, "graph0/exp_0")
    open_dump(page, "00009")
    expect(page.locator("#explain .story")).to_contain_text("00004 AfterGraphPass: graph0/exp_0 removed; the Softmax")
    expect_selected(page, "truediv_0_softmax")
    open_dump(page, "00001")
    expect_selected(page, "exp_0")


def test_an_early_stage_says_which_sizes_were_set(report):
    page = report(EXAMPLES / "bias_gelu", "--set", "s0=64,s1=100")
    open_dump(page, "00001")
    expect(page.locator("#dump .sizes")).to_have_text("Numbers are at s0=64, s1=100")


def test_memory_is_hinted_at_and_says_what_sizes_each_queue(report):
    page = report(GRAPH)
    expect(page.locator("#to-memory")).to_be_in_viewport()
    page.locator("#to-memory").click()
    expect(page.locator("#memory h2")).to_be_in_viewport()
    expect(page.locator("#memory")).to_contain_text("queue 1 VECIN, 2 slots")
    expect(page.locator("#memory")).to_contain_text("sized by load_x.y")


def test_memory_scrolls_to_the_selected_node(report):
    page = report(Draft(json.loads(ascir_dump.to_json(ascir_dump.loads(chain(400))))), "--no-verify")
    select(page, "step_380")
    page.locator("#to-memory").click()
    expect(page.locator("#memory .selected")).to_be_in_viewport()


def luminance(colour):
    channels = [int(value) / 255 for value in re.findall(r"[0-9]+", colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_labels_of_the_graph_can_be_read(report, scheme):
    page = report(SOFTMAX)
    page.emulate_media(color_scheme=scheme)
    open_dump(page, "00000")
    labels = page.locator("#graph [data-node] text:not(.badge)").evaluate_all(
        """labels => labels.map(label => ({
            size: parseFloat(getComputedStyle(label).fontSize) * label.getScreenCTM().a,
            colours: [label, label.parentNode.querySelector("rect")].map(part => getComputedStyle(part).fill)}))"""
    )
    for label in labels:
        darker, lighter = sorted(map(luminance, label["colours"]))
        assert label["size"] >= 11 and (lighter + 0.05) / (darker + 0.05) >= 4.5
    assert len(labels) == 26


def test_the_zoom_and_the_open_change_list_last_and_the_graph_follows_the_window(report):
    page = report(SOFTMAX)
    canvas = page.locator("#graph > g")
    before = canvas.get_attribute("transform")
    page.set_viewport_size({"width": 1600, "height": 900})
    expect(canvas).not_to_have_attribute("transform", before)
    page.locator("#zoom-out").click()
    scale = canvas.get_attribute("transform").partition("scale")[2]
    page.locator("#dump summary").click()
    open_dump(page, "00004")
    expect(page.locator("#dump li").first).to_be_visible()
    assert canvas.get_attribute("transform").endswith(scale)


def test_no_pane_cuts_off_its_text_and_each_can_be_widened(report):
    page = report(SOFTMAX)
    for pane in ("#loops", "#structure", "#explain"):
        assert page.locator(pane).evaluate("pane => pane.scrollWidth <= pane.clientWidth")
        narrow = page.locator(pane).bounding_box()["width"]
        page.locator(f"{pane}-pane .widen").click()
        assert page.locator(pane).bounding_box()["width"] > 1.4 * narrow
        page.locator(f"{pane}-pane .widen").click()
    expect(page.locator("#tree a").first).to_have_attribute("href", "#dump=0&node=graph0%2Ftruediv_0_softmax")


def test_the_page_is_not_green_without_verify(report):
    expect(report(EXAMPLES / "row_sum").locator("#verdict")).to_have_class("partial")
    page = report(EXAMPLES / "row_sum", "--no-verify")
    expect(page.locator("#verdict")).to_have_class("warning")
    expect(page.locator("#verdict h2")).to_contain_text("The numbers were not checked")


def test_a_candidate_that_ran_and_is_wrong_is_not_green(report):
    page = report(SOFTMAX, "--log", SOFTMAX.with_name("4x8192.log"))
    expect(page.locator("#candidates .winner td").first).to_contain_text("✗ ran S0G0C1")
    expect(page.locator("#tree a", has_text="S0G0C1").first).to_contain_text("✗")
    assert page.locator("#tree .good, #candidates .good").count() == 0
    expect(page.locator("#verdict")).to_contain_text(
        "the logged tiles of S0G0C1 (z1t_size=688, z0z1Tb_size=1) are affected"
    )
    page = report(SOFTMAX, "--log", SOFTMAX.with_name("4096x1024.log"))
    expect(page.locator("#candidates .winner td").first).to_contain_text("✓ ran S0G0C0")


def test_a_wrong_cell_has_its_own_sizes_and_says_whether_the_real_tiles_meet_it(report):
    page = report(SOFTMAX, "--set", "s0=4,s1=24")
    expect(page.locator("#verdict pre")).to_contain_text("at s0=4, s1=24, z1t_size=7")
    expect(page.locator("#verdict")).to_contain_text("(z1t_size=24, z0z1Tb_size=1) are not affected")
    expect(page.locator("#candidates tr", has_text="S0G0C1")).to_contain_text("has a fault, but not at these tiles")


def test_a_faulty_node_keeps_its_mark_inside_a_vector_func(report):
    page = report(BAD)
    open_dump(page, "AutoFuseAfterOptimize")
    expect(page.locator("#graph [data-node]", has_text="VectorFunc").locator(".badge")).to_have_text("✗")
    expect(page.locator("#tree [aria-current]")).to_contain_text("✗")
    page.get_by_text("Open its body").click()
    expect(page.locator("#graph .selected .badge")).to_have_text("✗")


def test_a_node_is_followed_into_the_copy_that_a_stage_has_made(report):
    page = report(EXAMPLES / "concat_then_scale")
    open_dump(page, "00000")
    select(page, "mul_0")
    open_dump(page, "00011")
    expect(page.locator("#explain b")).to_contain_text("mul_0")
    expect(page.locator("#explain .story").first).to_contain_text("00005")


def test_a_node_that_is_made_from_many_counts_the_rest(report, tmp_path):
    steps = [node(f"step_{n}", "Abs", f"step_{n - 1}" if n else "x") for n in range(9)]
    for name, nodes in (
        ("00000_k_AutoFuseBeforeOptimize", steps),
        ("00001_k_AfterGraphPass", [node("one", "Relu", "x")]),
    ):
        last = nodes[-1]["name"]
        draft = graph({"z0": 4}, loaded("x"), *nodes, stored(last))
        draft.rename(f"{last}_store", "store")
        (tmp_path / f"ascgraph_{name}_0.txt").write_text(json.dumps(draft | {"name": "k"}))
    page = report(tmp_path, "--no-verify")
    open_dump(page, "00001")
    select(page, "one")
    open_dump(page, "00000")
    expect(page.locator("#explain .story")).to_contain_text("step_5 and 3 more")


def test_a_body_defines_each_value_before_it_is_used(report):
    page = report(SOFTMAX)
    bodies = page.locator("#tree a", has_text="VfSubgraph")
    for body in bodies.all():
        body.click()
        expect(body).to_have_attribute("aria-current", "true")
        numbers = [int(n) for n in re.findall(r"%([0-9]+) =", page.locator("#loops").inner_text())]
        assert numbers == list(range(1, len(numbers) + 1))
    assert bodies.count() > 1


def test_no_fault_is_hidden_below_the_verdicts_edge(report):
    draft = Draft.of()
    for name in ("add", "relu", "spread"):
        draft.node(name)["inputs"][0] = f"ghost_of_{name}"
    page = report(draft)
    assert page.locator("#verdict .fault").count() > 2
    assert page.locator("#verdict").evaluate("box => box.scrollHeight <= box.clientHeight")


def test_the_rows_of_memory_add_up_and_no_label_is_another_nodes_name(report):
    page = report(EXAMPLES / "bias_gelu")
    sizes = [int(re.sub("[^0-9]", "", text)) for text in page.locator("#memory .size").all_text_contents()]
    expect(page.locator("#memory h2")).to_contain_text(f"Memory: {sum(sizes):,} B")
    expect(page.locator("#candidates")).to_contain_text("4% on arch 2201")
    assert page.evaluate("shortened('graph0/broadcast_0', 7)") == "bro…t_0"


def test_the_picture_has_as_much_red_as_there_are_wrong_cells(report):
    page = report(BAD)
    differing, compared = map(int, re.findall(r"[0-9]+", page.locator("figcaption").inner_text().replace(",", ""))[1:])
    red, green = (
        page.locator(f"figure .{kind}").evaluate_all(
            "runs => runs.reduce((sum, run) => sum + run.width.baseVal.value, 0)"
        )
        for kind in ("differs", "agrees")
    )
    assert red / (red + green) == pytest.approx(differing / compared, abs=0.02)


@pytest.mark.parametrize("step", [1, 2, 7, 10**6])
def test_wrong_cells_that_are_spread_out_do_not_fill_the_picture_and_one_alone_shows(step):
    addresses = np.arange(300 * 200)
    signs = "".join(picture(addresses, addresses % step == 0, (300, 200)))
    assert signs[0] == "#" and signs.count("#") / len(signs) == pytest.approx(1 / step, abs=0.02)


def test_a_repeat_is_a_whole_number_of_trips(report):
    page = report(SOFTMAX, "--log", SOFTMAX.with_name("4096x1024.log"))
    open_dump(page, "00012 AutoFuse")
    select(page, "graph0/store_0")
    text = page.locator("#explain").inner_text()
    assert re.search(r"z0TB +46 ", text) and not re.search(r"[0-9]/[0-9]", text)


def test_backticks_become_code(report):
    page = report(EXAMPLES)
    assert "`" not in page.locator("body").inner_text()
    page.locator("#kernels .name a", has_text="argmax").click()
    expect(page.locator("#verdict a code").first).to_have_text("argmax_0")
    assert "`" not in page.locator("body").inner_text() and page.locator('[title*="`"]').count() == 0


def test_advice_names_only_options_of_report_or_else_their_command(report):
    texts = texts_in(data_of(report(EXAMPLES).content()))
    sentences = (re.sub(r'`[a-z-]+ [^`]*`|^ascir-dump .*|AUTOFUSE_DFX_FLAGS="[^"]*"', "", text) for text in texts)
    options = {option for sentence in sentences for option in re.findall(r"--[a-z-]+", sentence)}
    assert "--set" in options and options <= set(re.findall(r"--[a-z-]+", run("report", "--help").out))
    assert any("`verify --against FILE`" in text for text in texts)
