"""Extraction and embedding against a real llama.cpp.

The chat model is far too small to extract well. That suits these tests, since it invents freely.
"""

from functools import partial

import numpy as np
import pytest
from support import OWN_VECTORS
from support.gguf_models import CHAT, EMBEDDER, gguf_file
from support.llama_cpp import llama_server

from muninn import InvalidInput, Memory
from muninn.inference.remote import RemoteEmbedder
from muninn.model.settings import EmbeddingSettings
from muninn.operations.jobs import llm_facts
from muninn.text.llm_extraction import proposals

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def chat_url():
    with llama_server(partial(gguf_file, CHAT), "--ctx-size", "1280") as url:
        yield url


@pytest.fixture(scope="module")
def embedding():
    with llama_server(partial(gguf_file, EMBEDDER), "--embeddings") as url:
        yield {"provider": "openai", "base_url": url, "model": "minilm"}


def with_llm(url, most_facts):
    llm = {"base_url": url, "model": "smol", "temperature": 0, "timeout": 600}
    config = OWN_VECTORS | {"llm": llm, "facts": {"max_per_write": most_facts, "min_salience": 0}}
    return Memory(":memory:", config=config, background=False)


def test_the_model_answers_by_the_schema_and_nothing_that_it_invents_is_stored(chat_url, monkeypatch):
    proposed = []

    def watched(reply, numbers):
        proposed.extend(found := proposals(reply, numbers))
        return found

    monkeypatch.setattr(llm_facts, "proposals", watched)
    no_facts = ["met a guy last night. works at Google", "What is the weather like in Oslo?"]
    with with_llm(chat_url, most_facts=1) as memory:
        memory.remember(
            "I live in Leeds", facts=[{"subject": "I", "predicate": "lives_in", "object": "Leeds"}]
        )
        for number, text in enumerate(no_facts):
            memory.remember(text, role="user", session=str(number))
        assert memory.flush()["consolidation"] == len(no_facts)
        assert proposed, "The model invented nothing, so the guard was not tested."
        assert [fact.object for fact in memory.facts(include_negated=True)] == ["Leeds"]
        assert memory.stats().assertions == 1


def test_a_prompt_past_the_servers_context_is_sent_again_in_parts(chat_url, caplog):
    with with_llm(chat_url, most_facts=1) as memory:
        memory.remember("Wie spät ist es, und wann fährt der Zug? " * 38)
        assert memory.flush()["consolidation"] == 1
    assert "as too long. It is asked again in parts" in caplog.text


def test_its_vectors_are_those_of_the_same_model_run_here(embedding):
    texts = ["The boiler was serviced in May", "Ana adopted a greyhound", "Invoice 4410 was paid twice"]
    with Memory(":memory:", config={"embedding": embedding}) as remote, Memory(":memory:") as local:
        found = []
        for memory in (remote, local):
            saved = memory.remember_many([{"content": text} for text in texts])
            assert not any(each.degraded for each in saved)
            found.append(memory.recall("Who has a dog?", min_score=0)[0])
    assert [hit.content for hit in found] == [texts[1]] * 2
    assert found[0].similarity == pytest.approx(found[1].similarity, abs=0.05)


def test_a_text_past_the_models_length_is_cut_to_fit(embedding):
    vectors = RemoteEmbedder(EmbeddingSettings(**embedding)).embed(["a b. " * 300, "short"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1], abs=1e-3)


def test_a_server_without_embeddings_is_an_error_and_no_outage(chat_url):
    config = {"embedding": {"provider": "openai", "base_url": chat_url, "model": "smol"}}
    with pytest.raises(InvalidInput, match="--embeddings"), Memory(":memory:", config=config) as memory:
        memory.remember("A note")
