-- Masked passages. `family` is a message's id less its part, and `size` is that of the head and the stops together.
CREATE TABLE history (
    id ID, service TEXT NOT NULL, family TEXT NOT NULL, at BIGINT NOT NULL, size BIGINT NOT NULL, head BYTES NOT NULL
);
CREATE INDEX history_by_service ON history (service, id);
CREATE INDEX history_by_family ON history (family, id);

CREATE TABLE history_stops (id ID, bytes BYTES NOT NULL);

-- Kept in step with `history`. The limits are here so that they still hold once a service has left the configuration.
CREATE TABLE histories (
    service TEXT NOT NULL, bytes BIGINT NOT NULL, keep BIGINT NOT NULL, most_bytes BIGINT NOT NULL, PRIMARY KEY (service)
);
