PAGE = "https://example.com/post"


def test_a_page_is_reviewed_traced_retracted_and_brought_back(muninn):
    shared = ("--visibility", "shared")
    page = muninn("remember", "News \x1b[2J", "--agent", "scout", "--role", "tool", "--source", PAGE, *shared)
    assert muninn("quarantine", "list") == f"{page}  scout  [quarantined]  News \\x1b[2J  from {PAGE}"
    assert "Promoted: 1 record" in muninn("quarantine", "approve", page)
    note = muninn("remember", "A note", "--derived-from", page, *shared)
    plan = muninn("remember", "A plan", "--agent", "buyer", "--derived-from", page, "--derived-from", note)

    assert muninn("lineage", page, "--all").splitlines() == [
        f"source {PAGE}",
        f"└─ {page}  scout  News \\x1b[2J  <- this record",
        f"   ├─ {note}  default  A note",
        f"   │  └─ {plan}  buyer  A plan",
        f"   └─ {plan}  (see above)",
    ]
    assert plan not in muninn("lineage", page)

    assert f"from {PAGE}" in muninn("recall", "News")
    assert PAGE in muninn("retract", "--source", f"{PAGE}s", "--dry-run")
    assert "Would withdraw: 3 records" in muninn("retract", "--site", "example.com", "--dry-run")
    id = muninn.json("retract", "--writer", "scout")["id"]
    assert "in force  agent scout" in muninn("retractions")
    assert "Back: 3 records" in muninn("undo", id)
    assert "Withdrawn: 2 records" in muninn("retract", note, "--version", 1)
    assert "--writer" in muninn.error("retract")
    assert "not in quarantine" in muninn.error("quarantine", "reject", page)
