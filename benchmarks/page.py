"""How soon the report of a large model can be used, in headless Chromium."""

import shutil
import time

from playwright.sync_api import sync_playwright

from benchmarks.inputs import SLOW
from benchmarks.timing import Figure, command, once

_KERNEL = "dequantize_wide"


def _slow_model(kernels, folder):
    """Copies of one kernel of `examples/slow` under new names, with a log and a profile of them all."""
    names = [f"{_KERNEL}_{n}x" for n in range(kernels)]
    for name in names:
        (folder / name).mkdir(parents=True)
        for dump in (SLOW / _KERNEL).iterdir():
            (folder / name / dump.name.replace(_KERNEL, name)).write_text(dump.read_text().replace(_KERNEL, name))
    launch = (SLOW / "plog.txt").read_text().partition("[gelu_backward]")[0].rpartition("\n")[0] + "\n"
    (folder / "plog.txt").write_text("".join(launch.replace(_KERNEL, name) for name in names))
    rows = (f"{name},{name},AI_VECTOR_CORE,{10 + n % 97}.5,2\n" for n, name in enumerate(names))
    (folder / "op_summary.csv").write_text("Op Name,OP Type,Task Type,Task Duration(us),Block Dim\n" + "".join(rows))
    return folder


def _seconds_to_use(browser, file, kernels):
    """Open it, sort it, and open a kernel."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(file.as_uri())
    page.locator("#kernels th button", has_text="Wastes").dispatch_event("click")
    whole = page.evaluate("model.kernels.filter((own) => own.numbers && own.time && own.winners.length).length")
    page.locator("#kernels .name a").first.click()
    page.locator("#chain").wait_for()
    seconds = time.perf_counter() - start
    page.close()
    assert whole == kernels
    return seconds


def page(scratch):
    file = scratch / "model.html"
    tenth, whole = (once(command("report", _slow_model(n, scratch / f"model_{n}"), "-o", file)) for n in (100, 1000))
    yield Figure(
        "`report`, CPU time for 1,000 kernels over that for 100", whole.cpu / tenth.cpu, 12, "×", whole.seconds
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        seconds = min(_seconds_to_use(browser, file, 1000) for _ in range(3))
    yield Figure("That page, opened, sorted and at its first kernel", seconds, 3, "s")
