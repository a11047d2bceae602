"""`memory.people`: all of a tenant's people, and the candidate links between them."""

from muninn.api.deferred import candidates, identity
from muninn.api.handle import Handle, Iterating, Method, Mode


class People(Handle[Mode]):
    list = Iterating(identity.list_)
    confirm = Method(candidates.confirm)
    reject = Method(candidates.reject)
    candidates = Iterating(candidates.candidates_)
