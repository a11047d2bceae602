"""Keys, stored text, failures, the keyboard and small screens, in a browser."""

import pytest
from playwright.sync_api import Error, expect
from support.servers import eventually

from muninn.serving.console import local

from .local import Ui

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)></p><script>alert(1)</script>\u202egnp.exe"

_FAULTS = """() => {
  const named = (each) => each.ariaLabel || each.labels?.[0]?.textContent.trim() || each.textContent.trim();
  const all = (selector) => [...document.querySelectorAll(selector)];
  return [
    document.documentElement.scrollWidth > innerWidth && "wider than the screen",
    all("main h1").length !== 1 && "not one heading",
    all("a, button, input, select, [role=img]").some((each) => !named(each)) && "a control has no name",
    all("main img, main script").length && "markup came alive",
    all("a").some((each) => !/^(#|https:)/.test(each.getAttribute("href"))) && "a live link",
    document.body.textContent.includes("\\u202e") && "a control character",
    document.querySelector("main [role=alert]")?.textContent,
  ].filter(Boolean);
}"""


def test_stored_text_stays_text_in_every_view_at_phone_width(page, visit, memory):
    text, scout = MARKUP + "W" * 150, memory.agent(MARKUP)
    person = scout.person(cookie=text)
    fact = {"subject": text, "predicate": "likes", "object": text + "2"}
    said = person.remember(text, speaker=text, session=text, facts=[fact])
    identity = person.describe(**{"name": text, "dob": "1990-03-15", MARKUP: text})
    scout.person("twin").describe(name=text, dob="1990-03-15")
    saved = scout.remember(text, source="javascript:alert(1)", metadata={text: text}, visibility="shared")
    scout.update(saved.id, text + "!")
    scout.remember(text, role="tool", source=text, derived_from=[saved.id])
    memory.graph.upsert(
        [{"name": text, "value": text}], [{"source": text, "relation": "knows", "target": "Bo"}]
    )
    memory.project(text).remember(text)
    memory.flush()

    page.set_viewport_size({"width": 360, "height": 700})
    for view, params in [
        ("search", {"q": text, "agent": MARKUP}),
        ("search", {"q": text, "person": identity.id}),
        ("context", {"person": identity.id}),
        ("projects", {}),
        ("records", {"project": text}),
        ("start", {"agent": MARKUP}),
        ("records", {}),
        (f"record/{saved.id}", {}),
        (f"record/{said.facts[0].id}", {}),
        (f"lineage/{saved.id}", {"preview": "source javascript:alert(1)"}),
        ("people", {}),
        ("person", {"person": identity.id}),
        ("graph", {"entity": text}),
        ("quarantine", {}),
        ("links", {}),
        ("rollback", {"by": "agent", "value": MARKUP}),
        ("audit", {}),
    ]:
        visit(view, **params)
        assert "img src=x" in page.locator("main").text_content(), view
        assert page.evaluate(_FAULTS) == [], view


def test_the_browser_itself_refuses_markup(context, server):
    with context.new_page() as page:
        page.goto(f"{server.url}/console/")
        with pytest.raises(Error, match="TrustedHTML"):
            page.evaluate("() => { document.body.innerHTML = '<b>x</b>' }")


def test_a_reader_is_offered_nothing_that_it_may_not_do(page, visit, server, tenant, desk):
    key = server.key(tenant, "reader", agent="buyer")
    visit("links", key=key)
    views = page.get_by_role("navigation", name="Views").get_by_role("link")
    expect(views).to_have_text(
        ["Search", "Context", "Records", "People", "Projects", "Graph", "Candidate links"]
    )
    expect(page.locator(".scope button, main button")).to_have_count(0)
    for view, params in [("person", {"person": desk.asha}), (f"lineage/{desk.claim}", {"preview": "record"})]:
        visit(view, **params)
        assert set(page.locator("main button").all_text_contents()) <= {"Apply"}
        assert page.evaluate(_FAULTS) == []
    visit("search", q="lamp", weights="recency:1")
    expect(page.get_by_text("Only an admin can save them")).to_be_visible()
    visit("audit")
    expect(page.get_by_text("needs an admin’s key")).to_be_visible()
    visit("records", tenant="another")
    expect(page.get_by_text("This link is for another tenant")).to_be_visible()

    server.revoke(tenant, key)
    page.get_by_role("link", name="Go to search").click()
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_new_tab_shares_the_key_until_one_signs_out(page, context, visit):
    visit("records")
    other = context.new_page()
    other.goto(page.url)
    other.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_focused()
    assert context.cookies() == []
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_failure_is_told_and_can_be_tried_again(page, visit, memory):
    memory.remember("The depot closes at six")
    visit("record/missing")
    expect(page.get_by_role("main")).to_contain_text("There is no record 'missing'")
    page.route(
        "**/call/records", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), times=1
    )
    visit("records")
    expect(page.get_by_role("alert")).to_contain_text("502")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("link", name="The depot closes at six")).to_be_visible()


def test_the_keyboard_and_the_themes(page, visit):
    visit("graph")
    page.get_by_role("link", name="People").press("Enter")
    expect(page.get_by_role("main", name="People")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("nobody\n")
    expect(page.get_by_text("Nobody matches")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_role("button", name="Agent").press("Enter")
    page.keyboard.type("scout\n")
    expect(page.get_by_role("button", name="Agent scout")).to_be_focused()

    light, dark = "rgb(247, 246, 242)", "rgb(20, 23, 26)"
    expect(page.locator("html")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", dark)
    page.get_by_role("button", name="Theme").press("Enter")
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", light)
    page.evaluate("localStorage.clear()")


def test_muninn_ui_signs_in_by_its_link_and_takes_the_key_out_of_it(
    page, server, tenant, memory, monkeypatch
):
    memory.remember("The depot closes at six")
    monkeypatch.setattr(local.webbrowser, "open", (opened := []).append)
    with Ui(server.store, "--no-browser", "--tenant", tenant) as ui, local.opened_in_browser(ui.link):
        page.goto(eventually(lambda: opened)[0])
        expect(page.get_by_role("link", name="The depot closes at six")).to_be_visible()
        assert ui.key not in page.url
        assert ui.stop()[0] == 0
    page.get_by_role("link", name="Graph").click()
    expect(page.get_by_role("alert")).to_contain_text("still running")
