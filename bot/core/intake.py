"""Accepts a question or turns it away, and sees each accepted one through, across crashes too."""

import asyncio
import logging
from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import partial

from bot.core.answering import Answering, best_effort
from bot.core.docent import Docent
from bot.core.event import Event, Later
from bot.core.fairness import Ticket
from bot.core.logs import question_id
from bot.core.platform import DeliveryError, Platform
from bot.core.state.database import StateError
from bot.core.state.jobs import Job

log = logging.getLogger(__name__)

RECOVERY_SECONDS = 2.0
RETRY_SECONDS = 20.0  # after a platform's outage; it grows with each attempt
_ATTEMPTS = 5  # A question that keeps killing the process must not do so for ever.
_ORDER_WAITS = 300  # of a tenth of a second, for a question that another process is answering


async def accept(event: Event, job: Job) -> Later | None:
    """What is returned answers the question."""
    docent, limits, sender = event.docent, event.docent.settings.limits, event.message.sender
    by_sender, in_channel = await docent.jobs.in_last_minute(sender.key, job.message.place.channel_key)
    too_many = by_sender >= limits.per_person or in_channel >= limits.per_place
    if (too_many and not await docent.access.is_operator(sender)) or not docent.queue.admits(_community(job)):
        if not job.unasked and not await docent.jobs.knows(job):
            docent.count("busy")
            await event.notice("busy")
        return None
    ticket = _join(docent, job)  # Before the next await, or a crowd would all find room.
    with best_effort("keep a question safe from a crash"):
        if not await docent.jobs.add(job, sender.key):
            docent.queue.leave(ticket)
            return None
    return partial(_see_through, docent, event.platform, job, ticket)


async def recover(docent: Docent, platforms: Mapping[str, Platform], stop: asyncio.Event) -> None:
    """Answers the questions that a crash or an outage left over, until `stop` is set."""
    async with asyncio.TaskGroup() as answers:
        while not stop.is_set():
            ready = [name for name, platform in platforms.items() if platform.is_ready]
            with suppress(StateError):
                for job in await docent.jobs.take_over(ready, docent.queue.room) if ready else ():
                    job.attempts += 1
                    platform = platforms[job.message.place.platform]
                    answers.create_task(_see_through(docent, platform, job, _join(docent, job)))
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), RECOVERY_SECONDS if len(ready) == len(platforms) else 0.2)


async def _see_through(docent: Docent, platform: Platform, job: Job, ticket: Ticket) -> None:
    question_id.set(job.id)
    event = Event(docent, platform, job.message)
    async with docent.queue.turn(ticket):
        try:
            if job.attempts > _ATTEMPTS:
                raise RuntimeError(f"gave up after {_ATTEMPTS} attempts")
            await _wait_for_earlier(docent, job)
            await Answering(event, job).run()
        except DeliveryError as error:
            log.warning("Could not reply in %s: %s", job.message.place.key, error)
            if error.is_temporary and job.attempts < _ATTEMPTS:
                await _put_off(docent, job)
                return
        except StateError as error:
            log.warning("Could not read the state: %s", error)
            await _put_off(docent, job)
            return
        except Exception:
            log.exception("Could not answer in %s", job.message.place.key)
            if not job.unasked:
                with suppress(DeliveryError):
                    await event.notice("failed")
        with best_effort("mark a question as answered"):
            await docent.jobs.finish(job.id)


async def _put_off(docent: Docent, job: Job) -> None:
    with best_effort("note a question's attempts"):
        await docent.jobs.save(job)
    with best_effort("put a question off"):
        await docent.jobs.put_off(job, RETRY_SECONDS * job.attempts**2)


async def _wait_for_earlier(docent: Docent, job: Job) -> None:
    for _ in range(_ORDER_WAITS):
        if not await docent.jobs.waits_elsewhere(job):
            return
        await asyncio.sleep(0.1)


def _community(job: Job) -> str:
    return job.message.place.community_key or job.message.sender.key


def _join(docent: Docent, job: Job) -> Ticket:
    place = job.message.place
    lanes: set[Hashable] = {(place.channel_key, job.message.sender.key)}
    return docent.queue.join(_community(job), frozenset(lanes | {place.key} if place.is_one_conversation else lanes))
