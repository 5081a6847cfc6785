"""A model's table, and the ways between it and its kernels."""

import re
import shlex

import pytest
from playwright.sync_api import expect

from tests.pytorch_folders import ADAM
from tests.support import EXAMPLES, copied, run
from tests.views.html.pages import column, expect_selected, heads, select


def sort_by(page, title):
    page.locator("#kernels th button", has_text=title).click()


def test_a_model_opens_on_its_table_with_the_failing_kernels_first(report):
    page = report(EXAMPLES)
    names = page.locator("#kernels .name a")
    expect(names.first).to_contain_text("✗")
    assert names.count() > 20
    page.locator("#kernels th button", has_text="Kernel").click()
    expect(names.first).to_have_text("✗ argmax_dyn")
    page.locator("#filter").fill("gather")
    expect(names).to_have_text(["embedding_scale"])
    names.click()
    expect(page.locator("#tree h2")).to_have_text("embedding_scale")
    page.locator("#switch").select_option(label="row_sum")
    expect(page.locator("#tree h2")).to_have_text("row_sum")


def test_past_the_size_budget_only_kernels_with_findings_keep_their_dumps(report, tmp_path, monkeypatch):
    for name in ("bias_gelu", "row_sum", "softmax"):
        copied(name, tmp_path / "model" / name)
    monkeypatch.setattr("ascir_dump.documents.report.DUMP_BYTES", 1)
    page = report(tmp_path / "model")
    expect(page.locator("#verdict")).to_contain_text("The dumps of 1 kernel with no findings are left out")
    expect(page.locator("#kernels .name", has_text="left out")).to_contain_text("row_sum")
    page.locator("#kernels .name a").first.click()
    expect_selected(page, "truediv_0_softmax")


def test_search_counts_its_matches_names_their_kernels_and_stays_in_the_dump(report, tmp_path):
    for name in ("bias_gelu", "row_sum", "square_transpose"):
        copied(name, tmp_path / "model" / name)
    page = report(tmp_path / "model")
    select(page, "row_sum")
    expect(page.locator("#dump h2")).to_contain_text("S0G0C0")
    page.locator("#search").fill("load_0")
    expect(page.locator("#matches li").first).to_have_text(f"{page.locator('#matches a').count()} matches")
    for kernel in ("bias_gelu", "row_sum", "square_transpose"):
        expect(page.locator("#matches a", has_text=f"load_0 Load in {kernel}")).to_have_count(1)
    page.keyboard.press("Enter")
    expect_selected(page, "load_0")
    expect(page.locator("#dump h2")).to_contain_text("S0G0C0")


def test_a_column_that_is_empty_is_left_out(report):
    page = report(EXAMPLES / "pytorch")
    assert {"Source", "Graph"} <= set(heads(page)) and not {"Candidates", "Least UB", "Workspace"} & set(heads(page))
    assert column(page, "Graph") == ["inference"] * 3 and column(page, "Source")[0] == "snippets.py:38"
    assert "Source" not in heads(report(EXAMPLES / "wrap_bytes"))


@pytest.mark.parametrize("words", ["wrong", "value-changing-cast", "as_unsigned bad", "ERROR"])
def test_the_filter_finds_a_verdict_a_rule_and_a_node(report, words):
    page = report(EXAMPLES / "wrap_bytes")
    page.locator("#filter").fill(words)
    expect(page.locator("#kernels .name a")).to_have_text(["✗ wrap_bytes"])


def test_rule_findings_sort_by_what_they_show(report):
    page = report(EXAMPLES)
    sort_by(page, "Rule findings")
    shown = column(page, "Rule findings")
    assert "error" in shown[0] and set(shown[shown.index("0") :]) == {"0"}
    sort_by(page, "Rule findings")
    assert column(page, "Rule findings")[0] == "0"


def test_kernels_of_one_name_are_told_apart(report):
    page = report(EXAMPLES / "wrap_bytes")
    expect(page.locator("#switch option")).to_have_text(["All kernels", "✗ wrap_bytes (bad)", "wrap_bytes (good)"])
    expect(page.locator("#kernels .name").last).to_contain_text("in good")


def test_the_order_the_filter_and_the_scroll_position_last(report):
    page = report(EXAMPLES)
    sort_by(page, "Nodes")
    page.locator("#filter").fill("f32")
    before = column(page, "Kernel")
    page.reload()
    assert column(page, "Kernel") == before and page.locator("#filter").input_value() == "f32"
    for back in (page.go_back, page.locator("#back").click):
        page.locator("#kernels .name a").last.scroll_into_view_if_needed()
        scroll = page.locator("main").evaluate("main => main.scrollTop")
        page.locator("#kernels .name a").last.click()
        expect(page.locator("#overview")).to_be_hidden()
        back()
        expect(page.locator("#overview")).to_be_visible()
        assert page.locator("main").evaluate("main => main.scrollTop") == scroll > 0
        assert column(page, "Kernel") == before


