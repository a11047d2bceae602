from pathlib import Path


def test_keys_are_made_listed_and_revoked(muninn):
    made = muninn.run(
        "keys", "create", "--tenant", "acme", "--agent", "scout", "--role", "reader", "--name", "bot"
    )
    secret = made.out.strip()
    id = secret.split("_")[1]
    assert "reader of the tenant 'acme', as the agent 'scout'" in made.err

    listing = muninn("keys", "list", "--tenant", "acme")
    assert listing.splitlines()[1].split()[:5] == [id, "acme", "scout", "reader", "standard"]
    assert secret not in listing + muninn("keys", "list", "--tenant", "acme", "--json")

    assert "no key with that id" in muninn.error("keys", "revoke", id)
    assert muninn("keys", "revoke", id, "--tenant", "acme").startswith(f"Revoked {id}")
    assert muninn.json("keys", "list", "--tenant", "acme") == []
    assert muninn.json("keys", "list", "--tenant", "acme", "--include-revoked")[0]["revoked_at"]


def test_it_says_when_the_servers_config_is_not_the_one_in_use(muninn, monkeypatch):
    monkeypatch.delenv("MUNINN_URL")
    monkeypatch.setenv("MUNINN_DATA_DIR", "elsewhere")
    Path("muninn.toml").write_text("url = 'served.db'")
    assert "add --config muninn.toml" in muninn.run("keys", "create").err
    assert "add --config" not in muninn.run("keys", "create", "--config", "muninn.toml").err
    assert Path("served.db").exists()
