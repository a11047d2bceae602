import gzip
import json

import pytest

from muninn.evaluation import Outcome, Question, Report, evaluate, read_conversations
from muninn.model.errors import InvalidInput

CONVERSATION = {
    "id": "c",
    "messages": [
        {"id": 1, "text": "I moved to Lisbon", "speaker": "Ana", "session": 1, "at": "2024-01-01"},
        {"id": 2, "text": "我的猫叫团团\u2028", "role": "user", "at": "2024-02-01T10:00:00Z", "extra": True},
    ],
    "questions": [{"text": "Where does Ana live?", "evidence": [1]}, {"text": "团团", "evidence": [1, 2]}],
}
LINE = json.dumps(CONVERSATION, ensure_ascii=False)


def read(tmp_path, data, name="set.jsonl"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_conversations(tmp_path / name)


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    (clean,) = read(tmp_path, LINE)
    assert (clean.messages[0].id, clean.now.month) == ("1", 2)
    assert read(tmp_path, f"\ufeff{LINE}\r\n\r\n") == [clean]
    assert read(tmp_path, gzip.compress(LINE.encode()), "set.jsonl.gz") == [clean]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"id": "c",', '"id": "c"', "line 2: Invalid JSON"),
        ('"evidence": [1]', '"evidence": [9]', "line 2: questions.0.evidence: no message has the id '9'"),
        ('"evidence": [1]', '"evidence": 1', "line 2: questions.0.evidence"),
        ('"id": 2', '"id": 1', "line 2: 2 messages have the id '1'"),
        ("I moved to Lisbon", " ", "line 2: messages.0.text: it is empty"),
        ("2024-01-01", "soon", "line 2: messages.0.at"),
        ('"user"', '"boss"', "line 2: messages.1.role"),
    ],
)
def test_an_error_names_its_line_and_field(tmp_path, old, new, message):
    with pytest.raises(InvalidInput, match=message):
        read(tmp_path, f"{LINE}\n{LINE.replace(old, new)}")


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b"", "set.jsonl", "no questions"),
        (b"K\xf6ln", "set.jsonl", "line 1 is not UTF-8"),
        (LINE.encode(), "set.jsonl.gz", "Not a gzipped file"),
        (gzip.compress(LINE.encode())[:-20], "set.jsonl.gz", "Cannot read"),
    ],
)
def test_a_file_that_cannot_be_read(tmp_path, data, name, message):
    with pytest.raises(InvalidInput, match=message):
        read(tmp_path, data, name)


def test_the_measures():
    report = Report(
        (
            Outcome("c", Question(text="q", evidence=["a", "b"], kind="x"), ("a", "z"), frozenset("az")),
            Outcome("d", Question(text="q", evidence=["a", "a"], kind="y"), ("a",), frozenset()),
            Outcome("d", Question(text="q", evidence=["a"], kind="y"), (), frozenset()),
        )
    )
    assert (report.recall, report.weak_evidence, report.only_weak) == (0.5, 0.5, pytest.approx(2 / 3))
    assert {kind: part.questions for kind, part in report.by_kind().items()} == {"x": 1, "y": 2}
    assert list(report.by_conversation()) == ["c", "d"]


def test_conversations_are_evaluated_through_memory_each_in_its_own_space(tmp_path):
    report = evaluate(read(tmp_path, f"{LINE}\n{LINE}"), limit=1)
    assert [outcome.hits for outcome in report.outcomes] == [("1",), ("2",)] * 2
    assert report.recall == 0.75
