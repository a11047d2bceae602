"""Recall@10 and the weak mark, through `Memory`, each conversation with weights fitted without it.

    python benchmarks/recall.py DATA_DIR WORK_DIR --deep

The weights are fitted as `train.py` fits them. Each set's questions are also asked of the other's histories.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from common.script import parser_for
from training import ranking
from training.data import Vectors

from muninn import Memory
from muninn.evaluation import Report, Trial
from muninn.evaluation.study import as_spec

ALONE = {"profile": "classic", "relevance": 0, "keyword": 0, "recency": 0, "importance": 0}
BASELINES = {"BM25 alone": ALONE | {"keyword": 1}, "embedder alone": ALONE | {"relevance": 1}}
SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
CHATTY = 500
"""Only conversations whose messages average fewer characters than this are cut into turns."""


def without(conversation, *fields):
    messages = [message.model_copy(update=dict.fromkeys(fields)) for message in conversation.messages]
    return conversation.model_copy(update={"messages": messages})


def in_short_turns(conversation):
    """As in a messenger: each sentence is a message, whose id is that of the whole and then its number."""
    messages = [
        message.model_copy(update={"id": f"{message.id}#{number}", "text": text})
        for message in conversation.messages
        for number, text in enumerate(SENTENCE_END.split(message.text.strip()))
    ]
    return conversation.model_copy(update={"messages": messages})


def variants(conversation):
    yield "text only", conversation.bare()
    if sum(len(message.text) for message in conversation.messages) < CHATTY * len(conversation.messages):
        yield "no sessions", without(conversation, "session")
        yield "no speakers", without(conversation, "speaker")
        yield "a turn for each sentence", in_short_turns(conversation)


def first(outcome, count):
    return replace(outcome, hits=outcome.hits[:count])


def measure(study, memory, files, deep):
    """For each file, the outcomes of each way of asking."""
    names = [name for name in study.histories if name[0] in files]
    stored = {
        name: Trial(memory.tenant(f"full-{n}"), study.histories[name].conversation)
        for n, name in enumerate(names)
    }
    outcomes = {file: defaultdict(list) for file in files}
    for n, name in enumerate(names):
        weights, found, trial = as_spec(study.fit(name)), outcomes[name[0]], stored[name]
        others = {
            title: Trial(memory.tenant(f"variant-{n}-{m}"), conversation)
            for m, (title, conversation) in enumerate(variants(trial.conversation))
        }
        for question in trial.conversation.questions:
            found["default"].append(trial.ask(question, weights=weights))
            if deep:
                found["deep"].append(trial.ask(question, weights=weights, deep=True))
            for title, other in others.items():
                outcome = other.ask(question, weights=weights)
                if "sentence" in title:  # Any sentence of a message finds that message.
                    outcome = replace(outcome, hits=tuple(hit.rpartition("#")[0] for hit in outcome.hits))
                found[title].append(outcome)
            found["classic profile"].append(trial.ask(question, weights="classic"))
            for title, baseline in BASELINES.items():
                found[title].append(others["text only"].ask(question, weights=baseline, min_score=0))
        found["unrelated"] += [
            stored[other].ask(question, weights=weights) for question, other in study.unrelated(name)
        ]
    return {
        file: {way: Report(tuple(some)) for way, some in found.items()} for file, found in outcomes.items()
    }


def figures(reports):
    unrelated = reports.pop("unrelated")
    for way, report in reports.items():
        yield f"Recall@10, {way}", report.recall
    for way in filter(reports.get, ("default", "deep")):
        for count in (1, 3):
            yield (
                f"Recall@{count}, {way}",
                Report(tuple(first(one, count) for one in reports[way].outcomes)).recall,
            )
        for kind, part in sorted(reports[way].by_kind().items()):
            yield f"Recall@10, {way}, {kind} ({part.questions})", part.recall
    for way in filter(reports.get, ("default", "deep", "text only")):
        yield f"Evidence found that is marked weak, {way}", reports[way].weak_evidence
    if unrelated.questions:
        yield "Unrelated history: only weak hits", unrelated.only_weak


def main():
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--deep", action="store_true", help="also fit and measure deep recall")
    options = parser.parse_args()
    study = ranking.study(options.data, Vectors(options.work), deep=options.deep)
    with Memory(":memory:", background=False) as memory:
        for file, reports in measure(study, memory, ["recall-locomo", "recall-beam"], options.deep).items():
            print(file)
            for title, value in figures(reports):
                print(f"  {value:.3f}  {title}")


if __name__ == "__main__":
    main()
