-- The nodes that share the store, with `seen` by the database's clock. One that has no row here has stopped, and its
-- work is taken over. On SQLite, this table and the next stay empty.
CREATE TABLE nodes (
    id ID, name TEXT NOT NULL, labels TEXT NOT NULL, version TEXT NOT NULL, admin TEXT NOT NULL,
    since BIGINT NOT NULL, seen BIGINT NOT NULL
);

-- How many of a destination's places each node may be using, and would like to. `served` is when it last got its
-- first, or had some while another node waited.
CREATE TABLE shares (
    line BIGINT NOT NULL, node BIGINT NOT NULL, held BIGINT NOT NULL, wanted BIGINT NOT NULL, served BIGINT NOT NULL,
    PRIMARY KEY (line, node)
);

-- Each claim walks the index entries of those before it until they are vacuumed. By default that waits for a fifth of
-- the table, which holds a day's messages.
-- PostgreSQL: ALTER TABLE messages SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000);
