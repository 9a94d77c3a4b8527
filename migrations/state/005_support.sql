-- 1 until staff reply, or the matter is solved or dismissed.
ALTER TABLE handoffs ADD COLUMN waiting INTEGER NOT NULL DEFAULT 0;
UPDATE handoffs SET waiting = 1 WHERE offers = 0;

-- What a reply to one of the bot's own messages is for: 'to_member', 'to_staff' or 'teach'.
ALTER TABLE turn_messages ADD COLUMN route TEXT NOT NULL DEFAULT '';

ALTER TABLE lessons ADD COLUMN place TEXT NOT NULL DEFAULT ''; -- the one channel or topic that gets it, if any
ALTER TABLE lessons ADD COLUMN is_lost INTEGER NOT NULL DEFAULT 0; -- Its section has left the documents.

-- Conversations that were marked as solved. A thread or post has the vector of its first question.
CREATE TABLE solved (
    turn TEXT PRIMARY KEY REFERENCES turns ON DELETE CASCADE, -- the first one
    model TEXT NOT NULL,
    vector TEXT NOT NULL
);

-- What was set in a Telegram group's General held in all its topics. That now has a key of its own.
INSERT INTO switches (place, name, community, value)
SELECT place || ':*', name, community, value FROM switches
WHERE place = community AND place LIKE 'telegram:%' AND name IN ('help', 'paused') AND value NOT IN ('', 'off');
