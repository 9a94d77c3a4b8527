"""Saves what staff teach, tells them who will get it, and warns them when a wording loses its section."""

import logging
from dataclasses import dataclass, replace
from typing import Any

from bot.core.access import Access
from bot.core.event import Event, RefusedError
from bot.core.messages import Action, Address, Place, Reply, Role
from bot.core.platform import DeliveryError
from bot.core.settings import Settings
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.saved_answers import SavedAnswers, StoredAnswer
from bot.core.state.turns import StoredTurn
from bot.core.support.turn_links import one_line, plain_line
from rag import KnowledgeBase
from rag.text import escape, words

log = logging.getLogger(__name__)

_MOST_SAVED = 1000  # in one community


@dataclass
class Teaching:
    settings: Settings
    knowledge: KnowledgeBase
    access: Access
    place_settings: PlaceSettings
    saved_answers: SavedAnswers

    async def offer(self, event: Event, turn: StoredTurn) -> Reply:
        """An offer to save the event's message as the answer to a turn."""
        question = turn.wording_for(event.collections)
        offer = _for_asker(event, turn, taught(event, question, answer=event.message.text, live=0, turn=turn.id))
        await self.saved_answers.save(offer)
        text = event.phrases("offer_to_save", question=plain_line(question, 200))
        return Reply(text, (Action.SAVE.button(event.phrases("save"), offer.id),))

    async def answer_gap(self, event: Event, turn: StoredTurn, question: str, answer: str) -> None:
        """Saves an answer for the place where a turn was asked."""
        await self.require_staff(event, turn.community or "")
        if not (turn.community and words(question) and answer.strip()):
            raise RefusedError("teach_usage")
        await self.make_live(event, _for_asker(event, turn, taught(event, question, answer=answer.strip())))

    async def make_live(self, event: Event, saved: StoredAnswer) -> None:
        """Saves it, says who will get it, and offers the other choice."""
        others = await self.saved_answers.readable(saved.community, self.settings.collections)
        if sum(other.id != saved.id for other in others) >= _MOST_SAVED:
            raise RefusedError("saved_full", limit=_MOST_SAVED)
        await self.saved_answers.save(replace(saved, live=1, turn=None))
        phrases, limit = event.phrases, await self.limit(event, saved)
        text = phrases("saved_for_some", id=saved.id, places=limit) if limit else phrases("saved", id=saved.id)
        choices = ["everyone"] if limit else ["here"] * (saved.community == event.community)
        buttons = tuple(Action.SHARE.button(phrases(f"share_{each}"), saved.id, each) for each in choices)
        # A private reply to a button may be a mere alert, which cannot carry the button that they need.
        press = event.message
        is_alert = press.button and event.platform.private_address(press) != press.address
        await event.reply(text, buttons, private=not (limit and is_alert))

    async def limit(self, event: Event, saved: StoredAnswer) -> str:
        """The places that alone get a saved answer, in words. Empty if ordinary members get it."""
        if saved.place:
            return await event.platform.place_name(Place.from_key(saved.place, saved.community))
        common = self.settings.access.collections(Place.from_key(saved.community, saved.community))
        restricted = escape(", ".join(sorted(set(saved.collections.split()) - common)))
        return restricted and event.phrases("places_that_read", collections=restricted)

    async def require_staff(self, event: Event, community: str) -> None:
        """The sender may be writing from elsewhere: a staff group, or a private chat."""
        place = Place.from_key(community, community) if community else event.place
        if await self.access.role(event.sender, place) < Role.STAFF:
            raise RefusedError("staff_only")

    async def check_wordings(self) -> None:
        """Reports, once, each wording whose section has left the documents."""
        wordings = await self.saved_answers.wordings()
        if not wordings or not await self.knowledge.has_documents():
            return
        for each in wordings:
            readable = each.collections.split() or self.settings.collections
            is_lost = not await self.knowledge.has_section(each.path or "", each.heading or "", readable)
            if is_lost != bool(each.is_lost) and await self.saved_answers.set_lost(each.id, is_lost) and is_lost:
                await self._report_lost(each)

    async def _report_lost(self, lost: StoredAnswer) -> None:
        """To the staff chat if it may read the section, else to whoever taught it, else to the operators."""
        section = plain_line(lost.heading or "", 150)
        text = self.knowledge.phrases(
            "wording_lost", wording=plain_line(lost.question, 150), section=section, id=lost.id
        )
        chat = await self.place_settings.staff_chat(lost.community)
        if platform := self.access.platforms.get(lost.community.partition(":")[0]):
            try:
                if chat and self.settings.access.collections(chat) >= set(lost.collections.split()):
                    await platform.show(Address(chat, f"lost:{lost.id}"), Reply(text))
                    return
                if lost.author:
                    await platform.tell(lost.author, Reply(text))
                    return
            except DeliveryError as error:
                log.warning("Could not report the lost wording %s: %s", lost.id, error)
        await self.access.tell_operators(text)


def taught(event: Event, question: str, **details: Any) -> StoredAnswer:
    """Text that is written in a place may hold what only that place reads, so it starts with the same readers."""
    return StoredAnswer(
        community=event.community,
        collections=" ".join(sorted(event.collections)),
        question=one_line(question, 400),
        author=event.sender.key,
        author_name=event.sender.name,
        **details,
    )


def _for_asker(event: Event, turn: StoredTurn, saved: StoredAnswer) -> StoredAnswer:
    """An answer to a member's question must reach the place that it came from, wherever it is written."""
    is_within = event.community and event.collections <= set(turn.collections.split())
    return replace(
        saved, community=turn.community or "", collections=saved.collections if is_within else turn.collections
    )
