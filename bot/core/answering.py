"""Answers one accepted question in its chat, and records the turn."""

import asyncio
import logging
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from bot.core.event import Event
from bot.core.fairness import Ticket
from bot.core.live import LiveReply
from bot.core.messages import Address, Button, Place, Reply
from bot.core.presenting import answer_text
from bot.core.state.database import StateError
from bot.core.state.jobs import Job
from bot.core.state.turns import StoredTurn
from rag import Answer, OnDraft, Outcome, Question
from rag.text import escape, shorten, tables_as_lists

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 1.0  # After this long in the queue, a question is checked for a written answer.
_CONFIDENT = (Outcome.ANSWERED, Outcome.FAQ)
_ORDER_WAITS = 300  # of a tenth of a second, for a question that another process is answering


@contextmanager
def best_effort(what: str) -> Iterator[None]:
    """A full disk must not cost anyone their answer."""
    try:
        yield
    except StateError as error:
        log.error("Could not %s: %s", what, error)


class Answering:
    def __init__(self, event: Event, job: Job) -> None:
        self._event = event
        self._docent = event.docent
        self._job = job
        self._history: list[StoredTurn] = []
        self._fixed: Answer | None = None
        self._has_looked = False

    async def run(self, ticket: Ticket) -> None:
        job, platform = self._job, self._event.platform
        if self.is_safety_matter():
            self._fixed = await self._docent.knowledge.written_reply(await self._question(job.message.place))
        await self._unless_fixed(self._wait_for_turn(ticket))
        self._history = await self._read_history()
        if job.unasked:
            await self._answer_if_confident(await self._ask(ticket, job.message.address, None))
            return
        address = await self._open()
        async with LiveReply(platform, address, job.shown, self._note_shown) as live:
            answer = await self._ask(ticket, address, lambda draft: live.draft(tables_as_lists(draft)))
            await self._deliver(answer, address, live)

    def is_safety_matter(self) -> bool:
        """Whether it holds one of the FAQ's trigger phrases."""
        quick = self._docent.knowledge.canned_reply(self._job.message.text, self._event.collections)
        return bool(quick and quick.outcome is Outcome.FAQ)

    async def fixed_answer(self) -> Answer | None:
        """A written reply, which needs no chat model and no slot."""
        async with self._docent.queue.lookups:
            question = await self._question(self._job.message.place, await self._read_history())
            return await self._docent.knowledge.written_reply(question)

    async def _unless_fixed(self, wait: Coroutine[object, object, None]) -> None:
        """Waits, but no longer than it takes to find that the question has a written answer."""
        waiting, looking = asyncio.create_task(wait), asyncio.create_task(self._look_for_fixed())
        try:
            await asyncio.wait([waiting, looking], return_when=asyncio.FIRST_COMPLETED)
            if not self._fixed:
                await waiting
        finally:
            waiting.cancel()
            looking.cancel()
            await asyncio.wait([waiting, looking])

    async def _look_for_fixed(self) -> None:
        if self._fixed or self._has_looked:
            return
        await asyncio.sleep(PATIENCE_SECONDS)
        try:
            self._fixed, self._has_looked = await self.fixed_answer(), True
        except Exception as error:  # The question's own turn will meet it again, and report it.
            log.debug("Could not look for a written answer: %s", type(error).__name__)

    async def _wait_for_turn(self, ticket: Ticket) -> None:
        await ticket.started.wait()
        for _ in range(_ORDER_WAITS):
            if not await self._docent.jobs.waits_elsewhere(self._job):
                return
            await asyncio.sleep(0.1)

    async def _read_history(self) -> list[StoredTurn]:
        job, conversations = self._job, self._docent.conversations
        if job.after_turn is None:
            return await conversations.history(job.message)
        return await conversations.up_to(job.after_turn, job.message.place) if job.after_turn else []

    async def _answer_if_confident(self, answer: Answer) -> None:
        message, switches = self._job.message, self._docent.switches
        if answer.outcome not in _CONFIDENT:
            if answer.cited or message.opens_post:  # On topic, so a gap. Other talk is not stored.
                await self._record(replace(answer, outcome=Outcome.UNKNOWN, text="", cited=()), message.place)
        elif await switches.is_attended(message.place, message.sender.key):
            return
        elif (mode := await switches.get(message.place, "help")) == "trial":
            await self._show_to_staff(answer)
        elif mode == "on":  # It may have been switched off meanwhile.
            address = await self._open()
            await self._deliver(
                answer, address, LiveReply(self._event.platform, address, self._job.shown, self._note_shown)
            )

    async def _open(self) -> Address:
        job = self._job
        if job.address is None:
            job.address = await self._event.platform.open_conversation(job.message)
            await self._note_shown([])
        return job.address

    async def _note_shown(self, message_ids: list[str]) -> None:
        """So that after a crash the reply is edited, not sent again."""
        self._job.shown = message_ids
        with best_effort("note a reply's messages"):
            await self._docent.jobs.save(self._job)

    async def _ask(self, ticket: Ticket, address: Address, on_draft: OnDraft | None) -> Answer:
        """The one step that holds a slot. Nothing in it waits for the platform."""
        docent = self._docent
        try:
            await self._unless_fixed(docent.queue.take_slot(ticket))
            if not (answer := self._fixed):
                async with nullcontext() if self._job.unasked else self._event.platform.typing(address):
                    answer = await docent.knowledge.ask(await self._question(address.place, self._history), on_draft)
        finally:
            docent.queue.free_slot(ticket)
        docent.observe(answer)
        return answer

    async def _question(self, place: Place, history: Sequence[StoredTurn] = ()) -> Question:
        event, job = self._event, self._job
        return Question(
            job.message.text,
            tuple(turn.as_turn() for turn in history),
            event.collections,
            await self._docent.lessons.for_question(place.community_key, event.collections),
            unasked=job.unasked,
            is_personal=job.is_personal,
            conversation=place.key if place.is_one_conversation else f"{place.key}:{job.message.sender.key}",
        )

    async def _record(self, answer: Answer, place: Place) -> StoredTurn | None:
        docent, job = self._docent, self._job
        with best_effort("record a turn"):
            if not await docent.jobs.is_open(job):  # The asker has used /forget meanwhile.
                return None
            turn = await docent.conversations.record(job, place, self._history, answer)
            await docent.conversations.link(turn.id, place, [job.message.id])
            if answer.outcome in (Outcome.UNKNOWN, Outcome.PARTIAL) and answer.seen:
                await docent.gaps.note(turn)
            return turn
        return None

    async def _deliver(self, answer: Answer, address: Address, live: LiveReply) -> None:
        turn = await self._record(answer, address.place)
        buttons = await self._buttons(answer, turn) if turn else ()
        text = self._event.with_warning(answer_text(answer, self._docent.phrases))
        await live.finish(Reply(text, buttons, answer.attachments))
        with best_effort("record an answer's messages"):
            await self._docent.conversations.link(
                self._job.id, address.place, live.shown if turn else (), is_answer=True
            )

    async def _buttons(self, answer: Answer, turn: StoredTurn) -> tuple[Button, ...]:
        phrases = self._docent.phrases
        buttons = [Button(option, f"pick:{turn.id}:{number}") for number, option in enumerate(answer.options)]
        if self._docent.settings.support.feedback and answer.outcome in (*_CONFIDENT, Outcome.PARTIAL):
            buttons += [Button(phrases("helpful"), f"up:{turn.id}"), Button(phrases("not_helpful"), f"down:{turn.id}")]
        if answer.outcome in (Outcome.UNKNOWN, Outcome.PARTIAL):
            buttons += await human_button(self._event, turn)
        return tuple(buttons)

    async def _show_to_staff(self, answer: Answer) -> None:
        event, docent, message = self._event, self._docent, self._job.message
        place = await docent.switches.staff_chat(message.place.community_key or "")
        if place and event.collections <= docent.settings.access.collections(place):
            link = event.platform.link(message.place, message.id)
            opening = f"**Trial.** I would have answered {f'[this]({link})' if link else 'this'}:"
            text = f"{opening}\n> {escape(shorten(message.text, 300))}\n\n{answer_text(answer, docent.phrases)}"
            await event.platform.show(event.elsewhere(place, "trial"), Reply(text, files=answer.attachments))


async def human_button(event: Event, turn: StoredTurn) -> tuple[Button, ...]:
    """None where there is nobody to call."""
    docent, community = event.docent, turn.community
    has_staff = community and (await docent.staff.members(community) or await docent.switches.staff_chat(community))
    return (Button(docent.phrases("ask_human"), f"human:{turn.id}"),) if has_staff else ()
