"""Every `$ ascir-dump ...` in the README and the docs is run, and must print what stands under it."""

import re
import shlex

import pytest

from tests.support import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SESSIONS = [
    pytest.param(command, shown, id=f"{page.name}: {command}")
    for page in PAGES
    for command, shown in re.findall(
        r"(?ms)^\$ ascir-dump ([^\n]*)\n(.*?)(?=^\$ |^```)", page.read_text(encoding="utf-8")
    )
]


@pytest.mark.parametrize(("command", "shown"), SESSIONS)
def test_a_command_prints_what_is_shown(command, shown, tmp_path, monkeypatch):
    """A line of three dots stands for any lines."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    result = run(*shlex.split(command))
    pattern = ".*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown.rstrip("\n") + "\n")))
    assert re.fullmatch(pattern, result.out + result.err, re.DOTALL), result.out + result.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
