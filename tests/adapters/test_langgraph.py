"""The store beside LangGraph's own, and inside a graph."""

import asyncio
import random

import pytest

LABELS = ["users", "a", "ab", "é%"]
SCALARS = [0, 1, 2.5, -3, "1", "heron", "", True, None]


def draw_namespace(draw, least=1, more=()):
    return tuple(draw.choices([*LABELS[: draw.choice((2, 4))], *more], k=draw.randint(least, 3)))


def draw_value(draw):
    value = {"n": draw.choice([0, 1, 2.5, -3, "7"]), "text": draw.choice(["heron", "grey heron", "stork"])}
    extra = {
        "x": draw.choice(SCALARS),
        "in": {"x": draw.choice(SCALARS)},
        "list": draw.choices([1, "a"], k=2),
    }
    return value | dict(draw.sample(list(extra.items()), draw.randint(0, 3)))


def draw_filter(draw):
    tests = {
        "n": {name: draw.choice([0, 1, 2.5]) for name in draw.sample(["$gt", "$gte", "$lt", "$lte"], 2)},
        "x": draw.choice([draw.choice(SCALARS), {draw.choice(["$eq", "$ne"]): draw.choice(SCALARS)}]),
        "in": draw.choice([{}, {"x": draw.choice(SCALARS)}, {"x": {"$ne": 1}}]),
        "list": draw.choice([[1, "a"], [1], [{"$ne": 1}, 1]]),
    }
    return dict(draw.sample(list(tests.items()), draw.choice((0, 0, 1, 1, 2)))) or None


def draw_op(draw):
    from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp

    place = draw_namespace(draw), draw.choice("kl")
    kinds = draw.sample(["prefix", "suffix"], draw.randint(0, 2))
    conditions = tuple(MatchCondition(kind, draw_namespace(draw, more="**")[:2]) for kind in kinds)
    return draw.choice(
        [
            *[PutOp(*place, draw_value(draw), draw.choice([None, False, ["text"]]))] * 3,
            PutOp(*place, None),
            GetOp(*place),
            *[SearchOp(draw_namespace(draw, 0)[:2], draw_filter(draw), 999, 0, draw.choice([None, "heron"]))]
            * 2,
            ListNamespacesOp(conditions, draw.choice([None, 1, 2]), draw.randint(0, 9), draw.randint(0, 2)),
        ]
    )


def comparable(result):
    if isinstance(result, list):
        return result if all(isinstance(each, tuple) for each in result) else sorted(map(comparable, result))
    return result and (result.namespace, result.key, repr(result.value))


def compare(memory, seed, people, rounds):
    from langgraph.store.base import SearchOp
    from langgraph.store.memory import InMemoryStore

    from muninn.adapters.langgraph import MuninnStore

    draw, ours, theirs, filled = random.Random(seed), MuninnStore(memory, people=people), InMemoryStore(), 0
    for round in range(rounds):
        ops = [draw_op(draw) for _ in range(draw.randint(1, 4))]
        for op in ops:
            if isinstance(op, SearchOp):  # Their order is their own, so a page is checked against our whole.
                offset, limit = draw.randint(0, 4), draw.randint(0, 4)
                whole, page = ours.batch([op, op._replace(offset=offset, limit=limit)])
                assert page == whole[offset : offset + limit], op
        # InMemoryStore goes on listing a namespace that was emptied, or only read. Its SQL stores do not.
        expected = []
        for op in ops:
            for namespace in [each for each, items in theirs._data.items() if not items]:
                del theirs._data[namespace]
            expected += [None] if hasattr(op, "value") else theirs.batch([op])
        theirs.batch(ops)
        found = ours.batch(iter(ops)) if round % 2 else asyncio.run(ours.abatch(ops))
        assert [*map(comparable, found)] == [*map(comparable, expected)], ops
        filled += sum(map(bool, expected))
    assert filled > rounds / 4
    memory.check()


@pytest.mark.parametrize("people", [(), [("users", "{id}"), ("{id}", "a", "*")]], ids=["workspace", "people"])
def test_it_agrees_with_the_store_in_memory(plain, people):
    compare(plain, 0, people, 40)


@pytest.mark.slow
@pytest.mark.parametrize("people", [(), ("users", "{id}")], ids=["workspace", "people"])
def test_it_agrees_on_each_database_and_through_a_server(anywhere, people):
    compare(anywhere, len(people) + 1, people, 60)


@pytest.mark.slow
@pytest.mark.parametrize("awaited", [False, True])
def test_a_graph_remembers_across_threads(smart, awaited):
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition

    from muninn.adapters.langgraph import MuninnStore

    saving = {"name": "save", "args": {"text": "Is allergic to peanuts"}, "id": "call-1"}
    model = GenericFakeChatModel(messages=iter([AIMessage("", tool_calls=[saving]), "Noted.", "No.", "Yes."]))
    shown = []

    @tool
    def save(text: str, runtime: ToolRuntime) -> str:
        """Save a note about the user."""
        runtime.store.put(("users", runtime.config["configurable"]["user"], "notes"), "diet", {"text": text})
        return "Saved."

    def answer(state, config, *, store):
        found = store.search(("users", config["configurable"]["user"]), query=state["messages"][0].content)
        shown.append([item.value["text"] for item in found])
        return {"messages": [model.invoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node(answer).add_node("tools", ToolNode([save]))
    builder.add_edge(START, "answer").add_edge("tools", "answer").add_conditional_edges(
        "answer", tools_condition
    )
    graph = builder.compile(InMemorySaver(), store=MuninnStore(smart, people=("users", "{id}")))

    def ask(user, text):
        given = {"messages": [("user", text)]}, {"configurable": {"user": user, "thread_id": user + text}}
        return (asyncio.run(graph.ainvoke(*given)) if awaited else graph.invoke(*given))["messages"][
            -1
        ].content

    assert ask("ana", "I can't eat peanuts") == "Noted."
    assert (ask("ana", "Can I have satay?"), ask("jo", "Can I have satay?")) == ("No.", "Yes.")
    assert shown[2:] == [["Is allergic to peanuts"], []]
    assert smart.person("ana").recall("allergies")[0].content == "Is allergic to peanuts"


def test_a_projects_store_has_only_its_own_items(plain):
    from muninn.adapters.langgraph import MuninnStore

    general, own = MuninnStore(plain), MuninnStore(plain.project("shop"))
    general.put(("notes",), "a", {"text": "A heron"})
    own.put(("notes",), "b", {"text": "A heron again"})
    assert [item.key for item in own.search(("notes",), query="heron")] == ["b"]
    assert own.get(("notes",), "a") is None
