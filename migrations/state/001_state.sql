-- Times are seconds since 1970. People, places and communities are keys such as "discord:123".

CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    parent TEXT, -- the turn before it in its conversation
    community TEXT,
    origin TEXT NOT NULL, -- where it was asked
    place TEXT NOT NULL, -- where it was answered
    person TEXT NOT NULL,
    collections TEXT NOT NULL, -- those that could be read there, with spaces between
    question TEXT NOT NULL,
    query TEXT NOT NULL,
    answer TEXT NOT NULL,
    outcome TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    trial_arm TEXT,
    plan_query TEXT,
    plan_confidence DOUBLE PRECISION,
    plan_gain DOUBLE PRECISION -- how much the plan raised the reranker's best score
);
CREATE INDEX turns_by_place ON turns (place, created);
CREATE INDEX turns_by_person ON turns (person, origin, created);

-- The messages that hold a turn's question and answer, so that a reply to any of them finds it.
CREATE TABLE turn_messages (
    message TEXT PRIMARY KEY,
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE
);
CREATE INDEX turn_messages_by_turn ON turn_messages (turn);

CREATE TABLE fresh_starts (
    place TEXT NOT NULL,
    person TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (place, person)
);

CREATE TABLE operators (person TEXT PRIMARY KEY);

CREATE TABLE communities (community TEXT PRIMARY KEY);

CREATE TABLE setup_codes (code TEXT PRIMARY KEY);

CREATE TABLE synthetic_questions (
    chunk_hash TEXT PRIMARY KEY,
    questions TEXT NOT NULL -- a JSON list
);

CREATE TABLE faq_answers (
    key TEXT PRIMARY KEY,
    answer TEXT NOT NULL
);

-- Files that operators sent to the bot. The folder that is indexed is only a copy.
CREATE TABLE uploads (
    collection TEXT NOT NULL,
    name TEXT NOT NULL,
    hash TEXT NOT NULL,
    content TEXT NOT NULL, -- base64
    PRIMARY KEY (collection, name)
);
