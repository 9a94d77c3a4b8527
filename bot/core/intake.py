"""Accepts a question or turns it away, and sees each accepted one through, across crashes too."""

import asyncio
import logging
from collections.abc import Hashable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from bot.core.answering import Answering, best_effort
from bot.core.attachments import UnreadableError, files_of, with_files_read
from bot.core.docent import Docent
from bot.core.event import Event, Later, SecretWarning
from bot.core.fairness import Ticket
from bot.core.gates import say_busy
from bot.core.logs import question_id
from bot.core.platform import DeliveryError, Platform
from bot.core.state.database import StateError
from bot.core.state.jobs import Job
from rag import work_for

log = logging.getLogger(__name__)

RECOVERY_SECONDS = 2.0
RETRY_SECONDS = 20.0  # after a platform's outage; it grows with each attempt
_ATTEMPTS = 5  # A question that keeps killing the process must not do so for ever.


async def accept(event: Event, job: Job) -> Later | None:
    """What is returned answers the question."""
    docent, job.has_secret = event.docent, event.warning.is_owed
    if docent.queue.admits(_community(job)) or await _has_fixed_answer(event, job):
        with ExitStack() as unless_accepted:
            ticket = _join(docent, job)  # Before the next await, or a crowd would all find room.
            unless_accepted.callback(docent.queue.leave, ticket)
            if await _is_within_limits(event, job):
                with best_effort("keep a question safe from a crash"):
                    if not await docent.jobs.add(job, event.message.sender.key):
                        event.warning.is_owed = False  # It goes with the answer to the first delivery.
                        return None
                unless_accepted.pop_all()
                return partial(_see_through, replace(event, message=job.message), job, ticket)
    if not job.unasked and not await docent.jobs.knows(job):
        docent.count("busy")
        await say_busy(event)
    return None


async def recover(docent: Docent, platforms: Mapping[str, Platform], stop: asyncio.Event) -> None:
    """Answers the questions that a crash or an outage left over, until `stop` is set."""
    async with asyncio.TaskGroup() as answers:
        while not stop.is_set():
            ready = [name for name, platform in platforms.items() if platform.is_ready]
            try:
                for name in ready:
                    for job in await docent.jobs.take_over([name], docent.queue.room):
                        job.attempts += 1
                        event = Event(docent, platforms[name], job.message, warning=SecretWarning(job.has_secret))
                        answers.create_task(_see_through(event, job, _join(docent, job)))
            except StateError as error:
                log.debug("Could not look for questions left over: %s", error)
            except Exception:
                log.exception("Could not look for questions left over.")
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), RECOVERY_SECONDS if len(ready) == len(platforms) else 0.2)


async def _is_within_limits(event: Event, job: Job) -> bool:
    docent, limits, sender = event.docent, event.docent.settings.limits, event.message.sender
    return await docent.access.is_operator(sender) or await docent.jobs.allowances.take(
        job.id, {f"by {sender.key}": limits.per_person, f"in {job.message.place.channel_key}": limits.per_place}
    )


async def _has_fixed_answer(event: Event, job: Job) -> bool:
    """Such a question is taken even when the queue is full, since it will not wait there."""
    answering = Answering(event, job)
    if answering.is_safety_matter():
        return True
    event.safe.set()  # It would be turned away anyway, so the platform's next messages need not wait for the look-up.
    return not event.docent.queue.lookups.locked() and bool(await answering.fixed_answer())


async def _see_through(event: Event, job: Job, ticket: Ticket) -> None:
    """Never raises: recovery runs these side by side, and one bad question must not end the others."""
    docent, place = event.docent, job.message.place.key
    question_id.set(job.id)
    work_for(ticket.community)
    try:
        if await _attempt(event, job, ticket):
            with best_effort("mark a question as answered"):
                await docent.jobs.finish(job.id)
        else:
            with best_effort("note a question's attempts"):
                await docent.jobs.save(job)
            with best_effort("put a question off"):
                await docent.jobs.put_off(job, RETRY_SECONDS * job.attempts**2)
    except Exception:
        log.exception("Could not close a question in %s", place)
    finally:
        docent.queue.leave(ticket)


async def _attempt(event: Event, job: Job, ticket: Ticket) -> bool:
    """False if it is worth trying again later."""
    try:
        if job.attempts > _ATTEMPTS:
            raise RuntimeError(f"gave up after {_ATTEMPTS} attempts")
        if job.attempts > 1:
            with best_effort("note a new attempt"):
                await event.docent.jobs.save(job)
                await event.docent.turns.remove(job.id)
        if await _read_files(event, job):
            await Answering(event, job).run(ticket)
        await event.warn()
    except DeliveryError as error:
        log.warning("Could not reply in %s: %s", job.message.place.key, error)
        return not error.is_temporary or job.attempts >= _ATTEMPTS
    except StateError as error:
        log.warning("Could not read the state: %s", error)
        return False
    except Exception:
        log.exception("Could not answer in %s", job.message.place.key)
        if not job.unasked:
            await event.apologise("failed")
    return True


async def _read_files(event: Event, job: Job) -> bool:
    """Puts them into the question. False if that leaves nothing to answer, which the sender is told."""
    if not files_of(job.message):
        return True
    try:
        job.message = await with_files_read(event)
        job.is_personal, job.has_secret = True, event.warning.is_owed
    except UnreadableError as error:
        if not (job.unasked or Answering(event, job).is_safety_matter()):
            await event.reply(str(error), private=True)
            return False
    if not job.message.text.strip() and not job.unasked:
        await event.notice("ask_what" if job.message.command else "help")
    return bool(job.message.text.strip())


def _community(job: Job) -> str:
    return job.message.place.community_key or job.message.sender.key


def _join(docent: Docent, job: Job) -> Ticket:
    place = job.message.place
    lanes: set[Hashable] = {(place.channel_key, job.message.sender.key)}
    if place.is_one_conversation:
        lanes.add(place.key)
    return docent.queue.join(_community(job), frozenset(lanes), place.channel_key)
