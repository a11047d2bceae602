"""Each page's shell examples, run in order by bash, with the real command, servers and curl."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from support.manual_examples import examples, pages_with
from support.redis_server import redis_server

CANNOT_RUN = {
    "make ": "It is how these tests are run.",
    "muninn install": "It changes the user's own settings. The tests in coding/ run it in a fresh home folder.",
    "muninn uninstall": "As for install.",
    "muninn doctor": "As for install.",
    "muninn import claude-code": "It reads the user's own transcripts. As for install.",
    "pip install": "test_install.py installs, and test_docs.py checks the names of extras.",
    "docker ": "It needs a daemon. deploy/test_image.py and deploy/test_compose.py check the files and commands.",
    "curl --retry": "It asks the container.",
    "mkdir -m 700 secrets": "deploy/test_compose.py runs it.",
    "password=$(openssl": "It needs a cluster. deploy/test_kubernetes.py checks the manifests.",
    "litestream ": "It needs a bucket. faults/test_litestream.py does the same with a folder.",
    "muninn restore replicated.db": "As for litestream.",
    "create": "createuser asks for a password. The tests' databases are owned by such an ordinary role.",
    "grpcurl ": "Debian has no grpcurl. serving/test_grpc.py makes the same calls, reflection included.",
    "export MUNINN_QDRANT_URL": "Debian has no Qdrant server. search/test_qdrant.py runs the commands without one.",
    "MUNINN_TEST_QDRANT_URL": "It is a test, of that server.",
    "python benchmarks/": "It needs a data set, and minutes.",
    "muninn fit": "It needs labelled questions. cli/test_fit_command.py and evaluation/test_fit.py fit small sets.",
    "export MUNINN_URL_FILE=/run": "The files are a container's. config/test_settings.py reads such secrets.",
    "psql ": "It needs the servers of a Citus cluster. faults/test_citus_under_load.py adds one, and rebalances.",
    "muninn distribute": "It needs a Citus cluster. store/test_citus.py runs it on one.",
    "muninn loadtest": "It takes minutes. serving/test_loadtest.py runs a small load.",
}
"""By the start of a line, with the reason. All are still parsed, in test_docs.py."""
WITH_ITS_BLOCK = ("mkdir -m 700", "password=$(openssl", "export MUNINN_QDRANT_URL", "export MUNINN_URL_FILE")

A_STORE = (
    "muninn remember 'I live in Berlin' --url memory.db --tenant acme; muninn remember Hello --url memory.db"
)
A_SERVER = "muninn serve --url memory.db; KEY=$(muninn keys create --url memory.db)"
BEFORE = {
    "backups.md": "muninn remember Hello",
    "console.md": A_STORE,
    "http.md": A_SERVER,
    "import.md": r"""
        echo '{"results": [{"id": "1", "memory": "Likes tea", "user_id": "jo"}]}' > mem0.json
        printf 'Summary,Customer No\nThe router is down,17\n' > tickets.csv
        echo '[{"id": "c", "mapping": {"m": {"message":
            {"author": {"role": "user"}, "content": {"parts": ["I like tea"]}}}}}]' > conversations.json
        python -m zipfile -c chatgpt-export.zip conversations.json
        mkdir notes; echo 'The boiler was serviced in May.' > notes/boiler.md
        muninn serve --url memory.db; KEY=$(muninn keys create --url memory.db)
        """
    + A_STORE,
    "runbook.md": "muninn remember Bankrupt --tenant acme --agent scout --source https://example.com/post",
    "upkeep.md": "muninn remember Hello",
}
"""What a page takes the reader to have."""

PLACEHOLDERS = {
    r"revoke (ID|[0-9a-f]{12})": "revoke $(muninn keys create --tenant acme)",
    r"undo ID": "undo $(muninn retractions --tenant acme --json | first id)",
    r"--to-config new.toml": "--to-config $(echo 'url = \"new.db\"' > new.toml; echo new.toml)",
    r"~/notes": "notes",
    r"https://memory.example.com": '$(served) --api-key "$KEY"',
    r"localhost:3000": "$(served)",
    r"\bNAME\b": "acme",
    r"\bAGENT\b": "scout",
    r"\bDOMAIN\b": "example.com",
    r"\bTIME\b": "2020-01-01",
}

# A command that would run for ever goes to the background, on ports that the system picks, once it is ready.
PRELUDE = r"""
set -e -o pipefail
muninn() {
    case $1 in
        serve) start "$@" --rest-port 0 --grpc-port 0 ;;
        ui) start "$@" --no-browser ;;
        *) command muninn "$@" ;;
    esac
}
start() {
    rm -f ready; mkfifo ready
    command muninn "$@" --json > ready 2>> servers.log &
    head -1 ready > started.json
    test -s started.json || { cat servers.log >&2; false; }
}
served() { python -c 'import json; print(json.load(open("started.json"))["rest"])'; }
first() { python -c 'import json, sys; print(json.load(sys.stdin)[0][sys.argv[1]])' "$1"; }
curl() {
    if [ "$1" = -N ]; then command curl -sS --fail --max-time 1 "$@" || [ $? = 28 ]
    else command curl -sS --fail-with-body "$@"; fi
}
"""
_END = "\x1e"


def runnable(example):
    lines = example.code.replace("\\\n", "").splitlines()
    if any(line.startswith(WITH_ITS_BLOCK) for line in lines):
        return ""
    return "\n".join(line for line in lines if not line.startswith(tuple(CANNOT_RUN)))


def script_of(page, address_for):
    script = f"\nprintf '{_END}'\n".join(["", *map(runnable, examples("sh", [page]))])
    for placeholder, value in PLACEHOLDERS.items():
        script = re.sub(placeholder, value, script)
    return re.sub(r"\b(postgresql|redis)://[^\s',]+", lambda found: address_for(found), script)


def test_each_reason_is_for_a_line_of_the_manual():
    lines = [line for example in examples("sh") for line in example.code.splitlines()]
    assert [start for start in CANNOT_RUN if not any(line.startswith(start) for line in lines)] == []


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("sh"), ids=lambda page: page.name)
def test_shell_runs_and_prints_what_is_shown(page, tmp_path, request):
    with ExitStack() as services:

        def address_for(found):
            if found[1] == "redis":
                return services.enter_context(redis_server()).url
            return request.getfixturevalue("postgres").create_database(ordinary=True)

        script = script_of(page, address_for)
        # An example must reach nothing but this test's own files and servers.
        code = re.sub(r"(?m)(^| )#.*|--source \S+", "", script)
        assert re.findall(r"\w+://(?!(?:\S+@)?127\.0\.0\.1:)\S+|localhost|(?<= )[~/]\S+", code) == []
        assert re.findall(r"(?m)^(?!muninn |curl |export |echo |printf |\w+=)\S.*", code) == []
        printed = run_bash(PRELUDE + BEFORE.get(page.name, "") + script, tmp_path)
    for example, output in zip(examples("sh", [page]), printed.split(_END)[1:], strict=True):
        if example.shown is not None and runnable(example):
            example.check_output(output)


def run_bash(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (folder / "out.log").open("w") as out, (folder / "err.log").open("w") as err:
        bash = subprocess.Popen(
            ["bash", "-c", "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT" + script],
            cwd=folder,
            env=os.environ | {"PATH": path, "XDG_DATA_HOME": str(folder), "NO_PROXY": "127.0.0.1"},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
    try:
        assert bash.wait(300) == 0, (folder / "err.log").read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(bash.pid, signal.SIGKILL)
    return (folder / "out.log").read_text()
