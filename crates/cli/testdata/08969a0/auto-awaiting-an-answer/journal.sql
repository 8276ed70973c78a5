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
INSERT INTO "events" VALUES(1,'interview_20261227_121617','request','2026-12-27T12:16:17.852201652Z','2026-12-27T12:16:17.852289146Z','{"type":"interview_started","data":{"text":"a script that greets","folder":"@ROOT@/project","codebase":"Files:\ngreet.sh\n\n--- greet.sh\necho","references":[],"product":false}}');
INSERT INTO "events" VALUES(2,'auto_c43772cc7c2b','mission','2026-12-27T12:16:17.854049507Z','2026-12-27T12:16:17.854112014Z','{"type":"auto_started","data":{"goal":"a script that greets","folder":"@ROOT@/project","interview_id":"interview_20261227_121617","run_id":"orch_fbf8507ee07e","bounds":{"rounds":12,"repairs":5,"skip_run":false,"requester":null},"options":{"checks_only":false,"strict":false,"apply":false,"jobs":3,"attempts":3,"generations":3,"limits":{"seconds":14400,"tokens":null,"cost_usd":null},"overrides":{}}}}');
INSERT INTO "events" VALUES(3,'auto_c43772cc7c2b',NULL,'2026-12-27T12:16:17.861165573Z','2026-12-27T12:16:17.861218172Z','{"type":"stint_begun","data":{"limits":{"seconds":14400,"tokens":null,"cost_usd":null}}}');
INSERT INTO "events" VALUES(4,'interview_20261227_121617','round/1/reply','2026-12-27T12:16:17.990067182Z','2026-12-27T12:16:18.03601758Z','{"type":"model_replied","data":{"role":"interviewer","model":"the command `bash`","reply":{"goal":0.5,"constraints":0.5,"success":0.5,"context":0.5,"questions":[{"text":"Which language?","options":["POSIX sh","Python"],"section":"constraints"},{"text":"Where does it print?","options":["To standard output"],"section":"outputs"},{"text":"Which account does it use?","options":["The shared one"],"stakes":"credentials"}]},"usage":{"calls":1,"input_tokens":0,"output_tokens":0,"cost_usd":null,"unpriced_calls":1}}}');
INSERT INTO "events" VALUES(5,'interview_20261227_121617','round/1','2026-12-27T12:16:17.92723324Z','2026-12-27T12:16:18.084376425Z','{"type":"round_asked","data":{"number":1,"clarity":{"goal":0.5,"constraints":0.5,"success":0.5,"context":0.5},"ambiguity":0.5,"open_points":[],"question":"Which language?","questions":[{"text":"Which language?","options":["POSIX sh","Python"],"section":"constraints","topic":"","stakes":"ordinary"},{"text":"Where does it print?","options":["To standard output"],"section":"outputs","topic":"","stakes":"ordinary"},{"text":"Which account does it use?","options":["The shared one"],"section":"acceptance_criteria","topic":"","stakes":"credentials"}],"facts":[],"stated":[],"assumptions":[],"goal":"","criteria":[]}}');
INSERT INTO "events" VALUES(6,'interview_20261227_121617','answer/1','2026-12-27T12:16:18.086025888Z','2026-12-27T12:16:18.08609602Z','{"type":"answered","data":{"question":"Which language?","answer":"POSIX sh","manner":"guessed","replaces":null}}');
INSERT INTO "events" VALUES(7,'interview_20261227_121617','answer/2','2026-12-27T12:16:18.086886362Z','2026-12-27T12:16:18.08692796Z','{"type":"answered","data":{"question":"Where does it print?","answer":"To standard output","manner":"guessed","replaces":null}}');
INSERT INTO "events" VALUES(8,'auto_c43772cc7c2b',NULL,'2026-12-27T12:16:18.088075362Z','2026-12-27T12:16:18.088145794Z','{"type":"stopped","data":{"cause":"it will not guess about this:\n  1. Which account does it use?\nAnswer in order with `ouroboros auto --resume auto_c43772cc7c2b --answer \"…\"`.","kind":"paused"}}');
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
