-- Locks for the whole cluster. One counts while its node is in `nodes` and its time is not over. On SQLite, this table
-- and the next are not used.
CREATE TABLE turns (
    name TEXT NOT NULL, holder BIGINT NOT NULL, node BIGINT NOT NULL, until BIGINT NOT NULL, PRIMARY KEY (name)
);

-- What nodes have to agree on beside messages: operators' switches, triggers' episodes, and the cluster's identity.
CREATE TABLE notes (subject BIGINT NOT NULL, name TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (subject, name));
