"""Files as people save and paste them, files that are damaged, and the limits."""

import pytest

from ascir_dump import limits
from tests.support import FORMS, GRAPH, Draft, refusal, run

SAMPLES = [*sorted(FORMS.iterdir()), GRAPH]
VERBOSE = (FORMS / "verbose.txt").read_text(encoding="utf-8")

HABITS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no final newline": lambda text: text.rstrip(),
    "indented": lambda text: "".join(f"    {line}" for line in text.splitlines(keepends=True)),
    "in a log": lambda text: (
        f"[INFO] GE(12,python): start {{1}}\nuser@host:~$ cat it\n{text}\n[INFO] done\nuser@host:~$ "
    ),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_it_reads_as_the_clean_file_does(path, habit):
    saved = HABITS[habit](path.read_text(encoding="utf-8")).encode()
    assert run("-v", "-", stdin=saved).out == run("-v", path).out != ""


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_concatenated_files(path):
    once = run("-v", path).out
    assert run("-v", "-", stdin=("\ufeff" + path.read_text(encoding="utf-8")) * 2).out == f"{once}\n{once}"


def test_view_2_alone():
    body = run("-v", "--view", "structure", FORMS / "verbose.txt").out
    assert run("-v", "--as-compiler", "-", stdin=body).out == VERBOSE + "\n"


@pytest.mark.parametrize(
    "name", ["加法", "a b", "a, b", "a.y, b", "x.y[1]", ", a", "a : ascir.ops.Abs", "nil", ".axis = {"]
)
def test_odd_node_names(name):
    draft = Draft.of()
    draft.rename("load_x", name)
    assert run("convert", "-", stdin=draft.text).out == run("convert", "-", stdin=draft).out


@pytest.mark.parametrize("name", ["轴", "a b", "a, b", "a:b", "a(1)"])
def test_odd_axis_names(name):
    text = GRAPH.read_text().replace('"z1"', f'"{name}"')
    assert run("convert", "-", stdin=run("-v", "-", stdin=text).out).out == run("convert", "-", stdin=text).out


def test_a_dump_cut_anywhere_inside_view_2_is_refused():
    start, end = VERBOSE.index("VIEW 2"), VERBOSE.index("\n---", VERBOSE.index("Nodes:"))
    for cut in [*range(start, end, 37), end]:
        assert refusal("-", stdin=VERBOSE[:cut]).startswith("error: <stdin>:")
    assert "cut off" in refusal("-", stdin=VERBOSE[: VERBOSE.index("  [5]")] + VERBOSE)
    assert "cut off" in refusal("-", stdin=VERBOSE + VERBOSE[:600])


@pytest.mark.parametrize("form", ["flat-9.0.txt", "flat-8.5.txt", "graph.pbtxt", "builder.py", "onnx_two_graphs.pbtxt"])
def test_the_other_forms_cut_short_are_refused(form):
    lines = (FORMS / form).read_text().splitlines(keepends=True)
    for kept in range(7, len(lines) * 8 // 10, 3):
        assert "<stdin>" in refusal("-", stdin="".join(lines[:kept]))


def test_a_stray_line_does_not_cost_the_rest_of_the_nodes():
    said = refusal("-", stdin=VERBOSE.replace("  [5] ", "[WARNING] disk is full\n  [5] ", 1))
    assert "found '[WARNING] disk is full'" in said


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (VERBOSE.encode("utf-16"), "UTF-16"),
        (bytes(range(256)), "binary"),
        ("Graph: 加法\nSizes:\n".encode("gbk"), "not UTF-8"),
        (VERBOSE.replace("\n", "\n> ").encode(), "start with a prefix"),
        (b"Dear diary,\n", "holds no ASCIR graph"),
    ],
    ids=range(6),
)
def test_an_unusable_file_is_named_with_the_cause(content, cause, tmp_path):
    path = tmp_path / "it.txt"
    path.write_bytes(content)
    said = refusal(path)
    assert str(path) in said and cause in said


def test_a_missing_file(tmp_path):
    assert "No such file" in refusal(tmp_path / "none.txt")


def test_a_file_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    assert "larger than the limit" in refusal(GRAPH)


@pytest.mark.parametrize(("parents", "limit"), [(1, "deeper"), (2, "limit")])
def test_an_unbounded_axis_tree(parents, limit):
    draft = Draft.of()
    for _ in range(70):
        above = [axis["name"] for axis in draft["axes"][-parents:]]
        draft["axes"].append({"name": f"a{len(draft['axes'])}", "size": 2, "type": "merged", "from": above})
    assert limit in refusal("-", stdin=draft)


def test_a_script_that_would_never_end():
    assert "limit" in refusal("-", stdin='import ascir\ng = ascir.HintGraph("g")\na = [1]\n' + "a = [a, a]\n" * 60)
