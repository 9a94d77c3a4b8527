"""Decides whether a message is meant for the bot, from who wrote it, to whom, and what it means."""

import asyncio
import math
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from bot.core.access import Access
from bot.core.answering.bursts import Bursts
from bot.core.answering.intake import Intake
from bot.core.answering.recent import Recent
from bot.core.conversations import Conversations
from bot.core.event import Deferred, Event
from bot.core.messages import Attention, Incoming, Quoted, Role
from bot.core.settings import Settings
from bot.core.state.access import Staff
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.turns import Turns
from bot.core.support.handoffs import Handoffs
from bot.core.support.solutions import Solutions
from bot.core.tasks import is_set_within
from rag import Intent, Intents, KnowledgeBase, Outcome
from rag.text import words

_EDIT_SECONDS = 900  # A later edit tidies up, and asks for nothing.
_REMARK = 200  # characters. What is longer, and addressed to the bot, is a question.
_NUDGE = 4  # words
# The benefit of the doubt that a question gets over a remark.
_LIKELY, _ALL_BUT_SURE, _UNLIKELY = 0.25, 0.7, -0.5


class Standing(Enum):
    """What the writer is to the bot."""

    CALLER = auto()  # addresses it
    ASKER = auto()  # goes on with a conversation of their own with it
    BYSTANDER = auto()  # writes in someone else's
    MEMBER = auto()  # writes in a help channel


