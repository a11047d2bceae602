"""The hand-shaped routes."""

import json
import shutil
import subprocess
from hashlib import sha256

import pytest
from support.postgres import skip_without

from muninn.model.receipts import Receipt

WRITE = """curl -X POST http://localhost:3000/api/v1/memory/write \
  -H "Content-Type: application/json" \
  -H "X-Api-Key: your-api-key" \
  -d '{
    "tenant_id": "office-1",
    "agent_id": "agent-a",
    "content": "The project deadline is March 15",
    "importance": 0.8,
    "visibility": "private"
  }'"""
RETRIEVE = """curl -X POST http://localhost:3000/api/v1/memory/retrieve \
  -H "Content-Type: application/json" \
  -H "X-Api-Key: your-api-key" \
  -d '{
    "tenant_id": "office-1",
    "agent_id": "agent-a",
    "query": "What is the project deadline?",
    "max_results": 5
  }'"""
LINEAGE = 'curl http://localhost:3000/api/v1/memory/{record_id}/lineage -H "X-Api-Key: your-api-key"'
PURGE = 'curl -X DELETE http://localhost:3000/api/v1/tenants/{tenant_id}/purge -H "X-Api-Key: your-api-key"'

CALL = {"channel": "voice", "identifier": "+91 98765 43210"}
CHAT = {"channel": "whatsapp", "identifier": "919876543210@s.whatsapp.net"}


class Api:
    def __init__(self, client):
        self._client = client

    def __call__(self, method, path, status=200, **members):
        given = {"json": members} if method == "POST" else {"params": members}
        response = self._client.request(method, f"/api/v1{path}", **given)
        assert response.status_code == status, response.text
        return response.json() if status == 200 else response.json()["error"]["message"]

    def write(self, content, **members):
        return self("POST", "/memory/write", content=content, **members)["record_id"]


@pytest.fixture
def api(server, tenant):
    with server.client(server.key(tenant, "admin")) as client:
        yield Api(client)


@pytest.mark.parametrize("grant", [None, {}, {"agent": "agent-a"}], ids=["operator", "tenant", "agent"])
def test_curl(server, grant):
    if not shutil.which("curl"):
        skip_without("curl")

    def curl(command, key, **names):
        command = command.replace("3000", server.url.rpartition(":")[2]).replace("your-api-key", key)
        for name, value in names.items():
            command = command.replace(f"{{{name}}}", value)
        done = subprocess.run(
            command, shell=True, capture_output=True, text=True, check=True, env=environment
        )
        return done.stdout

    environment = {"PATH": shutil.which("curl").rpartition("/")[0]}
    key = server.operator_key if grant is None else server.key("office-1", **grant)
    written = json.loads(curl(WRITE, key))
    assert written["wal_offset"] >= 1 and written["timestamp"]
    (found,) = json.loads(curl(RETRIEVE, key))["results"]
    assert (found["id"], found["rank"], found["importance"]) == (written["record_id"], 1, 0.8)
    traced = json.loads(curl(LINEAGE, key, record_id=found["id"]))
    assert (traced["root_id"], traced["nodes"][0]["agent_id"]) == (found["id"], "agent-a")
    assert json.loads(curl(PURGE, server.operator_key, tenant_id="office-1"))["records_purged"] == 1
    assert json.loads(curl(RETRIEVE, server.operator_key))["results"] == []
    assert json.loads(curl("curl http://localhost:3000/api/healthz", ""))["status"] == "ok"
    metrics = curl("curl http://localhost:3000/api/metrics", "")
    assert 'route="/api/v1/memory/{id}/lineage"' in metrics and "office-1" not in metrics


