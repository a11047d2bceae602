import shutil
from urllib.parse import urlencode

import pytest
from support.postgres import skip_without
from support.servers import Server

from .desk import support_desk

_QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        skip_without("Chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=program, args=_QUIET.split()))
        browser.close()


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="package")
def context(browser):
    return browser.new_context(locale="en-GB", timezone_id="UTC", reduced_motion="reduce")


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
