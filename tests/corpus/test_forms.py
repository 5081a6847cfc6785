import re

import pytest

import ascir_dump
from ascir_dump.readers.infer import with_buf_nums
from tests.corpus.data import FORMATS, finals, load
from tests.support import CORPUS, only, refusal, run

GM_LINES = r" *\.mem = GM.*\n"
SCRATCH = r"(?<=\{)id=[\d?]+|life_cycle=[-\d?]+"
# What each form does not record, as a pattern to take out of both sides.
UNRECORDED = {
    "plain.txt": GM_LINES,
    "builder.py": GM_LINES,
    "graph.pbtxt": r"reuse_id=\d+",
    "flat-9.0.txt": rf"{GM_LINES}|life_cycle=[-\d?]+|(?:(?<=Data\n)|(?<=Output\n)|(?<=Workspace\n)) {{8}}\.axis.*\n",
    "flat-8.5.txt": rf"{GM_LINES}|{SCRATCH}|# Buffers[\s\S]*",
}


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_each_form_gives_the_same_views_in_all_that_it_records(folder):
    reference = ascir_dump.render(load(folder / "verbose.txt"), verbose=True)
    for path in (path for path in folder.iterdir() if path.name != "verbose.txt"):
        got, wanted = (
            re.sub(UNRECORDED[path.name], "", text) for text in (ascir_dump.render(load(path), True), reference)
        )
        ports = (
            re.escape(got).replace(r"\#\?", r"#\d").replace(r"\[\?\]", r"\[\d\]")
            if path.stem.startswith("flat")
            else None
        )
        assert got == wanted or (ports and re.fullmatch(ports, wanted)), path
        assert ascir_dump.diff(load(path), load(folder / "verbose.txt")) == [], path


def test_a_derived_buf_num_is_never_wrong():
    derived = 0
    for path, _ in finals():
        blanked = ascir_dump.loads(re.sub(r"buf_num=\d", "buf_num=?", path.read_text(encoding="utf-8")))
        for ours, theirs in zip(with_buf_nums(blanked).nodes, load(path).nodes, strict=True):
            for y, real in zip(ours.outputs, theirs.outputs, strict=True):
                assert not (y.mem and y.mem.queue) or y.mem.queue.buf_num in (None, real.mem.queue.buf_num), path
                derived += bool(y.mem and y.mem.queue and y.mem.queue.buf_num)
    assert derived > 1500


def test_every_embedded_file_opens():
    counts = {path.name: len(ascir_dump.load_all(path)) for path in (CORPUS / "embedded").iterdir()}
    assert counts == {"envelope.json": 1, "ge_graph.txt": 1, "one_node.txt": 1, "onnx_two_graphs.pbtxt": 2}


def test_the_inductors_script_agrees_with_the_first_dump():
    folder = CORPUS / "folders" / "inductor"
    assert run(folder / "asc_graph.py").out == run(only(folder, "**/ascgraph_00000_*")).out


def test_the_neighbours_name_the_file_to_open():
    for pattern in ("**/ge_onnx_*", "**/api_param_*"):
        for path in (CORPUS / "folders").glob(pattern):
            assert "ascgraph_" in refusal(path)
