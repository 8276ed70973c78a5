-- The first event of each run, interview and `auto`, so that the latest are found without a scan.
CREATE INDEX beginnings ON events (sequence) WHERE step IN ('start', 'request', 'mission');
