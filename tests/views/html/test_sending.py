"""What a page gives away: no folder of the machine, and with --anonymize nothing that names the model."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from ascir_dump.views.html.paths import without_folders
from tests.support import EXAMPLES, GRAPH, Draft, copied, only, run
from tests.views.html.leaks import data_of, leaks, whole_text
from tests.views.html.pages import ARGMAX, SOFTMAX, WRONG_SCRIPT, expect_selected, open_dump


def test_a_report_names_no_folder_of_the_machine(tmp_path):
    folder = shutil.copytree(EXAMPLES / "wrap_bytes" / "bad", tmp_path / "secret_project")
    page = run("report", folder, "-o", "-").out
    assert "as_unsigned" in page and "secret_project" not in page


@pytest.mark.parametrize("relative", [False, True])
def test_nor_do_its_notes_about_logs_and_profiles(tmp_path, monkeypatch, relative):
    folder = shutil.copytree(EXAMPLES / "slow", tmp_path / "secret_project")
    shutil.copytree(EXAMPLES / "failed", folder / "failed")
    log = folder / "plog.txt"
    log.write_text(log.read_text().replace("ub_size is 95776", "ub_size is 5"))
    monkeypatch.chdir(tmp_path)
    page = run("report", folder.name if relative else folder, "-o", "-").out
    assert "a log is not used" in page and "secret_project" not in page


def test_nor_do_its_source_lines_its_cpp_and_its_log_lines(report, tmp_path):
    model = tmp_path / "model"
    edits = {
        only(copied("argmax", model / "a"), "*.cpp"): "q0.FreeTensor(q0_buf);",
        copied("failed", model / "b") / "plog.log": "Unknown npu arch: 2201",
        shutil.copytree(WRONG_SCRIPT, model / "c") / "fx_graph_transformed.py": "x * w.to(torch.bool)",
    }
    for number, (file, text) in enumerate(edits.items()):
        file.write_text(file.read_text().replace(text, f"{text} // /home/alice/work/file{number}.txt"))
    page = report(model)
    text = whole_text(page.content())
    assert "alice" not in text and all(f"…/file{number}.txt" in text for number in range(3))
    page.locator("#kernels .name a", has_text="argmax").click()
    expect(page.locator("#cpp")).to_contain_text("// …/file0.txt")


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ('File "/home/alice/my model/train.py", line 3', 'File "…/train.py", line 3'),
        ("clang -I/home/alice/include --output=/tmp/alice/k.so", "clang -I… --output=…/k.so"),
        ("/home/alice/k.cpp:54: error", "…/k.cpp:54: error"),
        ("no space in /home/alice", "no space in …"),
        ("see file:///home/alice/a.html", "see file://…/a.html"),
        ("cannot op…me/alice/work/a.py", "cannot op…/a.py"),
        ("x = a /n/2 + (b)/c/d; /* a/b */ // c/d/e", None),
        ("it lies under ~/ascend/log/debug/plog, or DIR/autofuse_compile_debug/", None),
    ],
)
def test_a_path_is_cut_and_a_division_is_not(text, cut):
    assert without_folders(text) == (cut or text)


def test_a_node_whose_name_looks_like_a_path_keeps_it(report):
    draft = Draft.of()
    draft.rename("add", "/encoder/layer.0/Add")
    draft.node("/encoder/layer.0/Add")["inputs"][0] = "ghost"
    page = report(draft)
    expect(page.locator("#verdict a").first).to_contain_text("/encoder/layer.0/Add")
    expect_selected(page, "/encoder/layer.0/Add")


def test_writing_says_what_the_page_holds():
    assert re.search(r"source lines, .*C\+\+ and log lines.*--anonymize", run("report", GRAPH, "-o", "-").err)
    assert "still holds your kernels' ops, shapes" in run("report", GRAPH, "--anonymize", "-o", "-").err


def test_an_anonymized_page_has_no_name_and_no_line_of_the_examples():
    assert leaks(EXAMPLES) == []


@pytest.mark.parametrize("name", ["Zebra", "Zebra_" * 12 + "Yak"], ids=["short", "cut by the compiler"])
def test_nor_any_part_of_a_name_of_a_kernel_a_node_an_axis_or_a_size(tmp_path, name):
    def secret(text):
        text = re.sub(r"graph0_hint(?=_0)", name[:60], text).replace("graph0_hint", name)
        text = text.replace("graph0/", "Zebra/yak_in_a_long_name_")
        return text.replace("z1", "yak").replace("s0", "zebras")

    (folder := tmp_path / "Zebra").mkdir()
    for file in SOFTMAX.glob("ascgraph_*"):
        (folder / secret(file.name)).write_text(secret(file.read_text()))
    plain, hidden = (
        run("report", folder, "--set", "zebras=4,s1=24", *more, "-o", "-").out for more in ([], ["--anonymize"])
    )
    assert "normalises each tile of yak" in plain and "normalises each tile of z" in hidden
    assert re.findall(r".{0,40}(?:zebra|yak).{0,40}", whole_text(hidden), re.IGNORECASE) == []


def test_nor_the_name_that_a_log_has_for_the_kernel():
    plain, hidden = (run("report", SOFTMAX.parent, *more, "-o", "-").out for more in ([], ["--anonymize"]))
    assert "softmax_rows" in plain and "softmax_rows" not in hidden


def test_nor_a_tile_that_only_the_cpp_has(tmp_path):
    (folder := tmp_path / "k").mkdir()
    for file in [*ARGMAX.glob("ascgraph_00000*"), *ARGMAX.glob("*.cpp"), *ARGMAX.glob("*.h")]:
        (folder / file.name).write_text(file.read_text().replace("z1", "yak"))
    plain, hidden = (run("report", folder, *more, "-o", "-").out for more in ([], ["--anonymize"]))
    assert "yakt_size=" in plain and "yak" not in hidden


def test_nor_an_unknown_op_a_text_or_a_file_that_cannot_be_read(tmp_path):
    draft = Draft.of()
    draft.node("relu").update(op="ZebraOp", attrs={"zebra_key": "zebra text"})
    draft.node("add")["inputs"][0] = "zebra ghost"
    draft.y("spread")["dtype"] = "zebra16"
    draft.rename("load_x", "error")
    (broken := tmp_path / "zebra.json").write_text('{"format": 1, "nodes": zebra}')
    page = run("report", "-", broken, "--anonymize", "-o", "-", stdin=draft).out
    assert re.findall(r".{0,40}zebra.{0,40}", whole_text(page), re.IGNORECASE) == []
    [model, _] = data_of(page)
    assert model["unreadable"] and model["kernels"][0]["faults"][0]["severity"] == "error"


def test_an_anonymized_page_has_the_same_verdicts_and_figures(report):
    fields = ("tone", "numbers", "counts", "time", "rateText", "cores", "nodes", "ub", "arch")
    plain, hidden = (data_of(report(EXAMPLES, *more).content())[0] for more in ([], ["--anonymize"]))
    assert [plain[field] for field in ("headline", "links")] == [hidden[field] for field in ("headline", "links")]
    for own, other in zip(plain["kernels"], hidden["kernels"], strict=True):
        assert [own[field] for field in fields] == [other[field] for field in fields]
        assert [fault["title"] for fault in own["faults"]] == [fault["title"] for fault in other["faults"]]


def test_an_anonymized_fault_still_leads_to_its_node_through_the_stages(report):
    page = report(SOFTMAX, "--anonymize")
    assert page.title() == "kernel0 · ascir-dump"
    expect(page.locator("#verdict a")).to_contain_text("softmax_0 normalises each tile of z1 alone")
    expect_selected(page, "softmax_0")
    expect(page.locator("#verdict .help")).to_have_count(0)
    open_dump(page, "00001")
    expect(page.locator("#explain .story")).to_contain_text("softmax_0 is made from")
    page = report(ARGMAX, "--anonymize")
    expect(page.locator("#listings")).to_be_hidden()
    expect_selected(page, "argmax_0")
