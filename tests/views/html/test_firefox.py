"""The report in the system's Firefox, which Playwright cannot drive, and Mozilla's Marionette can."""

import shutil

import pytest

from tests.support import EXAMPLES, run

marionette = pytest.importorskip("marionette_driver.marionette", reason="it needs telnetlib, which Python 3.13 lacks")
wait = pytest.importorskip("marionette_driver.wait")


@pytest.fixture
def firefox(tmp_path):
    if (path := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("Firefox is not installed")
    browser = marionette.Marionette(bin=path, headless=True, port=0, gecko_log=str(tmp_path / "gecko.log"))
    browser.start_session()
    yield browser
    browser.cleanup()


def test_from_the_table_to_a_fault_and_on_through_the_stages(firefox, tmp_path):
    def shows(selector, text):
        return wait.Wait(firefox, 10).until(
            lambda _: any(text in e.text for e in firefox.find_elements("css selector", selector))
        )

    assert run("report", EXAMPLES, "-o", tmp_path / "r.html").status == 0
    firefox.navigate((tmp_path / "r.html").as_uri())
    firefox.find_element("partial link text", "autofused_softmax").click()
    assert shows("#verdict", "normalises each tile of z1 alone") and shows("#explain b", "truediv_0_softmax")
    firefox.find_element("partial link text", "00001").click()
    assert shows("#explain .story", "is made from") and shows("#graph .selected", "exp_0")
