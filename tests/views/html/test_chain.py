"""The chain of a kernel in the page, with the loop IR and the C++ at its ends."""

import pytest
from playwright.sync_api import expect

from tests.pytorch_folders import edited
from tests.support import EXAMPLES, copied, only, run
from tests.views.html.pages import ARGMAX, BAD, SOFTMAX, WRONG_SCRIPT, expect_selected, open_dump, select

SOUND_SCRIPTS = WRONG_SCRIPT.with_name("model__0_inference_0.0")


@pytest.mark.parametrize(
    ("arguments", "states"),
    [
        ([WRONG_SCRIPT], ["wrong", "inherits the fault", "not here", "not here"]),
        ([SOUND_SCRIPTS, "--kernel", "sqrt"], ["agrees", "agrees", "not here", "not here"]),
        ([BAD], ["not here", "not here", "wrong", "not here"]),
        ([EXAMPLES / "argmax"], ["not here", "not here", "agrees", "wrong"]),
        ([EXAMPLES / "argmax", "--no-verify"], ["not here", "not here", "not judged", "not judged"]),
        ([EXAMPLES / "rms_norm_kernel"], ["agrees", "not here", "not here", "agrees"]),
    ],
)
def test_each_link_has_its_state(report, arguments, states):
    assert [text[2:].strip() for text in report(*arguments).locator("#chain .tone").all_text_contents()] == states


def test_an_absent_link_says_how_to_get_it(report):
    link = report(WRONG_SCRIPT).locator("#chain li", has_text="stages")
    link.get_by_text("How to get it").click()
    assert "--codegen_compile_debug=true" in link.inner_text()


def test_a_fault_of_the_front_end_shows_the_users_line_and_the_step_of_the_loop_ir(report):
    page = report(WRONG_SCRIPT)
    expect(page.locator("#chain .origin")).to_contain_text("snippets.py:38  return x * w.to(torch.bool)")
    expect_selected(page, "cast")
    expect(page.locator("#loop-ir .selected").first).to_contain_text("ops.to_dtype(load_1, torch.bool")
    page.locator("#loop-ir div", has_text="mul = ops.mul").click()
    expect_selected(page, "mul")
    expect(page.locator("#explain")).to_contain_text("mul = ops.mul(load, to_dtype_1)")
    line = int(page.locator("#loop-ir .selected").get_attribute("data-line"))
    assert "ops.mul" in only(WRONG_SCRIPT, "*/asc_graph.py").read_text().split("\n")[line - 1]


def test_a_fault_of_the_kernel_opens_at_its_line(report):
    page = report(EXAMPLES / "argmax")
    fault = page.locator("#cpp .error")
    expect(fault).to_be_in_viewport()
    text = only(EXAMPLES / "argmax", "*.cpp").read_text().split("\n")[int(fault.get_attribute("data-line")) - 1]
    assert "UpdateMaxIndexAndValue" in text and fault.inner_text().startswith(text)
    open_dump(page, "S1G0C0")
    expect(page.locator("#cpp-candidate")).to_have_value("S1G0C0")
    expect(fault).to_have_count(0)
    page.locator("#verdict a").click()
    expect(fault).to_be_in_viewport()


def test_a_node_of_the_first_stage_is_shown_in_the_cpp(report):
    page = report(EXAMPLES / "argmax")
    open_dump(page, "00000")
    select(page, "load_0")
    expect(page.locator("#cpp .selected")).to_have_count(1)
    expect(page.locator("#cpp .selected")).to_contain_text("DataCopyPad")
    page.locator("#cpp [data-owner=store_0]").click()
    expect_selected(page, "store_0")


def test_cpp_and_source_lines_stay_text(report, tmp_path):
    markup = "</script><img src=x onerror=alert(1)>"
    code = only(copied("argmax", tmp_path / "argmax"), "*.cpp")
    code.write_text(code.read_text().replace("q0.FreeTensor(q0_buf);", f"q0.FreeTensor(q0_buf); // {markup}"))
    page = report(code.parent)
    expect(page.locator("#cpp")).to_contain_text(markup)
    assert page.locator("img").count() == 0
    page = report(edited(WRONG_SCRIPT, tmp_path, "fx_graph_transformed.py", ("code: return x", f"code: {markup}")))
    expect(page.locator("#chain")).to_contain_text(markup)
    assert page.locator("img").count() == 0


def test_the_cpp_of_a_wrong_script_inherits_the_fault(report, tmp_path):
    script = only(copied("rms_norm_kernel", tmp_path / "k"), "**/asc_graph.py")
    script.write_text(script.read_text().replace("ops.rsqrt(", "ops.sqrt("))
    page = report(tmp_path / "k")
    expect(page.locator("#chain li.error").last).to_contain_text("the C++ ✗ inherits the fault")


@pytest.mark.parametrize(
    ("source", "title", "dump", "name"),
    [
        (SOFTMAX, "stages", "00009", "truediv_0_softmax"),
        (ARGMAX, "C++", "00009", "argmax_0"),
        (WRONG_SCRIPT, "PyTorch's graph", "asc_graph.py", "cast"),
    ],
)
def test_a_link_that_is_wrong_opens_its_fault(report, source, title, dump, name):
    page = report(source)
    page.keyboard.press("Escape")
    page.keyboard.press("k")
    page.locator("#chain a", has_text=title).click()
    expect(page.locator("#dump h2")).to_contain_text(dump)
    expect_selected(page, name)
    expect(page.locator("#explain .error").first).to_be_in_viewport()
    expect(page.locator("#verdict .marked")).to_have_count(1)


def test_the_banner_and_each_row_say_what_was_not_checked(report):
    page = report(SOUND_SCRIPTS)
    expect(page.locator("#verdict")).to_have_class("partial")
    summary = " ".join(run(SOUND_SCRIPTS).out.split())
    for sentence in page.locator("#verdict h2").inner_text().split(". "):
        assert sentence in summary
    links = [" ".join(text.split()) for text in page.locator("#verdict .links li").all_inner_texts()]
    assert links == [
        "PyTorch's graph ✓ 2 agree",
        "its calls ✓ 2 agree",
        "the compiler's stages – not here",
        "the C++ – not here",
    ]
    expect(page.locator("#kernels .links")).to_contain_text(["the C++ – not here"] * 2)
