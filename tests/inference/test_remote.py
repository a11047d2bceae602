import os
import sys
import time
import traceback
from contextlib import nullcontext
from email.utils import formatdate

import numpy as np
import pytest
from support.loopback import DROP, HANG, LoopbackServer, Reply, error, vector_of

from muninn.inference import endpoint
from muninn.inference.embedder import open_embedder
from muninn.inference.llm import TooMuch, open_llm
from muninn.model.breaker import CircuitBreaker
from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.settings import EmbeddingSettings, LlmSettings

KEY = "sk-test-0123456789"


@pytest.fixture
def server():
    with LoopbackServer(key=KEY, models=("test-embedder", "text-embedding-3-small")) as server:
        yield server


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses between attempts, which are recorded and not taken."""
    taken = []
    monkeypatch.setattr(endpoint, "sleep", taken.append)
    return taken


def connect(server, **more):
    return open_embedder(EmbeddingSettings(**server.embedding_settings(**more)))


def unit(text, dimension=16):
    vector = np.array(vector_of(text, dimension))
    return vector / np.linalg.norm(vector)


def items(*vectors, indexes=None):
    data = [{"embedding": vector} for vector in vectors]
    return Reply(
        body={"data": [d | {"index": i} for d, i in zip(data, indexes, strict=True)] if indexes else data}
    )


def test_vectors_come_back_in_order_and_of_length_one(server):
    embedder = connect(server, query_prefix="q: ", passage_prefix="p: ")
    texts = [f"text {n}" for n in range(70)]
    vectors = embedder.embed(texts)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [unit(f"p: {text}") for text in texts], atol=1e-6)
    np.testing.assert_allclose(embedder.embed_query("why"), unit("q: why"), atol=1e-6)
    assert embedder.dimension == 16
    assert embedder.embed([]).shape == (0, 16)
    assert [len(request.body["input"]) for request in server.requests] == [32, 32, 6, 1]


def test_requests_stay_within_the_limits_of_the_api(server):
    texts = ["猫" * 9000] * 40 + ["", "\0", "half \ud83d"] + ["a"] * 2100
    assert connect(server, batch_size=2048).embed(texts).shape == (len(texts), 16)
    assert len(server.requests) == 3


def test_replies_are_put_in_order(server):
    server.script += [items([0, 2], [3, 0], indexes=[1, 0]), items([0, 2], [3, 0])]
    embedder = connect(server)
    assert embedder.embed(["a", "b"]).tolist() == [[1, 0], [0, 1]]
    assert embedder.embed(["a", "b"]).tolist() == [[0, 1], [1, 0]]


def test_only_models_that_can_shorten_are_asked_to(server):
    assert connect(server, model="text-embedding-3-small", dimension=8).embed_query("a").shape == (8,)
    assert connect(server, dimension=16).embed_query("a").shape == (16,)
    with pytest.raises(InvalidInput, match="vectors of 16 numbers, not 8"):
        connect(server, dimension=8).embed_query("a")


def test_identity_is_the_vector_space_and_not_the_address(server):
    def identity(**more):
        return connect(server, **{"model": "text-embedding-3-small"} | more).identity

    assert identity() == identity(
        dimension=1536, base_url="http://127.0.0.1:1/v1", api_key="other", retries=0
    )
    others = [{}, {"dimension": 256}, {"model": "m"}, {"query_prefix": "x"}, {"passage_prefix": "x"}]
    assert len({identity(**more) for more in others}) == len(others)
    assert not server.requests


@pytest.mark.parametrize("trouble", [DROP, error(500), error(429), Reply(200, b"<html>")])
def test_passing_trouble_is_retried(server, pauses, trouble):
    server.script += [trouble, trouble]
    np.testing.assert_allclose(connect(server).embed_query("a"), unit("a"), atol=1e-6)
    assert len(pauses) == 2
    assert pauses[0] <= pauses[1]


def test_retry_after_is_obeyed_unless_it_is_long(server, pauses):
    server.script += [error(429, retry_after=3), error(429, "Slow down", retry_after=3600)]
    with pytest.raises(Unavailable, match=r"HTTP 429.*Slow down"):
        connect(server).embed_query("a")
    assert pauses == [3]


def test_a_hang_times_out(server):
    server.outage = HANG
    with pytest.raises(Unavailable, match=r"did not answer within 0\.05 s"):
        connect(server, timeout=0.05, retries=0).embed_query("a")


def test_a_stopped_service_is_unavailable():
    with LoopbackServer() as server:
        embedder = connect(server)
    with pytest.raises(Unavailable, match="could not be reached"):
        embedder.embed(["a"])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(body={"error": "busy"}), "not a list of embeddings"),
        (items([1, 0]), "1 vectors for 2 texts"),
        (items([1, 0], [1]), "differ in size"),
        (items([1, 0], [0, 0]), "zero or not finite"),
        (items([1, 0], [float("nan"), 1]), "zero or not finite"),
        (items([], []), "zero or not finite"),
        (items([1, 0], [0, 1], indexes=[1, 1]), "not numbered"),
    ],
)
def test_a_malformed_reply_gives_no_vectors(server, reply, cause):
    server.outage = reply
    with pytest.raises(Unavailable, match=cause):
        connect(server).embed(["a", "b"])


@pytest.mark.parametrize(
    ("more", "script", "expected"),
    [
        ({"api_key": KEY + "x"}, [], r"refused the key \(HTTP 401\)\. Check embedding\.api_key"),
        ({"model": "other"}, [], r"other does not exist.*Check embedding\.model"),
        ({}, [error(400, f"bad header {KEY}")], "bad header"),
    ],
)
def test_wrong_settings_are_not_an_outage(server, more, script, expected):
    server.script += script
    with pytest.raises(InvalidInput, match=expected) as caught:
        connect(server, **more).embed_query("a")
    assert len(server.requests) == 1
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_the_breaker_stops_calls_and_lets_them_resume(server):
    patient, eager = connect(server, breaker_cooldown=3600), connect(server, breaker_cooldown=0.01)
    server.outage = error(503)
    for _ in range(20):
        with pytest.raises(Unavailable, match="HTTP 503"):
            patient.embed_query("a")
    assert len(server.requests) == 5
    for _ in range(2):
        with pytest.raises(Unavailable):
            eager.embed_query("a")
    server.outage = None
    time.sleep(0.02)
    assert eager.embed(["a"] * 100).shape == (100, 16)


def test_an_open_breaker_allows_one_trial_each_cooldown():
    now = [0]
    breaker = CircuitBreaker(2, 10, clock=lambda: now[0])
    breaker.failed()
    breaker.succeeded()
    breaker.failed()
    assert breaker.allows()
    breaker.failed()
    assert not breaker.allows()
    now[0] = 10
    assert [breaker.allows(), breaker.allows()] == [True, False]
    now[0] = 20
    assert breaker.allows()
    breaker.succeeded()
    assert [breaker.allows(), breaker.allows()] == [True, True]


def test_openai_variables_are_not_sent_to_other_services(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private")
    with LoopbackServer() as server:
        connect(server).embed_query("a")
    assert "private" not in str(server.requests[0].headers)
    assert "authorization" not in server.requests[0].headers


def test_openai_variables_serve_when_no_address_is_set(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(InvalidInput, match="MUNINN_EMBEDDING_API_KEY"):
        connect(server, base_url=None, api_key=None).embed_query("a")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert connect(server, base_url=None, api_key=None).embed_query("a").shape == (16,)


def test_a_missing_extra_gives_the_install_command(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(InvalidInput, match=r"muninn-memory\[openai\]"):
        connect(server).embed_query("a")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_has_its_own_connection(server):
    embedder = connect(server, retries=0)
    embedder.embed_query("a")
    if (child := os.fork()) == 0:
        try:
            embedder.embed_query("b")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    embedder.embed_query("c")
    before, forked, after = (request.port for request in server.requests)
    assert before == after != forked


def test_every_spelling_of_retry_after_is_obeyed(server, pauses, monkeypatch):
    monkeypatch.setattr(endpoint, "time", lambda: 1_000_000)
    server.script += [
        error(429, retry_after=2.5),
        error(429, retry_after_ms=1500, retry_after=2),
        error(503, retry_after=formatdate(1_000_007, usegmt=True)),
        error(429, retry_after="nan"),
    ]
    connect(server, retries=4).embed_query("a")
    assert pauses[:3] == [2.5, 1.5, 7]
    assert 1 <= pauses[3] <= 2


@pytest.mark.parametrize(
    "reply",
    [error(402), Reply(429, {"error": {"message": "Check your plan.", "code": "insufficient_quota"}})],
)
def test_an_account_out_of_credit_is_an_outage_that_is_not_retried(server, reply):
    server.outage = reply
    with pytest.raises(Unavailable, match="out of credit"):
        connect(server).embed_query("a")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This model's maximum context length is 512 tokens. However, you requested 1451 tokens"),
        error(413, "Input validation error: `inputs` must have less than 512 tokens. Given: 534"),
        error(500, "input is too large to process. increase the physical batch size"),
        Reply(400, {"error": "input length exceeds maximum context length"}),
    ],
)
def test_a_text_that_a_small_model_refuses_is_cut_and_its_neighbours_are_not(server, refusal):
    answer = server.answer
    server.answer = lambda request: refusal if max(map(len, request.body["input"])) > 500 else answer(request)
    long, short = " ".join(f"w{n:03}" for n in range(320)), "a few words " * 30
    embedder = connect(server, breaker_failures=1)
    np.testing.assert_allclose(embedder.embed_query(long), unit(long[:399]), atol=1e-6)
    expected = [unit(short), unit(long[:399]), unit("b")]
    np.testing.assert_allclose(embedder.embed([short, long, "b"]), expected, atol=1e-6)


def test_a_service_that_finds_everything_too_long_is_not_asked_forever(server):
    server.outage = error(413)
    with pytest.raises(InvalidInput, match="too long"):
        connect(server).embed(["a" * 256] * 4)
    assert len(server.requests) == 5


def completion(finish_reason="stop", **message):
    return Reply(body={"choices": [{"message": message, "finish_reason": finish_reason}]})


ASKED = [{"role": "user", "content": "JSON"}]


def chat(server, reply):
    server.script.append(reply)
    return open_llm(LlmSettings(base_url=server.url, model="m"), None).ask(ASKED, {})


@pytest.mark.parametrize(
    ("reply", "kind", "cause"),
    [
        (completion("length", content='<think>Maybe {"facts": []}, or'), Unavailable, "ran out of tokens"),
        (completion("content_filter", content=None), Unavailable, "content filter"),
        (completion(content=None, refusal="Not about Asha."), Unavailable, r"^The LLM declined to answer\.$"),
        (error(400, "This model's maximum context length is 4096"), TooMuch, "too long"),
        (
            error(400, "Unsupported value: 'temperature' does not support 0"),
            InvalidInput,
            r"llm\.temperature",
        ),
        (Reply(400, [{"error": {"message": "No such model"}}]), InvalidInput, "No such model"),
        (error(501, "Start it with `--embeddings`"), InvalidInput, "--embeddings"),
    ],
)
def test_a_chat_that_gives_no_whole_answer_names_the_cause(server, reply, kind, cause):
    with pytest.raises(kind, match=cause):
        chat(server, reply)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("refusals", "formats"),
    [
        ([], ["json_schema"] * 2),
        ([error(400, "This response_format type is unavailable now")], ["json_schema", *["json_object"] * 2]),
        (
            [
                Reply(400, [{"error": {"message": 'Unknown name "additionalProperties"'}}]),
                error(422, "No JSON mode"),
            ],
            ["json_schema", "json_object", None, None],
        ),
        ([error(503)], ["json_schema"] * 3),
    ],
)
def test_the_schema_is_given_up_only_where_it_is_refused(server, refusals, formats):
    server.script += [*refusals, completion(content="{}"), completion(content="{}")]
    llm = open_llm(LlmSettings(base_url=server.url, model="m"), None)
    assert [llm.ask(ASKED, {"type": "object"}) for _ in range(2)] == ["{}", "{}"]
    assert [each.body.get("response_format", {}).get("type") for each in server.requests] == formats


@pytest.mark.parametrize(
    ("words", "read", "is_cut"),
    [
        (4000, 4096, True),
        (4000, 4095, True),
        (4000, 3000, True),
        (4000, 4400, False),
        (500, 512, False),
        (900, 0, False),
    ],
)
def test_a_cut_prompt_is_noticed_by_the_tokens_that_were_read(server, words, read, is_cut):
    reply = completion(content="{}")
    server.script.append(Reply(body=reply.body | {"usage": {"prompt_tokens": read}}))
    llm = open_llm(LlmSettings(base_url=server.url, model="m"), None)
    with pytest.raises(TooMuch, match="cut the prompt") if is_cut else nullcontext():
        assert llm.ask([{"role": "user", "content": "word " * words}], {}) == "{}"


def test_a_reply_in_parts_is_read_without_its_thinking(server):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
        {"type": "text", "text": "{}"},
    ]
    assert chat(server, completion(content=parts)) == "{}"
