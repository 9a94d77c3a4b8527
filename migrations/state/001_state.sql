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
    ms DOUBLE PRECISION NOT NULL,
    llm_calls INTEGER NOT NULL,
    cost DOUBLE PRECISION NOT NULL,
    cached INTEGER NOT NULL,
    sources TEXT NOT NULL, -- a JSON list of the cited paths
    relevance DOUBLE PRECISION, -- the reranker's best logit
    seen TEXT NOT NULL, -- the start of each reranked chunk's hash, with spaces between
    why TEXT NOT NULL,
    trial_arm TEXT,
    plan_query TEXT,
    plan_confidence DOUBLE PRECISION,
    plan_gain DOUBLE PRECISION -- how much the plan raised the reranker's best score
);
CREATE INDEX turns_by_place ON turns (place, created);
CREATE INDEX turns_by_time ON turns (created);
CREATE INDEX turns_by_person ON turns (person, origin, created);

-- The messages that hold a turn's question and answer, so that a reply to any of them finds it.
CREATE TABLE turn_messages (
    message TEXT PRIMARY KEY,
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    is_answer INTEGER NOT NULL
);
CREATE INDEX turn_messages_by_turn ON turn_messages (turn);

CREATE TABLE fresh_starts (
    place TEXT NOT NULL,
    person TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    community TEXT,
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
    digest TEXT NOT NULL, -- of the answer's text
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

CREATE TABLE staff (
    community TEXT NOT NULL,
    member TEXT NOT NULL, -- a person, or "role:123"
    PRIMARY KEY (community, member)
);

-- What was set from the chat for a community or a place in it: its help mode, a pause, the staff's chat.
CREATE TABLE switches (
    place TEXT NOT NULL,
    name TEXT NOT NULL,
    community TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (place, name)
);

-- Staff are helping: in this thread, or this person in this channel.
CREATE TABLE attended (
    place TEXT NOT NULL,
    person TEXT NOT NULL,
    community TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (place, person)
);

CREATE TABLE votes (
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    person TEXT NOT NULL,
    helpful INTEGER NOT NULL,
    PRIMARY KEY (turn, person)
);

CREATE TABLE handoffs (
    conversation TEXT PRIMARY KEY,
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    offers INTEGER NOT NULL DEFAULT 0, -- how often the bot offered to save a reply
    created DOUBLE PRECISION NOT NULL
);
CREATE INDEX handoffs_by_turn ON handoffs (turn);

-- When staff were called. It names nobody, so /forget leaves it, and with it the community's limit.
CREATE TABLE pings (
    community TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL
);

-- What staff taught: an answer to a question, or the section that a wording means.
CREATE TABLE lessons (
    id TEXT PRIMARY KEY,
    community TEXT NOT NULL,
    collections TEXT NOT NULL,
    question TEXT NOT NULL,
    answer TEXT,
    path TEXT,
    heading TEXT,
    author TEXT NOT NULL,
    author_name TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    live INTEGER NOT NULL, -- 0 until staff confirm it
    turn TEXT REFERENCES turns ON DELETE CASCADE -- until then, the handed-off question that it answers
);
CREATE INDEX lessons_by_turn ON lessons (turn);
CREATE INDEX lessons_by_community ON lessons (community, created);

-- Questions that were unanswered, partly answered or voted down.
CREATE TABLE gaps (
    turn TEXT PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector TEXT NOT NULL -- a byte a dimension, in hex
);

-- Accepted questions. The row outlives the answer, to know a repeated event by and to count against rate limits.
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    platform TEXT NOT NULL,
    community TEXT,
    channel TEXT NOT NULL,
    sender TEXT NOT NULL, -- who had the bot answer
    person TEXT NOT NULL, -- who wrote the question
    created DOUBLE PRECISION NOT NULL,
    node BIGINT NOT NULL, -- the process that is answering it, or 0
    not_before DOUBLE PRECISION NOT NULL,
    job TEXT -- JSON, until it is answered
);
CREATE INDEX jobs_by_time ON jobs (created);
CREATE INDEX open_jobs ON jobs (channel) WHERE job IS NOT NULL;

CREATE TABLE spend (
    day TEXT PRIMARY KEY, -- in UTC
    dollars DOUBLE PRECISION NOT NULL DEFAULT 0,
    tokens DOUBLE PRECISION NOT NULL DEFAULT 0, -- of hosted models whose price is unknown
    background_dollars DOUBLE PRECISION NOT NULL DEFAULT 0,
    background_tokens DOUBLE PRECISION NOT NULL DEFAULT 0,
    warned INTEGER NOT NULL DEFAULT 0
);
