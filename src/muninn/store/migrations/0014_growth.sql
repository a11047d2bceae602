-- Each index here spares an operation from reading rows that are no part of its answer.

-- A person's last episode on each channel. The digest is empty for a record with no channel.
ALTER TABLE records ADD COLUMN channel_digest TEXT NOT NULL DEFAULT '';
CREATE INDEX records_by_channel ON records (tenant, space, channel_digest, at, seq) WHERE tier = 'episodic';

-- What a retraction of an agent names. An extracted fact follows its episode.
CREATE INDEX records_by_author ON records (tenant, author, stored_at) WHERE origin IS NULL OR tier = 'procedural';

CREATE INDEX records_withdrawn ON records (tenant, id, version) WHERE status = 'retracted';
CREATE INDEX records_in_doubt ON records (tenant, space, origin, id, version) WHERE status = 'quarantined' OR restated = 1;
