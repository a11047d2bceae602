"""`memory.admin`: operations that see the whole tenant."""

from muninn.api.deferred import (
    audit,
    configuring,
    directory,
    embedding,
    encryption,
    erasure,
    exporting,
    extraction_queue,
    holds,
    importing,
    keys,
    lineage,
    qdrant_feed,
    quarantine,
    receipts,
    replay,
    rereading,
    retention,
    retraction,
    upkeep,
)
from muninn.api.handle import Handle, Iterating, Method, Mode


class Admin(Handle[Mode]):
    set_weights = Method(configuring.set_weights)
    tenants = Method(directory.tenants)
    agents = Method(directory.agents)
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
    queue_extractions = Method(extraction_queue.queue_extractions)
    retry_extractions = Method(extraction_queue.retry_extractions)
    extractions = Iterating(extraction_queue.extractions_)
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
    encrypt = Method(encryption.encrypt)
    rotate_master_key = Method(encryption.rotate_master_key)
