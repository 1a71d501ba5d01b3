"""Real browsers for the tests of pages, both in a time zone far from UTC."""

import sys

import pytest
from playwright.sync_api import sync_playwright

ZONE = "America/Los_Angeles"
PHONE = {"width": 390, "height": 800}
PATIENCE = 120_000  # milliseconds; a busy machine starts a browser slowly
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a page; when the test ends, it must have logged nothing and fetched nothing."""
    page, trouble = browser.new_page(viewport=PHONE, timezone_id=ZONE, locale="en-US"), []
    page.set_default_timeout(PATIENCE)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on(
        "request",
        lambda request: trouble.extend([request.url] * (not request.url.startswith(("file:", "data:")))),
    )

    def go(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield go
    page.close()
    assert trouble == []


@pytest.fixture
def show(visit, tmp_path):
    def go(result):
        result.to_html(tmp_path / "r.html")
        return visit(tmp_path / "r.html")

    return go


@pytest.fixture(scope="module")
def firefox(program, free_port, tmp_path_factory):
    """Through Mozilla's own client, since Playwright drives only its own build of Firefox."""
    if sys.version_info >= (3, 13):
        pytest.skip("Mozilla's client imports telnetlib, which Python 3.13 removed")
    from marionette_driver.marionette import Marionette

    folder = tmp_path_factory.mktemp("firefox")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", ZONE)
        client = Marionette(
            bin=str(program("firefox-esr")),
            app="fxdesktop",
            port=free_port(),
            headless=True,
            workspace=str(folder),
            gecko_log=str(folder / "gecko.log"),
        )
    client.start_session()
    yield client
    client.quit(in_app=False)
    client.cleanup()


class ChromiumKeyboard:
    def __init__(self, visit):
        self.visit = visit

    def open(self, path):
        self.page = self.visit(path)

    def run(self, expression):
        return self.page.evaluate(expression)

    def press(self, keys):
        self.page.keyboard.type(keys)


class FirefoxKeyboard:
    def __init__(self, client):
        self.client = client

    def open(self, path):
        self.client.navigate(path.as_uri())

    def run(self, expression):
        return self.client.execute_script(f"return {expression}")

    def press(self, keys):
        self.client.actions.sequence("key", "keyboard").send_keys(keys).perform()


@pytest.fixture(params=["chromium", "firefox"])
def keyboard(request):
    """Either browser, with keys that go one by one to whatever has the focus."""
    if request.param == "firefox":
        return FirefoxKeyboard(request.getfixturevalue("firefox"))
    return ChromiumKeyboard(request.getfixturevalue("visit"))
