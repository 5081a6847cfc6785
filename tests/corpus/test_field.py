"""Inputs from the field, each with the exit status and the words that it must give."""

import json
import shutil

import pytest

from tests.documents.test_report import assert_as_the_commands
from tests.support import CORPUS, run

TOPICS = {
    "field": ["verdicts", "scripts", "failed", "time"],
    "cases": ["files", "accounting", "models", "failures", "summary"],
}
ENTRIES = [
    pytest.param(CORPUS / folder, entry, id=entry["file"])
    for folder, topics in TOPICS.items()
    if CORPUS.is_dir()
    for entry in json.loads((CORPUS / folder / "index.json").read_text())
    if entry["topic"] in topics
]


@pytest.mark.parametrize(("folder", "entry"), ENTRIES)
def test_each_entry_holds(folder, entry, tmp_path):
    source, copy = folder / entry["file"], tmp_path / entry["file"]
    copy.parent.mkdir(exist_ok=True)
    shutil.copytree(source, copy, copy_function=shutil.copyfile) if source.is_dir() else shutil.copyfile(source, copy)
    result = run(*(arg.replace("FILE", str(copy)) for arg in entry["args"]))
    assert result.status in (entry["exit"] if isinstance(entry["exit"], list) else [entry["exit"]]), result
    assert [text for text in entry["stdout_has"] if text not in result.out] == []
    assert [text for text in entry["stdout_lacks"] if text in result.out] == []


def test_the_page_finds_what_check_does_in_a_later_launch(tmp_path):
    folder = CORPUS / "tiling" / "masked_softmax-2201"
    (log := tmp_path / "log").write_text("".join(path.read_text() for path in sorted(folder.glob("*.log"))))
    [row] = assert_as_the_commands(folder / "dumps", "--log", log)
    assert row["counts"]["errors"]
