-- A piece is now ranked and quoted by itself. Until its document is read again, an older one stands for its whole chunk.
ALTER TABLE pieces ADD COLUMN terms TEXT;
ALTER TABLE pieces ADD COLUMN start INTEGER NOT NULL DEFAULT 0; -- with stop, its place in the chunk's text
ALTER TABLE pieces ADD COLUMN stop INTEGER;
ALTER TABLE pieces ADD COLUMN position INTEGER NOT NULL DEFAULT 0; -- how many come before it in the document
ALTER TABLE pieces ADD COLUMN role REAL NOT NULL DEFAULT 0; -- up to 1 under a heading such as Solution, -1 under Symptom
