"""Answers for FAQ entries that have no written one: made on first use, and again when what they cite changes."""

import json
from dataclasses import replace
from typing import Any, Protocol

from rag.context import QueryContext
from rag.text import content_hash
from rag.types import Answer, Outcome, Passage

_FIRST_DEFAULT_PASSAGES = 6


class FaqAnswerStore(Protocol):
    async def load(self, key: str) -> str | None: ...
    async def save(self, key: str, digest: str, answer: str) -> None: ...


class MemoryFaqAnswerStore:
    def __init__(self) -> None:
        self._answers: dict[str, str] = {}

    async def load(self, key: str) -> str | None:
        return self._answers.get(key)

    async def save(self, key: str, digest: str, answer: str) -> None:
        self._answers[key] = answer


def faq_answer_key(ctx: QueryContext, question: str) -> str:
    """A hash of all that the answer depends on. Stored answers are found by it, so it must stay as it is."""
    endpoint = dict.fromkeys(("api_key_env", "base_model", "price", "parameters"), True)
    role: dict[str, Any] = endpoint | {"fallbacks": {"__all__": endpoint}}
    llm = role | {"fallback_seconds": True, "vision": True} | dict.fromkeys(("planning", "answering", "indexing"), role)
    answer = ctx.settings.answer
    if "passages" not in answer.model_fields_set:  # The default has changed, and what was paid for still holds.
        answer = answer.model_copy(update={"passages": _FIRST_DEFAULT_PASSAGES})
    hashed = ctx.settings.model_copy(update={"answer": answer})
    settings = hashed.model_dump_json(include={"llm", "answer", "phrases"}, exclude={"llm": llm})
    return content_hash(question, *sorted(ctx.snapshot.sources), settings)


async def load_faq_answer(ctx: QueryContext, store: FaqAnswerStore, key: str) -> Answer | None:
    """The stored answer, if all that it cites is unchanged."""
    if stored := await store.load(key):
        text, cited = json.loads(stored)
        current = {_fingerprint(each): each for each in await ctx.snapshot.passages_with([hash for hash, _ in cited])}
        if all(fingerprint in current for _, fingerprint in cited):
            return Answer(Outcome.FAQ, text, cited=tuple(current[fingerprint] for _, fingerprint in cited))
    return None


async def save_faq_answer(ctx: QueryContext, store: FaqAnswerStore, key: str, answer: Answer) -> Answer:
    """Stores a good answer, and returns it as the FAQ's. A weak one is left, as a new document may better it."""
    if not (answer.cited and answer.outcome is Outcome.ANSWERED):
        return answer
    if any(each.is_post for each in answer.cited):  # A stored copy would outlive its writer's /forget.
        return replace(answer, outcome=Outcome.FAQ)
    whole = {each.id: each for each in await ctx.snapshot.passages_with([each.hash for each in answer.cited])}
    cited = [(each.hash, _fingerprint(whole[each.id])) for each in answer.cited]
    await store.save(key, content_hash(answer.text), json.dumps([answer.text, cited]))
    return replace(answer, outcome=Outcome.FAQ)


def _fingerprint(passage: Passage) -> str:
    return content_hash(passage.path, passage.title, passage.text)
