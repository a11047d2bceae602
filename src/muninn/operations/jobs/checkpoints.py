"""Storing indexes, so that the next start is quick."""

from muninn.operations.call import Call
from muninn.search.indexing.mirror import Checkpoint, classifier_for
from muninn.search.indexing.stretch import Stretch
from muninn.store.tables import checkpoints, rows, spaces
from muninn.store.tables.checkpoints import STRETCH


def build_checkpoints(call: Call) -> int:
    """Store those that reads have built, or else build one that is missing."""
    if saved := call.runtime.catalog.save_checkpoints():
        return saved
    generation = call.survey.generation
    for space in spaces.longer_than(call.reader, STRETCH - 1):
        for number in sorted(
            {*range(space.seq // STRETCH)} - checkpoints.stored(call.reader, space.id, generation)
        ):
            found = rows.between(call.reader, space.id, number * STRETCH, (number + 1) * STRETCH, generation)
            if not found:
                continue
            stretch = Stretch.build(found, classifier_for(call.reader))
            if call.write(Checkpoint(space, number, generation, stretch.to_bytes()).save):
                return 1
    return 0
