"""Answers one accepted question in its chat, and records the turn."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from bot.core.answering.live import LiveReply
from bot.core.answering.queue import FairQueue, Ticket
from bot.core.answering.setbacks import CONFIDENT, Reviewed, review
from bot.core.conversations import Conversations
from bot.core.event import Event
from bot.core.indexing.chats import ChatSources
from bot.core.indexing.rechecks import Rechecks
from bot.core.insights.gaps import Gaps
from bot.core.insights.stats import OutcomeLog
from bot.core.messages import Action, Address, Attention, Button, Place, Reply
from bot.core.presenting import answer_text
from bot.core.settings import Settings
from bot.core.state.access import Staff
from bot.core.state.db.base import best_effort
from bot.core.state.jobs import Job, Jobs
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.retention import Retention
from bot.core.state.saved_answers import SavedAnswers
from bot.core.state.turns import StoredTurn
from bot.core.support.handoffs import Handoffs
from bot.core.support.solutions import Solutions
from rag import NOTICE, REPLY, Answer, KnowledgeBase, OnDraft, Outcome, Question
from rag.text import escape, shorten, tables_as_lists

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 1.0  # After this long in the queue, a question is checked for a written reply.
_GAPS = (Outcome.UNKNOWN, Outcome.PARTIAL)
_ORDER_WAITS = 300  # of a tenth of a second, for a question that another process is answering


@dataclass
class _Attempt:
    event: Event
    job: Job
    ticket: Ticket
    history: list[StoredTurn] = field(default_factory=list)
    written: Answer | None = None
    has_looked: bool = False  # for a written reply


@dataclass
class Answerer:
    settings: Settings
    knowledge: KnowledgeBase
    chats: ChatSources
    queue: FairQueue
    jobs: Jobs
    conversations: Conversations
    saved_answers: SavedAnswers
    gaps: Gaps
    staff: Staff
    place_settings: PlaceSettings
    outcomes: OutcomeLog
    handoffs: Handoffs
    solutions: Solutions
    rechecks: Rechecks
    retention: Retention

    async def answer(self, event: Event, job: Job, ticket: Ticket) -> None:
        """Waits for the question's place in the queue, asks the knowledge base, and shows the answer."""
        attempt = _Attempt(event, job, ticket)
        if self.is_safety_matter(event, job):
            attempt.written = await self.knowledge.written_reply(await self._question(event, job, event.place))
        if job.revision:
            await self._wait_to_start(job, ticket)
            if not await self._replace_earlier(event, job):
                return
        else:
            await self._unless_written(attempt, self._wait_to_start(job, ticket))
        attempt.history = await self._history(job)
        if job.unasked:
            await self._answer_if_confident(attempt, await self._ask(attempt, job.message.address, None))
            return
        address = await self._open(event, job)
        async with self._live_reply(attempt, address) as live:
            reviewed = await self._ask(attempt, address, lambda draft: live.draft(tables_as_lists(draft)))
            await self._deliver(attempt, reviewed, address, live)

    def is_safety_matter(self, event: Event, job: Job) -> bool:
        """Whether the question holds one of the FAQ's trigger phrases."""
        canned = self.knowledge.canned_reply(job.message.text, event.collections)
        return bool(canned and canned.outcome is Outcome.FAQ)

    async def written_reply(self, event: Event, job: Job) -> Answer | None:
        """The answer, if it is already written, and so needs no chat model and no slot."""
        async with self.queue.lookups:
            question = await self._question(event, job, event.place, await self._history(job))
            return await self.knowledge.written_reply(question)

    async def _unless_written(self, attempt: _Attempt, wait: Coroutine[object, object, None]) -> None:
        """Waits, but no longer than it takes to find that the question has a written reply."""
        waiting, looking = asyncio.create_task(wait), asyncio.create_task(self._look_for_written(attempt))
        try:
            await asyncio.wait([waiting, looking], return_when=asyncio.FIRST_COMPLETED)
            if not attempt.written:
                await waiting
        finally:
            waiting.cancel()
            looking.cancel()
            await asyncio.wait([waiting, looking])

    async def _look_for_written(self, attempt: _Attempt) -> None:
        if attempt.written or attempt.has_looked:
            return
        await asyncio.sleep(PATIENCE_SECONDS)
        try:
            attempt.written, attempt.has_looked = await self.written_reply(attempt.event, attempt.job), True
        except Exception as error:  # Asking will meet it again, and report it.
            log.debug("Could not look for a written answer: %s", type(error).__name__)

    async def _wait_to_start(self, job: Job, ticket: Ticket) -> None:
        await ticket.started.wait()
        for _ in range(_ORDER_WAITS):
            if not await self.jobs.waits_elsewhere(job):
                return
            await asyncio.sleep(0.1)

    async def _replace_earlier(self, event: Event, job: Job) -> bool:
        """Takes the place of the turn for the same message, and of its answer. False if the question is the same."""
        if not (earlier := await self.conversations.turn_of(job.message)):
            address = job.message.address
            job.message = replace(job.message, address=replace(address, key=job.id))  # not a repeat of a notice
            return True
        if earlier.question == job.message.text:
            return False
        job.after_turn = earlier.parent or ""
        if shown := await self.conversations.answer_ids(earlier):
            job.unasked = False
            is_on_the_spot = earlier.place == event.place.key
            job.address = job.message.address if is_on_the_spot else await self._open(event, job)
            await self._note_shown(job, shown)
        await self.conversations.turns.remove(earlier.id)
        return True

    async def _history(self, job: Job) -> list[StoredTurn]:
        if job.after_turn is None:
            return await self.conversations.history(job.message)
        return await self.conversations.up_to(job.after_turn, job.message.place) if job.after_turn else []

    async def _answer_if_confident(self, attempt: _Attempt, reviewed: Reviewed) -> None:
        event, answer = attempt.event, reviewed.answer
        if answer.outcome not in CONFIDENT:
            if answer.cited or event.message.opens_post:  # On topic, so a gap. Other talk is not stored.
                await self._record(attempt, replace(answer, outcome=Outcome.UNKNOWN, text="", cited=()), event.place)
            return
        if reviewed.is_repeat and self._ends_a_lead_in(attempt):
            return
        is_urgent = self.is_safety_matter(event, attempt.job)
        if not is_urgent and await self.staff.is_helping(event.place, event.sender.key):
            return
        is_own = event.message.attention is Attention.OWN_THREAD
        if (mode := "on" if is_own else await self.place_settings.get(event.place, "help")) == "trial":
            await self._show_to_staff(event, attempt.job, answer)
        elif mode == "on":  # It may have been switched off meanwhile.
            address = await self._open(event, attempt.job)
            await self._deliver(attempt, reviewed, address, self._live_reply(attempt, address))

    def _ends_a_lead_in(self, attempt: _Attempt) -> bool:
        """Whether it came right behind a statement that was answered: "my link expired", "how long is it valid"."""
        last = attempt.history[-1]
        is_close = attempt.job.created - last.created < self.settings.support.burst_seconds
        return is_close and not attempt.job.shown and not self.knowledge.opens_question(last.question)

    async def _open(self, event: Event, job: Job) -> Address:
        if job.address is None:
            title = job.message.text if job.typed is None else job.typed  # What a file holds is not for show.
            job.address = await event.platform.open_conversation(replace(job.message, text=title))
            await self._note_shown(job, [])
        return job.address

    def _live_reply(self, attempt: _Attempt, address: Address) -> LiveReply:
        return LiveReply(attempt.event.platform, address, attempt.job.shown, partial(self._note_shown, attempt.job))

    async def _note_shown(self, job: Job, message_ids: list[str]) -> None:
        """Stores the reply's messages, so that after a crash it is edited, not sent again."""
        job.shown = message_ids
        with best_effort("note a reply's messages"):
            await self.jobs.save(job)

    async def _ask(self, attempt: _Attempt, address: Address, on_draft: OnDraft | None) -> Reviewed:
        answer = await self.rechecks.answer(partial(self._work_out, attempt, address, on_draft))
        history = [] if self.is_safety_matter(attempt.event, attempt.job) else attempt.history
        reviewed = await review(self.knowledge, attempt.job.message, history, answer)
        self.outcomes.record(reviewed.answer)
        return reviewed

    async def _work_out(
        self, attempt: _Attempt, address: Address, on_draft: OnDraft | None, outdated: frozenset[str]
    ) -> Answer:
        """Gets the answer. Only this step holds a slot, and nothing in it waits for the platform."""
        event, job = attempt.event, attempt.job
        try:
            await self._unless_written(attempt, self.queue.take_slot(attempt.ticket))
            if not (answer := attempt.written):
                async with nullcontext() if job.unasked else event.platform.typing(address):
                    question = await self._question(event, job, address.place, attempt.history)
                    question = replace(question, withheld=question.withheld | outdated)
                    answer = await self.knowledge.ask(question, on_draft)
        finally:
            self.queue.free_slot(attempt.ticket)
        return answer

    async def _question(self, event: Event, job: Job, place: Place, history: Sequence[StoredTurn] = ()) -> Question:
        return Question(
            job.message.text,
            tuple(turn.as_turn() for turn in history),
            event.collections,
            await self.saved_answers.for_question(place, event.collections),
            unasked=job.unasked,
            is_personal=job.is_personal,
            pictures=job.pictures,
            withheld=self.chats.withheld(place),
            conversation=place.key if place.is_one_conversation else f"{place.key}:{job.message.sender.key}",
        )

    async def _record(self, attempt: _Attempt, answer: Answer, place: Place) -> StoredTurn | None:
        with best_effort("record a turn"):
            if not await self.jobs.is_open(job := attempt.job):  # The asker has used /forget meanwhile.
                return None
            turn = await self.conversations.record(job, place, attempt.history, answer)
            await self.conversations.link(turn.id, place, [job.message.id])
            if answer.outcome in _GAPS and answer.seen:
                await self.gaps.note(turn)
            await self._note_quotes(turn, attempt.history, answer)
            return turn
        return None

    async def _note_quotes(self, turn: StoredTurn, history: Sequence[StoredTurn], answer: Answer) -> None:
        """A chat model may repeat any post or earlier answer that it was shown, cited or not."""
        if not any(source.is_community for source in self.settings.sources):
            return
        paths, earlier = {each.path for each in answer.cited}, []
        if self.settings.llm.chain("answering") or self.settings.llm.chain("planning"):
            paths |= {*answer.retrieved, *answer.evidence}
            earlier = [each.id for each in history if each.answer]
        posts = [path for path in paths if path.endswith((NOTICE, REPLY))]
        await self.retention.note_quotes(turn.id, await self.chats.behind(posts), earlier)

    async def _deliver(self, attempt: _Attempt, reviewed: Reviewed, address: Address, live: LiveReply) -> None:
        answer = reviewed.answer
        event = replace(attempt.event, phrases=self.knowledge.phrases_for(answer))
        turn = await self._record(attempt, answer, address.place)
        buttons = await self._buttons(event, reviewed, turn, address.place) if turn else ()
        text = answer_text(answer, event.phrases, attempt.job.note)
        if (
            turn
            and event.message.opens_post
            and answer.outcome in _GAPS
            and not await self.handoffs.button(event, turn)
        ):
            text += f"\n\n{event.phrases('no_staff')}"
        with best_effort("note a setback"):
            if turn and reviewed.failed:
                await self.gaps.note(reviewed.failed)
            if turn and reviewed.is_unsettled and await self.solutions.reopen(event, turn, address.place):
                text = f"{event.phrases('reopened')}\n\n{text}"
        with best_effort("look for solved posts"):
            text += await self.solutions.related(event, turn, address.place) if turn else ""
        await live.finish(Reply(event.with_warning(text), buttons, answer.attachments))
        with best_effort("record an answer's messages"):
            await self.conversations.link(attempt.job.id, address.place, live.shown if turn else (), is_answer=True)

    async def _buttons(self, event: Event, reviewed: Reviewed, turn: StoredTurn, place: Place) -> tuple[Button, ...]:
        answer = reviewed.answer
        buttons = [Action.PICK_READING.button(option, turn.id, number) for number, option in enumerate(answer.options)]
        if self.settings.support.feedback and answer.outcome in (*CONFIDENT, Outcome.PARTIAL):
            buttons.append(Action.VOTE_UP.button(event.phrases("helpful"), turn.id))
            buttons.append(Action.VOTE_DOWN.button(event.phrases("not_helpful"), turn.id))
        if answer.outcome in _GAPS or (reviewed.is_unsettled and not answer.options):
            buttons += await self.handoffs.button(event, turn)
        return (*buttons, *self.solutions.button(event, turn, place))

    async def _show_to_staff(self, event: Event, job: Job, answer: Answer) -> None:
        place, phrases = await self.place_settings.staff_chat(event.community), event.phrases
        if place and event.collections <= self.settings.access.collections(place):
            link, this = event.platform.link(event.place, job.message.id), phrases("trial_link")
            opening = phrases("trial", link=f"[{this}]({link})" if link else this)
            text = f"{opening}\n> {escape(shorten(job.message.text, 300))}\n\n{answer_text(answer, phrases)}"
            await event.platform.show(event.elsewhere(place, "trial"), Reply(text, files=answer.attachments))
