CREATE TABLE events (
    sequence INTEGER PRIMARY KEY,
    session  TEXT NOT NULL,
    -- The key of the step whose result this is. Null for an event that no workflow waits for.
    step     TEXT,
    began    TEXT NOT NULL,
    at       TEXT NOT NULL,
    event    TEXT NOT NULL CHECK (json_valid(event)),
    UNIQUE (session, step)
) STRICT;

CREATE INDEX events_in_order ON events (session, sequence);

-- Sessions that the user has asked to have pruned.
CREATE TABLE forgotten (session TEXT PRIMARY KEY) STRICT;

CREATE TRIGGER events_are_not_updated BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;

CREATE TRIGGER events_are_not_deleted BEFORE DELETE ON events
WHEN old.session NOT IN forgotten
BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