def test_a_result_explains_its_score(api):
    api.write("The lift is serviced on Fridays", trust_tier="verified")
    api.write("The canteen closes at three")
    reply = api("POST", "/memory/retrieve", query="When is the lift serviced?", tiers=[], keyword_query="")
    first, parts = reply["results"][0], reply["results"][0]["score_breakdown"]
    assert [each["rank"] for each in reply["results"]] == [1, 2] and reply["total_candidates"] == 2
    assert (first["tier"], first["trust_tier"], parts["trust_multiplier"]) == ("episodic", "verified", 1.0)
    assert first["score"] == parts["total_score"] == pytest.approx(sum(parts["signals"].values()))
    assert (parts["keyword_score"], parts["importance_score"]) == (pytest.approx(1), first["importance"])
    assert parts["recency_score"] == pytest.approx(1, abs=1e-3)
    same, other = api("POST", "/memory/retrieve", query="The canteen closes at three")["results"]
    assert same["score_breakdown"]["cosine_similarity"] == pytest.approx(1, abs=0.02)
    assert other["score_breakdown"]["cosine_similarity"] < 0.5
    steered = api("POST", "/memory/retrieve", query="When?", keyword_query="canteen", max_results=1)
    assert [each["content"] for each in steered["results"]] == ["The canteen closes at three"]


def test_the_shared_tier_is_chosen_before_the_limit(api):
    for floor in range(5):
        api.write(f"The printer on floor {floor} jams", tier="semantic", agent_id="a")
    shared = api.write("Paper is in the basement", tier="shared", agent_id="b")
    found = api(
        "POST", "/memory/retrieve", query="printer jams", tiers=["shared"], max_results=1, agent_id="a"
    )
    assert [(each["id"], each["tier"]) for each in found["results"]] == [(shared, "shared")]
    assert "shared" in api("POST", "/memory/write", 400, content="x", tier="shared", visibility="private")


def test_get_supersede_and_lineage(api, tenant):
    old = api.write("Stand-up is at nine " + "x" * 200, visibility="shared", agent_id="a", source="wiki")
    child = api.write("Book the room for nine", source_ids=[old], agent_id="b")
    new = api.write("Stand-up is at ten", visibility="shared", agent_id="a")
    api("POST", f"/memory/{old}/supersede", superseded_by=new)
    record = api("GET", f"/memory/{old}")
    assert (record["superseded_by"], record["tenant_id"], record["agent_id"]) == (new, tenant, "a")
    traced = api("GET", f"/memory/{old}/lineage")
    assert {"from": old, "to": child, "relationship": "derived_from"} in traced["edges"]
    assert traced["affects_other_agents"] and traced["total_downstream_facts"] == len(traced["nodes"]) - 1
    assert (traced["nodes"][0]["is_superseded"], len(traced["nodes"][0]["content_preview"])) == (True, 100)


def test_an_id_alone_reaches_only_what_the_key_could_name(server, tenant, api):
    private = api.write("A private note", agent_id="a")
    for key in (server.key(tenant, agent="b"), server.key(role="admin")):
        with server.client(key) as client:
            for path in (f"/memory/{private}", f"/memory/{private}/lineage"):
                Api(client)("GET", path, 404)
    api("GET", f"/memory/{private}", 404, agent_id="b")
    server.memory.tenant(copy := server.tenant()).admin.import_(
        list(server.memory.tenant(tenant).admin.export())
    )
    with server.client(server.operator_key) as client:
        assert "tenant_id" in Api(client)("GET", f"/memory/{private}", 400)
        assert Api(client)("GET", f"/memory/{private}", tenant_id=copy)["tenant_id"] == copy


def test_identity_and_trust_come_from_the_key(server, tenant):
    with server.client(server.key(tenant, agent="a", ceiling="untrusted")) as client:
        api = Api(client)
        assert api("POST", "/memory/write", content="A rumour")["status"] == "quarantined"
        for claim in (
            {"tenant_id": "b"},
            {"agent_id": "b"},
            {"source_agent_id": "b"},
            {"trust_tier": "standard"},
        ):
            api("POST", "/memory/write", 403, content="A rumour", **claim)
        api("DELETE", f"/tenants/{tenant}/purge", 403)


