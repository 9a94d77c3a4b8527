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
    recipe TEXT NOT NULL, -- stands for the embedder, language and chunking that it was indexed with
    UNIQUE (source, path)
);

CREATE TABLE source_outcomes (
    source TEXT PRIMARY KEY,
    tried REAL NOT NULL,
    succeeded REAL,
    failures TEXT NOT NULL -- JSON: causes by path
);

CREATE TABLE editions (
    id INTEGER PRIMARY KEY,
    series TEXT NOT NULL,
    version TEXT NOT NULL,
    is_release_note INTEGER NOT NULL,
    is_deprecated INTEGER NOT NULL,
    age REAL NOT NULL DEFAULT 0,
    UNIQUE (series, version, is_release_note, is_deprecated)
);

CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    edition_id INTEGER NOT NULL REFERENCES editions,
    hash TEXT NOT NULL,
    title TEXT NOT NULL,
    url TEXT,
    terms TEXT NOT NULL, -- kept, so that the keyword index is rebuilt without stemming again
    sheet_number INTEGER, -- with sheet_row, for a chunk that is a table's row
    sheet_row INTEGER,
    tags TEXT NOT NULL DEFAULT '[]', -- JSON
    tag_terms TEXT NOT NULL DEFAULT '',
    text TEXT NOT NULL,
    plain TEXT NOT NULL
);
CREATE INDEX chunks_by_document ON chunks (document_id);
CREATE INDEX chunks_by_edition ON chunks (edition_id);
CREATE INDEX chunks_by_hash ON chunks (hash);

-- A chunk is found through the vectors of its pieces and of its synthetic questions.
CREATE TABLE pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chunk_id INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    hash TEXT NOT NULL
);
CREATE INDEX pieces_by_chunk ON pieces (chunk_id, hash);
CREATE INDEX pieces_by_hash ON pieces (hash);

CREATE TABLE questions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chunk_id INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    hash TEXT NOT NULL,
    terms TEXT NOT NULL
);
CREATE INDEX questions_by_chunk ON questions (chunk_id, hash);
CREATE INDEX questions_by_hash ON questions (hash);

-- Committed batch by batch, ahead of the rows that use them, so that an interrupted run resumes.
CREATE TABLE embeddings (
    model TEXT NOT NULL,
    hash TEXT NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (hash, model)
);

-- A table as it was read. Its rows are looked up in sheet_<id>, which rag/store/tables.py builds from this.
CREATE TABLE sheets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    number INTEGER NOT NULL, -- within its file
    name TEXT NOT NULL,
    url TEXT,
    row_count INTEGER NOT NULL,
    own_columns TEXT NOT NULL, -- JSON
    cells TEXT NOT NULL -- JSON; last, so that the rest is read without it
);
CREATE INDEX sheets_by_document ON sheets (document_id);

CREATE TABLE built (
    sheet_id INTEGER PRIMARY KEY REFERENCES sheets ON DELETE CASCADE,
    built_from TEXT NOT NULL, -- stands for the links, linked sheets and tag rules
    columns TEXT NOT NULL, -- JSON, with linked and tag columns
    linked_sources TEXT NOT NULL, -- JSON
    problems TEXT NOT NULL -- JSON: causes by link
);
