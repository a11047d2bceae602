"""Real text for the speed benchmarks, from labelled conversation files."""

import gzip
import json
import random
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

_SENTENCE = re.compile(r"(?<=[.!?])\s+")


def read(path):
    with (
        gzip.open(path, "rt", encoding="utf-8") if Path(path).suffix == ".gz" else Path(path).open() as lines
    ):
        return [json.loads(line) for line in lines if line.strip()]


def memories(conversations, count, seed=0):
    """`count` different messages: the real ones, then new ones that join two of their sentences at random.

    They are laid out as sessions of twenty turns, a day apart.
    """
    messages = [message for conversation in conversations for message in conversation["messages"]]
    sentences = [sentence for message in messages for sentence in _SENTENCE.split(message["text"])]
    generator, texts = random.Random(seed), dict.fromkeys(message["text"] for message in messages)
    if count > len(texts) + len(set(sentences)) ** 2 * 0.9:
        raise SystemExit(f"These conversations have too few sentences to make {count:,} different messages.")
    while len(texts) < count:
        texts[" ".join(generator.sample(sentences, 2))] = None
    start = datetime(2026, 1, 1, tzinfo=UTC) - timedelta(days=count // 20)
    return [
        {
            "content": text,
            "speaker": messages[n % len(messages)]["speaker"],
            "session": f"s{n // 20}",
            "at": start + timedelta(days=n // 20, minutes=n % 20),
        }
        for n, text in enumerate(list(texts)[:count])
    ]


def questions(conversations):
    """Each question once."""
    return list(dict.fromkeys(question["text"] for each in conversations for question in each["questions"]))
