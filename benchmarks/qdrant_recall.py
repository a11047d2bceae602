"""Recall through Qdrant beside the exact scan, with all of a file's conversations in one space.

    python benchmarks/qdrant_recall.py http://localhost:6333 recall-locomo.jsonl.gz

It makes one collection, and drops it at the end. MUNINN_QDRANT_API_KEY gives the key.
"""

import time
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from common.script import parser_for

from muninn import Memory
from muninn.evaluation import read_conversations


def store(memory, conversations):
    """Returns each question with its time and the ids of its evidence."""
    questions = []
    for conversation in conversations:
        saved = {}
        for message in conversation.messages:
            fields = message.fields()
            if fields.get("session"):
                fields["session"] = f"{conversation.id}/{fields['session']}"
            saved[message.id] = memory.remember(**fields).id
        questions += [
            (one.text, conversation.now, {saved[name] for name in one.evidence})
            for one in conversation.questions
        ]
    return questions


def ask(memory, questions):
    """Returns the ids found for each question, and the median time."""
    found, times = [], []
    for text, now, _ in questions:
        started = time.perf_counter()
        hits = memory.recall(text, now=now)
        times.append(time.perf_counter() - started)
        assert not hits.degraded
        found.append([hit.id for hit in hits])
    return found, median(times)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("url")
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=1, help="ask only every so many questions")
    arguments = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        Memory(f"{folder}/m.db", config={"qdrant": {"url": None}}, background=False) as exact,
        Memory(
            f"{folder}/m.db", config={"qdrant": {"url": arguments.url, "threshold": 1}}, background=False
        ) as large,
    ):
        questions = store(exact, read_conversations(arguments.file))[:: arguments.every]
        try:
            large.flush()
            results = {"exact scan": ask(exact, questions), "Qdrant": ask(large, questions)}
            print(f"{sum(1 for _ in exact.records(tiers=['episodic']))} messages, {len(questions)} questions")
        finally:
            large.admin.purge()
    for name, (found, seconds) in results.items():
        recall = mean(
            len(evidence & {*ids}) / len(evidence)
            for ids, (*_, evidence) in zip(found, questions, strict=True)
        )
        same = mean(
            len({*ids} & {*best}) / len(best)
            for ids, best in zip(found, results["exact scan"][0], strict=True)
        )
        print(
            f"{name}: Recall@10 {recall:.3f}, {same:.3f} of the exact top ten, median {seconds * 1000:.1f} ms"
        )


if __name__ == "__main__":
    main()
