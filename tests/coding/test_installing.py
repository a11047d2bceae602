"""`muninn install` and `uninstall` change only what is theirs."""

import json
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.coding_agents import HOOKS, SERVERS

from muninn.coding.settings_files import settings_file
from muninn.coding.setup import Setup

THEIR_HOOK = {"hooks": {"Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "say 完成"}]}]}}


def settings_of(user):
    ours = user.home / ".local"
    return {
        path: path.is_file() and path.read_bytes()
        for path in user.home.rglob("*")
        if ours not in (path, *path.parents) and path.name != ".config"
    }


@pytest.mark.parametrize("client", SERVERS)
def test_a_new_home_gets_the_server_and_the_hooks_once_and_loses_them_again(user, muninn, client):
    assert SERVERS[client] in muninn("install", client)
    entry = user.read(SERVERS[client])["mcp_servers" if client == "codex" else "mcpServers"]["muninn"]
    assert entry["command"] == sys.executable and "mcp" in entry["args"]
    if client in HOOKS:
        assert user.hook_command(client).endswith("|| true")
    installed = settings_of(user)
    assert "Nothing to change" in muninn("install", client) and settings_of(user) == installed
    muninn("uninstall")
    assert settings_of(user) == {} and user.store.exists()
    assert "Nothing to change" in muninn("uninstall", client)


def test_each_client_gets_its_own_units_and_shapes(user, muninn):
    assert "/hooks" in muninn("install", *SERVERS)
    assert user.read(HOOKS["gemini"])["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 30_000
    assert user.read(HOOKS["codex"])["hooks"]["UserPromptSubmit"][0]["hooks"][0]["timeout"] == 30
    cursor = user.read(HOOKS["cursor"])
    assert cursor["version"] == 1 and cursor["hooks"]["stop"][0].keys() == {"command", "timeout"}
    assert user.read(SERVERS["cursor"])["mcpServers"]["muninn"]["args"][-1] == "${workspaceFolder}"


def test_other_settings_keep_every_byte(user, muninn):
    user.write(
        HOOKS["claude-code"], json.dumps(THEIR_HOOK, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    )
    user.write(SERVERS["claude-code"], '{"big":12345678901234567890.10,"mcpServers":{"db":{"command":"x"}}}')
    user.write(SERVERS["codex"], '# mine\nmodel = "o9"  # fast\n\n[mcp_servers.db]\ncommand = "x"\n')
    user.write(SERVERS["gemini"], '// mine\n{\n  "url": "http://a", /* b */\n  "theme": "dark" // nice\n}\n')
    user.write(HOOKS["cursor"], {"version": 1, "hooks": {"stop": []}})
    before = settings_of(user)
    said = muninn("install")
    assert "Claude Desktop" not in said and all(name in said for name in ("Codex", "Gemini CLI", "Cursor"))
    assert user.read(HOOKS["claude-code"])["hooks"]["Stop"][0] == THEIR_HOOK["hooks"]["Stop"][0]
    assert '"dark", // nice' in (user.home / SERVERS["gemini"]).read_text()
    muninn("uninstall")
    assert settings_of(user) == before


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { db = { command = "x" } }\n',
        'mcp_servers.db.command = "x"\nmodel = "o9"\n',
        '[mcp_servers.db]\ncommand = "x"\n[tui]\na = 1\n[mcp_servers.db.env]\nA = "1"',
    ],
)
def test_every_spelling_of_codexs_servers_is_kept(user, muninn, text):
    user.write(SERVERS["codex"], text)
    before = user.read(SERVERS["codex"])
    muninn("install", "codex")
    after = user.read(SERVERS["codex"])
    assert after["mcp_servers"].pop("muninn")["command"] and after == before
    muninn("uninstall")
    assert user.read(SERVERS["codex"]) == before


def test_what_was_added_after_installing_stays(user, muninn):
    muninn("install", "gemini")
    settings = user.read(HOOKS["gemini"])
    settings["mcpServers"]["muninn"]["trust"] = True
    settings["hooks"]["AfterAgent"][0]["hooks"].append({"type": "command", "command": "beep"})
    user.write(HOOKS["gemini"], settings)
    assert "Nothing to change" in muninn("install", "gemini")
    muninn("uninstall", "gemini")
    assert user.read(HOOKS["gemini"]) == {
        "hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": "beep"}]}]}
    }