@dataclass
class Listener:
    settings: Settings
    knowledge: KnowledgeBase
    access: Access
    intake: Intake
    bursts: Bursts
    conversations: Conversations
    handoffs: Handoffs
    solutions: Solutions
    staff: Staff
    place_settings: PlaceSettings
    turns: Turns
    _recent: Recent = field(init=False, default_factory=Recent)

    async def hear(self, event: Event) -> Deferred | None:
        """Does what a message calls for, which is often nothing."""
        message = event.message
        if await self._is_idle_edit(message):
            event.warning.is_owed &= message.attention is Attention.ADDRESSED
            return None
        is_invited = not message.is_edit and self._recent.take_invitation(message)
        standing = await self._standing(event, is_invited)
        is_talking = standing in (Standing.CALLER, Standing.ASKER)
        if standing and not message.is_edit and await self.needs_safety_reply(event):
            return await self.intake.ask(event, unasked=not is_talking)
        if not (await self.place_settings.get(event.place, "paused") or await self._leave_to_staff(event, standing)):
            if self.bursts.awaits(message) or await self._goes_on(event):
                return await self.bursts.join(event, is_addressed=standing is Standing.CALLER)
            if is_talking:
                return await self._converse(event, standing is Standing.CALLER, is_invited)
            self._recent.note(message)
            if standing:
                return await self._overhear(event, standing)
        event.warning.is_owed &= standing is Standing.CALLER  # Else people are talking to each other.
        return None

    async def _standing(self, event: Event, is_invited: bool) -> Standing | None:
        """None where the bot does not listen."""
        message = event.message
        if message.attention is Attention.ADDRESSED:
            return Standing.CALLER
        if is_invited:
            return Standing.ASKER
        is_own = message.attention is Attention.OWN_THREAD
        if not is_own and await self.place_settings.get(event.place, "help") not in ("on", "trial"):
            return None
        if not event.place.is_one_conversation or message.opens_post:
            return Standing.MEMBER
        askers = {turn.person for turn in await self.turns.in_place(event.place.key, 0, 50) if turn.answer}
        if not askers:
            return Standing.ASKER if is_own else Standing.MEMBER
        return Standing.ASKER if event.sender.key in askers and not message.is_aside else Standing.BYSTANDER

    async def needs_safety_reply(self, event: Event) -> bool:
        """Whether it holds a trigger phrase of the FAQ. Staff who use one unasked are warning people."""
        message = event.message
        canned = self.knowledge.canned_reply((message.arguments or {}).get("question", message.text), event.collections)
        if not canned or canned.outcome is not Outcome.FAQ:
            return False
        return (message.attention is Attention.ADDRESSED and not message.quoted) or not await self._is_staff(event)

    async def _is_staff(self, event: Event) -> bool:
        return bool(event.community) and await self.access.role(event.sender, event.place) >= Role.STAFF

    async def _leave_to_staff(self, event: Event, standing: Standing | None) -> bool:
        """Notes staff's own help, and passes on what those whom they are helping write. False if it is neither."""
        is_addressed, is_edit = standing is Standing.CALLER, event.message.is_edit
        if await self._is_staff(event):
            if answers_a_handoff := not is_edit and await self.handoffs.take_reply(event):
                await event.warn()
            joins_in = standing and (answers_a_handoff or not is_addressed) and await self._note_staff(event)
            if answers_a_handoff or joins_in:
                return True
        if not standing or (is_addressed and not is_edit):
            return False
        if is_helped := await self.staff.is_helping(event.place, event.sender.key):
            await self._note_if_solved(event)
            await self.solutions.reopen_after_setback(event)
            await self.handoffs.take_follow_up(event)
        return is_helped

    async def _is_idle_edit(self, message: Incoming) -> bool:
        """Whether it is a late edit, or one of a reply about someone else's question, as staff's are."""
        if not message.is_edit or self.bursts.awaits(message):
            return False
        turn = await self.conversations.quoted_turn(message)
        return (message.edited_after or 0) > _EDIT_SECONDS or bool(turn and turn.person != message.sender.key)

    async def _note_staff(self, event: Event) -> bool:
        """Notes whom a staff message helps, so that the bot keeps out. False if its writer is the one who asks."""
        quoted, place, history = event.message.quoted, event.place, self.settings.history
        if place.is_one_conversation:
            turns = await self.turns.in_place(place.key, 0, 50)
            if event.message.opens_post or (turns and turns[0].person == event.sender.key):
                return False
            await self.staff.mark_active(place, "", history.thread_stale_days * 86400)
        elif quoted and quoted.sender and not quoted.sender.is_bot:
            await self.staff.mark_active(place, quoted.sender.key, history.stale_minutes * 60)
        return True

    async def _goes_on(self, event: Event) -> bool:
        """Whether it is the rest of a question that is already taken."""
        message = event.message
        if self.bursts.completes_secret(message):
            return True
        if not await self.bursts.may_continue(message) or await self.intake.small_talk(event, message):
            return False
        if not words(message.text):
            return bool(message.attachments)
        return (await self.knowledge.intents(message.text, message.mention_at)).best(_LIKELY) is Intent.QUESTION

    async def _converse(self, event: Event, is_caller: bool, is_invited: bool) -> Deferred | None:
        """A message from someone who is talking with the bot."""
        message = event.message
        small_talk = await self.intake.small_talk(event, message)
        intent = await self._intent(event, is_caller, small_talk.outcome if small_talk else None)
        if intent in (Intent.QUESTION, Intent.POINTER) and await self._is_nudge(message):
            await event.notice("already_handed_off")
            return None
        if intent is Intent.QUESTION:
            self._recent.advised.pop(event.place.key, None)
            return await self.bursts.start(event, was_announced=is_invited)
        if message.is_edit and not (intent is Intent.POINTER and is_caller):
            return None
        if intent is Intent.SOLVED and await self._mark_solved(event):
            return None
        if small_talk and (words(message.text) or (is_caller and not message.quoted)):  # A mere 👍 needs no reply.
            if small_talk.outcome is Outcome.GREETING:
                if message.quoted and await self.staff.is_helping(event.place, event.sender.key):
                    return None  # "Hello??" is for the staff.
                self._recent.invite(message)
            return await self.intake.ask(event)
        if message.is_unreadable and not words(message.text):
            await event.notice("no_media")
        elif intent is Intent.PERSON:
            await self.handoffs.request(event)
        elif intent is Intent.IDENTITY:
            await event.say("identity")
        elif intent is Intent.OPENING:
            return partial(self._prompt, event, self._recent.invite(message))
        elif intent is Intent.POINTER:
            return await self._follow_pointer(event, is_caller)
        return None

    async def _is_nudge(self, message: Incoming) -> bool:
        """Whether it is a few words for the staff, in reply to the bot, from someone who waits: "any update?"."""
        if not message.quoted or message.is_reply_to_person or message.mention_at is not None or message.attachments:
            return False
        if message.is_edit or len(words(message.text)) > _NUDGE or self.knowledge.opens_question(message.text):
            return False
        return await self.handoffs.is_waiting_on(message)

    async def _intent(self, event: Event, is_caller: bool, small_talk: Outcome | None) -> Intent:
        message = event.message
        if message.attachments or message.has_more or (is_caller and len(message.text) > _REMARK):
            return Intent.QUESTION
        if small_talk is Outcome.GREETING or (small_talk and len(words(message.text)) < 2):
            return Intent.CHATTER
        if not words(message.text):  # Nothing but a mention, or "^^". A face in reply to the bot is neither.
            points = not message.text or set(message.text) & set("^↑⬆☝👆?？")
            return Intent.POINTER if points and not message.is_unreadable else Intent.CHATTER
        intents = await self.knowledge.intents(message.text, message.mention_at)
        if intents.is_gossip:
            return Intent.CHATTER
        if small_talk:
            return Intent.SOLVED if intents.best() is Intent.SOLVED else Intent.CHATTER
        if is_caller and message.is_reply_to_person and intents.may_point:
            return Intent.POINTER
        if is_caller or not self._recent.advised.get(event.place.key):
            if self._may_ask_the_team(message, intents):
                return Intent.QUESTION
            return intent if (intent := intents.best()) is Intent.QUESTION else intents.best(await self._lean(message))
        return intents.best(_UNLIKELY)  # They may be answering the member who advised them.

    def _may_ask_the_team(self, message: Incoming, intents: Intents) -> bool:
        """Whether it is a question unless it is put to a member: "what are your prices?", "what is your version?"."""
        scores, text = intents.scores, message.text
        advice = scores[Intent.ADVICE]
        if advice < max(scores.values()) or advice > scores[Intent.QUESTION] + _ALL_BUT_SURE:
            return False
        return self.knowledge.opens_question(text) and self.knowledge.sounds_like_question(text)

    async def _lean(self, message: Incoming) -> float:
        """High for someone who troubles to call the bot, has nothing to remark on yet, or has been asked something."""
        history = await self.conversations.history(message)
        if self.knowledge.picks_option(message.text, [turn.as_turn() for turn in history]):
            return math.inf  # An option may read like any remark: "weekend".
        is_call = message.attention is Attention.ADDRESSED and not message.quoted
        if is_call and message.place.community:
            return _ALL_BUT_SURE
        if history[-1].outcome == Outcome.CLARIFY if history else is_call:
            return _ALL_BUT_SURE
        return _LIKELY if is_call else 0

    async def _prompt(self, event: Event, question_came: asyncio.Event) -> None:
        if not await is_set_within(question_came, self.settings.support.burst_seconds):
            await event.say("go_ahead")

    async def _follow_pointer(self, event: Event, is_caller: bool) -> Deferred | None:
        """Answers the message that this one replies to, else the question just above it."""
        message = event.message
        if is_caller and message.quoted and not (message.quoted.sender and message.quoted.sender.is_bot):
            if (quoted := event.adopt_quoted()) and quoted.sender and (quoted.text or quoted.attachments):
                return await self.intake.ask(event, message.asking(quoted))
            await event.notice("cannot_see")
        elif is_caller and not message.quoted and (above := await self._question_above(message)):
            self._recent.drop(message.place, above.id)
            return await self.intake.ask(event, message.asking(above))
        elif words(message.text) and await self.conversations.history(message):  # "What does this mean?"
            return await self.bursts.start(event)
        elif is_caller and not message.quoted:
            self._recent.invite(message)
            await event.notice("cannot_see" if message.text else "help")
        return None

    async def _question_above(self, message: Incoming) -> Quoted | None:
        """The sender's own comes first. A bare mention points at nobody else's."""
        before = self._recent.before(message)
        own = [each for each in before if each.sender.key == message.sender.key]
        for each in own + [each for each in before if message.text and each not in own]:
            if (turn := await self.conversations.turn_of(each)) and turn.answer:
                continue
            if each.attachments or (words(each.text) and await self._is_request(each)):
                return Quoted(each.id, each.text, each.sender, each.attachments)
        return None

    async def _overhear(self, event: Event, standing: Standing) -> Deferred | None:
        """A message that is not for the bot. It answers a new post, and any other question only if it is sure."""
        message = event.message
        if message.opens_post:
            return await self._on_new_post(event)
        if not words(message.text) or await self.intake.small_talk(event, message):
            await self._note_if_solved(event)
        elif standing is Standing.BYSTANDER:
            intent = (await self.knowledge.intents(message.text)).best(_UNLIKELY)
            if intent is Intent.QUESTION and self.knowledge.opens_question(message.text) and not message.is_aside:
                return await self.bursts.start(event, unasked=True)
            if intent is Intent.ADVICE:
                self._recent.advised[event.place.key] = True
            await self._note_if_solved(event)
        elif not message.is_reply_to_person and await self._is_request(message):
            return await self.bursts.start(event, unasked=True)
        elif not message.is_aside and await self._asks_for_staff(event):
            await self.handoffs.request(event)
        else:
            await self._note_if_solved(event)
        return None

    async def _on_new_post(self, event: Event) -> Deferred | None:
        """A member's post gets an answer, or the staff if it asks for them."""
        if await self.place_settings.get(event.place, "help") != "on" or await self._is_staff(event):
            return await self.bursts.start(event, unasked=True)
        if await self._asks_for_staff(event):
            await self.handoffs.request(event)
            return None
        return await self.bursts.start(event)

    async def _asks_for_staff(self, event: Event) -> bool:
        """Whether a member of a help channel wants a person, and there is one to call."""
        message = event.message
        if message.is_edit or (await self.knowledge.intents(message.text)).best() is not Intent.PERSON:
            return False
        is_on = await self.place_settings.get(event.place, "help") != "trial"
        return is_on and await self.handoffs.has_staff(event.community) and not await self._is_staff(event)

    async def _is_request(self, message: Incoming) -> bool:
        """Generous, since a search in vain costs little and says nothing."""
        intents = await self.knowledge.intents(message.text)
        if self._may_ask_the_team(message, intents) and not (message.is_aside or await self._may_advise(message)):
            return True
        return self._reads_as_request(message, intents)

    async def _may_advise(self, message: Incoming) -> bool:
        """Whether someone else has just asked something here, and has not been taken to a thread."""
        for each in self._recent.before(message):
            if each.sender.key == message.sender.key or not words(each.text):
                continue
            turn = await self.conversations.turn_of(each)
            is_here = not turn or turn.place == message.place.key
            if is_here and self._reads_as_request(each, await self.knowledge.intents(each.text)):
                return True
        return False

    def _reads_as_request(self, message: Incoming, intents: Intents) -> bool:
        if self.knowledge.sounds_like_question(message.text):
            return intents.best(_ALL_BUT_SURE) is Intent.QUESTION and intents.best() is not Intent.ADVICE
        return intents.best(_LIKELY) is Intent.QUESTION and not intents.is_rather_advice

    async def _note_if_solved(self, event: Event) -> None:
        """Closes the question of someone who tells other people that it is solved."""
        message = event.message
        if message.is_edit or not words(message.text):
            return
        is_asker = any(turn.person == event.sender.key for turn in await self.conversations.history(message))
        if is_asker and (await self.knowledge.intents(message.text)).best() is Intent.SOLVED:
            await self._mark_solved(event)

    async def _mark_solved(self, event: Event) -> bool:
        if is_marked := await self.solutions.mark(event):
            self._recent.advised.pop(event.place.key, None)  # That talk is over.
        return is_marked
