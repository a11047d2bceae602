"""Reviewing, rolling back, exporting and erasing, in a browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from muninn import Memory

from .browsing import button
from .desk import PAGE

pytestmark = pytest.mark.slow


def test_a_rollback_is_previewed_confirmed_and_undone(page, visit, desk, memory):
    visit(f"lineage/{desk.decision}")
    expect(page.locator(".kin")).to_have_count(5)
    page.get_by_role("link", name="This record", exact=True).click()
    expect(page.locator(".kin.bad")).to_have_count(3)
    page.get_by_role("link", name=f"Everything from {PAGE}").click()
    expect(page.locator(".kin.bad")).to_have_count(4)

    button(page, "Roll back…").click()
    expect(button(page, "Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    expect(button(page, "Roll back…")).to_be_focused()
    assert list(memory.admin.retractions()) == []

    button(page, "Roll back…").click()
    button(page, "Roll back").click()
    expect(page.locator(".kin.retracted")).to_have_count(4)
    assert memory.agent("scout").get(desk.claim).status == "retracted"
    button(page, "Undo").click()
    expect(page.get_by_text("4 records are back")).to_be_visible()
    assert memory.agent("scout").get(desk.claim).status == "active"

    visit("rollback", by="agent", value="buyer")
    button(page, "Roll back…").click()
    button(page, "Roll back").click()
    button(page, "Undo…").click()
    button(page, "Undo it").click()
    expect(page.get_by_role("cell", name="undone")).to_have_count(2)
    assert memory.get(desk.decision).status == "active"


def test_a_large_lineage_unfolds(page, visit, memory):
    root = last = memory.remember("The root").id
    memory.remember_many([{"content": f"child {n}", "derived_from": [root], "facts": []} for n in range(200)])
    for n in range(8):
        last = memory.remember(f"link {n}", derived_from=[last]).id
    visit(f"lineage/{root}", preview="record")
    expect(page.get_by_role("list", name="What it would do")).to_contain_text("209 records withdrawn")
    page.get_by_role("button", name="197 more").click()
    expect(page.get_by_role("button", name="177 more")).to_contain_text("177 affected")
    expect(page.locator("a.kin:focus")).to_have_count(1)
    button(page, "Show more generations").click()
    expect(page.get_by_role("link", name="link 7 would go")).to_have_accessible_name(
        re.compile("derived from link 6")
    )


def test_the_queues(page, visit, desk, memory):
    scout, (poison, news) = memory.agent("scout"), desk.held
    visit("quarantine")
    first, second = (page.get_by_role("listitem").filter(has_text=each.record.content) for each in desk.held)
    button(first, "Reject").click()
    expect(first).to_contain_text("Rejected")
    assert scout.get(poison.id).status == "retracted"
    button(first, "Undo").click()
    expect(button(first, "Approve")).to_be_visible()

    scout.update(poison.id, "Changed since the reviewer read it")
    button(first, "Approve").click()
    expect(page.locator(".toast.bad")).to_contain_text("version")
    button(second, "Approve").click()
    expect(second).to_contain_text("Approved")
    assert [scout.get(each.id).status for each in (poison, news)] == ["quarantined", "active"]

    visit("links")
    button(page, "Same person…").click()
    button(page, "Link them").click()
    page.get_by_role("link", name="Open ").click()
    assert memory.person(cookie="f3a9").resolve().id == desk.asha
    button(page, "Unlink f3a9").click()
    button(page, "Unlink").click()
    expect(page.get_by_text("two people now")).to_be_visible()
    assert memory.person(cookie="f3a9").resolve().id != desk.asha


def test_a_record_is_erased_and_then_the_tenant_purged(page, visit, server, tenant, memory):
    claim, kept = memory.remember("Acme is bankrupt"), memory.remember("The depot closes at six")
    memory.remember("Drop Acme", derived_from=[claim.id])
    visit(f"record/{claim.id}", key=server.key(tenant, "operator"), tenant=tenant)
    button(page, "Erase…").click()
    page.get_by_role("dialog").wait_for()
    page.keyboard.type("erase\n")
    expect(button(page, "Download the signed receipt")).to_be_visible()
    assert [record.id for record in memory.records()] == [kept.id]

    page.keyboard.press("Escape")
    button(page, "Purge…").click()
    page.keyboard.type("erase")
    expect(button(page, "Erase for good")).to_be_disabled()
    page.get_by_label("to confirm").fill(tenant)
    with page.expect_response("**/admin.purge") as purged:
        button(page, "Erase for good").click()
    assert purged.value.ok and list(memory.records()) == []


def test_export_then_erase_then_audit(page, visit, downloaded, desk, memory):
    odd = memory.remember('A "quote}, a \\ and a {brace', metadata={"order": 2**62 + 1, "ratio": 1.0})
    visit(f"record/{odd.id}")
    expect(page.locator("pre")).to_contain_text(str(2**62 + 1))
    visit("data")
    lines = [json.loads(line) for line in downloaded(button(page, "Export the tenant")).splitlines()]
    with Memory(":memory:", background=False) as copy:
        copy.admin.import_(lines)
        assert list(copy.records()) == list(memory.records())

    visit("person", person=desk.asha)
    assert len(json.loads(downloaded(button(page, "Export")))["records"]) == 9
    button(page, "Erase…").click()
    page.get_by_role("dialog").wait_for()
    page.keyboard.type("eras\n")
    expect(button(page, "Erase for good")).to_be_disabled()
    assert memory.person(desk.asha).resolve()
    page.keyboard.type("e\n")
    assert memory.admin.verify_receipt(json.loads(downloaded(button(page, "Download the signed receipt"))))
    assert memory.person(desk.asha).resolve() is None
    page.go_back()
    expect(page.get_by_text("There is no such person")).to_be_visible()

    visit("audit")
    page.get_by_label("Kind").select_option("erasure")
    expect(page.locator("tbody tr")).to_have_text([re.compile("gdpr_request")])
    button(page, "Verify the chains").click()
    expect(page.get_by_text("No damage")).to_be_visible()


def test_a_pair_that_a_colleague_has_kept_apart_is_linked_only_knowingly_and_keeps_both_names(
    page, visit, memory
):
    for cookie, name in (("a", "Asha Rao"), ("b", "A. Rao")):
        memory.person(cookie=cookie).describe(name=name, dob="1990-03-15")
    memory.flush()
    visit("links")
    button(page, "Same person…").click()
    memory.people.reject(next(memory.people.candidates()).id)
    button(page, "Link them").click()
    expect(page.get_by_text("who were marked as different")).to_be_visible()
    assert not memory.person(cookie="a").match(cookie="b").linked

    button(page, "Cancel").click()
    page.get_by_role("link", name="Rejected").click()
    expect(button(page, "Different people")).to_have_count(0)
    button(page, "Same person…").click()
    button(page, "Link them anyway").click()
    expect(page.get_by_text("Linked", exact=True)).to_be_visible()

    visit("people")
    page.get_by_label("Name, phone, email, cookie or id").fill("asha")
    with page.expect_response("**/people.list"):
        page.keyboard.press("Enter")
    page.get_by_role("link", name="A. Rao").click()
    expect(page.get_by_text("Asha Rao")).to_be_visible()
