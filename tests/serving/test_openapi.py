"""The description is true, and no request that it suggests makes the server fail."""

import json
import os
import subprocess
import sys
from copy import deepcopy

import pytest
from support import OWN_VECTORS
from support.hosting import Host

from muninn import Memory
from muninn.api.deferred import every_operation
from muninn.model.inputs import Name, Ttl
from muninn.model.results import Page
from muninn.operations.call import Call
from muninn.operations.declaration import OPERATIONS, operation

EXAMPLES = os.environ.get("MUNINN_TEST_EXAMPLES", "2")
SEED = os.environ.get("MUNINN_TEST_SEED", "1")


@pytest.fixture(scope="module")
def document(server):
    with server.client() as client:
        return client.get("/api/openapi.json").json()


def test_every_operation_is_described(document):
    described = {
        path.rpartition("/")[2]: each["post"] for path, each in document["paths"].items() if "/call/" in path
    }
    assert {name: each["x-role"] for name, each in described.items()} == {
        name: each.role for name, each in every_operation().items() if each.is_public
    }
    request = described["remember"]["requestBody"]["content"]["application/json"]["schema"]
    assert request["required"] == ["content"] and request["properties"]["content"]["maxLength"] == 1 << 20
    assert {"ttl", "as"} <= request["properties"].keys() and request["additionalProperties"] is False
    assert {"200", "400", "401", "403", "429", "503"} <= described["recall"]["responses"].keys()


def test_a_new_operation_needs_no_code(request):
    @operation("reader", "trial")
    def echo(call: Call, cursor: str | None, name: Name, *, ttl: Ttl = 5) -> Page[str]:
        return Page([call.caller.agent, name, str(ttl)], cursor)

    request.addfinalizer(lambda: OPERATIONS.pop("trial.echo"))
    with Host() as host, host.client(Memory(":memory:", config=OWN_VECTORS), agent="a") as memory:
        assert memory._transport.run(echo, memory._caller, (None, "b"), {}) == Page(["a", "b", "5"], None)


@pytest.mark.slow
def test_generated_requests_find_no_failure(server, tenant, document, tmp_path):
    """MUNINN_TEST_EXAMPLES and MUNINN_TEST_SEED make it a long run.

    Left out are the stream, which has no end, and revoking, which would find the run's own key.
    """
    for scope in (memory := server.memory.tenant(tenant), memory.person("jo")):
        scope.remember("I live in Berlin", visibility="shared")
    # With a tenant and a person made up at random, hardly a request would get as far as its operation.
    narrowed = deepcopy(document)
    narrowed["components"]["schemas"]["Acting"] = {"enum": [{"id": "jo"}, {"agent": "a"}]}
    narrowed["components"]["schemas"]["Asking"] = {"enum": [{"agent": "a"}]}
    for path in narrowed["paths"].values():
        if body := path.get("post", {}).get("requestBody"):
            body["content"]["application/json"]["schema"]["properties"].pop("tenant_id", None)
    (tmp_path / "openapi.json").write_text(json.dumps(narrowed))
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", "--url", server.url),
        *("--header", f"X-Api-Key: {server.key(tenant, 'admin')}", "--checks", checks, "--phases", "fuzzing"),
        *("--max-examples", EXAMPLES, "--seed", SEED, "--generation-database", "none", "--no-color"),
        *("--exclude-path-regex", "/events$|revoke_key", "--suppress-health-check", "all", "--no-shrink"),
    ]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "*"}
    )
    print(done.stdout)
    assert done.returncode == 0 and "401 Unauthorized" not in done.stdout, done.stderr
