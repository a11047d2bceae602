"""What keyed items and transcripts have in common: writing a record that carries an item, and reading them back."""

from collections.abc import Callable, Iterator, Sequence

from muninn.model.errors import Conflict
from muninn.model.inputs import Fields
from muninn.model.items import NAMESPACE, Item, path_of
from muninn.model.records import Record
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.visible import check_trusted_enough, fetch
from muninn.operations.writing.analysis import analyse
from muninn.operations.writing.commit import Commit
from muninn.operations.writing.drafts import Draft, Drafting
from muninn.operations.writing.forget import remove
from muninn.search.columns import Ints
from muninn.search.indexing import listings
from muninn.store.writer import Writer

_MOST_AT_ONCE = 500
"""Rows read in one query. It bounds the waste when the caller stops early."""

Doomed = Callable[[Writer, list[int]], Sequence[Row]]
"""Finds rows in the locked spaces."""


def draft_of(drafting: Drafting, item: Item, text: str, label: str, fields: Fields) -> Draft:
    """The item is masked already. With no `text` to search, the record is data, and its content is `label`."""
    draft = drafting.draft(text or label, fields if text else fields | {"tier": "data", "importance": 0})
    # Like a key, a namespace is what things are looked up by, and so is not masked.
    return draft.with_values(item=item, metadata={NAMESPACE: path_of(item.namespace)})


def write(
    call: Call,
    drafts: Sequence[Draft],
    doomed: Doomed | None = None,
    then: Callable[[Writer, list[Record]], None] | None = None,
) -> None:
    """In one transaction, delete the rows that `doomed` finds, store the drafts, and give `then` their records."""
    if not drafts and not (doomed and call.spaces()):
        return
    drafts = analyse(call, drafts)
    model = call.model

    def job(writer: Writer) -> None:
        locked = writer.lock_or_create(call.identifier) if drafts else writer.lock_with(call.spaces()[0].id)
        spaces = [space.id for space in locked]
        if doomed and (found := doomed(writer, spaces)):
            delete(call, writer, found)
        if not drafts:
            return
        commit = Commit(call, writer, locked, model.confirm(writer, [draft.embedding for draft in drafts]))
        stored = []
        for screened in commit.screen(drafts):
            saved = commit.remember(screened, spaces)
            if saved.conflicts and "key" in screened.draft.values:
                raise Conflict("An item is more trusted than this caller, who therefore cannot replace it.")
            stored.append(saved.record)
        if then:
            then(writer, stored)

    call.write(job, alone=bool(doomed))


def delete(call: Call, writer: Writer, doomed: Sequence[Row]) -> None:
    """As `forget` does. The transaction must run alone."""
    for row in doomed:
        check_trusted_enough(call, row)
    remove(writer, [row.record.id for row in doomed])


def places_on(call: Call, shelf: listings.ItemRange) -> Ints:
    with call.mirrors(call.spaces()) as mirrors:
        return listings.item_places(mirrors, shelf)


def rows_at(call: Call, places: Ints, expected: int) -> Iterator[Row]:
    """The items that are still there, in order. Past the first `expected`, they are read as they are asked for."""
    start, count = 0, min(max(expected, 1), _MOST_AT_ONCE)
    while some := [(space, seq) for space, seq in places[start : start + count].tolist()]:
        found = fetch(call, some)
        yield from (row for place in some if (row := found.get(place)) and row.record.item)
        start, count = start + count, min(4 * count, _MOST_AT_ONCE)