def test_a_moved_python_replaces_the_old_entries(user, muninn, monkeypatch):
    muninn("install", "claude-code")
    monkeypatch.setattr(sys, "executable", "/new/python")
    assert "Updated" in muninn("install", "claude-code")
    (group,) = user.read(HOOKS["claude-code"])["hooks"]["Stop"]
    assert group["hooks"][0]["command"].startswith("/new/python ")


def test_a_linked_file_stays_a_link_with_its_mode(user, muninn):
    (real := user.write("dotfiles/gemini.json", {})).chmod(0o640)
    (link := user.home / SERVERS["gemini"]).parent.mkdir()
    link.symlink_to(real)
    muninn("install", "gemini")
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640 and "muninn" in real.read_text()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (HOOKS["codex"], '{\n"a": 1,\n}', "line 3"),
        (HOOKS["codex"], "[]", "must be an object"),
        (HOOKS["codex"], '{"hooks": {"Stop": {}}}', "hooks.Stop must be a list"),
        (SERVERS["codex"], "model = ", "not valid TOML"),
        (
            SERVERS["codex"],
            '[mcp_servers.muninn]\ncommand = "muninn"\nargs = ["mcp", "--read-only"]',
            "Rename",
        ),
    ],
)
def test_a_file_that_cannot_be_changed_stops_all_changes(user, muninn, name, text, cause):
    user.write(name, text)
    before = settings_of(user)
    said = muninn("install", "claude-code", "codex", status=1)
    assert cause in said and name in said and settings_of(user) == before


def test_an_entry_from_the_manual_keeps_its_store_and_comes_back(user, muninn):
    theirs = {
        "mcpServers": {
            "muninn": {"command": "/old/bin/muninn", "args": ["mcp", "--url=old.db", "--agent", "me"]}
        }
    }
    user.write(SERVERS["cursor"], theirs)
    muninn("install", "cursor")
    setup = Setup.read(Setup.folder_of("cursor"))
    assert (setup.environment["MUNINN_URL"], setup.names) == (str(user.home / "old.db"), {"agent": "me"})
    muninn("uninstall", "cursor")
    assert user.read(SERVERS["cursor"]) == theirs


def test_no_secret_gets_into_a_clients_settings(user, muninn):
    os.environ["MUNINN_API_KEY"] = "mnn_secret"
    muninn("install", "claude-code")
    assert not any(b"mnn_secret" in content for content in settings_of(user).values() if content)
    folder = Setup.folder_of("claude-code")
    assert (
        Setup.read(folder).environment["MUNINN_API_KEY"] == "mnn_secret" and folder.stat().st_mode & 0o77 == 0
    )


def test_moved_folders_are_followed(user, muninn):
    os.environ.update(CLAUDE_CONFIG_DIR="c", CODEX_HOME="x", GEMINI_CLI_HOME="g")
    muninn("install", "claude-code", "codex", "gemini")
    written = {str(path.relative_to(user.home)) for path, content in settings_of(user).items() if content}
    assert written == {
        "c/.claude.json",
        "c/settings.json",
        "x/config.toml",
        "x/hooks.json",
        "g/.gemini/settings.json",
    }


def test_no_client_or_an_unknown_one_is_an_error(muninn):
    assert "Name yours" in muninn("install", status=1)
    assert "Did you mean 'claude-code'" in muninn("install", "claudecode", status=1)
    assert "muninn install" in muninn("doctor", status=1)


KEYS = st.sampled_from(["a", "b", "//", '"'])
VALUES = st.recursive(
    st.integers() | st.text('/*,]}\n"\\é', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=5,
)


@given(st.dictionaries(KEYS, VALUES), VALUES, st.sampled_from([None, 0, 2]), st.sampled_from(["", " // c,}"]))
def test_splicing_agrees_with_parsing(tmp_path_factory, settings, value, indent, comment):
    path = tmp_path_factory.getbasetemp() / "spliced.json"
    path.write_text(text := json.dumps(settings, indent=indent).replace("\n", f"{comment}\n"))
    file = settings_file(path)
    file.put(["new", "list", 0], value)
    assert file.get(()) == settings | {"new": {"list": [value]}}
    file.remove(["new"])
    file.save()
    assert path.read_text() == text
    for key in [*settings]:
        file.remove([key])
        del settings[key]
        assert file.get(()) == settings
