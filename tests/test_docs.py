"""Every `$ ascir-dump ...` in the README and the docs is run, and must print what stands under it."""

import re
import shlex

import pytest

from tests.support import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTES = [
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *ROOT.glob("[abe]*/README.md"),
    *ROOT.glob("ascir_dump/*/*.md"),
]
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


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *NOTES], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
