"""What the hooks cost a coding agent: the time of a prompt's hook, and the tokens that a session is given.

    python benchmarks/coding_agents.py [--memories 50000] [--rounds 60] [--cold-rounds 7]

It installs into a temporary home folder, and runs the installed command through a shell, as a client does. Each
prompt is new, and its hook both recalls and stores it. The hook and `python -c pass` take turns.

For the tokens, a project is given the coding conversation of `everyday` as its past sessions, and a new session then
has 30 prompts: that conversation's questions, and the short prompts that come between such. They are counted again
in the large project, whose other memories are random pairs of sentences from all of `everyday`.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count, cycle, islice
from pathlib import Path

from common import corpus
from common.script import parser_for

from muninn import Memory
from muninn.importers.coding_turns import Conversation
from muninn.inference.hub import cache_folder
from muninn.repository import find_project
from muninn.text.tokens import estimate_tokens

EVERYDAY = corpus.read(Path(__file__).with_name("everyday.jsonl.gz"))
CODING = next(each for each in EVERYDAY if each["id"] == "coding")
BETWEEN = ("yes", "run the tests", "fix the typo in the README", "continue", "commit this")
PROMPTS = [*corpus.questions([CODING]), *BETWEEN][:30]


class Client:
    def __init__(self, home):
        self.home = home
        self.environment = {"HOME": str(home), "HF_HUB_CACHE": str(cache_folder())}
        self.run([sys.executable, "-m", "muninn", "install", "claude-code", "--url", "memory.db"], home)
        self.command = json.loads((home / ".claude/settings.json").read_text())["hooks"]["Stop"][0]["hooks"][
            0
        ]["command"]

    def run(self, command, folder, **options):
        """Its milliseconds, and what it prints."""
        began = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=self.environment, capture_output=True, check=True, **options
        )
        return (time.perf_counter() - began) * 1e3, done.stdout

    def hook(self, event, folder, session, **fields):
        """Its milliseconds, and the block that the model gets."""
        payload = json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(folder), **fields})
        took, output = self.run(self.command, folder, shell=True, input=payload.encode())
        return took, json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""

    def project(self, name, turns):
        subprocess.run(["git", "init", "-q", folder := self.home / name], check=True)
        records = (
            record | {"at": turn["at"]}
            for turn in turns
            for record in Conversation("claude-code", turn["session"]).records(turn["role"], turn["text"])
        )
        with Memory(self.home / "memory.db", background=False) as memory:
            project = memory.project(find_project(folder).name)
            while batch := [{**each, "idempotency_key": None} for each in islice(records, 1000)]:
                project.remember_many(batch)
            memory.flush()
        return folder

    def count(self, folder):
        with Memory(self.home / "memory.db", background=False) as memory:
            return memory.project(find_project(folder).name).info().records

    @contextmanager
    def server(self, folder):
        entry = json.loads((self.home / ".claude.json").read_text())["mcpServers"]["muninn"]
        options = {"cwd": folder, "env": self.environment, "stdin": subprocess.PIPE}
        with subprocess.Popen([entry["command"], *entry["args"]], **options) as process:
            while not any(self.home.rglob("*.sock")):
                if process.poll() is not None:
                    raise SystemExit("The server ended.")
                time.sleep(0.1)
            yield


def report_tokens(client, folder, label):
    took, briefing = client.hook("SessionStart", folder, f"tokens {label}", source="startup")
    blocks = [client.hook("UserPromptSubmit", folder, f"tokens {label}", prompt=each)[1] for each in PROMPTS]
    start, rest = estimate_tokens(briefing), sum(map(estimate_tokens, blocks))
    print(
        f"{len(PROMPTS)} prompts, {label}: {start + rest:,} tokens. The briefing has {start} and takes {took:.0f} ms;"
        f" {sum(map(bool, blocks))} prompts get a block."
    )
    return [briefing, *blocks]


def report_time(client, folder, label, prompts):
    before, bare, hooks, answered = client.count(folder), [], [], 0
    for number, prompt in enumerate(prompts):
        bare.append(client.run([sys.executable, "-c", "pass"], folder)[0])
        took, block = client.hook("UserPromptSubmit", folder, f"{label} {number // 30}", prompt=prompt)
        hooks.append(took)
        answered += bool(block)
    if not answered or client.count(folder) < before + len(hooks):
        raise SystemExit("The hooks did not recall, or did not store, so their time does not count.")
    hook, floor = statistics.median(hooks), statistics.median(bare)
    print(
        f"A prompt's hook, {label}: {hook:.0f} ms, {hook / floor:.1f} times `python -c pass` ({floor:.1f} ms);"
        f" the slowest of {len(hooks)}, {max(hooks):.0f} ms."
    )


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--memories", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--cold-rounds", type=int, default=7)
    parser.add_argument(
        "--show", action="store_true", help="Print the blocks of the small project's session."
    )
    options = parser.parse_args()
    questions = cycle(corpus.questions(EVERYDAY))
    prompts = (f"{question} Take {number}." for number, question in zip(count(), questions))
    others = [
        {"text": each["content"], "session": f"old {each['session']}", "at": each["at"], "role": role}
        for each, role in zip(corpus.memories(EVERYDAY, options.memories), cycle(("user", "assistant")))
    ]
    with tempfile.TemporaryDirectory() as home:
        client = Client(Path(home))
        small = client.project("small", CODING["messages"])
        large = client.project("large", [*others, *CODING["messages"]])
        with client.server(large):
            blocks = report_tokens(client, small, f"after {len(CODING['messages'])} turns")
            report_tokens(client, large, f"among {options.memories:,} more")
            report_time(client, large, "with the server", islice(prompts, options.rounds))
        report_time(client, large, "with no server", islice(prompts, options.cold_rounds))
    for prompt, block in zip(["(the start)", *PROMPTS], blocks, strict=True) if options.show else ():
        print(f"\n> {prompt}\n{block}")


if __name__ == "__main__":
    main()
