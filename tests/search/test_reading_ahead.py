import threading
import time

import pytest
from support import sql

from muninn.inference.onnx import OnnxEmbedder
from muninn.inference.spare_thread import about_to_wait, meanwhile
from muninn.operations.finding import searching


def test_a_write_while_the_model_runs_is_ranked_as_any_other(memory, monkeypatch):
    memory.remember("Otters swim")

    def prepare_then_write(embed, job):
        prepared = job()
        memory.remember("Herons wade")
        list(memory.facts())  # another reader brings the index up to date
        return embed(), prepared

    with monkeypatch.context() as patch:
        patch.setattr(searching, "meanwhile", prepare_then_write)
        raced = memory.recall("herons", now="2030-01-01")
    assert raced[0].content == "Herons wade"
    assert raced == memory.recall("herons", now="2030-01-01")


def test_a_job_runs_on_the_spare_thread_only_while_a_model_does():
    def name():
        return threading.current_thread().name

    assert meanwhile(lambda: 1, name) == (1, name())
    assert meanwhile(about_to_wait, lambda: (name(), meanwhile(about_to_wait, lambda: 7))) == (
        None,
        ("muninn-spare", (None, 7)),
    )


@pytest.mark.parametrize("embed", [about_to_wait, lambda: None])
def test_a_job_raises_its_error_in_the_caller(embed):
    with pytest.raises(ZeroDivisionError):
        meanwhile(embed, lambda: 1 / 0)


def test_a_job_is_dropped_when_the_model_fails_before_it_starts():
    ran = []
    with pytest.raises(ZeroDivisionError):
        meanwhile(lambda: 1 / 0, lambda: ran.append(1))
    about_to_wait()
    assert meanwhile(about_to_wait, lambda: ran) == (None, [])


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


def test_a_job_that_has_begun_ends_before_the_models_error_is_raised():
    ended = []
    with pytest.raises(ZeroDivisionError):
        meanwhile(lambda: (about_to_wait(), 1 / 0), lambda: ended.append(time.sleep(0.05)))
    assert ended
