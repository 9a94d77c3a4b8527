"""What a chat model was paid to write, kept so that it is paid for once."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager

from bot.core.state.db.base import Store, marks


class FaqAnswers(Store):
    """The generated answers of FAQ entries."""

    async def load(self, key: str) -> str | None:
        rows = await self._db.run("SELECT answer FROM faq_answers WHERE key = ?", key)
        return str(rows[0][0]) if rows else None

    async def save(self, key: str, digest: str, answer: str) -> None:
        await self._db.run(
            """INSERT INTO faq_answers (key, digest, answer) VALUES (?, ?, ?)
               ON CONFLICT (key) DO UPDATE SET digest = excluded.digest, answer = excluded.answer""",
            *(key, digest, answer),
        )


_PAGE = 5000  # well under any database's limit on parameters


class SyntheticQuestions(Store):
    """The text of synthetic questions."""

    def lock(self) -> AbstractAsyncContextManager[object]:
        return self._db.lock("questions")

    async def load(self, hashes: Sequence[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for start in range(0, len(hashes), _PAGE):
            page = hashes[start : start + _PAGE]
            sql = f"SELECT chunk_hash, questions FROM synthetic_questions WHERE chunk_hash IN ({marks(page)})"
            found |= {digest: json.loads(questions) for digest, questions in await self._db.run(sql, *page)}
        return found

    async def save(self, questions: Mapping[str, Sequence[str]]) -> None:
        for digest, texts in questions.items():
            await self._db.run(
                "INSERT INTO synthetic_questions (chunk_hash, questions) VALUES (?, ?) ON CONFLICT DO NOTHING",
                digest,
                json.dumps(texts),
            )
