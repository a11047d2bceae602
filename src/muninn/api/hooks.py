"""`memory.hooks`: what an agent's runtime calls around each run."""

from muninn.api.deferred import hooks
from muninn.api.handle import Handle, Method, Mode


class Hooks(Handle[Mode]):
    build_agent = Method(hooks.build_agent)
    before_run = Method(hooks.before_run)
    after_run = Method(hooks.after_run)
    compact = Method(hooks.compact)
