"""Who is served, and who is an operator."""

import asyncio
import logging
import secrets
from collections.abc import Sequence

from cachetools import TTLCache

from bot.core.messages import Incoming, Person, Place
from bot.core.platform import DeliveryError, Platform
from bot.core.settings import AccessSettings
from bot.core.state.database import StateError
from bot.core.state.grants import Grants
from bot.core.state.staff import Staff

log = logging.getLogger(__name__)

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that look alike


class MembershipUnknownError(Exception):
    """The platform could not say whether someone is a member."""


class Access:
    def __init__(self, grants: Grants, staff: Staff, settings: AccessSettings) -> None:
        self._grants = grants
        self._staff = staff
        self._settings = settings
        self._served_platforms: Sequence[str] = ()
        self._members: TTLCache[tuple[str, str], bool] = TTLCache(10_000, ttl=60)

    async def operators(self) -> set[str]:
        return {*self._settings.operators, *await self._grants.operators()}

    async def is_operator(self, person: Person) -> bool:
        return not person.is_anonymous and person.key in await self.operators()

    async def is_staff(self, person: Person, place: Place) -> bool:
        """Operators count as staff everywhere."""
        named = await self._staff.members(place.community_key) if place.community_key else []
        keys = {person.key, *(f"role:{role}" for role in person.roles)}
        return (not person.is_anonymous and not keys.isdisjoint(named)) or await self.is_operator(person)

    async def serves(self, platform: Platform, message: Incoming) -> bool:
        """Raises MembershipUnknownError."""
        community = message.place.community_key
        if self._settings.public or (community and await self._grants.is_enabled(community)):
            return True
        if await self.is_operator(message.sender):
            return True
        return community is None and await self._is_member(platform, message.sender)

    async def offer_setup(self, platforms: Sequence[str]) -> None:
        """Logs a one-time code while any of the platforms has no operator."""
        self._served_platforms = platforms
        try:
            if set(platforms) <= {person.partition(":")[0] for person in await self.operators()}:
                await self._grants.drop_setup_code()
                return
            code = await self._grants.setup_code("".join(secrets.choice(_CODE_LETTERS) for _ in range(10)))
        except StateError as error:  # Questions can be answered without it.
            log.error("Could not update the setup code: %s", error)
            return
        log.info("To become an operator, send the bot /setup %s in the server or chat that it should serve.", code)

    async def redeem(self, code: str, person: Person) -> bool:
        if person.is_anonymous or not await self._grants.redeem(code.strip().upper(), person.key):
            return False
        await self.offer_setup(self._served_platforms)
        return True

    async def _is_member(self, platform: Platform, person: Person) -> bool:
        """Of any enabled community. Only a yes is remembered, so someone who has just joined is served."""
        communities = await self._grants.communities(platform.name)
        if any((community, person.key) in self._members for community in communities):
            return True
        lookups = (platform.is_member(key.partition(":")[2], person) for key in communities)
        answers = await asyncio.gather(*lookups, return_exceptions=True)
        if found := [key for key, answer in zip(communities, answers, strict=True) if answer is True]:
            self._members.update({(key, person.key): True for key in found})
        elif error := next((answer for answer in answers if isinstance(answer, BaseException)), None):
            raise MembershipUnknownError(error) if isinstance(error, DeliveryError) else error
        return bool(found)
