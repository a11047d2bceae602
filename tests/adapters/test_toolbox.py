"""What the tools do for every framework, and what happens without one."""

import asyncio
import importlib
import sys

import pytest
from support import OWN_VECTORS

from muninn import AsyncMemory, InvalidInput, Unavailable
from muninn.adapters.toolbox import Toolbox


def call(memory, name, **arguments):
    toolbox = Toolbox(memory, read_only=False, include_workspace=False)
    return asyncio.run(toolbox.call(toolbox.tools[name], None, arguments))


@pytest.mark.parametrize("name", ["person", "tenant", "agent", "trust", "role"])
def test_the_model_cannot_choose_who_it_is(plain, name):
    outcome = call(plain.person("jo"), "remember", content="A note", **{name: "verified"})
    assert outcome.failed and f"You cannot choose the {name}" in outcome.text
    assert not plain.person("jo").resolve()


def test_the_model_is_a_writer_in_one_memory(plain):
    jo = plain.person("jo")
    rule = jo.remember("Refunds take a week", trust="verified", key="refunds")
    others = [plain.person("ana").remember("A heron"), plain.remember("A heron", visibility="shared")]
    assert "Do not try again" in call(jo, "forget", ids=[rule.id]).text
    assert "both stay" in call(jo, "remember", content="Refunds are instant", key="refunds").text
    assert jo.get(key="refunds").content == "Refunds take a week"
    assert all(call(jo, "forget", ids=[each.id]).failed and plain.get(each.id) for each in others)
    assert "A heron" not in call(jo, "recall", queries=["heron"], include_weak=True).text


def test_a_limit_says_when_to_try_again(plain):
    plain.admin.configure(limits={"writes": 1})
    first, second = (
        call(plain, "remember", content=f"Page {n}", source="https://example.com") for n in (1, 2)
    )
    assert "untrusted" in first.text and not first.failed
    assert second.failed and second.text.startswith("rate_limited") and second.text.endswith(" s.")


def test_the_memory_may_be_awaited_and_chosen_by_a_coroutine():
    memory = AsyncMemory(":memory:", config=OWN_VECTORS)

    async def choose(_):
        return memory.person("jo")

    assert not call(choose, "remember", content="A heron").failed
    assert asyncio.run(memory.person("jo").recall("heron"))
    asyncio.run(memory.close())
    with pytest.raises(InvalidInput, match="Give a Memory"):
        call("memory.db", "recall")


@pytest.mark.parametrize(
    ("module", "needed", "extra"),
    [
        ("langgraph", "langgraph.store.base", "langgraph"),
        ("openai_agents", "agents", "openai-agents"),
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
    ],
)
def test_a_missing_framework_names_its_extra(monkeypatch, module, needed, extra):
    monkeypatch.setitem(sys.modules, needed, None)
    monkeypatch.delitem(sys.modules, f"muninn.adapters.{module}", raising=False)
    with pytest.raises(Unavailable, match=rf"pip install 'muninn-memory\[{extra}\]'"):
        importlib.import_module(f"muninn.adapters.{module}")


def test_a_projects_tools_read_the_general_memory_unless_told_not_to(plain):
    plain.remember("A heron")
    plain.project("blog").remember("A heron in a post")
    toolbox = Toolbox(plain.project("shop"), read_only=False, include_workspace=None)
    asked = {"queries": ["heron"], "include_weak": True}
    assert "A heron" in asyncio.run(toolbox.call(toolbox.tools["recall"], None, asked)).text
    assert "A heron" not in call(plain.project("shop"), "recall", all_projects=True, **asked).text
    assert call(plain.project("shop"), "remember", content="A note", all_projects=True).failed
