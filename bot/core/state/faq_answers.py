"""The generated answers of FAQ entries."""

from bot.core.state.database import Database


class FaqAnswers:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def load(self, key: str) -> str | None:
        rows = await self._db.run("SELECT answer FROM faq_answers WHERE key = ?", key)
        return str(rows[0][0]) if rows else None

    async def save(self, key: str, digest: str, answer: str) -> None:
        await self._db.run(
            """INSERT INTO faq_answers VALUES (?, ?, ?)
               ON CONFLICT (key) DO UPDATE SET digest = excluded.digest, answer = excluded.answer""",
            *(key, digest, answer),
        )

    async def drop(self, digest: str) -> None:
        await self._db.run("DELETE FROM faq_answers WHERE digest = ?", digest)