def test_the_keyboard_keeps_its_focus(report):
    page = report(EXAMPLES / "wrap_bytes")
    head = page.locator("#kernels th button", has_text="Nodes")
    head.press("Enter")
    expect(head).to_be_focused()
    page.locator("#switch").press("ArrowDown")
    expect(page.locator("#tree h2")).to_have_text("wrap_bytes (bad)")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#tree h2")).to_have_text("wrap_bytes (good)")


def test_zoom_and_search_do_not_carry_over_to_the_next_kernel(report):
    page = report(EXAMPLES / "wrap_bytes")
    page.locator("#switch").select_option(index=2)
    expect(page.locator("#tree h2")).to_contain_text("good")
    fresh = re.compile(re.escape(page.locator("#graph > g").get_attribute("transform").partition(" scale")[2]))
    page.locator("#switch").select_option(index=1)
    page.locator("#zoom-out").click()
    page.locator("#search").fill("mag")
    page.locator("#switch").select_option(index=2)
    expect(page.locator("#graph > g")).to_have_attribute("transform", fresh)
    assert page.locator("#search").input_value() == "" and page.locator("#matches a").count() == 0


def test_each_help_command_works_in_the_models_folder(report, monkeypatch):
    page = report(EXAMPLES)
    monkeypatch.chdir(EXAMPLES)
    statuses = {}
    wrong = page.locator("#kernels .name a", has_text="✗", has_not_text="rotary_cos")  # which does not compile
    for link in wrong.evaluate_all("links => links.map(link => link.href)"):
        page.goto(link)
        page.reload()
        for command in page.locator("#verdict .command").all_inner_texts():
            statuses.setdefault(shlex.split(command)[1], set()).add(run(*shlex.split(command)[1:]).status)
    assert statuses == {"run": {1}, "convert": {0}, "explain": {0}}


def test_the_kernel_that_wastes_most_is_two_clicks_away(report):
    page = report(EXAMPLES / "slow")
    sort_by(page, "Kernel")
    sort_by(page, "Kernel")
    assert column(page, "Kernel")[0] != "dequantize_wide"
    sort_by(page, "Wastes")
    assert [column(page, title)[0] for title in ("Winner", "Cores")] == ["S0G0C1", "2 of 48"]
    page.locator("#kernels .name a").first.click()
    expect(page.locator("#tree h2")).to_have_text("dequantize_wide")
    expect(page.locator("#candidates .winner")).to_contain_text("uses 2 of 48 cores")


def test_times_are_those_of_list_and_sort_as_numbers(report):
    page = report(EXAMPLES / "slow")
    times = [own["measured"]["total_us"] for own in run("list", EXAMPLES / "slow", "--json").json["kernels"]]
    for order in (sorted(times, reverse=True), sorted(times)):
        sort_by(page, "Measured time")
        assert [float(text.split()[0].replace(",", "")) for text in column(page, "Measured time")] == order
    expect(page.locator("#profile")).to_contain_text("21.2%  not in fused kernels")


def test_a_failed_compile_has_its_row_and_its_explanation(report):
    page = report(EXAMPLES / "failed", EXAMPLES / "row_sum")
    expect(page.locator("#kernels .below").first).to_contain_text("compile failed: the compiler refused its input")
    page.locator("#kernels .name a").first.click()
    expect(page.locator("#verdict")).to_contain_text("plog.log:1: Unknown npu arch: 2201")
    expect(page.locator("#chain .error")).to_contain_text("PyTorch's graph")
    expect_selected(page, "cos")


def test_so_has_one_of_which_there_is_only_the_log(report, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    (log := tmp_path / "plog.log").write_text(
        (EXAMPLES / "failed" / "plog.log").read_text().replace("2201", f"2201{markup}")
    )
    page = report(log)
    expect(page.locator("#verdict")).to_contain_text("its graph is not here")
    expect(page.locator("#verdict")).to_contain_text(markup)
    assert page.locator("img").count() == 0


def test_a_waste_counts_by_its_size_and_by_its_kernels_time(report, tmp_path):
    """100 us with a sixth of the cores idle lose less than 50 us with nearly all idle."""
    rows = (
        f"{script.parent.name},{figures}\n"
        for script, figures in zip(ADAM.glob("*/asc_graph.py"), ("100,40", "50,2"), strict=True)
    )
    (table := tmp_path / "op_summary.csv").write_text("Op Name,Task Duration(us),Block Dim\n" + "".join(rows))
    page = report(ADAM, table, "--cores", 48)
    assert column(page, "Cores") == ["40 of 48", "2 of 48"]
    sort_by(page, "Wastes")
    assert column(page, "Cores") == ["2 of 48", "40 of 48"]
