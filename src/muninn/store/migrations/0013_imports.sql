-- What an import must not bring in again: the imported records that were deleted, and the pieces of the graph
-- that were imported. The rows go with their space.
CREATE TABLE import_marks (
    tenant       TEXT   NOT NULL,
    space        BIGINT NOT NULL,
    mark_digest  TEXT   NOT NULL,  -- as records.idempotency_digest
    PRIMARY KEY (tenant, space, mark_digest)
) WITHOUT ROWID;
