"""Accepts a question or turns it away, and sees each accepted one through, across crashes too."""

import asyncio
import logging
import time
from collections.abc import Hashable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial

from bot.core.access import Access
from bot.core.answering.attachments import read_attachments
from bot.core.answering.queue import FairQueue, Ticket
from bot.core.answering.reply import Answerer
from bot.core.conversations import Conversations
from bot.core.event import Deferred, Event, RefusedError
from bot.core.insights.stats import OutcomeLog
from bot.core.logs import question_id
from bot.core.messages import Action, Address, Attention, Button, Incoming, Person, Role
from bot.core.platform import DeliveryError, Platform
from bot.core.settings import Settings
from bot.core.state.db.base import StateError, best_effort
from bot.core.state.jobs import Job, Jobs
from bot.core.state.rate_limits import RateLimits
from bot.core.state.turns import StoredTurn, Turns
from bot.core.support.turn_links import TurnLinks
from bot.core.tasks import is_set_within
from rag import Answer, KnowledgeBase, Outcome, work_for
from rag.text import content_hash, words

log = logging.getLogger(__name__)

RECOVERY_SECONDS = 2.0
RETRY_SECONDS = 20.0  # after a platform's outage; it grows with each attempt
_ATTEMPTS = 5  # A question that keeps killing the process must not do so for ever.
_BUSY_SECONDS = 12  # of each minute's allowance of messages in a chat
_SUGGESTED_BUTTONS = 5
_ANSWERS = (Outcome.ANSWERED, Outcome.FAQ, Outcome.PARTIAL)


