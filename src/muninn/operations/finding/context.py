"""Memories as text for a prompt."""

from typing import Any

from muninn.model.channels import Channel
from muninn.model.context import Context, Tokens
from muninn.model.inputs import Name, Query, Vector
from muninn.model.predicates import FactType
from muninn.model.times import Moment
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding.context_packing import Composition
from muninn.operations.finding.context_sources import Material


@operation("reader")
def context(
    call: Call,
    query: Query | None = None,
    *,
    tokens: Tokens | None = None,
    channel: Channel | None = None,
    session: Name | None = None,
    type: FactType | None = None,
    where: dict[str, Any] | None = None,
    as_of: Moment | None = None,
    now: Moment | None = None,
    vector: Vector | None = None,
    include_workspace: bool | None = None,
    include_quarantined: bool = False,
    deep: bool = False,
    preview: bool = False,
) -> Context:
    """What bears on `query`, dated and cited, in `tokens` at most. It is shorter if it is unlikely that anything does.

    Allergies, conditions, diet, standing instructions and pinned records are always there. With no query, it is
    a briefing in the person's own words. `channel` says how it is written, `session` adds that session's working
    memory, and `type` keeps only facts of one type. Quarantined records are left out, or with
    `include_quarantined` marked as untrusted. `deep` is as for `recall`. What a `preview` shows does not count
    as used.
    """
    material = Material(call, where, as_of, now, include_workspace, include_quarantined, deep)
    composition = Composition(material, tokens, channel)
    if session is not None:
        composition.add_working_memory(session)
    if query is None:
        composition.add_briefing(type)
    else:
        composition.add_answers(query, type=type, vector=vector)
    return composition.finish()
