"""Makes one question of a person's messages: fragments, the parts of a long paste, an album, and edits.

Only what is plainly unfinished waits for more. The rest is answered at once, and the answer edited if more comes.
"""

import asyncio
import time
from dataclasses import dataclass, field, replace
from functools import partial

from cachetools import TTLCache

from bot.core.answering.intake import Intake
from bot.core.event import Deferred, Event, redact_and_tell
from bot.core.messages import Incoming
from bot.core.settings import Settings
from bot.core.state.db.base import best_effort
from bot.core.state.jobs import Job, Jobs
from bot.core.state.turns import Turns
from bot.core.tasks import is_set_within
from rag import Ending, KnowledgeBase, Outcome
from rag.text import REDACTED, log_excerpt, shorten

PARTS_SECONDS = 1.5  # for the rest of what the platform itself has split
_MOST_PARTS = 10  # as in an album
_OWN_WORDS = 300  # characters, at the start of a long paste
_SEAM = 250  # characters on each side of where two messages meet


@dataclass
class _Burst:
    parts: dict[str, Incoming]  # by id, oldest first
    job: Job
    is_held: bool = False
    is_joined: bool = False  # to a later message, which now stands for it
    heard: float = field(default_factory=time.monotonic)
    overtaken: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def last(self) -> Incoming:
        return next(reversed(self.parts.values()))


@dataclass
class Bursts:
    settings: Settings
    knowledge: KnowledgeBase
    intake: Intake
    jobs: Jobs
    turns: Turns
    _latest: TTLCache[tuple[str, str], _Burst] = field(init=False, default_factory=lambda: TTLCache(2000, ttl=300))

    def awaits(self, message: Incoming) -> bool:
        """Whether the message belongs to its sender's last question, whatever it says."""
        if not (burst := self._latest.get(message.speaker)):
            return False
        if message.is_edit:
            return message.id in burst.parts
        return burst.is_held and (burst.last.has_more or not message.is_aside)

    def completes_secret(self, message: Incoming) -> bool:
        """Whether it ends a secret that began in its sender's last question, which must then be replaced."""
        if message.is_edit or not (burst := self._latest.get(message.speaker)):
            return False
        return redact_and_tell(f"{burst.job.message.text[-_SEAM:]} {message.text[:_SEAM]}")[1]

    async def may_continue(self, message: Incoming) -> bool:
        """Whether it comes close behind a question that was taken as whole, and reads like the rest of it."""
        burst = self._latest.get(message.speaker)
        if not burst or time.monotonic() - burst.heard > self.settings.support.burst_seconds:
            return False
        if len(burst.parts) >= _MOST_PARTS or message.is_edit or message.is_aside or message.quoted:
            return False
        if self.knowledge.opens_question(message.text):
            return False
        ending = self.knowledge.ending_of(burst.last.text)
        if not burst.job.shown:
            return burst.job.unasked or ending is not Ending.CLOSED
        if ending is Ending.CLOSED or message.text[:1].isupper():
            return False
        turn = await self.turns.get(burst.job.id)
        return ending is Ending.LOOSE or bool(turn and turn.outcome in (Outcome.UNKNOWN, Outcome.PARTIAL))

    async def start(self, event: Event, *, unasked: bool = False, was_announced: bool = False) -> Deferred | None:
        """Takes the message as a new question. Someone who has announced it is likely to type it in pieces."""
        message = event.message
        burst = _Burst({message.id: message}, Job(message, unasked=unasked, revision=message.revision))
        return await self._take(event, burst, in_pieces=was_announced)

    async def join(self, event: Event, *, is_addressed: bool) -> Deferred | None:
        """Takes the message as part of its sender's last question."""
        message, earlier = event.message, self._latest[event.message.speaker]
        parts, earlier.is_joined = earlier.parts | {message.id: message}, True
        first = next(iter(parts.values()))
        whole = replace(
            first,
            text="".join(each.text + ("\n" if each.has_more else " ") for each in parts.values()).strip(),
            attachments=tuple(file for each in parts.values() for file in each.attachments),
            has_more=any(each.has_more for each in parts.values()),
            edited_after=message.edited_after,
        )
        try:
            event = await replace(event, message=whole).redacted()  # A secret can span messages.
            unasked = earlier.job.unasked and not is_addressed
            job = Job(event.message, unasked=unasked, revision=f"{message.id} {message.revision}")
            return await self._take(event, _Burst(parts, job), in_pieces=not message.is_edit, earlier=earlier)
        finally:
            earlier.overtaken.set()  # only now that the whole is stored

    async def _take(
        self, event: Event, burst: _Burst, *, in_pieces: bool, earlier: _Burst | None = None
    ) -> Deferred | None:
        job, message = burst.job, burst.job.message
        self._latest[event.message.speaker] = burst
        limit = self.settings.question_characters
        is_never_refused = len(burst.parts) > 1 or message.has_more or message.opens_post or job.unasked
        if len(message.text) > limit and is_never_refused:
            job.message = replace(message, text=_gist(message.text)[:limit])
        if (
            job.unasked
            and REDACTED in message.text
            and (not earlier or earlier.is_held or REDACTED in earlier.job.message.text)
        ):
            return None  # The warning is all that it gets. An earlier part that was answered is replaced, though.
        if not (seconds := self._patience(burst, in_pieces)):
            return await self.intake.take(event, job)
        held = replace(job, revision=f"held {job.revision}", has_secret=event.warning.is_owed)
        with best_effort("keep a question safe from a crash"):
            if not await self.jobs.add(held, event.sender.key):
                return None
        burst.is_held = True
        return partial(self._hold, event, burst, held, seconds)

    def _patience(self, burst: _Burst, in_pieces: bool) -> float:
        """The seconds to wait for more."""
        if len(burst.parts) >= _MOST_PARTS or burst.job.message.is_edit or burst.last.opens_post:
            return 0
        if burst.last.has_more:
            return PARTS_SECONDS
        ending = self.knowledge.ending_of(burst.last.text)
        is_unfinished = ending is Ending.CUT or (ending is Ending.LOOSE and in_pieces)
        is_whole = burst.job.message.has_more or burst.last.attachments  # a paste's end, or a file's caption
        return self.settings.support.burst_seconds if is_unfinished and not is_whole else 0

    async def _hold(self, event: Event, burst: _Burst, held: Job, seconds: float) -> None:
        """Answers what there is, unless more comes. Meanwhile `held` stands in for it, in case of a crash."""
        await is_set_within(burst.overtaken, seconds)
        answer, is_forgotten = None, False
        try:
            with best_effort("check a question"):
                is_forgotten = not await self.jobs.is_open(held) and await self.jobs.knows(held)
            burst.is_held, burst.heard = False, time.monotonic()
            if burst.is_joined:
                await burst.overtaken.wait()
            elif not is_forgotten:
                answer = await self.intake.take(event, burst.job)
        finally:
            with best_effort("mark a question as taken"):
                await self.jobs.finish(held.id)
        if answer:
            await answer()


def _gist(paste: str) -> str:
    """Its opening words and its errors."""
    first, _, rest = paste.partition("\n")
    return f"{shorten(first, _OWN_WORDS)}\n{log_excerpt(rest or first)}"
