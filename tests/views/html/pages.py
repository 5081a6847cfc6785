"""What the tests of the report do in a page."""

from playwright.sync_api import expect

from tests.support import EXAMPLES

BAD = EXAMPLES / "wrap_bytes" / "bad"
SOFTMAX = EXAMPLES / "softmax" / "autofused_softmax"
ARGMAX = EXAMPLES / "argmax"
WRONG_SCRIPT = EXAMPLES / "pytorch" / "torch_compile_debug" / "model__1_inference_1.1"


def expect_selected(page, name):
    for view in ("#graph", "#loops", "#structure"):
        expect(page.locator(f"{view} .selected").last).to_contain_text(name)
    expect(page.locator("#explain b")).to_contain_text(name)


def open_dump(page, text):
    page.locator("#tree a", has_text=text).first.click()


def heads(page):
    return page.locator("#kernels th").all_inner_texts()


def column(page, title):
    return page.locator(f"#kernels tr:first-child td:nth-child({heads(page).index(title) + 1})").all_inner_texts()


def scrolled(page):
    return page.locator("main").evaluate("main => main.scrollTop")


def select(page, name):
    page.keyboard.press("/")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
