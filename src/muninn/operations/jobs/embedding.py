"""Giving stored records their vectors: those that missed them, and all of them for a new model."""

from dataclasses import replace

from muninn.model.errors import InvalidInput
from muninn.model.results import Page, Reembedded
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.embedding_model import parse
from muninn.operations.paging import cursor_at, parse_cursor
from muninn.store.tables import rows, spaces, tenants
from muninn.store.writer import Writer

_AT_ONCE = 128
"""Records embedded in one step. It is a fraction of a second of work, so other jobs are not held up."""


def embed_waiting(call: Call) -> int:
    """Embed some of the records that were written while the embedder was down. Returns how many."""
    waiting = rows.unembedded(call.reader, _AT_ONCE)
    return _embed(call, waiting) if waiting and call.model.embedder.computes else 0


@operation("operator", "admin")
def reembed(call: Call, cursor: str | None) -> Page[Reembedded]:
    """Move the whole store to the configured embedder, yielding progress. If stopped, it goes on where it was.

    Until it ends, records that it has not reached are found by keyword only.
    """
    store = call.runtime.store
    if cursor is None:
        _switch(call)
    place, _, tenant = (cursor or "0.0").partition("/")
    lowest, after = parse_cursor(place, 2)
    for name in (name for name in store.tenants() if name >= tenant):
        own = Call(call.runtime, replace(call.caller, tenant=name, person=None))
        lowest, after = (lowest, after) if name == tenant else (0, 0)
        while space := spaces.first_from(own.reader, lowest):
            after = after if space.id == lowest else 0
            if stale := rows.of_other_models(own.reader, space.id, after, own.survey.generation, _AT_ONCE):
                done = Reembedded(tenant=name, records=_embed(own, stale), model=own.model.embedder.identity)
                return Page([done], f"{cursor_at(space.id, stale[-1].seq)}/{name}")
            lowest, after = space.id + 1, 0
    return Page([], None)


def _switch(call: Call) -> None:
    """Make the configured model the store's, having first seen it work."""
    stored = parse(call.survey.model)
    model = call.runtime.binding.wanted(stored)
    if stored and not model.embedder.computes and stored["identity"] != model.embedder.identity:
        raise InvalidInput("embedding.provider is 'none', so there is no model to embed with.")
    dimension = (
        len(model.embedder.embed_query("test")) if model.embedder.computes else model.embedder.dimension
    )
    if stored and (
        stored["identity"] != model.embedder.identity or stored["dimension"] not in (None, dimension)
    ):
        description = model.description(dimension)
        call.runtime.store.database.write(
            lambda queries: tenants.change_model(queries, description), tenant=None
        )


def _embed(call: Call, stale: list[Row]) -> int:
    model = call.model
    embeddings = model.embed([row.record.content for row in stale])
    embedded = [replace(row, embedding=new) for row, new in zip(stale, embeddings, strict=True)]

    def job(writer: Writer) -> int:
        generation = model.confirm(writer, embeddings)
        # Some may have been forgotten or restated while the model ran.
        found = rows.at_places(writer, [row.place for row in stale])
        alive = [replace(row, state=found[row.place].state) for row in embedded if row.place in found]
        writer.embed(alive, generation)
        return len(alive)

    return call.write(job, alone=True)
