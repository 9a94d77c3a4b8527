-- Servers and groups that removed the bot. Their data waits a while, in case it is added again.
CREATE TABLE departures (
    community TEXT PRIMARY KEY,
    created DOUBLE PRECISION NOT NULL
);

-- Files that an operator sent, until they say what to do with them.
CREATE TABLE upload_offers (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    collection TEXT NOT NULL, -- the one that they were told of, or ''
    attachments TEXT NOT NULL, -- a JSON list of names, sizes and handles, without the content
    created DOUBLE PRECISION NOT NULL
);

CREATE INDEX turns_by_parent ON turns (parent);

-- What each person and chat has lately used of a rate limit. Keys are digests, so /forget leaves the rows.
CREATE TABLE allowances (
    key TEXT PRIMARY KEY,
    used TEXT NOT NULL, -- a JSON object: the time of each use, by its id
    updated DOUBLE PRECISION NOT NULL
);

DROP TABLE pings; -- Hand-offs are counted in allowances.
