"""A user of coding agents, with a fresh home folder and an empty environment, and the real agents on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from muninn import Memory
from muninn.inference.hub import cache_folder
from muninn.repository import find_project
from support import mock_model
from support.postgres import skip_without

SERVERS = {
    "claude-code": ".claude.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/mcp.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
}
HOOKS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}
PACKAGES = Path(
    os.environ.get("MUNINN_TEST_CODING_AGENTS", Path(sys.prefix, "coding-agents")), "node_modules"
)
"""Where `.ci/run` installs the real agents."""

_MODELS = cache_folder()
_PROGRAMS = [str(Path(found).parent) for name in ("node", "git") if (found := shutil.which(name))]
_PATH = ":".join([*_PROGRAMS, "/usr/sbin:/usr/bin:/sbin:/bin"])
_URL = f"http://127.0.0.1:{mock_model.PORT}"
_FOR_THE_MOCK = {
    "ANTHROPIC_BASE_URL": _URL,
    "ANTHROPIC_API_KEY": "dummy",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "MOCK_KEY": "dummy",
    "GOOGLE_GEMINI_BASE_URL": _URL,
    "GEMINI_API_KEY": "dummy",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
}
_CODEX_SETTINGS = f"""model = "mock"
model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "{_URL}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"

[features]
plugins = false

[analytics]
enabled = false
"""


class User:
    def __init__(self, home):
        self.home = home
        home.mkdir()
        self.environment = {"HOME": str(home), "HF_HUB_CACHE": str(_MODELS), "HF_HUB_OFFLINE": "1"}
        self.store = home / ".local/share/muninn/memory.db"

    def write(self, name, content):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=2)).encode())
        return path

    def read(self, name):
        return (tomllib if name.endswith(".toml") else json).loads((self.home / name).read_text())

    def repository(self, name):
        subprocess.run(
            ["git", "init", "-q", self.home / name], check=True, env=self.environment | {"PATH": _PATH}
        )
        return self.home / name

    def stored(self, repository):
        """The role and the text of each record of its project."""
        with Memory(self.store, background=False) as memory:
            return [
                (each.role, each.content) for each in memory.project(find_project(repository).name).records()
            ]

    def muninn(self, *arguments, status=0):
        """In a process of its own."""
        done = self._run([sys.executable, "-m", "muninn", *arguments], self.environment, input="")
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def hook_command(self, client):
        group = next(iter(self.read(HOOKS[client])["hooks"].values()))[-1]
        return group.get("hooks", [group])[0]["command"]

    def hook(self, event, folder, session="one", client="claude-code", **fields):
        """Runs the installed command as a client does, and gives its output. It must never fail."""
        payload = json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(folder), **fields})
        done = self._run(self.hook_command(client), self.environment, shell=True, input=payload, cwd=folder)
        assert done.returncode == 0
        return done.stdout

    def sockets(self):
        return list(self.home.rglob("*.sock"))

    @contextmanager
    def server(self, folder, client="claude-code"):
        """The installed MCP server, once it answers hooks."""
        entry = self.read(SERVERS[client])["mcpServers"]["muninn"]
        command, options = (
            [entry["command"], *entry["args"]],
            {"cwd": folder, "env": {"HOME": str(self.home)}},
        )
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as process:
            deadline = time.monotonic() + 180
            while not any(f"-{process.pid}-" in each.name for each in self.sockets()):
                assert process.poll() is None and time.monotonic() < deadline, "The server did not start."
                time.sleep(0.1)
            yield process

    def processes(self):
        """The commands of those that are running with this home folder."""
        found = []
        for each in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                found += (
                    [words]
                    if f"{self.home}/.local/state" in (words := each.read_text(errors="replace"))
                    else []
                )
            except OSError:
                continue
        return found

    def point_agents_at_the_mock(self):
        self.write(SERVERS["codex"], _CODEX_SETTINGS)
        self.write(SERVERS["gemini"], {"security": {"auth": {"selectedType": "gemini-api-key"}}})

    def agent(self, client, folder, prompt, *replies, resume=False, options=()):
        """One headless run of the real agent. Gives the text of each request that its model got."""
        command = real_agents()[client]
        command = {
            "claude-code": [command, "-p", prompt, "--allowedTools", "mcp__muninn", *["--continue"] * resume],
            "codex": [
                command,
                "exec",
                "--dangerously-bypass-hook-trust",
                *["resume", "--last"] * resume,
                prompt,
            ],
            "gemini": [command, "-m", "gemini-2.5-flash", "-p", prompt, *["--resume", "latest"] * resume],
        }[client]
        mock = ["unshare", "-rn", sys.executable, "-P", mock_model.__file__, json.dumps(replies or ["Done."])]
        environment = {"HOME": str(self.home), "PATH": _PATH, **_FOR_THE_MOCK}
        done = self._run([*mock, *command, *options], environment, cwd=folder)
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert result["status"] == 0 and result["requests"], result["output"]
        return [json.dumps(each, ensure_ascii=False) for each in result["requests"]]

    def _run(self, command, environment, cwd=None, **options):
        options |= {"env": environment, "cwd": cwd or self.home, "capture_output": True, "timeout": 300}
        return subprocess.run(command, text=True, **options)


@cache
def real_agents():
    claude = next(PACKAGES.glob("@anthropic-ai/claude-code-linux-*/claude"), None)
    if (
        not claude
        or subprocess.run("unshare -rn ip link set lo up", shell=True, env={"PATH": _PATH}).returncode
    ):
        skip_without("The set of real coding agents, with network namespaces,")
    return {"claude-code": claude, "codex": PACKAGES / ".bin/codex", "gemini": PACKAGES / ".bin/gemini"}
