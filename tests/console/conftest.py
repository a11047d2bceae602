"""Each browser test runs in Chromium on a plain file. One that is marked `everywhere` runs in each of `SETTINGS`."""

import base64
import shutil
from contextlib import ExitStack
from typing import NamedTuple
from urllib.parse import urlencode

import pytest
from support.postgres import skip_without
from support.servers import Server, eventually

from .desk import support_desk
from .proxy import proxy_to

_QUIET_CHROMIUM = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)
_QUIET_FIREFOX = {"network.dns.disabled": True, "network.connectivity-service.enabled": False}
_ENCRYPTED = f'[encryption]\nkey = "{base64.b64encode(bytes(range(32))).decode()}"\n'


class Setting(NamedTuple):
    browser: str = "chromium"
    on_postgres: bool = False
    config: str = ""
    behind_proxy: bool = False


SETTINGS = {
    "plain": Setting(),
    "postgres-encrypted-proxy": Setting(on_postgres=True, config=_ENCRYPTED, behind_proxy=True),
    "firefox-encrypted": Setting("firefox", config=_ENCRYPTED),
}


def pytest_generate_tests(metafunc):
    if "setting" in metafunc.fixturenames:
        names = [*SETTINGS] if metafunc.definition.get_closest_marker("everywhere") else ["plain"]
        metafunc.parametrize("setting", names, indirect=True, scope="package")


@pytest.fixture(scope="package")
def setting(request):
    return SETTINGS[request.param]


@pytest.fixture(scope="package")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="package")
def browser(setting, downloads):
    names = ("firefox-esr", "firefox") if setting.browser == "firefox" else ("chromium", "chromium-browser")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        skip_without(setting.browser.title())
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        if setting.browser == "firefox":
            # This channel drives a stock Firefox, by WebDriver BiDi.
            options = {"channel": "moz-firefox", "firefox_user_prefs": _QUIET_FIREFOX}
        else:
            options = {"args": _QUIET_CHROMIUM.split()}
        launch = getattr(playwright, setting.browser).launch
        yield (browser := launch(executable_path=program, downloads_path=downloads, **options))
        browser.close()


@pytest.fixture(scope="package")
def server(request, setting, tmp_path_factory):
    """Its `url` is the one that a browser uses."""
    store = (
        request.getfixturevalue("postgres").create_database(ordinary=True) if setting.on_postgres else None
    )
    with ExitStack() as running:
        server = running.enter_context(
            Server(tmp_path_factory.mktemp("server"), config=setting.config, store=store)
        )
        if setting.behind_proxy:
            server.url = running.enter_context(proxy_to(server.url))
        yield server


@pytest.fixture(scope="package")
def context(browser):
    """Its clock is far from the store's, which is in UTC, so that a date that is read in the wrong zone shows."""
    return browser.new_context(locale="en-GB", timezone_id="Pacific/Auckland")


@pytest.fixture
def page(context):
    """A tab. An uncaught error, a breach of the page's policy or a request to another host fails the test."""
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console",
        lambda line: line.type == "error" and "Failed to load" not in line.text and faults.append(line.text),
    )
    page.on(
        "request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(sent.url)
    )
    yield page
    for each in context.pages:
        each.close()
    assert faults == []


@pytest.fixture
def downloaded(downloads):
    """Clicks a button, and gives the text of the file that it saves. Playwright hears of no download in Firefox."""

    def downloaded(button):
        before = set(downloads.iterdir())
        button.click()

        def saved():
            new = set(downloads.iterdir()) - before
            is_whole = len(new) == 1 and (file := new.pop()).suffix not in (".part", ".crdownload")
            return is_whole and not file.name.startswith(".") and file.read_text()

        return eventually(saved)

    return downloaded


@pytest.fixture
def tenant(server):
    return server.tenant()


@pytest.fixture
def memory(server, tenant):
    return server.memory.tenant(tenant)


@pytest.fixture
def desk(memory):
    return support_desk(memory)


@pytest.fixture
def visit(page, server, tenant):
    """Opens a view and waits for it. The first visit signs in, with a new key of the given role."""

    def visit(view, role="admin", key=None, **params):
        is_first = page.url == "about:blank"
        address = f"{server.url}/console/#/{view}?{urlencode(params)}"
        if not is_first:
            page.locator("main").evaluate("main => main.ariaBusy = 'true'")
        page.goto(address)
        if is_first:
            page.get_by_label("API key").fill(key or server.key(tenant, role))
            page.keyboard.press("Enter")
        page.locator("main[aria-busy=false]").wait_for()

    return visit