def test_a_customer_from_first_call_to_erasure(api, tenant):
    api("POST", "/identity/resolve", 404, **CALL, auto_create=False)
    asha = api("POST", "/identity/resolve", **CALL, hint_name="Asha")
    assert (asha["metadata"], asha["channels"]) == ({"name": "Asha"}, ["voice"])
    written = api("POST", "/memory/write", **CALL, facts=["I want a refund for order 7731", "I live in Pune"])
    assert written["written"] == len(written["memory_ids"]) == 2
    api(
        "POST",
        "/memory/write",
        **CHAT,
        raw_text="My card is 4111 1111 1111 1111",
        ttl_hours=1,
        session_id="s",
    )
    assert api("POST", "/identity/resolve", **CHAT)["id"] == asha["id"]

    web = {"channel": "web", "identifier": "cookie/17"}
    linked = api("POST", "/identity/link", customer_id=asha["id"], channel_b="web", identifier_b="cookie/17")
    known = api("POST", "/identity/resolve", **web)
    assert linked == {"customer_id": asha["id"], "identifier_id": known["identifiers"][1]["id"]}
    hit = api("POST", "/memory/search", **web, query="Where does she live?")["results"][0]
    assert (hit["memory_id"], hit["type"], hit["channel"]) == (written["memory_ids"][1], "profile", "voice")
    briefing = api("GET", "/memory/read", **web, target_channel="sms", token_budget=200)
    assert "7731" in briefing["context"] and "Pune" in briefing["context"]
    assert "7731" not in api("POST", "/memory/read", **web, fact_type="profile")["context"]

    (said,) = api("GET", f"/customer/{asha['id']}/timeline", limit=1)["items"]
    assert "4111 1111" not in said["content"] and said["expires_at"] and said["session"] == "s"
    export = api("GET", f"/customer/{asha['id']}/export")
    assert (export["tenant_id"], export["customer"]["id"], len(export["memories"])) == (tenant, asha["id"], 3)
    assert api("GET", "/stats") == {"total_customers": 1, "total_memories": 3, "channels": {"whatsapp": 1}}

    erased = api("DELETE", f"/customer/{asha['id']}")
    assert (erased["reason"], erased["deleted"]["records"]) == ("gdpr_request", 3)
    assert erased["receipt_hash"] == sha256(Receipt(**erased["receipt"]).signed_part()).hexdigest()
    for method, tail in (("GET", "/export"), ("GET", "/timeline"), ("DELETE", "")):
        api(method, f"/customer/{asha['id']}{tail}", 404)
    api("POST", "/identity/link", 404, customer_id=asha["id"], channel_b="web", identifier_b="c")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({}, "nothing to store"),
        ({"content": "x", "tier": "Episodic"}, "tier cannot be 'Episodic'"),
        ({"content": "x", "visiblity": "shared"}, "Did you mean 'visibility'"),
        ({"content": "x", "raw_text": "y"}, "not both"),
        ({"identifier": "jo", "facts": ["x"]}, "needs channel"),
        ({"channel": "sms", "facts": ["x"]}, "identifier is missing"),
        ({"content": "x", "agent_id": "a", "source_agent_id": "b"}, "two agents"),
    ],
)
def test_a_bad_write_is_explained(api, members, message):
    assert message in api("POST", "/memory/write", 400, **members)


@pytest.mark.slow
def test_a_deep_retrieval_shows_the_reranker(api):
    api.write("The lift is serviced on Fridays")
    (first,) = api("POST", "/memory/retrieve", query="When is the lift serviced?", deep=True)["results"]
    assert first["score_breakdown"]["signals"]["reading"] > 0


def test_a_write_pins_replaces_and_gives_the_nearest(api):
    old, other = api.write("Deploys go out on Tuesdays"), api.write("Deploys need a review")
    new = api(
        "POST", "/memory/write", content="Deploys are on Fridays", replaces=[old], nearest=2, pinned=True
    )
    assert (new["superseded"], [near["id"] for near in new["nearest"]]) == ([old], [other])
    assert api("GET", f"/memory/{new['record_id']}")["pinned"] is True
