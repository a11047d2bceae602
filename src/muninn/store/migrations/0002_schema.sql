-- Format 2. The conventions are those of 0001_schema.sql.


-- The audit -------------------------------------------------------------------------------------------------------

-- The id of the API key that acted, if one did.
ALTER TABLE retractions ADD COLUMN api_key TEXT;
ALTER TABLE holds ADD COLUMN api_key TEXT;

-- 1 where the audit of reads has no bound unless one is set: in a store that had format 1, which promised that, and
-- for a tenant that was copied from such a store. A new store's format is still 0 here.
ALTER TABLE muninn ADD COLUMN keeps_reads INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tenants ADD COLUMN keeps_reads INTEGER NOT NULL DEFAULT 0;
UPDATE muninn SET keeps_reads = 1 WHERE format > 0;


-- Erasure ---------------------------------------------------------------------------------------------------------

-- 1 if the entry may be derived from a record, so that an erasure must look at it.
ALTER TABLE working ADD COLUMN derived INTEGER NOT NULL DEFAULT 1;
CREATE INDEX working_derived ON working (tenant, derived) WHERE derived = 1;

-- The hooks used to share the facts of private turns unasked. Those that the LLM has yet to find are not shared.
UPDATE extractions SET shares = 0;

-- What PostgreSQL adds to its transaction ids to order a tenant's log, and when the server that this is meant for
-- started. The tenant's first write on another server, or another worker of Citus, sets both anew. SQLite leaves it
-- empty. It replaces the two columns of `muninn`, which stay so that a running 0.1.0 can still tell why it must stop.
CREATE TABLE event_clocks (
    tenant          TEXT   NOT NULL PRIMARY KEY,
    server_started  BIGINT NOT NULL,
    txn_offset      BIGINT NOT NULL
) WITHOUT ROWID;


-- Facts -----------------------------------------------------------------------------------------------------------

-- "phone" and "phone_number" are now two predicates, "gp" and "doctor" one, and ".NET" is no longer "NET".
UPDATE muninn SET stale_slots = 1 WHERE format > 0;

-- When the space's newest record was stored. Every call reads it, to notice a clock that has stepped back.
ALTER TABLE spaces ADD COLUMN last_stored BIGINT;
UPDATE spaces SET last_stored = (
    SELECT stored_at FROM records WHERE records.tenant = spaces.tenant AND space = spaces.id ORDER BY seq DESC LIMIT 1
);


-- Counting --------------------------------------------------------------------------------------------------------

-- What `stats` reports, so that it reads no row of any space. A total is the sum of its stripes, of which a
-- transaction adds to one, so that writers of different people seldom wait for each other.
CREATE TABLE totals (
    tenant  TEXT    NOT NULL,
    name    TEXT    NOT NULL,  -- "people", "projects", "log_entries", or the columns of `counts` joined by spaces
    stripe  INTEGER NOT NULL,
    total   BIGINT  NOT NULL,
    PRIMARY KEY (tenant, name, stripe)
) WITHOUT ROWID;
INSERT INTO totals (tenant, name, stripe, total)
    SELECT tenant, tier || ' ' || status || ' ' || generation || ' ' || extracted || ' ' || agent, 0, sum(total)
    FROM counts GROUP BY tenant, tier, status, generation, extracted, agent;
INSERT INTO totals (tenant, name, stripe, total)
    SELECT tenant, 'people', 0, count(DISTINCT nullif(person, '')) FROM spaces GROUP BY tenant;
INSERT INTO totals (tenant, name, stripe, total)
    SELECT tenant, 'log_entries', 0, sum(seq) FROM spaces GROUP BY tenant;
