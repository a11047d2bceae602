-- Format 1. A released file is never edited: a change is a new file, with the next number (see docs/format.md).
--
-- Written for both databases; each driver's `translate` lists the few words that it respells.
-- Times are microseconds since 1970, and 4611686018427387904 (2^62) is "never".
-- Columns called `body`, `vector` or `embedding` hold user content and pass through the codec.
-- Columns that end in `_digest` let SQL find a value without holding it.


-- The store and its tenants ---------------------------------------------------------------------------------------

-- The one row that describes the store.
CREATE TABLE muninn (
    format          INTEGER NOT NULL,  -- the last migration applied
    model           TEXT,              -- the embedding model, as JSON, from the first write on
    generation      INTEGER NOT NULL,  -- grows each time the model is changed
    stale_slots     INTEGER NOT NULL DEFAULT 0,  -- a migration sets 1 to have slots computed again: see slots.py
    wrapped_key     BLOB,              -- the root key, if the store is encrypted
    -- Added to PostgreSQL's transaction numbers, so that they rise from server to server; and when the server that
    -- it is meant for started. The first write on another sets both anew.
    txn_offset      BIGINT  NOT NULL DEFAULT 0,
    server_started  BIGINT  NOT NULL DEFAULT 0,
    -- For a database that is one shard of a store: its id, and as JSON the name of each shard by id, the home first.
    shard           TEXT,
    members         TEXT
);
INSERT INTO muninn (format, generation) VALUES (0, 1);

CREATE TABLE tenants (
    tenant      TEXT   NOT NULL PRIMARY KEY,
    created_at  BIGINT NOT NULL,
    secret      BLOB   NOT NULL,  -- keys the tenant's hashes
    revision    BIGINT NOT NULL   -- changes with any of its settings
);

CREATE TABLE settings (
    tenant  TEXT NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,  -- JSON
    PRIMARY KEY (tenant, name)
) WITHOUT ROWID;

