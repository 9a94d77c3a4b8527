"""The buttons under an answer: votes, and asking for a human."""

from bot.core.answering import human_button
from bot.core.event import Event
from bot.core.messages import Reply
from bot.core.platform import DeliveryError
from bot.core.state.turns import StoredTurn
from rag import Outcome
from rag.text import escape, shorten


async def vote_up(event: Event, turn_id: str) -> None:
    if turn := await _pressed(event, turn_id):
        await event.docent.feedback.vote(turn.id, event.message.sender.key, helpful=True)
        if turn.outcome not in (Outcome.PARTIAL, Outcome.UNKNOWN):
            await event.docent.gaps.log.drop_unless_voted_down(turn.id)
        await event.notice("voted")


async def vote_down(event: Event, turn_id: str) -> None:
    if not (turn := await _pressed(event, turn_id)):
        return
    docent, voter = event.docent, event.message.sender.key
    if await docent.feedback.vote(turn.id, voter, helpful=False):
        await docent.gaps.note(turn)
        if voter == turn.person:
            await docent.evict(turn.answer)
            if buttons := await human_button(event, turn):
                await event.reply(docent.phrases("offer_human"), buttons)
                return
    await event.notice("voted")


async def ask_human(event: Event, turn_id: str) -> None:
    if not (turn := await _pressed(event, turn_id)):
        return
    feedback, conversation = event.docent.feedback, await _conversation(event, turn)
    if event.message.sender.key != turn.person:
        await event.notice("not_yours")
    elif await feedback.is_handed_off(conversation):
        await event.notice("already_handed_off")
    elif not await _may_call_staff(event, turn):
        await event.notice("no_human")
    elif await feedback.hand_off(conversation, turn):
        try:
            await _call_staff(event, turn)
        except DeliveryError:
            await feedback.take_back(conversation)
            await event.notice("no_human")
            raise
        await event.notice("handed_off")
    else:  # Pressed twice at once.
        await event.notice("already_handed_off")


async def _may_call_staff(event: Event, turn: StoredTurn) -> bool:
    support, place = event.docent.settings.support, f"handoff:{turn.community}"
    limits = {f"{place}:{turn.person}": support.handoffs_per_person, place: support.handoffs_per_place}
    return await event.docent.jobs.allowances.take(turn.id, limits, seconds=3600)


async def _call_staff(event: Event, turn: StoredTurn) -> None:
    docent, message, community = event.docent, event.message, turn.community or ""
    place = await docent.switches.staff_chat(community) or message.place
    link = event.platform.link(message.place, message.quoted.id) if message.quoted else None
    question = escape(shorten(turn.wording_for(docent.settings.access.collections(place)), 500))
    text = f"**{escape(message.sender.name)}** asks for a human:\n> {question}" + (
        f"\n\n[Open]({link})" if link else ""
    )
    operators = sorted(each for each in await docent.access.operators() if each.startswith(place.platform))
    reply = Reply(text, pings=tuple(await docent.staff.members(community) or operators))
    await docent.conversations.link(turn.id, place, await event.platform.show(event.elsewhere(place, "handoff"), reply))


async def _conversation(event: Event, turn: StoredTurn) -> str:
    """A thread, or a person's run of turns that follow from each other."""
    if event.message.place.is_one_conversation:
        return turn.place
    while turn.parent and turn.query != turn.question and (parent := await event.docent.turns.get(turn.parent)):
        turn = parent
    return turn.id


async def _pressed(event: Event, turn_id: str) -> StoredTurn | None:
    turn = await event.docent.turns.get(turn_id)
    place = event.message.place
    if turn and turn.community == place.community_key and (turn.community or turn.place == place.key):
        return turn
    await event.notice("expired")
    return None
