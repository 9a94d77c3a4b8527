-- What was read from chats and issue trackers. rag/ingest/sources/community/store.py describes the columns.
CREATE TABLE messages (
    source TEXT NOT NULL,
    id INTEGER NOT NULL,
    author TEXT NOT NULL,
    sent REAL NOT NULL,
    text TEXT NOT NULL,
    url TEXT,
    thread INTEGER NOT NULL,
    reply_to INTEGER,
    title TEXT NOT NULL,
    edited REAL NOT NULL,
    names TEXT NOT NULL, -- JSON
    roles TEXT NOT NULL, -- JSON
    is_staff INTEGER NOT NULL,
    is_bot INTEGER NOT NULL,
    is_pinned INTEGER NOT NULL,
    is_announcement INTEGER NOT NULL,
    accepted REAL NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (source, id)
);
CREATE INDEX messages_by_thread ON messages (source, thread, sent, id);
CREATE INDEX messages_by_author ON messages (author);

-- So that an older export or a slower reader cannot bring a message back.
CREATE TABLE deleted (
    source TEXT NOT NULL,
    id INTEGER NOT NULL,
    PRIMARY KEY (source, id)
);

CREATE TABLE forgotten (
    author TEXT PRIMARY KEY, -- a hash
    until REAL NOT NULL
);

CREATE TABLE notes (
    source TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (source, key)
);

-- Counts edits and deletions, since either may change what an answer is found by.
CREATE TRIGGER count_edit AFTER UPDATE ON messages BEGIN
    INSERT INTO notes VALUES (old.source, 'rewrites', 1) ON CONFLICT DO UPDATE SET value = value + 1;
END;
CREATE TRIGGER count_deletion AFTER DELETE ON messages BEGIN
    INSERT INTO notes VALUES (old.source, 'rewrites', 1) ON CONFLICT DO UPDATE SET value = value + 1;
END;
