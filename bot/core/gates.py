"""What an event must pass before it is handled: repeats, floods, the sender's rights, and a pause."""

from collections.abc import Iterator
from itertools import count

from cachetools import TTLCache

from bot.core.commands import Who
from bot.core.event import Event
from bot.core.messages import Attention

_FLOOD = 5  # times the rate limit
_BUSY_SECONDS = 12  # of each minute's allowance of messages in a chat
_ASKING_BUTTONS = ("pick:", "faq:", "askfile:")


class Floodgate:
    def __init__(self) -> None:
        self._seen: TTLCache[tuple[str, str], bool] = TTLCache(5000, ttl=3600)
        self._recent: TTLCache[str, Iterator[int]] = TTLCache(5000, ttl=60)

    def is_repeat(self, event: Event) -> bool:
        key = event.message.place.channel_key, event.message.id
        seen, self._seen[key] = key in self._seen, True
        return seen

    async def is_flood(self, event: Event) -> bool:
        """Far past the rate limit, even saying "busy" would only help to flood the chat."""
        docent, message = event.docent, event.message
        if message.attention is Attention.OVERHEARD:
            return False
        sent = next(self._recent.setdefault(message.sender.key, count()))
        if sent < _FLOOD * docent.settings.limits.per_person or await docent.access.is_operator(message.sender):
            return False
        if message.address.token:  # The platform shows a slash command as waiting until it is answered.
            await event.notice("busy")
        return True


async def say_busy(event: Event) -> None:
    """To a crowd only a few times a minute, since each notice takes an answer's place in the chat's flood limit."""
    message, place = event.message, event.message.place
    if place.community and not (message.address.token or event.warning.is_owed):
        most = max(1, int(_BUSY_SECONDS / event.platform.edit_interval(place)))
        if not event.docent.jobs.allowances.take_here(message.id, {f"busy {place.channel_key}": most}):
            return
    await event.notice("busy")


async def may(event: Event, who: Who) -> bool:
    """Tells the sender if not."""
    docent, message = event.docent, event.message
    if who == "members" or await docent.access.is_operator(message.sender):
        return True
    in_private = message.place.community is None and message.command in ("gaps", "stats")
    if who == "staff" and (
        await docent.staff.communities(message.sender.key) if in_private else await event.is_staff()
    ):
        return True
    await event.notice(f"{who}_only")
    return False


async def is_paused(event: Event) -> bool:
    """Only questions are held back. A command or button needs a reply, so it is told why."""
    message = event.message
    asks = message.command == "ask" or (message.button or "").startswith(_ASKING_BUTTONS)
    if (not asks and (message.command or message.button)) or not await event.docent.switches.get(
        message.place, "paused"
    ):
        return False
    if asks:
        await event.notice("paused")
    return True
