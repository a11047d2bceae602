import json
from pathlib import Path

import pytest
from support import OWN_VECTORS, notes
from support.exports import chatgpt_chat, save_files

from muninn import Memory
from muninn.cli.output import replacing
from muninn.config import load_settings
from muninn.importers import export as exports
from muninn.importers import sending


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(exports, "CHUNK_LINES", 3)
    monkeypatch.setattr(sending, "CHUNK_ITEMS", 3)


@pytest.fixture
def export(muninn):
    with Memory("source.db", config=OWN_VECTORS) as memory:
        memory.remember_many(notes(5, facts=["A fact"]))
        memory.person("jo").remember("Jo's note \u2028 \x85 ★")
    return muninn("export", "--url", "source.db").encode() + b"\n"


def saved(*lines):
    Path("in.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return "in.jsonl"


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz"])
def test_a_round_trip(muninn, export, name):
    assert muninn.json("export", name, "--url", "source.db") == {
        "file": name,
        "records": 6,
        "facts": 5,
        "people": 1,
    }
    assert Path(name).stat().st_mode & 0o777 == 0o600
    assert muninn("import", name) == "Imported 6 records and 5 extracted facts, with 1 person."
    assert muninn.json("import", "-", stdin=export)["present"] == 11
    assert sorted(muninn("export").encode().splitlines()[1:]) == sorted(export.splitlines()[1:])


def test_a_file_as_windows_saves_it(muninn, export):
    assert (
        muninn.json("import", "-", stdin=b"\xef\xbb\xbf" + export.replace(b"\n", b"\r\n\r\n"))["records"] == 6
    )
    assert muninn.json("import", "-", stdin=export.decode().encode("utf-16"))["present"] == 11


def test_an_archive_on_the_standard_input_has_its_skipped_files_counted(muninn):
    files = {"conversations.json": [chatgpt_chat("c", "Hi", "Hello")], "a.png": "", "b.png": ""}
    report = muninn.json("import", "-", stdin=save_files(Path("export.zip"), files).read_bytes())
    assert (report["format"], report["records"], len(report["skipped"])) == ("chatgpt", 2, 2)
    del files["conversations.json"]
    said = muninn.error("import", str(save_files(Path("pictures.zip"), files)))
    assert "nothing to import" in said and "a.png: Skipped" in said and "and 1 more" in said


def test_a_damaged_export_stores_nothing(muninn, export):
    lines = export.splitlines(keepends=True)
    assert "cut short" in muninn.error("import", "-", stdin=b"".join(lines[:-1]))
    assert "cut short" in muninn.error("import", "-", stdin=export[:-60])
    assert "line 1: " in muninn.error("import", "-", stdin=b"".join(lines[1:]))
    faulty = b"\n" + b"".join(lines[:-2]) + lines[-2].replace(b'"active"', b'"fine"') + lines[-1]
    assert f"line {len(lines)}: state.status" in muninn.error("import", "-", stdin=faulty)
    assert not Path("memory.db").exists()


def test_an_export_replaces_nothing_unasked_or_half_way(muninn, export, tmp_path):
    Path("old.jsonl").write_text("old")
    assert "--replace" in muninn.error("export", "old.jsonl", "--url", "source.db")
    assert "another name" in muninn.error("export", "source.db", "--replace", "--url", "source.db")
    before = set(tmp_path.iterdir())
    with pytest.raises(KeyboardInterrupt), replacing("old.jsonl") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert Path("old.jsonl").read_text() == "old" and set(tmp_path.iterdir()) == before
    muninn("export", "old.jsonl", "--replace", "--url", "source.db")
    assert Path("old.jsonl").read_bytes().splitlines()[1:] == export.splitlines()[1:]


def test_plain_lines_are_masked_and_stored_once(muninn):
    lines = [
        {"content": "Hello"},
        {"content": "Hello"},
        {"content": "What is your SSN?"},
        {"content": "536904399"},
    ]
    assert muninn.json("import", saved(*lines), "--person", "jo")["records"] == 4
    again = muninn.json("import", saved({"content": "New"}, *lines), "--person", "jo")
    assert (again["records"], again["present"]) == (1, 4)
    assert "536904399" not in muninn("export")


def test_a_key_does_not_give_a_secret_away(muninn):
    for tenant, password in (("a", "hunter2!"), ("b", "swordfish9")):
        muninn("import", saved({"content": f"My password is {password}"}), "--tenant", tenant)
    assert len({muninn.json("list", "--tenant", tenant)[0]["idempotency_key"] for tenant in "ab"}) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"content": " "}, "content is empty"),
        ({"content": "x", "sesion": "s"}, "Unknown field 'sesion'. Did you mean 'session'?"),
        ({"content": "x", "at": "soon"}, "at: 'soon' is not a time"),
        ({"content": "x", "vector": [1]}, "vector has 1 numbers"),
        ({"content": "x", "derived_from": ["nothing"]}, "There is no record 'nothing'"),
        ({"content": "x", "idempotency_key": "k"}, "The idempotency key 'k' is also that of line 1"),
        ("content", "This is not a JSON object"),
    ],
)
def test_a_faulty_line_is_named_and_costs_only_itself(muninn, line, message):
    file = saved({"content": "First", "idempotency_key": "k"}, *[{"content": "Fine"}] * 3, line)
    for options, status, stored in ((["--strict"], 1, 0), (["--dry-run"], 3, 0), ([], 3, 4), ([], 3, 4)):
        done = muninn.run("import", file, *options)
        assert done.status == status and done.err.startswith(f"in.jsonl, line 5: {message}")
        assert len(muninn.json("list")) == stored


