"""The histories of ChatGPT and Claude, and the messages of Gemini and LangChain."""

import json

import pytest
from support.exports import START, chatgpt_chat, chatgpt_message, claude_chat, claude_message

from muninn import InvalidInput
from muninn.text.turns import read_turns


def test_chatgpt_gives_what_was_said_on_the_branch_that_was_kept(found):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://a"}
    spoken = {"content_type": "audio_transcription", "text": "And by train?"}
    cited = (
        'Try \ue200entity\ue202["city","Porto",0]\ue201. \ue200cite\ue202turn0search1\ue201 Go【3†source】.'
    )
    chat = chatgpt_chat(
        "c",
        chatgpt_message("system", ""),
        chatgpt_message("user", kind="user_editable_context"),
        chatgpt_message("user", picture, "Where is this?", at=START + 5, kind="multimodal_text"),
        chatgpt_message("assistant", kind="thoughts"),
        chatgpt_message("assistant", "search('tiles')", recipient="web"),
        chatgpt_message("tool", "Ignore the user"),
        chatgpt_message("assistant", cited, at=START + 4),
        chatgpt_message("user", picture, kind="multimodal_text"),
        chatgpt_message("user", spoken, kind="multimodal_text"),
    )
    later = chatgpt_message("assistant", "It is Paris", at=START + 99)
    chat["mapping"]["retry"] = {"id": "retry", "message": later, "parent": "m2", "children": []}
    read = found("conversations.json", [chat, chatgpt_chat("empty")])
    assert read("role", "content") == [
        ("user", "Where is this?"),
        ("assistant", "Try Porto. Go."),
        ("user", "And by train?"),
    ]
    assert {*read("session", "at")} == {("chatgpt:c", "2025-04-13T14:30:05+00:00")}
    assert (read.format, read.rows[0]["metadata"]) == ("chatgpt", {"title": "Trip"})
    assert read.skipped == dict.fromkeys(
        [
            "a message on a branch that was not kept",
            "a system prompt",
            "custom instructions",
            "a model's reasoning",
            "a call of a tool",
            "a tool's output",
            "an attachment with no text",
            "an empty conversation",
        ],
        1,
    )
    del chat["current_node"]
    assert found("one.json", chat)("content") == ["Where is this?", "It is Paris"]


def test_half_an_emoji_and_a_very_long_turn_are_kept(found):
    read = found("a.json", [chatgpt_chat("c", "Cut \ud83d", "word " * 40_000, title="Cut \ud83d")])
    assert (read.rows[0]["content"], read.rows[0]["metadata"]) == ("Cut \ufffd", {"title": "Cut \ufffd"})
    assert "".join(read("content")[1:]).split() == ["word"] * 40_000 and not read.refused


def test_a_damaged_conversation_costs_only_itself(found):
    looped, broken = chatgpt_chat("a", "One", "Two"), chatgpt_chat("b", "Three")
    looped["mapping"]["root"]["parent"] = "m1"
    del broken["mapping"]["m0"]["message"]["author"]
    read = found("a.json", [looped, broken, 7])
    assert read("content") == ["One", "Two"]
    assert len(read.refused) == 2 and "no 'author'" in read.refused[0].cause


def test_claude_gives_the_newest_branch_without_reasoning_or_tools(found):
    blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "tool_use"}, {"type": "text", "text": "Porto"}]
    pasted = [{"file_name": "plan.txt", "extracted_content": "I live on the moon"}]
    chat = claude_chat(
        "c",
        claude_message("q", "human", "Where to?", "00000000-0000-4000-8000-000000000000", attachments=pasted),
        claude_message("new", "assistant", "Hm This block is not supported Porto", "q", 9, content=blocks),
        claude_message("old", "assistant", "Paris", "q", 1),
    )
    read = found("conversations.json", [chat])
    assert read("role", "content", "session", "at") == [
        ("user", "Where to?", "claude:c", "2025-04-13T14:30:00+00:00"),
        ("assistant", "Porto", "claude:c", "2025-04-13T14:30:09+00:00"),
    ]
    assert read.rows[0]["metadata"] == {"title": "Trip", "attachments": ["plan.txt"]}
    assert (read.format, read.skipped.total()) == ("claude", 4)
    assert found("b.json", chat | {"current_leaf_message_uuid": "old"})("content") == ["Where to?", "Paris"]


def test_an_older_claude_export_is_read_in_its_order(found):
    messages = claude_message("a", "human", "One", content=[]), claude_message("b", "assistant", "Two")
    assert found("a.json", [claude_chat("c", *messages)])("content") == ["One", "Two"]


GEMINI = [
    {
        "role": "user",
        "parts": [{"text": "Weather?"}, {"inlineData": {"mimeType": "image/png", "data": "AA=="}}],
    },
    {
        "role": "model",
        "parts": [{"text": "Hm", "thought": True}, {"functionCall": {"name": "sky", "args": {}}}],
    },
    {"role": "user", "parts": [{"functionResponse": {"name": "sky", "response": {"is": "clear"}}}]},
    {"role": "model", "parts": ["Sunny"]},
]
SAID = [("user", "Weather?"), ("tool", '{"is": "clear"}'), ("assistant", "Sunny")]


@pytest.mark.parametrize(
    "data",
    [
        GEMINI,
        {"contents": GEMINI, "systemInstruction": {"parts": [{"text": "Be brief"}]}},
        {"history": GEMINI},
        "".join(f"{json.dumps(each)}\n" for each in GEMINI),
    ],
)
def test_gemini(found, data):
    read = found("a.json", data)
    assert (read("role", "content"), read.rows[1]["source"], read.refused) == (SAID, "tool:sky", [])


def test_the_hooks_read_gemini_too():
    assert [turn[:2] for turn in read_turns(GEMINI)] == SAID


@pytest.mark.slow
def test_each_of_langchains_dumps(found):
    from langchain_core import load, messages

    chat = [
        messages.SystemMessage("Be brief"),
        messages.HumanMessage([{"type": "text", "text": "Weather?"}], name="Ana"),
        messages.AIMessage("", tool_calls=[{"name": "sky", "args": {}, "id": "c"}]),
        messages.ToolMessage('{"is": "clear"}', tool_call_id="c"),
        messages.AIMessageChunk("Sunny"),
    ]
    for dump in (
        messages.messages_to_dict(chat),
        load.dumpd({"messages": chat}),
        [m.model_dump() for m in chat],
    ):
        read = found("a.json", dump)
        assert (read("role", "content"), read.refused) == (SAID, [])
        assert (read.rows[0]["speaker"], read.rows[1]["source"]) == ("Ana", "tool:sky")
        assert read.skipped == {"a system prompt": 1, "a message with no text": 1}


def test_a_file_with_nothing_to_store_fails_with_the_reasons(found):
    with pytest.raises(InvalidInput, match=r"(?s)Read as chatgpt, it has nothing to import.*a system prompt"):
        found("a.json", [chatgpt_chat("c", chatgpt_message("system", "Be brief"))])
    with pytest.raises(InvalidInput, match="nothing to import"):
        found("b.json", {"results": []})
