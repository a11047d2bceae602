"""`memory._items` and `memory._transcripts`: what the adapters for frameworks are built on."""

from muninn.api.deferred import items, transcripts
from muninn.api.handle import Handle, Method, Mode


class Items(Handle[Mode]):
    put = Method(items.put)
    get = Method(items.get)
    search = Method(items.search)
    namespaces = Method(items.namespaces)
    renew = Method(items.renew)


class Transcripts(Handle[Mode]):
    add = Method(transcripts.add)
    read = Method(transcripts.read)
    pop = Method(transcripts.pop)
    clear = Method(transcripts.clear)
