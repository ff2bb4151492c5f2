-- Messages that are being collected. `hash` finds an open one by its key, and is taken away as it closes. From `due` on
-- it takes no more pieces, and is to be sent.
CREATE TABLE aggregates (
    id ID, collector TEXT NOT NULL, hash BYTES, label TEXT NOT NULL, caller TEXT NOT NULL, since BIGINT NOT NULL,
    due BIGINT NOT NULL, complete BIGINT NOT NULL, pieces BIGINT NOT NULL, wanted BIGINT, bytes BIGINT NOT NULL
);
CREATE UNIQUE INDEX aggregates_by_hash ON aggregates (hash) WHERE hash IS NOT NULL;
CREATE INDEX aggregates_by_due ON aggregates (collector, due);

-- Deleted as their aggregate joins a queue: they can hold credentials.
CREATE TABLE pieces (id ID, aggregate BIGINT NOT NULL, bytes BYTES NOT NULL);
CREATE INDEX pieces_by_aggregate ON pieces (aggregate, id);

-- Parts of messages that `claim_check` has parked, by a hash of their ticket. `request` is the `$id` that a part was
-- taken from, and `place` a number below those of that request's messages.
CREATE TABLE parked (
    hash BYTES NOT NULL, shelf TEXT NOT NULL, caller TEXT NOT NULL, until BIGINT NOT NULL, size BIGINT NOT NULL,
    request TEXT NOT NULL, place BIGINT NOT NULL, keep BIGINT NOT NULL, bytes BYTES NOT NULL, PRIMARY KEY (hash)
);
CREATE INDEX parked_to_forget ON parked (until);

-- Kept in step with `aggregates` (kind 0, by collector) and `parked` (kind 1, by shelf), so that limits never count rows.
CREATE TABLE holdings (
    kind BIGINT NOT NULL, name TEXT NOT NULL, items BIGINT NOT NULL, bytes BIGINT NOT NULL, PRIMARY KEY (kind, name)
);
