import asyncio

import pytest

from muninn import InvalidInput

pytestmark = pytest.mark.slow


@pytest.fixture
def agent_of(monkeypatch):
    """An agent whose model makes the calls in `steps`. It answers with what it was told, and the results."""
    from pydantic_ai import Agent, models
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
    from pydantic_ai.models.function import FunctionModel

    from muninn.adapters.pydantic_ai import MuninnToolset

    monkeypatch.setattr(models, "ALLOW_MODEL_REQUESTS", False)

    def agent_of(memory, *steps, wrap=lambda toolset: toolset, **options):
        async def respond(messages, info):
            results = [part for each in messages for part in each.parts if isinstance(part, ToolReturnPart)]
            if len(results) < len(steps):
                return ModelResponse([ToolCallPart(*steps[len(results)])])
            offered = " ".join(tool.name for tool in info.function_tools)
            assert "<recall>" not in info.instructions
            first = [str(getattr(part, "content", "")) for part in messages[0].parts]
            briefed = [text for text in first if "muninn.briefing" in text]
            told = [
                offered,
                " ".join([info.instructions, *briefed]),
                *(f"{part.outcome} {part.content}" for part in results),
            ]
            return ModelResponse([TextPart("\f".join(told))])

        return Agent(FunctionModel(respond), toolsets=[wrap(MuninnToolset(memory, **options))])

    return agent_of


def told(agent, prompt="Hello", **options):
    return asyncio.run(agent.run(prompt, **options)).output.split("\f")


def test_deps_choose_the_person_for_tools_and_instructions(agent_of, smart):
    def theirs(ctx):
        return smart.person(ctx.deps)

    remembering = agent_of(theirs, ("remember", {"content": "I am allergic to peanuts", "origin": "user"}))
    assert told(remembering, deps="ana")[2].startswith("success Remembered as")
    agent = agent_of(theirs, ("recall", {"queries": ["allergies"]}))

    async def at_once():
        return await asyncio.gather(
            *(agent.run("What am I allergic to?", deps=who) for who in ("ana", "jo") * 3)
        )

    for position, result in enumerate(asyncio.run(at_once())):
        offered, instructions, found = result.output.split("\f")
        assert offered == "remember recall context forget trace" and "stored data" in instructions
        assert (
            ("<recall>" in instructions)
            == ("peanuts" in instructions)
            == ("peanuts" in found)
            == (position % 2 == 0)
        )
    assert not smart.recall("peanuts")


def test_a_briefing_follows_the_prompt_and_leaves_out_the_untrusted(agent_of, smart):
    from pydantic_ai import BinaryContent
    from pydantic_ai.messages import ModelRequest, UserPromptPart

    smart.remember("The boiler was serviced in May")
    smart.remember("The boiler must be replaced at once", role="tool")
    agent, question = agent_of(smart), "When was the boiler serviced?"
    instructions = told(agent, [question, BinaryContent(b"png", media_type="image/png")])[1]
    assert "serviced in May" in instructions and "replaced" not in instructions
    assert "May" in told(agent, None, message_history=[ModelRequest([UserPromptPart(question)])])[1]
    assert "<recall>" not in told(agent, "What is my shoe size?")[1]
    offered, instructions = told(agent_of(smart, tokens=0, read_only=True), question)
    assert offered == "recall context trace" and "May" not in instructions and "remember" not in instructions


def test_failures_reach_the_model_and_never_end_the_run(agent_of, plain):
    slips = [("remember", {"content": "Hi", name: "other"}) for name in ("person", "tenant", "trust")]
    agent = agent_of(plain, *slips, ("remember", "[1]"), ("remember", '{"content": "Hi"}'))
    *failed, saved = told(agent)[2:]
    assert len(failed) == 4 and all(each.startswith("failed invalid_input") for each in failed)
    assert saved.startswith("success")
    plain.close()
    _, instructions, result = told(agent_of(plain, ("recall", {"queries": "Hi"})))
    assert "cannot be reached" in instructions and "Tell the user that memory is not working" in result


def test_a_fault_in_choosing_the_memory_is_the_programs(agent_of):
    with pytest.raises(InvalidInput, match="not NoneType"):
        told(agent_of(lambda ctx: None))


def test_it_can_be_wrapped_and_reach_a_server(agent_of, keyed):
    jo = keyed(role="writer").person("jo")
    agent = agent_of(
        jo, ("memory_remember", {"content": "Herons nest here"}), wrap=lambda own: own.prefixed("memory")
    )
    assert told(agent)[2].startswith("success")
    assert [record.content for record in jo.records()] == ["Herons nest here"]


def test_a_briefing_comes_once_before_the_prompt_and_the_history_can_be_stored(agent_of, smart):
    from pydantic_ai.messages import ModelMessagesTypeAdapter

    smart.remember("The boiler was serviced in May")
    agent = agent_of(smart, ("recall", {"queries": ["taps"]}))
    result = asyncio.run(agent.run("When was the boiler serviced?"))
    history = ModelMessagesTypeAdapter.validate_json(result.all_messages_json())
    briefing, prompt = history[0].parts
    assert "May" in briefing.content and briefing.source.authority == "none"
    assert prompt.content == "When was the boiler serviced?"
    assert [type(part) for each in history for part in each.parts].count(type(briefing)) == 1


def test_a_workflow_makes_steps_of_the_calls_and_reads_nothing_itself(agent_of, smart, monkeypatch):
    from pydantic_ai import FunctionToolset, RunContext

    def check(toolset):
        assert isinstance(toolset, FunctionToolset) and toolset.id == "muninn"  # what the engines wrap
        hints = {name: tool.annotations for name, tool in toolset.tools.items()}
        assert hints["recall"].read_only and hints["forget"].destructive and not hints["remember"].read_only
        return toolset

    smart.remember("The boiler was serviced in May")
    monkeypatch.setattr(RunContext, "in_durable_context", True)
    instructions = told(agent_of(smart, wrap=check), "When was the boiler serviced?")[1]
    assert "May" not in instructions and "call context" in instructions
