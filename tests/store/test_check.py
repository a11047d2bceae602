import pytest
from support import OWN_VECTORS, notes, sql

from muninn import Damaged, Memory
from muninn.store.encoding import Codec

TAMPERING = {
    "UPDATE records SET body = (SELECT o.body FROM records o WHERE o.tenant = records.tenant AND o.seq = 2) "
    "WHERE seq = 1": "damaged",
    "UPDATE records SET embedding = body WHERE seq = 1": "damaged",
    "UPDATE records SET vector = NULL WHERE seq = 1": "content was altered",
    "UPDATE records SET audience = '*' WHERE seq = 1": "state was altered",
    "UPDATE records SET trust = 'verified' WHERE seq = 1": "state was altered",
    "UPDATE records SET agent = 'other' WHERE seq = 1": "columns disagree",
    "DELETE FROM records WHERE seq = 2": "position 2 is missing",
    "DELETE FROM lineage": "lineage",
    "UPDATE counts SET total = 2": "counts disagree",
    "UPDATE totals SET total = 2": "totals disagree",
    "UPDATE log SET actor = 'other' WHERE seq = 2": "entry 2 was altered",
    "DELETE FROM log WHERE seq = 2": "no entry 2",
    "DELETE FROM log WHERE seq = 3": "not the space's head",
    "DELETE FROM spaces": "space that is missing",
}


@pytest.mark.parametrize(("statement", "message"), TAMPERING.items())
def test_check_finds_each_kind_of_damage(open_memory, url, statement, message):
    memory = open_memory(config=OWN_VECTORS)
    memory.remember_many(notes(3, source="https://example.com"))
    assert memory.check().entries == 3
    sql(url, statement)
    with pytest.raises(Damaged, match=message):
        memory.check()


def test_check_finds_an_edit_whose_checksum_was_made_to_fit(memory, url):
    memory.remember("Pay 10 euros")
    ((space, body),) = sql(url, "SELECT space, body FROM records WHERE seq = 1")
    forged = Codec().unseal(space, "record 1", body).replace(b"Pay 10", b"Pay 99")
    sql(url, "UPDATE records SET body = :body WHERE seq = 1", body=Codec().seal(space, "record 1", forged))
    with pytest.raises(Damaged, match="content was altered"):
        memory.check()


def test_a_damaged_file_raises_damaged(tmp_path):
    with Memory(path := tmp_path / "memory.db", config=OWN_VECTORS) as memory:
        memory.remember_many(notes(300))
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + b"\xff" * 8192 + data[len(data) // 2 + 8192 :])
    with pytest.raises(Damaged), Memory(path) as memory:
        memory.check()


def test_the_log_holds_no_content(memory, url):
    memory.update(memory.remember("I like quinces", metadata={"quince": 1}, key="quince").id, "Quinces!")
    assert "uince" not in repr(sql(url, "SELECT * FROM log"))


def test_exported_heads_show_a_tail_that_was_cut_cleanly(open_memory, url):
    memory = open_memory(config=OWN_VECTORS)
    memory.remember("Kept")
    ((hash,),) = sql(url, "SELECT hash FROM spaces")
    memory.remember("Awkward")
    heads = memory.admin.heads()
    for table in ("records", "log"):
        sql(url, f"DELETE FROM {table} WHERE seq > 1")
    sql(url, "UPDATE spaces SET seq = 1, hash = :hash", hash=hash)
    for table in ("counts", "totals"):
        sql(url, f"UPDATE {table} SET total = 1")
    for _ in range(2):
        memory.check()
        with pytest.raises(Damaged, match="no longer has the entry 2"):
            memory.check(heads=heads.model_dump(mode="json"))
        memory.remember("Written in its place")


@pytest.mark.parametrize(
    "statements",
    [
        ["UPDATE audit SET actor = 'other'"],
        ["DELETE FROM audit WHERE seq = 1"],
        ["DELETE FROM audit WHERE seq = 2"],
        ["DELETE FROM audit", "DELETE FROM audit_chains"],
    ],
)
def test_an_altered_audit_fails(open_memory, url, statements):
    memory = open_memory(config=OWN_VECTORS)
    memory.get(memory.get(memory.remember("A note").id).id)
    heads = memory.admin.heads()
    for statement in statements:
        sql(url, statement)
    with pytest.raises(Damaged, match="audit"):
        memory.check(heads=heads)


RULINGS = {
    "DELETE FROM lineage WHERE parent LIKE 'retraction:%'": "no retraction leads to it",
    "DELETE FROM lineage WHERE parent LIKE 'hold:%'": "stands, though a retraction names",
    "DELETE FROM lineage WHERE parent LIKE 'approval:%'": "has no approval or witness",
    "UPDATE retractions SET undone_at = 1": "not in force",
    "INSERT INTO lineage SELECT tenant, 'approval:' || seq, id || '@1' FROM records WHERE seq = 1": "never promoted",
    "INSERT INTO lineage SELECT r.tenant, 'retraction:' || t.id, r.id || '@1' "
    "FROM records r, retractions t WHERE t.tenant = r.tenant AND r.seq = 1": "stands, though a retraction names",
}


@pytest.mark.parametrize(("statement", "message"), RULINGS.items())
def test_check_finds_a_ruling_that_was_added_or_removed(open_memory, url, statement, message):
    memory = open_memory(config=OWN_VECTORS)
    memory.remember("Waits", trust="untrusted")
    memory.admin.approve(memory.remember("Cleared", trust="untrusted").id)
    memory.remember("Withdrawn", source="feed")
    memory.admin.retract(source="feed")
    memory.update(memory.remember("Late", source="feed").id, "Later")
    memory.check()
    sql(url, statement)
    with pytest.raises(Damaged, match=message):
        memory.check()
