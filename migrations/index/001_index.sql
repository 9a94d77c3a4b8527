-- The vec0 tables are not here: their width is the embedder's, so rag/store/vectors.py makes them.

CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL, -- cheap to get; while it holds, the file is not read
    hash TEXT NOT NULL,
    UNIQUE (source, path)
);

CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    hash TEXT NOT NULL,
    title TEXT NOT NULL,
    url TEXT,
    terms TEXT NOT NULL, -- kept, so that the keyword index is rebuilt without stemming again
    text TEXT NOT NULL,
    plain TEXT NOT NULL
);
CREATE INDEX chunks_by_document ON chunks (document_id);
CREATE INDEX chunks_by_hash ON chunks (hash);

CREATE TABLE questions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chunk_id INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    hash TEXT NOT NULL,
    terms TEXT NOT NULL
);
CREATE INDEX questions_by_chunk ON questions (chunk_id);
CREATE INDEX questions_by_hash ON questions (hash);

-- Committed batch by batch, ahead of the rows that use them, so that an interrupted run resumes.
CREATE TABLE embeddings (
    model TEXT NOT NULL,
    hash TEXT NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (hash, model)
);