def test_the_command_takes_its_options_and_says_where_things_went(muninn):
    Path("desk.csv").write_bytes(
        "Ticket;Kunde;Datum\r\nRückruf erbeten;jo ann;03/04/2025\r\n".encode("cp1252")
    )
    options = ["desk.csv", "--source", "desk"]
    assert "--encoding windows-1252" in muninn.error("import", *options)
    options += ["--encoding", "windows-1252"]
    assert "--column content=NAME" in muninn.error("import", *options)
    options += ["--column", "content=Ticket", "--column", "person=kunde", "--column", "at=Datum"]
    assert "line 2: '03/04/2025' may have the day or the month first" in muninn.error("import", *options)
    options += ["--dates", "day-first"]
    assert muninn("import", *options, "--dry-run") == "Would import 1 record for 1 person (read as csv)."
    assert not Path("memory.db").exists()
    assert "line 2: It names its own person" in muninn.error("import", *options, "--person", "al")
    done = muninn.run("import", *options)
    assert (done.status, done.err) == (0, "") and "muninn recall --person='jo ann' QUERY" in done.out
    (record,) = muninn.json("list", "--person=jo ann")
    assert (record["content"], record["at"][:10], record["source"]) == (
        "Rückruf erbeten",
        "2025-04-03",
        "desk",
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them(muninn, encoding):
    Path("muninn.toml").write_text("# Réglages\n[facts]\nmax_per_write = 7\n", encoding, newline="\r\n")
    assert load_settings("muninn.toml").facts.max_per_write == 7


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"[facts]\n# R\xe9glages\n", "line 2 is not UTF-8 text. Save it as UTF-8"),
        (b"```toml\n[facts]\n```\n", "Remove the code fence"),
        ("[facts]\nextract\u00a0= true\n".encode(), "no-break"),
        ("[facts]\nconflict_strategy = “keep_both”\n".encode(), "straight quotes"),
    ],
)
def test_what_is_wrong_with_pasted_settings_is_named(muninn, data, message):
    Path("muninn.toml").write_bytes(data)
    assert message in muninn.error("list", "--config", "muninn.toml")


def test_no_command_writes_over_a_store_or_an_earlier_export(muninn):
    muninn("remember", "A note", "--person", "jo")
    export = "person", "export", "--person", "jo"
    assert "another name" in muninn.error(*export, "memory.db", "--replace")
    assert "another name" in muninn.error("fit", "questions.jsonl", "--output", "memory.db")
    muninn(*export, "jo.json")
    assert "--replace" in muninn.error(*export, "jo.json")
    muninn(*export, "jo.json", "--replace")
    assert "A note" in muninn("list", "--person", "jo")
