-- Nothing is updated in place but `mark`, `standings`, `stale_sources`, the totals in `runs`, and
-- the `until` that ends a row's time. So any view can be worked out as of any position.

-- How much of which log has been applied.
CREATE TABLE mark (size INTEGER NOT NULL, leaf_hash BLOB NOT NULL, recorded TEXT NOT NULL);
CREATE TABLE project (ledger BLOB NOT NULL, key BLOB NOT NULL, name TEXT NOT NULL, created TEXT NOT NULL);

-- What the rules for writing remember.
CREATE TABLE standings (id BLOB PRIMARY KEY, standing TEXT NOT NULL) WITHOUT ROWID;

-- The ids that a retry could repeat. A batch's are consecutive, so one row covers it.
CREATE TABLE statement_ids (
    first BLOB PRIMARY KEY, last BLOB NOT NULL, position INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE people (id BLOB PRIMARY KEY, name TEXT NOT NULL, position INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX people_by_name ON people (name);

-- A row for each change to a source. It holds from `position` until `until`.
CREATE TABLE source_states (
    position INTEGER PRIMARY KEY, until INTEGER, id BLOB NOT NULL, removed INTEGER NOT NULL,
    name TEXT NOT NULL, attributes TEXT NOT NULL, background INTEGER NOT NULL,
    revision INTEGER NOT NULL, characters INTEGER NOT NULL, fingerprint BLOB NOT NULL
);
CREATE INDEX source_states_by_id ON source_states (id, position);
CREATE INDEX source_states_by_name ON source_states (name) WHERE until IS NULL;

CREATE TABLE questions (position INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, text TEXT NOT NULL UNIQUE);

CREATE TABLE versions (
    position INTEGER PRIMARY KEY, recorded TEXT NOT NULL, actor BLOB NOT NULL,
    id BLOB NOT NULL UNIQUE, hash BLOB NOT NULL UNIQUE, question BLOB NOT NULL,
    workflow TEXT NOT NULL, method TEXT NOT NULL
);
CREATE INDEX versions_by_question ON versions (question);

CREATE TABLE runs (
    position INTEGER PRIMARY KEY, recorded TEXT NOT NULL, actor BLOB NOT NULL,
    id BLOB NOT NULL UNIQUE, question BLOB NOT NULL, version BLOB NOT NULL,
    made INTEGER NOT NULL DEFAULT 0, reused INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0, input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0, cost INTEGER NOT NULL DEFAULT 0,
    reported INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX runs_by_question ON runs (question);
CREATE INDEX runs_by_version ON runs (version);

-- A row each time that a run starts, stops, resumes or ends. `detail` is that event's body.
CREATE TABLE run_states (
    run BLOB NOT NULL, position INTEGER NOT NULL, status TEXT NOT NULL, step INTEGER,
    detail TEXT NOT NULL, shutdown INTEGER NOT NULL, ceiling INTEGER, PRIMARY KEY (run, position)
) WITHOUT ROWID;

-- `request` is the hash of a request whose reply may be reused. `sent` counts toward a ceiling.
CREATE TABLE calls (
    position INTEGER PRIMARY KEY, run BLOB NOT NULL, reused INTEGER, failed INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost INTEGER NOT NULL,
    request BLOB, sent INTEGER NOT NULL
);
CREATE INDEX calls_by_request ON calls (request) WHERE request IS NOT NULL;

-- Where a run's records lie. They stay in the log, so a million quotes cost only these stretches.
-- They are in log order, so that rows posted one at a time only ever add to the end.
CREATE TABLE stretches (
    run BLOB NOT NULL, step INTEGER NOT NULL, source BLOB, first INTEGER NOT NULL,
    count INTEGER NOT NULL, PRIMARY KEY (run, step, first)
) WITHOUT ROWID;
CREATE INDEX stretches_of_steps ON stretches (run, step) WHERE source IS NULL;

CREATE TABLE results (
    position INTEGER PRIMARY KEY, run BLOB NOT NULL, step INTEGER NOT NULL, inputs TEXT NOT NULL,
    body TEXT NOT NULL, UNIQUE (run, step)
);

-- `until` is the position of the acceptance or withdrawal that ended the answer.
CREATE TABLE answers (
    position INTEGER PRIMARY KEY, recorded TEXT NOT NULL, actor BLOB NOT NULL,
    question BLOB NOT NULL, run BLOB NOT NULL, step INTEGER NOT NULL, until INTEGER,
    withdrawn_because TEXT
);
CREATE INDEX answers_by_question ON answers (question);
CREATE INDEX standing_answers ON answers (position) WHERE until IS NULL;

-- The sources that make each standing answer stale today. `answer` is its acceptance's position.
CREATE TABLE stale_sources (
    answer INTEGER NOT NULL, source BLOB NOT NULL, PRIMARY KEY (answer, source)
) WITHOUT ROWID;

-- The event at `position` made a standing answer stale, or fresh if `reasons` is an empty list.
CREATE TABLE transitions (
    position INTEGER NOT NULL, answer INTEGER NOT NULL, reasons TEXT NOT NULL,
    PRIMARY KEY (position, answer)
) WITHOUT ROWID;