-- API keys. A revoked one keeps its row, so that the audit's mentions of it can be looked up.
CREATE TABLE api_keys (
    tenant      TEXT   NOT NULL,  -- empty for an operator's key
    id          TEXT   NOT NULL,
    hash        BLOB   NOT NULL,  -- of the secret
    agent       TEXT,
    role        TEXT   NOT NULL,
    ceiling     TEXT   NOT NULL,
    name        TEXT,
    created_at  BIGINT NOT NULL,
    created_by  TEXT,
    revoked_at  BIGINT,
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;
CREATE UNIQUE INDEX api_keys_by_hash ON api_keys (hash);

-- Each tenant that is or was on this shard; on the home shard, every tenant. Empty in a store of one database.
CREATE TABLE placements (
    tenant  TEXT   NOT NULL PRIMARY KEY,
    state   TEXT   NOT NULL,  -- here, leaving (it can only be read), arriving (only the move writes) or away
    shard   TEXT   NOT NULL,  -- where to look next, if it is arriving or away
    move    BIGINT NOT NULL   -- grows with each attempt to move it
) WITHOUT ROWID;


-- Memories --------------------------------------------------------------------------------------------------------

CREATE TABLE spaces (
    tenant        TEXT   NOT NULL,
    id            BIGINT NOT NULL,  -- random, so never reused
    name_digest   TEXT   NOT NULL,  -- of the identifier; empty for the workspace
    person        TEXT   NOT NULL,  -- empty for the workspace
    -- The id that its person had before any link. It goes on leading to them, and an unlink gives it back.
    first_person  TEXT   NOT NULL DEFAULT '',
    created_at    BIGINT NOT NULL,
    seq           BIGINT NOT NULL,  -- the head of the log
    hash          BLOB   NOT NULL,
    body          BLOB,             -- the identifier
    wrapped_key   BLOB,
    PRIMARY KEY (tenant, id)
);  -- with a rowid, or SQLite reads all of a tenant's spaces in preference to these indexes
CREATE UNIQUE INDEX spaces_by_name ON spaces (tenant, name_digest);
CREATE INDEX spaces_by_person ON spaces (tenant, person, id);
CREATE INDEX spaces_by_first_person ON spaces (tenant, first_person);

-- One row for each version of each record.
CREATE TABLE records (
    tenant              TEXT    NOT NULL,
    space               BIGINT  NOT NULL,
    seq                 BIGINT  NOT NULL,  -- of the log entry that wrote it
    id                  TEXT    NOT NULL,
    version             INTEGER NOT NULL,
    agent               TEXT    NOT NULL,  -- the owner
    author              TEXT    NOT NULL,  -- who wrote this version
    tier                TEXT    NOT NULL,
    at                  BIGINT  NOT NULL,
    stored_at           BIGINT  NOT NULL,
    origin              BIGINT,            -- for an extracted fact, the seq of its episode
    key_digest          TEXT,
    slot_digest         TEXT,
    idempotency_digest  TEXT,
    channel_digest      TEXT    NOT NULL DEFAULT '',  -- empty for a record with no channel
    -- The state: the only columns that change, each time with a log entry.
    status              TEXT    NOT NULL,
    trust               TEXT    NOT NULL,
    audience            TEXT    NOT NULL,
    expires_at          BIGINT  NOT NULL,
    ended_at            BIGINT  NOT NULL,
    valid_until         BIGINT  NOT NULL,
    superseded_by       TEXT,
    latest              INTEGER NOT NULL,
    restated            INTEGER NOT NULL,  -- 1 once the state has changed
    generation          INTEGER NOT NULL,  -- of the model behind `embedding`; 0 while it waits for one
    body                BLOB    NOT NULL,  -- a salt, without which the log's digest tells nothing; then JSON
    vector              BLOB,              -- the caller's own, as float32
    embedding           BLOB,              -- passages and their int8 vectors
    PRIMARY KEY (tenant, space, seq)
);
-- Every write enters these, as far as its row has the column.
CREATE UNIQUE INDEX records_by_id ON records (tenant, id, version);
CREATE INDEX records_by_origin ON records (tenant, space, origin) WHERE origin IS NOT NULL;
CREATE INDEX records_by_key ON records (tenant, space, key_digest, latest) WHERE key_digest IS NOT NULL;
CREATE INDEX records_by_slot ON records (tenant, space, slot_digest, at, seq) WHERE slot_digest IS NOT NULL;
CREATE INDEX records_by_idempotency ON records (tenant, space, idempotency_digest)
    WHERE idempotency_digest IS NOT NULL;
CREATE INDEX records_by_expiry ON records (tenant, expires_at) WHERE expires_at < 4611686018427387904;
-- A person's last episode on each channel.
CREATE INDEX records_by_channel ON records (tenant, space, channel_digest, at, seq) WHERE tier = 'episodic';
-- What a retraction of an agent names. An extracted fact follows its episode.
CREATE INDEX records_by_author ON records (tenant, author, stored_at) WHERE origin IS NULL OR tier = 'procedural';
-- These hold the few rows that are out of the ordinary. A plain write enters none.
CREATE INDEX records_by_successor ON records (tenant, superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX records_edited ON records (tenant, space, seq) WHERE version > 1 AND latest = 1;
CREATE INDEX records_unembedded ON records (tenant, generation) WHERE generation = 0;
CREATE INDEX records_restated ON records (tenant, space, restated) WHERE restated = 1;
CREATE INDEX records_in_doubt ON records (tenant, space, origin, id, version) WHERE status = 'quarantined' OR restated = 1;
CREATE INDEX records_withheld ON records (tenant, status, id, version)
    WHERE status = 'quarantined' OR status = 'retracted';
CREATE INDEX records_retracted_by_slot ON records (tenant, space, slot_digest)
    WHERE status = 'retracted' AND slot_digest IS NOT NULL;

-- How many latest versions each space has, of each sort. It changes with `records`, under the space's lock.
CREATE TABLE counts (
    tenant      TEXT    NOT NULL,
    space       BIGINT  NOT NULL,
    agent       TEXT    NOT NULL,
    tier        TEXT    NOT NULL,
    status      TEXT    NOT NULL,
    generation  INTEGER NOT NULL,
    extracted   INTEGER NOT NULL,  -- 1 for the rows that have an origin
    total       BIGINT  NOT NULL,
    PRIMARY KEY (tenant, space, agent, tier, status, generation, extracted)
) WITHOUT ROWID;

-- One hash chain for each space. It holds no content.
CREATE TABLE log (
    tenant  TEXT   NOT NULL,
    space   BIGINT NOT NULL,
    seq     BIGINT NOT NULL,
    txn     BIGINT NOT NULL,  -- orders a tenant's entries by commit
    at      BIGINT NOT NULL,
    actor   TEXT   NOT NULL,
    action  TEXT   NOT NULL,
    target  BIGINT NOT NULL,  -- the seq of the version concerned
    record  TEXT   NOT NULL,  -- its id
    detail  TEXT   NOT NULL,  -- as a JSON list: its owner, the API key that acted, and its state afterwards
    digest  BLOB   NOT NULL,  -- of its salt and content; empty unless the entry wrote it
    hash    BLOB   NOT NULL,
    PRIMARY KEY (tenant, space, seq)
) WITHOUT ROWID;
CREATE INDEX log_by_commit ON log (tenant, txn, space, seq);

-- Working memory. It is no part of the log: it changes often, and is meant to be lost.
CREATE TABLE working (
    tenant          TEXT   NOT NULL,
    space           BIGINT NOT NULL,
    agent           TEXT   NOT NULL,
    session_digest  TEXT   NOT NULL,
    seq             BIGINT NOT NULL,  -- the order of a session's entries
    id              TEXT   NOT NULL,
    key_digest      TEXT,
    tokens          BIGINT NOT NULL,
    expires_at      BIGINT NOT NULL,
    body            BLOB   NOT NULL,
    PRIMARY KEY (tenant, space, agent, session_digest, seq)
);
CREATE INDEX working_by_expiry ON working (tenant, expires_at);

-- How far the hooks have journaled each conversation. A row outlives its episodes, so a turn that was forgotten
-- does not come back when its history is passed again.
CREATE TABLE conversations (
    tenant          TEXT   NOT NULL,
    space           BIGINT NOT NULL,
    id              TEXT   NOT NULL,
    thread_digest   TEXT   NOT NULL,  -- of the agent and the session
    opening_digest  TEXT   NOT NULL,  -- of those, and the mark of the first turn
    ending_digest   TEXT   NOT NULL,  -- of those, and the mark of the last turn of the user
    turns           BIGINT NOT NULL,  -- how many it has had
    used_at         BIGINT NOT NULL,
    body            BLOB   NOT NULL,  -- a seed, and a short hash of each masked turn
    PRIMARY KEY (tenant, space, id)
);
CREATE INDEX conversations_by_thread ON conversations (tenant, space, thread_digest, used_at);
CREATE INDEX conversations_by_opening ON conversations (tenant, space, opening_digest, used_at);
CREATE INDEX conversations_by_ending ON conversations (tenant, space, ending_digest, used_at);

-- What an import must not bring in again: the imported records that were deleted, and the pieces of the graph
-- that were imported, each with its identifier; and the random ids of erased people and versions.
CREATE TABLE import_marks (
    tenant       TEXT NOT NULL,
    mark_digest  TEXT NOT NULL,
    PRIMARY KEY (tenant, mark_digest)
) WITHOUT ROWID;

-- How often each record was read.
CREATE TABLE usage (
    tenant     TEXT   NOT NULL,
    id         TEXT   NOT NULL,
    space      BIGINT NOT NULL,
    count      BIGINT NOT NULL,
    last_read  BIGINT NOT NULL,
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;
CREATE INDEX usage_by_space ON usage (tenant, space);


-- Trust -----------------------------------------------------------------------------------------------------------

-- What each version came from. A node is "<id>@<version>", or "<kind>:<name>" as in tables/lineage.py.
CREATE TABLE lineage (
    tenant  TEXT NOT NULL,
    parent  TEXT NOT NULL,
    child   TEXT NOT NULL,
    PRIMARY KEY (tenant, parent, child)
) WITHOUT ROWID;
CREATE INDEX lineage_by_child ON lineage (tenant, child);

-- What the lineage must know of a deleted version that others were derived from. It holds no content.
CREATE TABLE ghosts (
    tenant     TEXT   NOT NULL,
    node       TEXT   NOT NULL,
    space      BIGINT NOT NULL,
    author     TEXT   NOT NULL,
    stored_at  BIGINT NOT NULL,
    trust      TEXT   NOT NULL,  -- the most that it claimed for itself
    PRIMARY KEY (tenant, node)
) WITHOUT ROWID;
CREATE INDEX ghosts_by_space ON ghosts (tenant, space);

-- What a retraction names is in the lineage, as the children of the node "retraction:<id>".
CREATE TABLE retractions (
    tenant     TEXT   NOT NULL,
    id         TEXT   NOT NULL,
    at         BIGINT NOT NULL,
    actor      TEXT   NOT NULL,
    kind       TEXT   NOT NULL,
    records    BIGINT NOT NULL,  -- how many it withdrew
    undone_at  BIGINT,
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;

-- What each source or agent has written in its current window.
CREATE TABLE allowances (
    tenant          TEXT   NOT NULL,
    subject_digest  TEXT   NOT NULL,
    opened_at       BIGINT NOT NULL,
    writes          BIGINT NOT NULL,
    bytes           BIGINT NOT NULL,
    shared          BIGINT NOT NULL,
    PRIMARY KEY (tenant, subject_digest)
) WITHOUT ROWID;
CREATE INDEX allowances_by_age ON allowances (tenant, opened_at);


-- People ----------------------------------------------------------------------------------------------------------

-- Each link as it was asked for, so that one can be undone. Here and in `candidates`, `space` is below `other`.
CREATE TABLE links (
    tenant     TEXT   NOT NULL,
    space      BIGINT NOT NULL,
    other      BIGINT NOT NULL,
    linked_by  TEXT   NOT NULL,
    actor      TEXT   NOT NULL,
    at         BIGINT NOT NULL,
    PRIMARY KEY (tenant, space, other)
) WITHOUT ROWID;

-- The attributes that were given through one identifier.
CREATE TABLE profiles (
    tenant    TEXT   NOT NULL,
    space     BIGINT NOT NULL,
    revision  BIGINT NOT NULL,  -- random, and new with each change
    body      BLOB   NOT NULL,
    PRIMARY KEY (tenant, space)
);

-- Two people who may be one, or who were said not to be.
CREATE TABLE candidates (
    tenant  TEXT    NOT NULL,
    space   BIGINT  NOT NULL,
    other   BIGINT  NOT NULL,
    status  TEXT    NOT NULL,  -- proposed or rejected
    score   INTEGER NOT NULL,  -- in ten-thousandths
    at      BIGINT  NOT NULL,
    body    BLOB    NOT NULL,  -- the evidence
    PRIMARY KEY (tenant, space, other)
);
CREATE INDEX candidates_by_other ON candidates (tenant, other);
CREATE INDEX candidates_by_score ON candidates (tenant, status, score, space, other);

-- The last search for candidates.
CREATE TABLE matchings (
    tenant  TEXT   NOT NULL PRIMARY KEY,
    mark    TEXT   NOT NULL,  -- differs once anything that it read has changed
    due_at  BIGINT NOT NULL   -- the background makes no other before this
);


-- Audit, holds and erasure ----------------------------------------------------------------------------------------

-- What the log does not hold: reads, refusals, admins' calls and erasure receipts. Each kind is one hash chain.
CREATE TABLE audit (
    tenant  TEXT   NOT NULL,
    kind    TEXT   NOT NULL,
    seq     BIGINT NOT NULL,
    at      BIGINT NOT NULL,
    actor   TEXT   NOT NULL,
    action  TEXT   NOT NULL,
    detail  TEXT   NOT NULL,  -- JSON: ids and counts, never content
    hash    BLOB   NOT NULL,
    PRIMARY KEY (tenant, kind, seq)
) WITHOUT ROWID;

CREATE TABLE audit_chains (
    tenant       TEXT   NOT NULL,
    kind         TEXT   NOT NULL,
    seq          BIGINT NOT NULL,  -- the head
    hash         BLOB   NOT NULL,
    pruned_seq   BIGINT NOT NULL,  -- the last entry that retention has removed
    pruned_hash  BLOB   NOT NULL,
    PRIMARY KEY (tenant, kind)
) WITHOUT ROWID;

-- Legal holds. One on a person has a row for each space that they had when it was placed.
CREATE TABLE holds (
    tenant     TEXT   NOT NULL,
    id         TEXT   NOT NULL,
    space      BIGINT NOT NULL,  -- 0 for a hold on the tenant
    kind       TEXT   NOT NULL,  -- record, person or tenant
    record     TEXT,
    placed_at  BIGINT NOT NULL,
    placed_by  TEXT   NOT NULL,
    body       BLOB   NOT NULL,  -- the reason
    PRIMARY KEY (tenant, id, space)
);

-- Signed receipts of erasure, as JSON. They hold nothing of what was erased, and outlive their tenant.
CREATE TABLE receipts (
    tenant         TEXT NOT NULL,
    id             TEXT NOT NULL,
    public_key     TEXT NOT NULL,
    receipt        TEXT NOT NULL,
    once_scrubbed  TEXT,  -- what replaces a pending one; signed at once, since a purge destroys the key
    PRIMARY KEY (tenant, id)
);
CREATE INDEX receipts_by_key ON receipts (tenant, public_key);
CREATE INDEX receipts_pending ON receipts (tenant, id) WHERE once_scrubbed IS NOT NULL;


-- Derived data and work in hand -----------------------------------------------------------------------------------

-- The index of one stretch of a space's log, ready to load.
CREATE TABLE checkpoints (
    tenant      TEXT    NOT NULL,
    space       BIGINT  NOT NULL,
    stretch     BIGINT  NOT NULL,
    generation  INTEGER NOT NULL,
    body        BLOB    NOT NULL,
    PRIMARY KEY (tenant, space, stretch)
);

-- One row for each space that has vectors in Qdrant. It outlives an erased space or tenant until they are gone.
CREATE TABLE feeds (
    tenant        TEXT    NOT NULL,
    space         BIGINT  NOT NULL,
    collection    TEXT    NOT NULL,  -- its name, less the configured prefix
    generation    INTEGER NOT NULL,
    seq           BIGINT  NOT NULL,  -- the last log entry that it has; below 1, it must start again
    leased_until  BIGINT  NOT NULL,  -- only one process feeds it at a time
    PRIMARY KEY (tenant, space, collection)
) WITHOUT ROWID;

-- The consolidator's queue: one row for each episode that waits for the LLM, or that it need not read again.
CREATE TABLE extractions (
    tenant        TEXT    NOT NULL,
    space         BIGINT  NOT NULL,
    seq           BIGINT  NOT NULL,  -- of the episode
    shares        INTEGER NOT NULL,  -- 1 if its facts are for the whole tenant, as those of the hooks are
    state         TEXT    NOT NULL,  -- waiting, failed or done
    due_at        BIGINT  NOT NULL,
    leased_until  BIGINT  NOT NULL,
    tried_at      BIGINT  NOT NULL,  -- when it was last leased, which also names that lease
    attempts      INTEGER NOT NULL,
    error         TEXT,              -- why the last attempt failed, in words that quote no content
    PRIMARY KEY (tenant, space, seq)
) WITHOUT ROWID;
CREATE INDEX extractions_due ON extractions (tenant, due_at, space, seq) WHERE state = 'waiting';
CREATE INDEX extractions_open ON extractions (tenant, space, seq, state) WHERE state <> 'done';

-- The requests that have written lately, so that one that is sent again does not write again.
CREATE TABLE replies (
    tenant          TEXT   NOT NULL,
    request         TEXT   NOT NULL,  -- a hash of the API key and the request's own key
    expires_at      BIGINT NOT NULL,
    last_receipt    TEXT,             -- of the tenant's latest erasure at the time
    locked          BLOB   NOT NULL,  -- the reply, encrypted with a key that only its requester can make
    PRIMARY KEY (tenant, request)
);
CREATE INDEX replies_by_expiry ON replies (expires_at, tenant);
