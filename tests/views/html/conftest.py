"""Headless Chromium. Every test that opens a report also demands no console error and no request."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support import EXAMPLES, run


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def pages_of_examples():
    """The examples do not change, so each page of them is written once."""
    return {}


@pytest.fixture
def report(browser, pages_of_examples, tmp_path):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or trouble.append(request.url))

    def open_report(source, *args):
        path, stdin = ("-", source) if isinstance(source, dict) else (source, None)
        command = ("report", path, *args, "-o", "-")
        result = pages_of_examples.get(command) or run(*command, stdin=stdin)
        if Path(path).is_relative_to(EXAMPLES):
            pages_of_examples[command] = result
        assert result.status == 0
        (tmp_path / "r.html").write_text(result.out, encoding="utf-8")
        page.goto((tmp_path / "r.html").as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []
