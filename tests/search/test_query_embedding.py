"""The query is embedded on a spare thread, while its words are matched."""

import threading

import pytest
from support import sql

from muninn.inference.onnx import OnnxEmbedder
from muninn.inference.spare_thread import start


def test_a_write_while_the_model_runs_is_ranked_as_any_other(memory, monkeypatch):
    memory.remember("Otters swim")
    embed = OnnxEmbedder.embed_query

    def write_then_embed(*given):
        memory.remember("Herons wade")
        list(memory.facts())  # Another reader brings the index up to date.
        return embed(*given)

    with monkeypatch.context() as patch:
        patch.setattr(OnnxEmbedder, "embed_query", write_then_embed)
        raced = memory.recall("herons", now="2030-01-01")
    assert raced[0].content == "Herons wade"
    assert raced == memory.recall("herons", now="2030-01-01")


def test_a_job_runs_on_the_spare_thread_unless_that_is_busy():
    def name():
        return threading.current_thread().name

    release = threading.Event()
    first = start(lambda: release.wait(60) and name())
    second = start(name)()
    release.set()
    assert (first(), second) == ("muninn-spare", name())


def test_a_job_raises_its_error_in_the_caller():
    result = start(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        result()


def test_a_repeated_query_is_embedded_once_for_each_tenant_and_again_after_an_erasure(memory, monkeypatch):
    asked, embed = [], OnnxEmbedder.embed_query
    monkeypatch.setattr(OnnxEmbedder, "embed_query", lambda *given: asked.append(1) or embed(*given))
    other, person = memory.tenant("other"), memory.person("ana")
    for each in (memory, other, person):
        each.remember("Otters swim")
    first = memory.recall("otters", now="2030-01-01")
    assert memory.recall("otters", now="2030-01-01") == first
    assert len(asked) == 1
    other.recall("otters")
    assert len(asked) == 2
    person.erase()
    memory.recall("otters")
    assert len(asked) == 3


def test_a_query_is_embedded_again_after_a_change_of_model(open_memory, url, monkeypatch):
    memory, asked, embed = open_memory(), [], OnnxEmbedder.embed_query
    monkeypatch.setattr(OnnxEmbedder, "embed_query", lambda *given: asked.append(1) or embed(*given))
    memory.remember("Otters swim")
    memory.recall("otters")
    sql(url, "UPDATE muninn SET generation = generation + 1")
    memory.recall("otters")
    assert len(asked) == 2
