-- Instances of procedures. `state` is written anew at each move, and `revision` fences that. `request` and `position`
-- are those of the stored message that started it, and `hash` tells a repeat of that message.
CREATE TABLE instances (
    id ID, kind TEXT NOT NULL, name TEXT NOT NULL, caller TEXT NOT NULL, stage TEXT NOT NULL, revision BIGINT NOT NULL,
    started_at BIGINT NOT NULL, changed_at BIGINT NOT NULL, size BIGINT NOT NULL, request BIGINT, position BIGINT,
    state BYTES NOT NULL, hash BYTES, due BIGINT, purge_at BIGINT
);
CREATE UNIQUE INDEX instances_by_hash ON instances (hash) WHERE hash IS NOT NULL;
CREATE INDEX instances_by_stage ON instances (kind, stage, (id + 0));
CREATE INDEX instances_by_name ON instances (name, (id + 0));
CREATE INDEX instances_due ON instances (due) WHERE due IS NOT NULL;
CREATE INDEX instances_to_purge ON instances (purge_at) WHERE purge_at IS NOT NULL;

-- What an instance began with. At its end the message is erased, and the plan gives way to a drawing.
CREATE TABLE instance_starts (id ID, plan BYTES NOT NULL, message BYTES);

-- Kept in step with `instances`, so that limits and metrics never count rows. `bytes` counts until an instance ends.
CREATE TABLE instance_counts (
    kind TEXT NOT NULL, stage TEXT NOT NULL, items BIGINT NOT NULL, bytes BIGINT NOT NULL, PRIMARY KEY (kind, stage)
);

-- The requests that instances wait for, by their ids. `number` is what the instance's state knows one by.
CREATE TABLE tasks (id ID, instance BIGINT NOT NULL, number BIGINT NOT NULL);
CREATE INDEX tasks_by_instance ON tasks (instance);
