-- The messages of chats that are sources that went into a turn's answer, so that their writer's /forget finds it.
CREATE TABLE quotes (
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    author TEXT NOT NULL, -- a digest, as in removals; '' if the message was gone already
    sent DOUBLE PRECISION NOT NULL,
    in_history INTEGER NOT NULL, -- 1 if a chat model read it in an earlier answer, so that the query may hold it too
    PRIMARY KEY (turn, author, in_history)
);
