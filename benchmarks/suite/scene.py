"""A copy of a filled store, with all that an operation needs to make up its calls."""

import itertools
import json
import random
from functools import cached_property

from muninn import Memory
from suite import stores

FAMILY = 5


class Scene:
    def __init__(self, data, size, folder, memory):
        self.size, self.folder, self.url, self.memory = size, folder, str(folder / stores.FILE), memory
        self.ids = json.loads((folder / "ids.json").read_text())
        self.stored = dict(zip(self.ids, data.memories(size), strict=True))
        self.questions, self.new = data.questions(), data.new_memories(size)
        self.numbers, self.random = itertools.count(), random.Random(0)
        openings = {
            " ".join(words[:15]) for each in self.stored.values() if (words := each["content"].split())[9:]
        }
        self.remarks = iter(self.random.sample(sorted(openings), len(openings)))
        """Messages that the store knows something about, so that a context is not empty."""
        self.written, self._families = [], []

    def fresh(self, count):
        return list(itertools.islice(self.new, count))

    def name(self, prefix):
        return f"{prefix}-{next(self.numbers)}"

    def family(self, agent="default", source=None):
        """The ids of new records, each derived from the one before."""
        writer, ids = self.memory.agent(agent), []
        for record in self.fresh(FAMILY):
            origin = {"derived_from": ids[-1:]} if ids else {"source": source}
            ids.append(writer.remember(**record, **origin, visibility="shared").id)
        self._families.append(ids[0])
        return ids

    def disown(self, family):
        """The call itself removes it."""
        self._families.remove(family[0])

    @cached_property
    def export(self):
        """Of another store, with a hundred memories."""
        with Memory(":memory:", background=False) as other:
            ids = [saved.id for saved in other.remember_many(self.fresh(100))]
            return ids, list(other.admin.export())

    def tidy(self):
        """Removes what calls have added, once it comes to a twentieth of the store."""
        if len(self.written) + FAMILY * len(self._families) >= self.size / 20:
            if self.written:
                self.memory.forget(self.written[:1000])
            for root in self._families:
                self.memory.admin.erase(root)
            self.written, self._families = self.written[1000:], []
