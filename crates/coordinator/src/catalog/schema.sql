-- In every table, `crc` is the CRC-32 of `content`, since SQLite checks only its own structure.

-- JSON under `topology` (how to read the files), `folder` (where their paths start), `failed` (ids),
-- `overlay` (what monitoring has found wrong), `workers` (by node), `measurements`, `last_query` (an id), and
-- `adopted` (the fingerprints of topologies and queries that a command line no longer brings in).
CREATE TABLE settings (key TEXT PRIMARY KEY, content BLOB NOT NULL, crc INTEGER NOT NULL);
-- The topology's files as they came: `topology`, `links`, `streams`, `rtt` and `table:PATH`. With many
-- changes there is also a `snapshot`, which stands for those that are not in `changes` any more.
CREATE TABLE files (key TEXT PRIMARY KEY, content BLOB NOT NULL, crc INTEGER NOT NULL);
-- The batches of changes since, in order. One that comes from workers is `amendment ` and JSON.
CREATE TABLE changes (key INTEGER PRIMARY KEY, content BLOB NOT NULL, crc INTEGER NOT NULL);
-- The files of the policies that are not built in.
CREATE TABLE policies (key INTEGER PRIMARY KEY, content BLOB NOT NULL, crc INTEGER NOT NULL);
-- By id: the request, and what is known of its last placement. An id from 2^40 on is a group's: it has the
-- ids of the members for each query of its plan. A member's own plan is its part of that one, and reserves nothing.
CREATE TABLE queries (key INTEGER PRIMARY KEY, content BLOB NOT NULL, crc INTEGER NOT NULL);
-- The plan JSON of each running query. It is also the reservation, so the two cannot disagree.
CREATE TABLE plans (
    key INTEGER PRIMARY KEY REFERENCES queries ON DELETE CASCADE,
    content BLOB NOT NULL,
    crc INTEGER NOT NULL
);
-- Each query that workers execute or have finished: its nonce, its epochs and its figures.
CREATE TABLE runs (
    key INTEGER PRIMARY KEY REFERENCES queries ON DELETE CASCADE,
    content BLOB NOT NULL,
    crc INTEGER NOT NULL
);
