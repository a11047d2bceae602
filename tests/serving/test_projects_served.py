"""Projects over REST, gRPC and MCP."""

import json
import os
import sys

import grpc
import pytest
from mcp import StdioServerParameters
from support import repository_at
from support.mcp_clients import connected, said
from support.protos import Client, channel_to

from muninn import Memory


def test_rest_takes_a_project(server, key):
    with server.client(key) as client:

        def post(path, **body):
            return client.post(f"/api/v1/{path}", json=body)

        post("memory/write", content="We deploy with Kamal", project="shop")
        post("call/remember", content="We deploy to Netlify", **{"as": {"project": "blog"}})
        assert post("memory/retrieve", query="deploy").json()["results"] == []
        for options, expected in (
            ({"project": "shop"}, ["shop"]),
            ({"all_projects": True}, ["blog", "shop"]),
        ):
            results = post("memory/retrieve", query="deploy", **options).json()["results"]
            assert sorted(each["project"] for each in results) == expected
        assert [each["name"] for each in post("call/projects").json()] == ["blog", "shop"]
        refused = [
            post("call/recall", query="deploy", **{"as": {"project": "shop", "id": "jo"}}),
            post("call/recall", query="deploy", **{"as": {"project": None}}),
            post("call/stats", **{"as": {"project": "shop"}}),
            post("call/person.describe", **{"as": {"project": "shop"}}),
            post("call/project.rename", name="store", **{"as": {"id": "jo"}}),
            post("call/project.erase", **{"as": {"project": "shop"}}),
        ]
        assert [each.status_code for each in refused] == [400] * 5 + [403]


def test_grpc_takes_a_project(server, key):
    with channel_to(server) as channel:
        client = Client(channel, key)
        client.Write(content="I deploy on weekdays")
        client.WriteMany(project="shop", records=[{"content": "We deploy with Kamal"}])
        for options in ({"project": "shop"}, {"all_projects": True}):
            assert sorted(each.project for each in client.Retrieve(query="deploy", **options).results) == [
                "",
                "shop",
            ]
        assert "Kamal" in client.Context(project="shop", query="How do we deploy?").text
        assert json.loads(client.Call(project="shop", operation="project.info").result_json)["records"] == 1
        for wrong in ({"project": ""}, {"project": "shop", "person": {"id": "jo"}}):
            with pytest.raises(grpc.RpcError) as caught:
                client.Write(content="Lost", **wrong)
            assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.slow
def test_muninn_mcp_takes_its_project_from_the_repository(tmp_path):
    url = tmp_path / "memory.db"
    shop, other = (repository_at(tmp_path / owner / "app") for owner in ("ana", "bob"))
    (shop / "docs").mkdir()
    (shop / "docs" / "testing.md").write_text("Use vitest.")

    def started(folder, *options, **environment):
        words = ["-m", "muninn", "mcp", "--url", str(url), *map(str, options)]
        return connected(
            StdioServerParameters(
                command=sys.executable, args=words, cwd=folder, env=os.environ | environment
            )
        )

    def knows(*arguments, **environment):
        with started(*arguments, **environment) as agent:
            return sorted(said(agent.found("How are tests run?", include_weak=True)))

    with Memory(url) as memory:
        memory.remember("Run tests before each commit")
    with started(shop / "docs") as agent:
        assert not agent("remember", content="Tests run on vitest", origin="tool", source="testing.md")[
            "quarantined"
        ]
    moved = shop.rename(tmp_path / "moved")
    general, both = ["Run tests before each commit"], ["Run tests before each commit", "Tests run on vitest"]
    assert knows(tmp_path, "--folder", moved) == knows(tmp_path, CLAUDE_PROJECT_DIR=str(moved)) == both
    assert knows(other) == knows(moved, "--no-project") == general
