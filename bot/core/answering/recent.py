"""What was said in the last few minutes. It is kept in memory alone."""

import asyncio
import time
from collections import deque

from cachetools import TTLCache

from bot.core.messages import Incoming, Place

_SECONDS = 300
_INVITED_SECONDS = 60
_PLACES, _MESSAGES = 2000, 8


class Recent:
    def __init__(self) -> None:
        self._unanswered: TTLCache[str, deque[tuple[float, Incoming]]] = TTLCache(_PLACES, _SECONDS)
        self._invited: TTLCache[tuple[str, str], asyncio.Event] = TTLCache(_PLACES, _INVITED_SECONDS)
        self.advised: TTLCache[str, bool] = TTLCache(_PLACES, _SECONDS)  # threads in which a member is helping

    def note(self, message: Incoming) -> None:
        """Keeps a message that someone may yet point the bot at."""
        said = self._unanswered.get(message.place.key, deque(maxlen=_MESSAGES))
        said.append((time.monotonic(), message))
        self._unanswered[message.place.key] = said

    def before(self, message: Incoming) -> list[Incoming]:
        """Those noted in its place, latest first."""
        said, oldest = self._unanswered.get(message.place.key, ()), time.monotonic() - _SECONDS
        return [each for moment, each in reversed(said) if moment > oldest and each.id != message.id]

    def drop(self, place: Place, message_id: str) -> None:
        if said := self._unanswered.get(place.key):
            self._unanswered[place.key] = deque((each for each in said if each[1].id != message_id), _MESSAGES)

    def invite(self, message: Incoming) -> asyncio.Event:
        """Takes its sender's next message there as meant for the bot. The event is set when that comes."""
        came = self._invited[message.speaker] = asyncio.Event()
        return came

    def take_invitation(self, message: Incoming) -> bool:
        if came := self._invited.pop(message.speaker, None):
            came.set()
        return bool(came) and not message.is_aside