@dataclass
class Intake:
    settings: Settings
    knowledge: KnowledgeBase
    answerer: Answerer
    access: Access
    queue: FairQueue
    jobs: Jobs
    rate_limits: RateLimits
    turns: Turns
    conversations: Conversations
    links: TurnLinks
    outcomes: OutcomeLog
    _picture_slots: asyncio.Semaphore = field(init=False, default_factory=lambda: asyncio.Semaphore(2))

    async def ask(self, event: Event, message: Incoming | None = None, *, unasked: bool = False) -> Deferred | None:
        """Takes a message as it stands. By default, it is the event's."""
        if message and (turn := await self._answered_before(event, message)):
            link = await self.links.markdown(event, turn)
            await event.reply(f"{event.phrases('already_answered')} {link}".strip(), private=True)
            return None
        return await self.take(event, Job(message or event.message, unasked=unasked))

    async def take(self, event: Event, job: Job) -> Deferred | None:
        """Replies at once to a message that needs no search, and accepts any other."""
        message = job.message
        if len(message.text) > (longest := self.settings.question_characters):
            await event.notice("too_long", limit=longest)
        elif message.attachments:  # They are fetched once the question is within the limits, and safe from a crash.
            return await self.accept(event, job)
        elif not message.text.strip():
            if message.attention is Attention.ADDRESSED:
                await event.notice("ask_what" if message.command else "help")
        elif not (canned := await self.small_talk(event, message)):
            return await self.accept(event, job)
        elif not job.unasked:
            self.outcomes.count(canned.outcome)
            await event.reply(canned.text, self.suggested_buttons(event) if canned.outcome is Outcome.GREETING else ())
        return None

    async def accept(self, event: Event, job: Job) -> Deferred | None:
        """Queues and stores a question, and returns the work of answering it. Past a limit, it says so."""
        job.has_secret = event.warning.is_owed
        if self.queue.admits(_community(job)) or await self._has_written_reply(event, job):
            with ExitStack() as unless_accepted:
                ticket = self._join(job)  # Before the next await, or a crowd would all find room.
                unless_accepted.callback(self.queue.leave, ticket)
                if await self._take_allowance(event, job):
                    with best_effort("keep a question safe from a crash"):
                        if not await self.jobs.add(job, event.sender.key):
                            event.warning.is_owed = False  # It goes with the answer to the first delivery.
                            return None
                    unless_accepted.pop_all()
                    return partial(self._see_through, replace(event, message=job.message), job, ticket)
        if not job.unasked and not await self.jobs.knows(job):
            self.outcomes.count("busy")
            await self._say_busy(event)
        return None

    async def recover(self, platforms: Mapping[str, Platform], stop: asyncio.Event) -> None:
        """Answers the questions that a crash or an outage left over, until `stop` is set. Never raises."""

        def apologise(platform: Platform, address: Address) -> None:
            event = Event(platform, Incoming("", address, Person("", ""), ""), self.knowledge.phrases, frozenset())
            answers.create_task(event.apologise("failed"))

        async with asyncio.TaskGroup() as answers:
            while not stop.is_set():
                ready = [platform for platform in platforms.values() if platform.is_ready]
                try:
                    for platform in ready:
                        for job in await self.jobs.take_over(
                            [platform.name], self.queue.room, partial(apologise, platform)
                        ):
                            collections = self.settings.access.collections(job.message.place)
                            event = Event(platform, job.message, self.knowledge.phrases, collections)
                            job.attempts, event.warning.is_owed = job.attempts + 1, job.has_secret
                            answers.create_task(self._see_through(event, job, self._join(job)))
                except StateError as error:
                    log.debug("Could not look for questions left over: %s", error)
                except Exception:
                    log.exception("Could not look for questions left over.")
                await is_set_within(stop, RECOVERY_SECONDS if len(ready) == len(platforms) else 0.2)

    def suggested_buttons(self, event: Event) -> tuple[Button, ...]:
        questions = self.knowledge.suggested_questions(event.collections)[:_SUGGESTED_BUTTONS]
        return tuple(Action.ASK_SUGGESTED.button(each, content_hash(each)) for each in questions)

    async def small_talk(self, event: Event, message: Incoming) -> Answer | None:
        """The reply to a greeting or thanks, unless it picks an option of a clarifying question."""
        canned = self.knowledge.canned_reply(message.text, event.collections)
        if canned and canned.outcome.is_small_talk and self.conversations.may_be_clarifying(message):
            history = [turn.as_turn() for turn in await self.conversations.history(message)]
            canned = self.knowledge.canned_reply(message.text, event.collections, history)
        return canned if canned and canned.outcome.is_small_talk else None

    async def _answered_before(self, event: Event, message: Incoming) -> StoredTurn | None:
        """The answer to a message that a member points at. Staff get a new one: they may just have taught it."""
        if message.address.reply_to == event.message.address.reply_to or not words(message.text):
            return None
        since = time.time() - self.settings.history.stale_minutes * 60
        turns = await self.turns.of_person(message.sender.key, message.place.key, since, self.settings.history.turns)
        same = [turn for turn in turns if turn.question == message.text and turn.outcome in _ANSWERS]
        if not same or message.attachments or await self.access.role(event.sender, event.place) >= Role.STAFF:
            return None
        return same[-1]

    async def _take_allowance(self, event: Event, job: Job) -> bool:
        """Counts the question against the rate limits. False if it is past one."""
        limits = self.settings.limits
        keys = {_own_limit(event): limits.per_person, f"in {event.place.channel_key}": limits.per_place}
        use = job.id if job.message.is_edit else Job(job.message).id  # A question's fragments count as one.
        return await self.access.is_operator(event.sender) or await self.rate_limits.take(use, keys)

    async def _say_busy(self, event: Event) -> None:
        """Tells a crowd only a few times a minute, since each notice counts against the chat's flood limit."""
        if event.community and not (event.message.address.token or event.warning.is_owed):
            most = max(1, int(_BUSY_SECONDS / event.platform.edit_interval(event.place)))
            if not self.rate_limits.take_here(event.message.id, {f"busy {event.place.channel_key}": most}):
                return
        is_own = self.rate_limits.is_reached(_own_limit(event), limit := self.settings.limits.per_person)
        await event.notice("too_many" if is_own else "busy", limit=limit)

    async def _has_written_reply(self, event: Event, job: Job) -> bool:
        """Such a question is taken even when the queue is full, since it will not wait there."""
        if self.answerer.is_safety_matter(event, job):
            return True
        return not self.queue.lookups.locked() and bool(await self.answerer.written_reply(event, job))

    def _join(self, job: Job) -> Ticket:
        place = job.message.place
        lanes: set[Hashable] = {(place.channel_key, job.message.sender.key)}
        if place.is_one_conversation:
            lanes.add(place.key)
        return self.queue.join(_community(job), frozenset(lanes), place.channel_key)

    async def _see_through(self, event: Event, job: Job, ticket: Ticket) -> None:
        """Answers a job or puts it off. Never raises: one bad question must not end the others."""
        question_id.set(job.id)
        work_for(ticket.community)
        try:
            if await self._attempt(event, job, ticket):
                with best_effort("mark a question as answered"):
                    await self.jobs.finish(job.id)
            else:
                with best_effort("note a question's attempts"):
                    await self.jobs.save(job)
                with best_effort("put a question off"):
                    await self.jobs.put_off(job.id, RETRY_SECONDS * job.attempts**2)
        except Exception:
            log.exception("Could not close a question in %s", event.place.key)
        finally:
            self.queue.leave(ticket)

    async def _attempt(self, event: Event, job: Job, ticket: Ticket) -> bool:
        """Tries to answer. False if it is worth trying again later."""
        try:
            if job.attempts > _ATTEMPTS:
                raise RuntimeError(f"gave up after {_ATTEMPTS} attempts")
            if job.attempts > 1:
                with best_effort("note a new attempt"):
                    await self.jobs.save(job)
                    await self.turns.remove(job.id)
            if not job.message.attachments or await self._read_files(event, job):
                await self.answerer.answer(event, job, ticket)
            await event.warn()
        except DeliveryError as error:
            log.warning("Could not reply in %s: %s", event.place.key, error)
            return not error.is_temporary or job.attempts >= _ATTEMPTS
        except StateError as error:
            log.warning("Could not read the state: %s", error)
            return False
        except Exception:
            log.exception("Could not answer in %s", event.place.key)
            if not job.unasked:
                await event.apologise("failed")
        return True

    async def _read_files(self, event: Event, job: Job) -> bool:
        """Puts the attached files into the question. False if that leaves nothing to answer; the sender is told."""
        job.typed = job.message.text
        try:
            await read_attachments(event, job, self.settings, self._picture_slots)
        except RefusedError as refusal:
            if not (job.unasked or self.answerer.is_safety_matter(event, job)):
                await event.notice(refusal.phrase, **refusal.values)
                return False
        if not job.message.text.strip() and not job.unasked:
            await event.reply(job.note or event.phrases("ask_what" if job.message.command else "help"), private=True)
        return bool(job.message.text.strip())


def _own_limit(event: Event) -> str:
    return f"by {event.sender.key}"


def _community(job: Job) -> str:
    return job.message.place.community_key or job.message.sender.key
