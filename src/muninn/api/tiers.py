"""`memory.working` and `memory.procedures`."""

from muninn.api.deferred import procedures, working
from muninn.api.handle import Handle, Method, Mode


class Working(Handle[Mode]):
    add = Method(working.add)
    entries = Method(working.entries)
    clear = Method(working.clear)
    promote = Method(working.promote)


class Procedures(Handle[Mode]):
    save = Method(procedures.save)
    get = Method(procedures.get)
    find = Method(procedures.find_)
    list = Method(procedures.list_)
    history = Method(procedures.history)
    revert = Method(procedures.revert)
    record_outcome = Method(procedures.record_outcome)
    outcomes = Method(procedures.outcomes)
    delete = Method(procedures.delete)
