import json
from pathlib import Path

import pytest
from support import repository_at

SHOP = "example.com/acme/shop"


@pytest.fixture
def shop(muninn, tmp_path, monkeypatch):
    """The working folder is inside a repository, whose project has one record."""
    monkeypatch.setenv("MUNINN_URL", str(tmp_path / "memory.db"))
    (inside := repository_at(tmp_path / "shop", f"https://{SHOP}.git") / "src").mkdir()
    monkeypatch.chdir(inside)
    muninn("remember", "We deploy with Kamal", "--project", ".")


def found(muninn, *options):
    return {hit["content"]: hit["project"] for hit in muninn.json("recall", "deploy", *options)["hits"]}


def test_a_command_works_in_the_project_that_it_names(muninn, shop):
    missed = muninn.run("recall", "How do we deploy?")
    assert "Kamal" not in missed.out and "left out 1 project" in missed.err
    assert "has no records" in muninn.run("recall", "deploy", "--project", "shpo").err
    muninn("remember", "I deploy on weekdays")
    muninn("--project", "blog", "remember", "We deploy to Netlify")
    own, general = {"We deploy with Kamal": SHOP}, {"I deploy on weekdays": None}
    assert found(muninn, "--project", SHOP) == own | general
    assert found(muninn, "--project", ".", "--no-include-workspace") == own
    assert found(muninn, "--all-projects") == own | general | {"We deploy to Netlify": "blog"}
    assert "in blog" in muninn("recall", "Netlify", "--all-projects")
    assert "not both" in muninn.error("list", "--project", ".", "--person", "jo")
    assert "--project" in muninn.error("person", "erase", "--project", ".", "--yes")


def test_outside_a_repository_a_project_must_be_named(muninn):
    assert "no repository" in muninn.error("remember", "A note", "--project", ".")
    assert "no repository" in muninn.error("projects", "use", "shop")


def test_a_project_is_listed_renamed_and_shared_with_another_repository(muninn, shop, tmp_path, monkeypatch):
    assert muninn("projects", "list").startswith(f"{SHOP}  1 record, the last on ")
    assert f"was {SHOP}" in muninn("projects", "rename", ".", "shop")
    assert muninn.json("projects", "show")["name"] == "shop"
    assert "another name" in muninn.error("projects", "rename", "shop", ".")
    monkeypatch.chdir(repository_at(tmp_path / "fork", "https://example.com/ana/shop"))
    assert not found(muninn, "--project", ".")
    muninn("projects", "use", "shop")
    assert found(muninn, "--project", ".") == {"We deploy with Kamal": "shop"}


def test_capture_is_turned_off_and_on(muninn, shop):
    turns = json.dumps([{"role": "user", "content": "The cart is slow"}]).encode()
    assert muninn("projects", "capture", "off") == f"Capture is off for {SHOP}."
    assert muninn.json("hooks", "after-run", "-", "--project", ".", stdin=turns) == []
    assert "[capture off]" in muninn("projects", "list")
    assert "no project 'shpo'" in muninn.error("projects", "capture", "off", "shpo")
    muninn("projects", "capture", "on", SHOP)
    assert len(muninn.json("hooks", "after-run", "-", "--project", ".", stdin=turns)) == 1


def test_an_import_goes_into_a_project(muninn, shop):
    Path("notes.md").write_text("Staging runs on port 6543.")
    assert [muninn.json("import", "notes.md", "--project", ".")["records"] for _ in range(2)] == [1, 0]
    assert (len(muninn.json("list", "--project", ".")), muninn.json("list")) == (2, [])


def test_a_project_is_exported_erased_and_read_back(muninn, shop):
    muninn("remember", "Fix the cart", "--key", "todo", "--project", ".")
    muninn("remember", "A rumour", "--trust", "untrusted", "--ttl", "1d", "--project", ".")
    muninn("remember", "CI is Drone", "--tier", "semantic", "--fact", "I use Drone", "--project", ".")
    muninn("remember", "A lie", "--source", "gossip", "--project", ".")
    muninn("retract", "--source", "gossip")
    muninn("procedures", "save", "release", "tag", "push", "--project", ".")
    muninn("projects", "export", ".", "shop.json")
    assert "no project" in muninn.error("projects", "export", "shpo")
    assert "--yes" in muninn.error("projects", "erase", ".")
    receipt = muninn.json("projects", "erase", ".", "--yes")
    assert (receipt["kind"], receipt["status"], receipt["deleted"]["records"]) == ("project", "scrubbed", 6)
    assert muninn.json("projects", "list") == []
    assert [muninn.json("import", "shop.json", "--project", "again")["records"] for _ in range(2)] == [5, 0]
    back = {each["content"]: each for each in muninn.json("list", "--project", "again")}
    assert (back["A rumour"]["status"], bool(back["A rumour"]["expires_at"])) == ("quarantined", True)
    assert back["CI is Drone"]["claim"]["object"] == "Drone" and "A lie" not in back
    assert "push" in muninn("procedures", "get", "release", "--project", "again")
    todo = muninn.json("get", "--key", "todo", "--project", "again")
    assert (todo["content"], todo["metadata"]) == ("Fix the cart", {})
