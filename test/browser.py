"""A real browser for the tests of pages. conftest.py offers its fixtures to every test."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

# Nothing but loopback resolves, so even a faulty page reaches no other host.
FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--enable-unsafe-swiftshader",  # WebGL with no GPU
]


def is_outside(url):
    parts = urlsplit(url)
    return parts.scheme not in ("file", "data", "blob", "about") and parts.hostname != "127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("chromium is not on PATH: sudo apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A playwright Page. An outside request, a console error or a dialog fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, locale="en-US")
    context.set_default_timeout(120_000)
    page, faults = context.new_page(), []

    def on_request(request):
        if is_outside(request.url):
            faults.append(f"outside request: {request.url}")

    def on_console(message):
        if message.type == "error":
            faults.append(f"console error: {message.text}")

    def on_dialog(dialog):
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    context.on("request", on_request)
    page.on("websocket", on_request)
    page.on("console", on_console)
    page.on("dialog", on_dialog)
    page.on("pageerror", lambda error: faults.append(f"uncaught: {error}"))
    yield page
    context.close()
    assert not faults
