-- States are the numbers of `State`: below 5 is pending, below 9 unresolved. Times are milliseconds since 1970.

CREATE TABLE wsmb (version BIGINT NOT NULL, next_id BIGINT NOT NULL);
INSERT INTO wsmb VALUES (1, 1);

CREATE TABLE queues (
    id ID, service TEXT NOT NULL, operation TEXT NOT NULL, destination TEXT NOT NULL,
    UNIQUE (service, operation, destination)
);

-- Kept in step with `messages`, so that limits and metrics never count rows.
CREATE TABLE depths (
    queue BIGINT NOT NULL, state BIGINT NOT NULL, messages BIGINT NOT NULL, bytes BIGINT NOT NULL,
    PRIMARY KEY (queue, state)
);

CREATE TABLE pauses (service TEXT NOT NULL, destination TEXT NOT NULL, PRIMARY KEY (service, destination));

CREATE TABLE requests (
    id ID,
    secret BYTES NOT NULL,
    caller TEXT NOT NULL,
    name TEXT NOT NULL,
    context BYTES NOT NULL,
    dedupe_key BYTES,
    fingerprint BYTES,
    key_until BIGINT NOT NULL,
    retention BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    open BIGINT NOT NULL,
    unresolved BIGINT NOT NULL,
    wants BIGINT NOT NULL,
    owes BIGINT NOT NULL,
    purge_at BIGINT
);
CREATE UNIQUE INDEX requests_by_key ON requests (dedupe_key) WHERE dedupe_key IS NOT NULL;
CREATE INDEX requests_to_purge ON requests (purge_at) WHERE purge_at IS NOT NULL;
CREATE INDEX requests_that_owe ON requests (id) WHERE owes <> 0;

CREATE TABLE messages (
    id ID,
    request BIGINT NOT NULL,
    position BIGINT NOT NULL,
    queue BIGINT NOT NULL,
    name TEXT NOT NULL,
    operation TEXT NOT NULL,
    caller TEXT NOT NULL,
    accepted_at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    replaces BIGINT,
    order_key TEXT,
    sequence BIGINT,
    lane BIGINT,
    route BIGINT,
    track BIGINT,
    state BIGINT NOT NULL,
    changed_at BIGINT NOT NULL,
    due BIGINT NOT NULL,
    expires_at BIGINT,
    attempts BIGINT NOT NULL,
    owner BIGINT,
    fence BIGINT,
    turn BIGINT,
    place BIGINT,
    direct BIGINT NOT NULL,
    reached BIGINT NOT NULL,
    repeatable BIGINT NOT NULL,
    error TEXT,
    cause TEXT
);
CREATE INDEX messages_by_request ON messages (request);
-- Adding 0, here and in the statements, leaves the planners no other index that seems to fit. They would walk the
-- primary key for its order, or take `state < 9` for a range.
CREATE INDEX messages_by_state ON messages (queue, state, (id + 0)) WHERE state + 0 < 9;
CREATE INDEX messages_ready ON messages (queue, priority DESC, id) WHERE state = 0;
CREATE INDEX messages_delayed ON messages (queue, due) WHERE state = 1;
CREATE INDEX messages_expiring ON messages (expires_at) WHERE state < 4 AND expires_at IS NOT NULL;
CREATE INDEX messages_in_lane ON messages (lane, track, place) WHERE place IS NOT NULL;
-- With a plain `place = 0`, SQLite would look for held keys among all that wait in a lane.
CREATE INDEX messages_holding ON messages (queue, id) WHERE coalesce(place, 1) = 0 AND state > 5;

-- Written once, and deleted as soon as the message is resolved: they can hold credentials.
CREATE TABLE bodies (id ID, bytes BYTES NOT NULL);

-- The reply or the failure that a message last met.
CREATE TABLE endings (id ID, bytes BYTES NOT NULL);

CREATE TABLE attempts (
    message BIGINT NOT NULL, number BIGINT NOT NULL, at BIGINT NOT NULL, error TEXT NOT NULL, cause TEXT NOT NULL,
    PRIMARY KEY (message, number)
);

-- `next` is the lowest number that has not arrived. `patience` and `memory` are `skip_gap_after` and `forget_after`.
CREATE TABLE sequences (
    id ID, service TEXT NOT NULL, order_key TEXT NOT NULL, next BIGINT NOT NULL,
    patience BIGINT, memory BIGINT, gap_since BIGINT, skip_at BIGINT, forget_at BIGINT
);
CREATE INDEX sequences_with_gap ON sequences (gap_since) WHERE gap_since IS NOT NULL;
CREATE INDEX sequences_to_skip ON sequences (skip_at) WHERE skip_at IS NOT NULL;
CREATE INDEX sequences_to_forget ON sequences (forget_at) WHERE forget_at IS NOT NULL;

CREATE TABLE early (
    lane BIGINT NOT NULL, number BIGINT NOT NULL, message BIGINT NOT NULL,
    PRIMARY KEY (lane, number, message)
);
