"""Searching and browsing, in a browser."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_search_draws_each_score_as_its_parts(page, visit, desk, memory):
    visit("search")
    page.keyboard.type(query := "refund for a damaged lamp")
    page.keyboard.press("Enter")
    hits, rows = memory.recall(query, limit=10), page.locator(".hits > li")
    expect(rows.locator("a.text")).to_have_text([hit.content for hit in hits])
    expect(rows.filter(has=page.get_by_text("weak", exact=True))).to_have_count(
        weak := sum(hit.weak for hit in hits)
    )
    assert 0 < weak < 10

    drawn = rows.first.locator(".bar").evaluate(
        "bar => [...bar.children].map(part => part.getBoundingClientRect().width / bar.clientWidth)"
    )
    assert sum(drawn) == pytest.approx(hits[0].score, abs=0.01)
    assert pytest.approx(hits[0].breakdown["keyword"], abs=0.005) in drawn
    rows.first.get_by_text("Why").click()
    expect(rows.first.get_by_role("rowheader")).to_have_count(len(drawn))
    page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(20)


def test_weights_are_tried_then_saved_then_undone(page, visit, desk, memory):
    query, asha, before = "Where do I live?", memory.person(desk.asha), memory.weights()
    visit("search", q=query, person=desk.asha)
    page.get_by_role("slider", name="recency").press("End")
    tried = [hit.content for hit in asha.recall(query, limit=10, weights={"recency": 3})]
    assert tried != [hit.content for hit in asha.recall(query, limit=10)]
    expect(page.locator(".hits a.text")).to_have_text(tried)
    expect(page.locator(".hits").get_by_text(re.compile(r"^up \d")).first).to_be_visible()
    page.reload()
    expect(page.locator(".hits a.text")).to_have_text(tried)
    assert memory.weights() == before

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the weights")).to_be_visible()
    assert memory.weights() == before | {"recency": 3}
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("slider", name="recency")).to_have_attribute(
        "aria-valuetext", str(before["recency"])
    )
    assert memory.weights() == before


def test_the_classic_profile_is_tried_and_saved(page, visit, desk, memory):
    query, asha = "Where do I live?", memory.person(desk.asha)
    visit("search", q=query, person=desk.asha)
    assert page.locator("label.slider:not([title])").all_inner_texts() == [], (
        "Describe it in parts/signals.js."
    )
    page.get_by_label("Profile").select_option("classic")
    classic = [hit.content for hit in asha.recall(query, limit=10, weights="classic")]
    assert classic != [hit.content for hit in asha.recall(query, limit=10)]
    expect(page.locator(".hits a.text")).to_have_text(classic)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the weights")).to_be_visible()
    assert memory.weights() == memory.weights("classic")


def test_a_person_is_found_and_has_facts_over_time(page, visit, desk):
    visit("people")
    page.get_by_role("searchbox").fill("+91 98765-43210")
    page.keyboard.press("Enter")
    expect(page.locator("li.person")).to_have_count(1)
    page.get_by_role("link", name="Asha Rao").click()

    homes = page.locator(".spans li").filter(has_text="lives in").locator(".span")
    expect(homes).to_have_text(["Pune since 10 Jun 2025", "Jaipur 4 Mar 2024 – 10 Jun 2025"])
    now, then = (homes.nth(n).locator("i").bounding_box() for n in (0, 1))
    assert then["x"] + then["width"] == pytest.approx(now["x"], abs=1)
    page.get_by_label("Channel").select_option("web")
    expect(page.locator(".timeline a.text")).to_have_text(["I work at Orbit Labs now."])


def test_paging_reaches_everything_and_back_returns_to_the_place(page, visit, memory):
    # Between the two lie more than a page of the server's that this agent may not see.
    memory.remember_many([{"content": f"old {n}", "facts": []} for n in range(30)])
    memory.agent("other").remember_many([{"content": "x", "facts": []}] * 1010)
    memory.remember_many([{"content": f"new {n}", "facts": []} for n in range(30)])
    visit("records")
    for _ in range(2):
        page.get_by_role("button", name="Show more").click()
        expect(page.locator("li:focus")).to_have_count(1)
    texts = page.locator("main a.text")
    expect(texts).to_have_text([f"{age} {n}" for age in ("new", "old") for n in reversed(range(30))])
    expect(page.get_by_text("All 60")).to_be_visible()

    texts.last.click()
    expect(page.get_by_role("heading", name="Episode")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("link", name="old 0")).to_be_in_viewport()


def test_tenant_agent_and_versions(page, visit, server, tenant, desk):
    visit("records", key=server.operator_key)
    page.get_by_role("button", name="Choose another tenant").click()
    page.get_by_role("dialog").get_by_role("searchbox").fill(tenant)
    page.get_by_role("link", name=tenant).click()
    page.get_by_role("link", name="closes at four").click()
    expect(page.locator(".rows .text")).to_have_text([re.compile("at four"), re.compile("at six")])

    visit(f"record/{desk.secret}", tenant=tenant)
    expect(page.get_by_text("cannot see this record")).to_be_visible()
    page.get_by_role("button", name="Agent").click()
    page.get_by_role("dialog").get_by_role("link", name="buyer").click()
    expect(page.get_by_text("Recalled")).to_be_visible()
    expect(page.get_by_text("cannot see this record")).to_have_count(0)


def test_a_large_graph_is_drawn_in_part_and_listed_whole(page, visit, memory):
    relations = [
        {"source": f"Part {n}", "relation": "part_of", "target": f"Kit {n % 10}"} for n in range(200)
    ]
    memory.graph.upsert([{"name": "Kit 3", "aliases": ["Third"]}], relations)
    visit("graph")
    expect(page.locator(".node")).to_have_count(40)
    expect(page.get_by_role("img", name="of 210 entities")).to_be_visible()
    page.get_by_label("Find an entity").fill("part 199")
    page.get_by_role("list").get_by_role("link", name="Part 199").click()
    page.locator(".node", has_text="Kit 9").locator("circle").click()
    expect(page.get_by_role("heading", name="20 relations")).to_be_visible()

    visit("graph", entity="third")
    expect(page.locator(".node")).to_have_count(21)
    before = (hub := page.locator(".node.focus")).get_attribute("transform")
    page.get_by_role("img", name="near Kit 3").press("ArrowLeft")
    expect(hub).not_to_have_attribute("transform", before)


def test_deep_recall_has_sliders_that_move_its_hits(page, visit, desk, memory):
    query, asha = "What did I ask for after the lamp broke?", memory.person(desk.asha)
    tried = asha.recall(query, limit=10, deep=True, weights={"reading": 3})
    assert [hit.id for hit in tried] != [hit.id for hit in asha.recall(query, limit=10, deep=True)]
    visit("search", q=query, person=desk.asha)
    page.get_by_label("Deep recall").check()
    page.get_by_role("slider", name="reading", exact=True).press("End")
    expect(page.locator(".hits a.text")).to_have_text([hit.content for hit in tried])
