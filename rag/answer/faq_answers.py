"""Answers for FAQ entries that have no written one: made on first use, and again when what they cite changes."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Protocol

from rag.store.index import Snapshot
from rag.text import content_hash
from rag.types import Answer, Outcome, Passage


class FaqAnswerStore(Protocol):
    async def load(self, key: str) -> str | None: ...
    async def save(self, key: str, digest: str, answer: str) -> None: ...


async def generated_answer(
    key: str, store: FaqAnswerStore, snapshot: Snapshot, generate: Callable[[], Awaitable[Answer]]
) -> Answer:
    if stored := await store.load(key):
        text, cited = json.loads(stored)
        current = {_fingerprint(each): each for each in await snapshot.passages_with([hash for hash, _ in cited])}
        if all(fingerprint in current for _, fingerprint in cited):
            return Answer(Outcome.FAQ, text, cited=tuple(current[fingerprint] for _, fingerprint in cited))
    answer = await generate()
    # A weak answer stays what it is, and is made again, because a new document may better it.
    if not (answer.cited and answer.reusable and answer.outcome is Outcome.ANSWERED):
        return answer
    whole = {each.id: each for each in await snapshot.passages_with([each.hash for each in answer.cited])}
    cited = [(each.hash, _fingerprint(whole[each.id])) for each in answer.cited]
    await store.save(key, content_hash(answer.text), json.dumps([answer.text, cited]))
    return replace(answer, outcome=Outcome.FAQ)


def _fingerprint(passage: Passage) -> str:
    return content_hash(passage.path, passage.title, passage.text)
