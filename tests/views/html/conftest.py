"""Headless Chromium. Every test that opens a report also demands no console error and no request."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support import run


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def report(browser, tmp_path):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or trouble.append(request.url))

    def open_report(source, *args):
        path, stdin = ("-", source) if isinstance(source, dict) else (source, None)
        assert run("report", path, *args, "-o", tmp_path / "r.html", stdin=stdin).status == 0
        page.goto((tmp_path / "r.html").as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []
