"""What the console shows is what an agent gets, and what it says of that is true. In a browser."""

import re

import pytest
from playwright.sync_api import expect
from support.servers import eventually

from .browsing import button, go, link

pytestmark = [pytest.mark.slow, pytest.mark.everywhere]


@pytest.fixture
def asha(memory):
    person = memory.person(phone="+91 98765 43210")
    person.describe(name="Asha Rao")
    person.remember("I live in Jaipur", at="2024-03-04T09:00", role="user")
    person.remember("I moved to Pune", at="2025-06-10T20:00", role="user")
    return person


def test_the_context_is_the_models_and_looking_is_no_use(page, visit, memory, asha):
    query, block = "Where do I live?", page.locator("main pre")
    visit("search", q=query, person=asha.resolve().id)
    with page.expect_response("**/recall"):
        page.get_by_role("slider", name="recency").press("End")
    go(page, "Context")
    briefing = block.text_content()
    page.get_by_role("searchbox").fill(query)
    page.get_by_label("Budget").fill("60")
    button(page, "Show").click()
    expect(page.get_by_text("tokens of 60")).to_be_visible()
    shown = block.text_content()

    link(block, "[1]").click()
    expect(page.locator("dt:has-text('Recalled') + dd")).to_have_text("never")
    assert [memory.usage(record.id).count for record in asha.records()] == [0, 0]
    assert (briefing, shown) == (asha.context().text, asha.context(query, tokens=60).text)


def test_a_date_stays_and_means_the_same_in_every_zone(page, visit, server, tenant, browser, asha):
    """She moved on the 10th in the store's zone, when it was the 11th in Auckland."""
    visit("graph", as_of="2025-06-10", key=(key := server.key(tenant, "admin")))
    expect(page.get_by_role("heading", name="No entities as of 10 Jun 2025")).to_be_visible()
    go(page, "Search")
    page.get_by_role("button", name="Memory Workspace").click()
    link(page, "Asha Rao").click()
    expect(page.get_by_role("button", name="Memory Asha Rao")).to_be_visible()
    expect(page.get_by_label("As of (UTC)")).to_have_value("2025-06-10")
    page.get_by_role("searchbox").fill("Where do I live?")
    page.keyboard.press("Enter")
    expect(page.locator(".hits > li").first).to_contain_text(re.compile("Pune.*10 Jun 2025, 20:00"))

    with browser.new_context(locale="en-GB", timezone_id="America/Los_Angeles") as elsewhere:
        (other := elsewhere.new_page()).goto(page.url)
        other.get_by_label("API key").fill(key)
        other.keyboard.press("Enter")
        expect(other.locator(".hits > li").first).to_contain_text(re.compile("Pune.*10 Jun 2025, 20:00"))
        expect(other.get_by_text("Times are in UTC")).to_be_visible()


def test_an_earlier_hit_opens_its_version_and_an_empty_search_names_its_filter(page, visit, memory):
    id = memory.remember("The depot closes at six", at="2024-01-01").id
    memory.update(id, "The depot closes at four", at="2025-01-01")
    visit("search", q="depot", as_of="2024-06-01")
    link(page, "The depot closes at six").click()
    expect(page.locator(".content .text")).to_have_text("The depot closes at six")
    expect(page.get_by_text("This is version 1, which held on 1 Jun 2024")).to_be_visible()
    link(page, "Show version 2, the latest").click()
    expect(page.locator(".content .text")).to_have_text("The depot closes at four")

    visit("search", q="depot", as_of="2020-01-01", tier="procedural")
    expect(page.get_by_role("heading", name="No procedures as of 1 Jan 2020")).to_be_visible()
    link(page, "Look at today").click()
    expect(page.get_by_role("heading", name="No procedures", exact=True)).to_be_visible()
    link(page, "Look at every kind").click()
    expect(link(page, "The depot closes at four")).to_be_visible()


def test_a_hit_shows_its_matching_words_and_reasons_that_are_true_of_it(page, visit, memory):
    filler = "The committee went through the usual items and found nothing new to report on them. "
    memory.remember(filler * 26 + "The boilers were serviced by Okafor. " + filler * 9, at="2024-01-01")
    memory.remember("Who serviced the boiler?", role="user", session="s")
    memory.remember("A firm from Porto.", role="assistant", session="s")
    visit("search", q="boiler service")
    note, answer = (page.locator(".hits > li").filter(has_text=text) for text in ("Okafor", "Porto"))
    expect(note.locator("mark")).to_have_text(["boilers", "serviced"])
    for hit in (note, answer):
        hit.get_by_text("Why").click()
    expect(answer).to_contain_text("It follows a question that matches")
    expect(note).to_contain_text("It matches by itself")
    expect(note.locator("tr.family-conversation")).to_have_count(0)


def test_the_weights_are_near_by_keyboard_and_only_those_that_count_are_offered(page, visit, asha):
    visit("search", q="Where do I live?", person=asha.resolve().id)
    expect(page.get_by_role("slider", name="relevance")).to_be_visible()
    expect(page.get_by_role("slider", name="reading")).to_have_count(0)
    page.get_by_label("Deep recall").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#weights")).to_be_focused()
    page.get_by_role("slider", name="recency").press("End")
    button(page, "Save").press("Enter")
    expect(page.get_by_text("Saved the weights")).to_be_visible()
    expect(page.locator("#weights")).to_be_focused()


def test_a_person_is_found_by_a_spaced_number_and_leads_to_the_agent_that_knows_them(page, visit, memory):
    person = memory.agent("voice").person(phone="+919876543210")
    person.remember("My lamp is cracked", visibility="private")
    memory.person(phone="+919876500000").describe(name="Zoë Lind")
    for text, name in (
        ("lind zoe", "Zoë Lind"),
        ("(098765) 432-10", "+919876543210"),
        ("98765 43210", "+919876543210"),
    ):
        visit("people", find=text)
        expect(page.locator("li.person a")).to_have_text([name])
    page.locator("li.person a").click()
    link(page, "Look as voice").click()
    expect(link(page, "My lamp is cracked")).to_be_visible()


def test_a_link_is_weighed_in_words_and_its_decision_is_found_in_the_audit(
    page, visit, server, tenant, memory
):
    for cookie, text in (("a", "I like tea"), ("b", "I like chess")):
        memory.person(cookie=cookie).describe(name="Asha Rao", dob="1990-03-15")
        memory.person(cookie=cookie).remember(text)
    for cookie in "cd":
        memory.person(cookie=cookie).describe(name="Tomas Lind")
    memory.flush()
    visit("links", key=(key := server.key(tenant, "admin", name="Mei")))
    expect(page.locator("li.card h2")).to_have_text([re.compile("[Ss]trong evidence"), "Weak evidence"])
    expect(page.locator(".chip.warn")).to_have_text(["talked about different topics"])
    button(page, "Same person…").first.click()
    button(page, "Link them").click()
    expect(page.get_by_text("Linked", exact=True)).to_be_visible()
    for view in ("People", "Quarantine", "Rollback", "Audit log"):
        go(page, view)

    actions, key_id = page.locator(".action > a"), key.split("_")[1]
    page.get_by_label("Key id").fill(key_id)
    button(page, "Apply").click()
    expect(actions).to_have_text(["person.link", "console.sign_in"])
    page.get_by_label("Action").select_option(label="Sign-ins")
    expect(actions).to_have_text(["console.sign_in"])
    link(page, "Clear").click()
    button(page, "Find a person…").click()
    link(page.get_by_role("dialog"), "Asha Rao").click()
    expect(actions).to_have_text(["person.link", *["write"] * 4])
    page.get_by_label("To (UTC)").fill("2020-01-01")
    button(page, "Apply").click()
    expect(page.get_by_text("No entries match")).to_be_visible()


def test_the_graph_shows_every_name_and_the_top_bar_holds_a_long_one(page, visit, memory):
    person = memory.person("long")
    id = person.describe(name="Maria de los Ángeles Fernández de Córdoba y Álvarez de Toledo").id
    relations = [
        {"source": f"Spare part number {n}", "relation": "part_of", "target": f"Kit {n % 3}"}
        for n in range(37)
    ]
    person.graph.upsert([], relations)
    visit("graph", person=id)
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 720})
        eventually(lambda: page.evaluate(_NAMES_APART))
    bar = page.get_by_role("region", name="Whose memory")
    assert bar.evaluate("bar => bar.scrollWidth <= innerWidth && bar.clientHeight < 70")


_NAMES_APART = """() => {
  const frame = document.querySelector(".network").getBoundingClientRect();
  const boxes = [...document.querySelectorAll(".node text")].map((each) => {
    const [{ x, y, width, height }, { e, f }] = [each.getBBox(), each.getScreenCTM()];
    return new DOMRect(x + e, y + f, each.checkVisibility() ? width : 0, height);
  });
  const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const inside = (box) => box.left >= frame.left && box.right <= frame.right && box.bottom <= frame.bottom;
  return boxes.length === 40 && boxes.every((a) => a.width && inside(a) && !boxes.some((b) => meet(a, b)));
}"""
