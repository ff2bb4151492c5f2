-- What the registry is told at run time: offers, memberships, reservations, statements and queries. `version` rises with
-- each change to any record, so a node follows by asking for those above the last that it saw. A record that was
-- removed has no body, and stays for a while so that every node learns of it.
CREATE TABLE records (name TEXT NOT NULL, version BIGINT NOT NULL, until BIGINT NOT NULL, body TEXT, PRIMARY KEY (name));
CREATE INDEX records_by_version ON records (version);
CREATE INDEX records_to_forget ON records (until);

-- The offer that each session is bound to, by a hash of its caller and key.
CREATE TABLE sessions (hash BYTES NOT NULL, offer TEXT NOT NULL, until BIGINT NOT NULL, PRIMARY KEY (hash));
CREATE INDEX sessions_to_forget ON sessions (until);
