"""What staff do with the bot's answers: pause, retract, see why, and read the gaps and figures."""

import time

from bot.core.event import Event
from bot.core.platform import DeliveryError
from bot.core.state.turns import StoredTurn
from bot.core.stats import Stats
from rag import DEFAULT_COLLECTION
from rag.text import escape, shorten

_STATS_DAYS = 30


async def pause(event: Event) -> None:
    await _set_paused(event, "yes", "Paused here. /resume brings me back.")


async def resume(event: Event) -> None:
    await _set_paused(event, "", "I am answering here again.")


async def _set_paused(event: Event, value: str, confirmation: str) -> None:
    place = event.message.place
    if place.community_key:
        await event.docent.switches.set(place.key, place.community_key, "paused", value)
    await event.reply(confirmation if place.community_key else "Send that in a server or group.")


async def retract(event: Event) -> None:
    if not (turn := await _quoted_answer(event)):
        return
    docent = event.docent
    await docent.evict(turn.answer)
    await docent.turns.retract(turn.id)
    await docent.gaps.note(turn)
    messages = [key.rpartition(":")[2] for key in await docent.turns.answer_messages(turn.id)]
    result = "Retracted."
    try:
        await event.platform.delete(event.message.place, messages)
    except DeliveryError:  # Telegram refuses after 48 hours.
        result = "It has left the cache, but I could not delete the message: please do that by hand."
    await event.reply(f"{result} To keep it from coming back, mend the docs or teach me the right answer.")


async def why(event: Event) -> None:
    if turn := await _quoted_answer(event):
        await event.confide(
            f"```\n{turn.why.replace('```', '')}```" if turn.why else event.docent.phrases("why_erased")
        )


async def _quoted_answer(event: Event) -> StoredTurn | None:
    turn = await event.docent.conversations.quoted_turn(event.message)
    if turn and turn.place == event.message.place.key:
        return turn
    await event.reply("Use that on one of my answers here: in reply to it, or from its menu.")
    return None


async def gaps(event: Event) -> None:
    communities = await _own_communities(event)
    readable = None if communities is None else event.collections | {DEFAULT_COLLECTION}
    found = await event.docent.gaps.top(communities, collections=readable, quote_private=communities is None)
    lines = [
        f"{rank}. {escape(shorten(gap.question, 150))} ({gap.people} {'person' if gap.people == 1 else 'people'})"
        for rank, gap in enumerate(found, 1)
    ]
    await event.confide("\n".join(["**What people ask that the docs lack**", *lines]) if lines else "No open gaps.")


async def stats(event: Event) -> None:
    figures = Stats.of(
        await event.docent.records.since(time.time() - _STATS_DAYS * 86400, await _own_communities(event))
    )
    total, rate = figures.questions or 1, figures.helpful_rate
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in figures.outcomes.most_common())
    lines = [
        f"**Last {_STATS_DAYS} days: {figures.questions} questions**",
        f"- Outcomes: {outcomes or 'none'}",
        f"- Helpful: {'no votes' if rate is None else f'{rate:.0%} of {figures.up + figures.down} votes'}",
        f"- From the FAQ: {figures.outcomes['faq'] / total:.0%}; from the cache: {figures.cached / total:.0%}",
        f"- Asked back: {figures.outcomes['clarify'] / total:.0%}",
        f"- Time: {figures.median_ms / 1000:.1f} s median, {figures.slow_ms / 1000:.1f} s for the slowest 5%",
        f"- Spend: ${figures.cost:.2f} in {figures.calls} model calls",
    ]
    await event.confide("\n".join(lines))


async def _own_communities(event: Event) -> list[str] | None:
    """Operators see every place."""
    docent, message = event.docent, event.message
    if await docent.access.is_operator(message.sender):
        return None
    return (
        [message.place.community_key]
        if message.place.community_key
        else await docent.staff.communities(message.sender.key)
    )
