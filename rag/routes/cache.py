"""The answer cache, and the one rule for what goes into it."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from cachetools import TTLCache

from rag.context import QueryContext
from rag.retrieve.confidence import is_sure
from rag.retrieve.retrieval import Retrieval
from rag.routes.wording import Wording, exact
from rag.settings.sections import CacheSettings
from rag.text import content_hash
from rag.types import Answer, Outcome, Question
from rag.understand.rewrite import FollowUpKind, Rewrite


def cacheable(ctx: QueryContext, question: Question, standalone: Rewrite, found: Retrieval | None = None) -> bool:
    """Whether this question's answer may serve others: it owes nothing to its asker, and no step was left out."""
    stands_alone = standalone.kind is FollowUpKind.NONE and standalone.may_clarify
    is_personal = question.is_personal or not stands_alone or (found is not None and found.used_history)
    is_cut_short = question.unasked or ctx.seen is not None or (found is not None and bool(ctx.failed_steps))
    return not (is_personal or is_cut_short)


@dataclass
class Slot:
    answer: Answer | None = None


class AnswerCache:
    """Answers by standalone query. It lives in one process, whose settings never change."""

    def __init__(self, settings: CacheSettings) -> None:
        self._settings = settings
        self._answers: TTLCache[Hashable, tuple[Wording, Answer]] = TTLCache(settings.size, settings.hours * 3600)
        self._under_way: dict[Hashable, asyncio.Future[Answer | None]] = {}

    @asynccontextmanager
    async def slot(
        self, ctx: QueryContext, question: Question, standalone: Rewrite, scope: str = ""
    ) -> AsyncIterator[Slot]:
        """Yields a slot with the kept answer, or an empty one whose answer is kept if the block fills it.

        While a slot is being filled, the same question waits for it, so a crowd pays for one answer.
        """
        is_unknown = question.is_personal or standalone.kind is FollowUpKind.UNSURE  # The query does not say it all.
        if not self._settings.enabled or is_unknown or ctx.seen is not None:
            yield Slot()
            return
        view = ctx.snapshot.generation, frozenset(ctx.snapshot.sources), question.saved, ctx.locale.language.code, scope
        wording = Wording(standalone.query, ctx.locale, loosely=self._settings.near)
        earlier, kept = self._answers.get(self._key(view, wording), (None, None))
        if earlier and kept and wording.asks_the_same(earlier) and (not question.unasked or is_sure(kept.cited)):
            yield Slot(kept)
        elif not cacheable(ctx, question, standalone):
            yield Slot()
        elif (key := (view, exact(standalone.query))) in self._under_way:
            yield Slot(await asyncio.shield(self._under_way[key]))
        else:
            slot, self._under_way[key] = Slot(), asyncio.get_running_loop().create_future()
            try:
                yield slot
            finally:
                self._under_way.pop(key).set_result(slot.answer)
            if slot.answer and slot.answer.outcome is not Outcome.CLARIFY:
                self._answers[self._key(view, wording)] = wording, slot.answer

    def _key(self, view: Hashable, wording: Wording) -> Hashable:
        """Its outline, unless another question has that: "translation" has the outline of "translator"."""
        shared, own = (view, wording.outline), (view, exact(wording.text))
        holder, _ = self._answers.get(shared, (wording, None))
        return shared if own not in self._answers and wording.asks_the_same(holder) else own

    def evict(self, digest: str) -> None:
        """Drops every answer whose text has this hash, whatever was asked. An empty hash stands for all."""
        for key, (_, answer) in list(self._answers.items()):
            if digest in ("", content_hash(answer.text)):
                self._answers.pop(key, None)

    def forget(self, digests: str) -> None:
        """Drops the answers whose query has one of these hashes, given with spaces between."""
        wanted = set(digests.split())
        for key, (wording, answer) in list(self._answers.items()):
            if content_hash(answer.query) in wanted or content_hash(wording.text) in wanted:
                self._answers.pop(key, None)
