"""The groups of methods that hang off a handle, such as `memory.graph` and `memory.admin`."""

from muninn.api.deferred import (
    at_rest,
    audit,
    candidates,
    configuring,
    consolidation,
    embedding,
    erasure,
    exporting,
    foreign_documents,
    foreign_graph,
    foreign_records,
    graph,
    graph_changes,
    holds,
    hooks,
    identity,
    importing,
    inspection,
    items,
    keys,
    lineage,
    procedures,
    qdrant_feed,
    quarantine,
    receipts,
    replay,
    rereading,
    retention,
    retraction,
    transcripts,
    upkeep,
    working,
)
from muninn.api.handle import Handle, Iterating, Method, Mode


class Graph(Handle[Mode]):
    """`memory.graph`: entities and their relations."""

    upsert = Method(graph_changes.upsert)
    alias = Method(graph_changes.alias)
    unalias = Method(graph_changes.unalias)
    delete = Method(graph_changes.delete)
    get = Method(graph.get)
    neighbours = Method(graph.neighbours)
    recall = Method(graph.recall)
    entities = Iterating(graph.entities)
    relations = Iterating(graph.relations)


class Hooks(Handle[Mode]):
    """`memory.hooks`: what an agent's runtime calls around each run."""

    build_agent = Method(hooks.build_agent)
    before_run = Method(hooks.before_run)
    after_run = Method(hooks.after_run)
    compact = Method(hooks.compact)


class Working(Handle[Mode]):
    """`memory.working`: an agent's short-lived notes for one session."""

    add = Method(working.add)
    entries = Method(working.entries)
    clear = Method(working.clear)
    promote = Method(working.promote)


class Procedures(Handle[Mode]):
    """`memory.procedures`: named routines, and how well they work."""

    save = Method(procedures.save)
    get = Method(procedures.get)
    find = Method(procedures.find_)
    list = Method(procedures.list_)
    history = Method(procedures.history)
    revert = Method(procedures.revert)
    record_outcome = Method(procedures.record_outcome)
    outcomes = Method(procedures.outcomes)
    delete = Method(procedures.delete)


class People(Handle[Mode]):
    """`memory.people`: all of a tenant's people, and the candidate links between them."""

    list = Iterating(identity.list_)
    confirm = Method(candidates.confirm)
    reject = Method(candidates.reject)
    candidates = Iterating(candidates.candidates_)


class Admin(Handle[Mode]):
    """`memory.admin`: operations that see the whole tenant."""

    set_weights = Method(configuring.set_weights)
    tenants = Method(inspection.tenants_)
    agents = Method(inspection.agents)
    configure = Method(configuring.configure)
    quarantined = Iterating(quarantine.quarantined)
    approve = Method(quarantine.approve)
    reject = Method(quarantine.reject)
    lineage = Method(lineage.lineage_)
    retract = Method(retraction.retract)
    undo = Method(retraction.undo)
    retractions = Iterating(retraction.retractions)
    export = Iterating(exporting.export)
    import_ = Method(importing.import_)
    reembed = Iterating(embedding.reembed)
    qdrant_status = Method(qdrant_feed.qdrant_status)
    reset_qdrant = Method(qdrant_feed.reset_qdrant)
    upkeep = Iterating(upkeep.upkeep_)
    preview_retention = Method(retention.preview_retention)
    queue_extractions = Method(consolidation.queue_extractions)
    retry_extractions = Method(consolidation.retry_extractions)
    extractions = Iterating(consolidation.extractions_)
    reread = Iterating(rereading.reread)
    place_hold = Method(holds.place_hold)
    held_records = Iterating(holds.held_records)
    release_hold = Method(holds.release_hold)
    holds = Method(holds.holds_)
    erase = Method(erasure.erase)
    purge = Method(erasure.purge)
    verify_receipt = Method(receipts.verify_receipt)
    receipt_key = Method(receipts.receipt_key)
    all_receipts = Iterating(receipts.all_receipts)
    receipts = Iterating(receipts.receipts_)
    replay_erasures = Method(replay.replay_erasures)
    heads = Method(audit.heads)
    audit = Iterating(audit.audit_)
    create_key = Method(keys.create_key)
    revoke_key = Method(keys.revoke_key)
    keys = Method(keys.keys_)
    encrypt = Method(at_rest.encrypt)
    rotate_master_key = Method(at_rest.rotate_master_key)


class Imports(Handle[Mode]):
    """`memory._imports`: the operations that `muninn.importers` writes through."""

    fingerprints = Method(foreign_records.fingerprints)
    records = Method(foreign_records.records)
    documents = Method(foreign_documents.documents)
    graph = Method(foreign_graph.graph)


class Items(Handle[Mode]):
    """`memory._items`: JSON values by namespace and key, for the adapters of frameworks' stores."""

    put = Method(items.put)
    get = Method(items.get)
    search = Method(items.search)
    namespaces = Method(items.namespaces)
    renew = Method(items.renew)


class Transcripts(Handle[Mode]):
    """`memory._transcripts`: a session's messages, for the adapters of frameworks' sessions."""

    add = Method(transcripts.add)
    read = Method(transcripts.read)
    pop = Method(transcripts.pop)
    clear = Method(transcripts.clear)
