-- Who lost a role or asked to be forgotten, so that restoring an older backup does not undo it.
CREATE TABLE removals (
    key TEXT PRIMARY KEY, -- a digest of the kind and the ids
    created DOUBLE PRECISION NOT NULL
);
