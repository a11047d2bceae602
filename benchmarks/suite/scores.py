"""Recall@10 of each peer, beside Muninn's. Nothing here is timed, so all of it is kept in the work folder.

Each conversation has a store of its own, with one record a message. A question's score is the share of its
evidence among the first ten hits, and a set's is the mean over its questions.
"""

import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import fmean

from common import corpus

from suite.cache import cached
from suite.contenders.own import MUNINN
from suite.contenders.processes import RECIPE, started
from suite.stores import SOURCE
from suite.vectors import vectors_of

HELD_OUT = Path(__file__).parents[1] / "recall.py"
WORDINGS = {"text": "{text}", "speaker and text": "{speaker}: {text}"}
"""A peer ranks by text alone, so it is also tried with the speaker's name in the text."""


def peer_hits(data, name, conversations, wording, limit=10):
    """For each question of each conversation, the ids and the texts that the peer finds."""
    vectors = iter(
        vectors_of(data.work, [wording.format(**each) for one in conversations for each in one["messages"]])
    )
    for conversation in conversations:
        records = [{"id": each["id"], "content": wording.format(**each)} for each in conversation["messages"]]
        with data.scratch() as folder, started(name, folder, data.work) as peer:
            peer.fill(records, [next(vectors) for _ in records])
            found = peer.each(
                "search_well", [[question["text"], limit] for question in conversation["questions"]]
            )
        yield [hits for _, hits in found]


def peer_score(data, name, file, wording):
    conversations, shares = corpus.read(file), []
    for conversation, found in zip(conversations, peer_hits(data, name, conversations, wording), strict=True):
        for question, hits in zip(conversation["questions"], found, strict=True):
            evidence = set(question["evidence"])
            shares.append(len(evidence.intersection(id for id, _ in hits)) / len(evidence))
    return fmean(shares)


def kept(folder, inputs, compute):
    def build(folder):
        (folder / "scores.json").write_text(json.dumps(compute()))

    return json.loads((cached(folder, inputs, build) / "scores.json").read_text())


def peer_scores(data, name):
    def compute(file):
        has_names = any(
            each["speaker"] != each["role"] for one in corpus.read(file) for each in one["messages"]
        )
        tried = list(WORDINGS.items())[: None if has_names else 1]
        return {title: peer_score(data, name, file, wording) for title, wording in tried}

    return {
        title: kept(data.work / f"scores-{name}-{title}", [file, WORDINGS, *RECIPE], partial(compute, file))
        for title, file in data.files.items()
    }


def muninn_scores(data):
    """What recall.py prints: under each set's name, a figure and its title on each line."""

    def compute():
        command = [sys.executable, HELD_OUT, data.source.parent, data.work, "--deep"]
        found = {}
        for line in subprocess.check_output(command, text=True).splitlines():
            if line in data.files:
                figures = found[line] = {}
            elif figure := re.fullmatch(r" +(\d\.\d+) +(.+)", line):
                figures[figure[2]] = float(figure[1])
        return found

    return kept(data.work / f"scores-{MUNINN}", [HELD_OUT, *data.files.values(), SOURCE], compute)


def scores(data, peers):
    return {MUNINN: muninn_scores(data)} | {name: peer_scores(data, name) for name in peers}
