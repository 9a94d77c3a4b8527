-- The part of a day's spend that is only set aside, for calls under way.
ALTER TABLE spend ADD COLUMN held_dollars DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE spend ADD COLUMN held_tokens DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE spend ADD COLUMN held_until DOUBLE PRECISION NOT NULL DEFAULT 0; -- What is held longer was left by a crash.
