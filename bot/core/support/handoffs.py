"""Calls the staff for a member, and carries messages between the two."""

import time
from dataclasses import dataclass, replace

from bot.core.access import Access
from bot.core.conversations import Conversations, message_key
from bot.core.event import Event, RefusedError
from bot.core.messages import Action, Address, Attention, Button, Incoming, Place, Reply, Role
from bot.core.platform import DeliveryError
from bot.core.settings import Settings
from bot.core.state.access import Staff
from bot.core.state.handoffs import HandoffLog
from bot.core.state.jobs import Job
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.rate_limits import RateLimits
from bot.core.state.turns import HANDOFF, Route, StoredTurn, Turns
from bot.core.support.teaching import Teaching
from bot.core.support.turn_links import TurnLinks, plain_line
from rag import Answer, Intent, KnowledgeBase, Outcome, Phrases
from rag.text import escape, words

_SHORTEST_ANSWER = 4  # words; "one moment" is no answer
_NAMED_PAGES = _QUOTED_TURNS = 3
_PASSED_A_MINUTE = 5  # messages of one member


@dataclass
class Handoffs:
    settings: Settings
    knowledge: KnowledgeBase
    access: Access
    staff: Staff
    place_settings: PlaceSettings
    rate_limits: RateLimits
    turns: Turns
    conversations: Conversations
    links: TurnLinks
    log: HandoffLog
    teaching: Teaching

    async def button(self, event: Event, turn: StoredTurn) -> tuple[Button, ...]:
        """The "Ask a human" button, unless there is nobody to call."""
        has_staff = await self.has_staff(turn.community)
        return (Action.ASK_HUMAN.button(event.phrases("ask_human"), turn.id),) if has_staff else ()

    async def askers_phrases(self, turn: StoredTurn) -> Phrases:
        """The fixed phrases, in the language that the turn was answered in."""
        turns = await self.conversations.up_to(turn.id, turn.where)
        return self.knowledge.phrases_after([each.as_turn() for each in turns])

    async def request(self, event: Event) -> None:
        """Calls the staff for someone who asks for a person in their own words."""
        if not await self.has_staff(event.community):
            raise RefusedError("no_staff" if event.community else "no_staff_in_private")
        own = [turn for turn in await self.conversations.history(event.message) if turn.person == event.sender.key]
        if own:
            turn = own[-1]
        elif await self._has_just_called(event):
            raise RefusedError("already_handed_off")
        else:
            turn = await self.conversations.record(Job(event.message), event.place, (), Answer(Outcome.UNKNOWN, ""))
            turn = await self.turns.mark_as_handoff(turn)
        await self.conversations.link(turn.id, event.place, [event.message.id])
        await self.call_staff(event, turn)

    async def call_staff(self, event: Event, turn: StoredTurn) -> None:
        """Calls them once for a conversation, until they have replied. Raises RefusedError."""
        support, key = self.settings.support, f"handoff:{turn.community}"
        limits = {f"{key}:{turn.person}": support.handoffs_per_person, key: support.handoffs_per_place}
        conversation = await self._conversation(event.place, turn)
        if await self.log.is_open(conversation, turn.id):
            raise RefusedError("already_handed_off")
        if not await self.rate_limits.take(turn.id, limits, seconds=3600):
            raise RefusedError("no_human")
        if not await self.log.open(conversation, turn.id):  # Pressed twice at once.
            raise RefusedError("already_handed_off")
        try:
            await self._notify(replace(event, phrases=self.knowledge.phrases), turn)
        except DeliveryError:
            await self.log.take_back(conversation)
            await event.notice("no_human")
            raise
        await self._keep_quiet(event.place, turn)
        await event.notice("handed_off")

    async def set_waiting(self, place: Place, turn: StoredTurn, is_waiting: bool) -> bool:
        """Puts the turn's conversation on the waiting list, or takes it off. False if it was never handed off."""
        if found := await self.log.find(turn.id, await self._conversation(place, turn)):
            await self.log.set_waiting(found, is_waiting)
        return bool(found)

    async def is_waiting_on(self, message: Incoming) -> bool:
        """Whether its sender is waiting for the staff, and it replies to nothing that they have asked since."""
        waiting = await self.log.waiting_turn(message.sender.key, message.place.key)
        quoted = await self.conversations.quoted_turn(message) if waiting else None
        return bool(waiting) and (not quoted or quoted.id == waiting)

    async def take_reply(self, event: Event) -> bool:
        """Notes a staff message in a handed-off conversation, and offers to save it. True if it is one."""
        message, place = event.message, event.place
        if message.attention is Attention.ADDRESSED and not message.quoted:  # A mention: it is meant for the bot.
            return False
        quoted, thread = await self.conversations.quoted_turn(message), place.key if place.is_one_conversation else ""
        found = await self.log.find(quoted.id if quoted else "", thread)
        if not found and (helped := message.quoted and message.quoted.sender):  # Any message of theirs will do.
            found = await self.log.waiting_turn(helped.key, place.key)
        turn = await self.turns.get(found) if found else None
        if not turn or turn.person == event.sender.key or turn.community != place.community_key:
            return False
        await self._note_staff_reply(event, place, turn)
        if save := await self._offer_to_save(event, turn):
            await event.platform.show(message.address, save)
        return True

    async def take_follow_up(self, event: Event) -> None:
        """Passes on what the asker writes in their thread, while the staff answer it from their own chat."""
        place = event.place
        if not place.is_one_conversation or event.message.is_edit or await self.staff.is_helping(place, ""):
            return
        found = await self.log.answered_from_elsewhere(place.key)
        if found and (turn := await self.turns.get(found)) and turn.person == event.sender.key:
            await self._pass_to_staff(event, turn)

    async def carry(self, event: Event) -> bool:
        """Carries out a reply to a hand-off notice, a passed-on message or a prompt. False if it is none of those.

        A staff chat may be another group, so the sender is judged by their role where the question was asked.
        """
        quoted = event.message.quoted
        if not quoted or (quoted.sender and not quoted.sender.is_bot):
            return False
        match await self.turns.route_of(message_key(event.place, quoted.id)):
            case Route.TO_MEMBER, turn:
                await self._pass_to_member(event, turn)
            case Route.TO_STAFF, turn if turn.person == event.sender.key:
                return await self._pass_to_staff(event, turn)
            case Route.TEACH, turn:
                await self.teaching.answer_gap(event, turn, turn.query, event.message.text)
            case _:
                return False
        return True

    async def _has_just_called(self, event: Event) -> bool:
        """Whether the sender still waits after a call with no question, which is in no history."""
        since = time.time() - self.settings.history.stale_minutes * 60
        last = await self.turns.of_person(event.sender.key, event.place.key, since, 1)
        return bool(last) and await self.log.is_open(last[0].id, "")

    async def _notify(self, event: Event, turn: StoredTurn) -> None:
        place, phrases = await self.place_settings.staff_chat(event.community) or event.place, event.phrases
        readable, is_elsewhere = self.settings.access.collections(place), place != turn.where
        own = [each for each in await self.conversations.up_to(turn.id, turn.where) if each.person == turn.person]
        # The last words may be a mere "still broken", so the staff get the turn that brought up the subject too.
        tried = next((each for each in own if each.query == turn.query), turn)
        said = [each.question for each in own if each is tried or each in own[-_QUOTED_TURNS:]] or [turn.question]
        lines = [phrases("handoff", name=escape(event.sender.name))]
        lines += [f"> {plain_line(each, 400)}" for each in dict.fromkeys([*said, event.message.text]) if each]
        how, link = phrases("handoff_how") if is_elsewhere else "", await self.links.markdown(event, turn)
        lines += ["", " ".join(filter(None, (self._what_was_tried(event, tried, readable), how, link)))]
        operators = sorted(each for each in await self.access.operators() if each.startswith(place.platform))
        reply = Reply("\n".join(lines).strip(), pings=tuple(await self.staff.members(event.community) or operators))
        await self._send(event, place, reply, turn, Route.TO_MEMBER if is_elsewhere else Route.NONE)

    @staticmethod
    def _what_was_tried(event: Event, turn: StoredTurn, readable: frozenset[str]) -> str:
        if turn.outcome == HANDOFF or not turn.is_readable_with(readable):
            return ""
        if turn.outcome == Outcome.UNKNOWN:
            return event.phrases("tried_nothing")
        if pages := ", ".join(f"`{path.replace('`', '')}`" for path in turn.pages[:_NAMED_PAGES]):
            return event.phrases("tried_unsure" if turn.outcome == Outcome.PARTIAL else "tried_pages", pages=pages)
        return event.phrases("tried_answer", answer=plain_line(turn.answer.replace("*", ""), 200))

    async def _pass_to_member(self, event: Event, turn: StoredTurn) -> None:
        phrases, message = event.phrases, event.message
        if await self.access.role(event.sender, turn.where) < Role.STAFF:
            raise RefusedError("staff_only")
        if not message.text.strip():
            raise RefusedError("pass_text_only")
        theirs = await self.askers_phrases(turn)
        text = f"{theirs('from_staff', name=escape(event.sender.name))}\n{message.text}"
        reply = Reply(text, (Action.MARK_SOLVED.button(theirs("solved_button"), turn.id),), pings=(turn.person,))
        try:
            await self._send(event, turn.where, reply, turn, Route.TO_STAFF, await self.links.message(turn))
        except DeliveryError:
            await event.say("not_passed_on")
            raise
        await self._note_staff_reply(event, turn.where, turn)
        done = phrases("passed_on") + (f" {phrases('pass_text_only')}" if message.attachments else "")
        save = await self._offer_to_save(event, turn) or Reply("")
        await event.reply(f"{done} {save.text}".strip(), save.buttons)

    async def _pass_to_staff(self, event: Event, turn: StoredTurn) -> bool:
        """False if the member says that it is solved. Neither that nor thanks need disturb the staff."""
        place, message = await self.place_settings.staff_chat(event.community), event.message
        intent = (await self.knowledge.intents(message.text)).best() if words(message.text) else None
        if intent is Intent.SOLVED:
            return False
        if self.knowledge.canned_reply(message.text, event.collections) or not (intent or message.attachments):
            return True
        link = event.platform.link(event.place, message.id)
        said = " ".join([message.text, *(f"({each.name})" for each in message.attachments)])
        lines = [event.phrases("member_replies", name=escape(event.sender.name)), f"> {plain_line(said, 1500)}"]
        text = "\n".join([*lines, "", f"[{event.phrases('open')}]({link})" if link else ""]).strip()
        if intent is not Intent.CHATTER:
            await self.log.set_waiting(turn.id, True)
        limit = {f"passed on {event.sender.key}": _PASSED_A_MINUTE}
        if place and place != event.place and self.rate_limits.take_here(message.id, limit):
            await self._send(event, place, Reply(text), turn, Route.TO_MEMBER)
        return True

    async def _send(
        self, event: Event, place: Place, reply: Reply, turn: StoredTurn, route: Route, reply_to: str | None = None
    ) -> None:
        address: Address = replace(event.elsewhere(place, "handoff"), reply_to=reply_to)
        shown = await event.platform.show(address, reply)
        await self.turns.link(turn.id, [message_key(place, each) for each in shown], route=route)

    async def _offer_to_save(self, event: Event, turn: StoredTurn) -> Reply | None:
        text = event.message.text.strip()
        is_answer = len(words(text)) >= _SHORTEST_ANSWER and not text.endswith(("?", "？")) and turn.outcome != HANDOFF
        return await self.teaching.offer(event, turn) if is_answer and await self.log.count_offer(turn.id) else None

    async def _note_staff_reply(self, event: Event, place: Place, turn: StoredTurn) -> None:
        if len(words(event.message.text)) >= _SHORTEST_ANSWER:  # After "on it", they are still waiting.
            await self.log.set_waiting(turn.id, False)
        await self._keep_quiet(place, turn)

    async def _keep_quiet(self, place: Place, turn: StoredTurn) -> None:
        history, is_thread = self.settings.history, place.is_one_conversation
        seconds = history.thread_stale_days * 86400 if is_thread else history.stale_minutes * 60
        await self.staff.mark_active(place, turn.person, seconds)

    async def has_staff(self, community: str | None) -> bool:
        return bool(
            community and (await self.staff.members(community) or await self.place_settings.staff_chat(community))
        )

    async def _conversation(self, place: Place, turn: StoredTurn) -> str:
        """What names the turn's conversation: its thread, or the first of a run of follow-ups."""
        return turn.place if place.is_one_conversation else (await self.turns.first_of_run(turn)).id
