BEGIN TRANSACTION;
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
INSERT INTO "events" VALUES(1,'interview_20261227_121618','request','2026-12-27T12:16:18.344159826Z','2026-12-27T12:16:18.344259222Z','{"type":"interview_started","data":{"text":"a script that greets","folder":"@ROOT@/project","codebase":"Files:\ngreet.sh\n\n--- greet.sh\necho","references":[],"product":false}}');
INSERT INTO "events" VALUES(2,'interview_20261227_121618','round/1/reply','2026-12-27T12:16:18.409064351Z','2026-12-27T12:16:18.518988769Z','{"type":"model_replied","data":{"role":"interviewer","model":"the command `bash`","reply":{"goal":0.5,"constraints":0.5,"success":0.5,"context":0.5,"questions":[{"text":"Which language?","options":["POSIX sh","Python"],"section":"constraints"},{"text":"Where does it print?","options":["To standard output"],"section":"outputs"},{"text":"Which account does it use?","options":["The shared one"],"stakes":"credentials"}]},"usage":{"calls":1,"input_tokens":0,"output_tokens":0,"cost_usd":null,"unpriced_calls":1}}}');
INSERT INTO "events" VALUES(3,'interview_20261227_121618','round/1','2026-12-27T12:16:18.346281495Z','2026-12-27T12:16:18.566287546Z','{"type":"round_asked","data":{"number":1,"clarity":{"goal":0.5,"constraints":0.5,"success":0.5,"context":0.5},"ambiguity":0.5,"open_points":[],"question":"Which language?","questions":[{"text":"Which language?","options":["POSIX sh","Python"],"section":"constraints","topic":"","stakes":"ordinary"},{"text":"Where does it print?","options":["To standard output"],"section":"outputs","topic":"","stakes":"ordinary"},{"text":"Which account does it use?","options":["The shared one"],"section":"acceptance_criteria","topic":"","stakes":"credentials"}],"facts":[],"stated":[],"assumptions":[],"goal":"","criteria":[]}}');
INSERT INTO "events" VALUES(4,'interview_20261227_121618','answer/1','2026-12-27T12:16:18.650353708Z','2026-12-27T12:16:18.650518357Z','{"type":"answered","data":{"question":"Which language?","answer":"Dash, please","manner":"said","replaces":null}}');
CREATE TABLE forgotten (session TEXT PRIMARY KEY) STRICT;
CREATE INDEX events_in_order ON events (session, sequence);
CREATE TRIGGER events_are_not_updated BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
CREATE TRIGGER events_are_not_deleted BEFORE DELETE ON events
WHEN old.session NOT IN forgotten
BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
CREATE INDEX beginnings ON events (sequence) WHERE step IN ('start', 'request', 'mission');
COMMIT;
PRAGMA user_version = 2;
