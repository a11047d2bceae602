"""The memories and questions of a run, and its work folder."""

import itertools
import os
import random
import re
import shutil
import tempfile
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from common import corpus

SETS = ("recall-locomo", "recall-beam")
TOPICS = 10


class Data:
    def __init__(self, folder, work):
        self.files = {name: folder / f"{name}.jsonl.gz" for name in SETS}
        self.source, self.work = self.files[SETS[0]], work

    @cached_property
    def conversations(self):
        return corpus.read(self.source)

    def memories(self, count):
        """A tenth of them have each topic, for filters."""
        found = corpus.memories(self.conversations, count)
        return [{**each, "metadata": {"topic": n % TOPICS}} for n, each in enumerate(found)]

    def new_memories(self, size):
        """Those that a store of `size` lacks. They are said now."""
        for more in (2000 * 2**step for step in itertools.count()):
            for each in corpus.memories(self.conversations, size + more)[size:]:
                yield {name: each[name] for name in ("content", "speaker", "session")}
            size += more

    def questions(self):
        """No two are alike: the authors' own in a random order, then the same ones about other speakers."""
        asked = corpus.questions(self.conversations)
        random.Random(0).shuffle(asked)
        names = sorted({message["speaker"] for each in self.conversations for message in each["messages"]})
        named, seen = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b"), set()
        for shift, question in itertools.product(range(len(names)), asked):
            others = dict(zip(names, names[shift:] + names[:shift], strict=True))
            if (text := named.sub(lambda name, others=others: others[name[0]], question)) not in seen:
                seen.add(text)
                yield text
        raise SystemExit(f"{self.source} has too few questions for this run.")

    @contextmanager
    def scratch(self, original=None):
        """A folder on the work folder's disk, which lasts for the block: empty, or a copy of `original`."""
        self.work.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.work) as folder:
            if original:
                shutil.copytree(original, folder, dirs_exist_ok=True)
                os.sync()  # or the copy would be written out during the timing
            yield Path(folder)
