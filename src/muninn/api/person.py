"""One person's memory."""

from muninn.api.deferred import candidates, erasure, identity, ingesting, linking, person_export, timeline
from muninn.api.handle import Iterating, Method, Mode
from muninn.api.scope import Scope


class Person(Scope[Mode]):
    """From `memory.person(...)`. What is written here is shared with the tenant's agents by default."""

    resolve = Method(identity.resolve)
    describe = Method(identity.describe)
    link = Method(linking.link)
    unlink = Method(linking.unlink)
    match = Method(candidates.match)
    candidates = Iterating(candidates.candidates_)
    ingest = Method(ingesting.ingest)
    timeline = Iterating(timeline.timeline)
    export = Method(person_export.export)
    erase = Method(erasure.erase_)
