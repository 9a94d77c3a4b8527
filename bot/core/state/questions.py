"""The text of synthetic questions."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager

from bot.core.state.database import Database, marks

_PAGE = 5000  # well under any database's limit on parameters


class SyntheticQuestions:
    def __init__(self, db: Database) -> None:
        self._db = db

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
                "INSERT INTO synthetic_questions VALUES (?, ?) ON CONFLICT DO NOTHING", digest, json.dumps(texts)
            )
