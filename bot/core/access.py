"""Who is served, and what role they have."""

import asyncio
import logging
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from cachetools import TTLCache

from bot.core.messages import Incoming, Person, Place, Reply, Role
from bot.core.platform import DeliveryError, Platform
from bot.core.settings import AccessSettings
from bot.core.state.access import Grants, Staff
from bot.core.state.db.base import StateError

log = logging.getLogger(__name__)

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that look alike


class MembershipUnknownError(Exception):
    """The platform could not say whether someone is a member."""


@dataclass
class Access:
    grants: Grants
    staff: Staff
    settings: AccessSettings
    platforms: Mapping[str, Platform]
    _members: TTLCache[tuple[str, str], bool] = field(init=False, default_factory=lambda: TTLCache(10_000, ttl=60))

    async def operators(self) -> set[str]:
        return {*self.settings.operators, *await self.grants.operators()}

    async def is_operator(self, person: Person) -> bool:
        return not person.is_anonymous and person.key in await self.operators()

    async def role(self, person: Person, place: Place, *, staff_anywhere: bool = False) -> Role:
        """Their highest role in that place. With `staff_anywhere`, a private chat counts staff of any community."""
        if await self.is_operator(person):
            return Role.OPERATOR
        if place.community_key:
            keys = {person.key, *(f"role:{role}" for role in person.roles)}
            is_staff = not keys.isdisjoint(await self.staff.members(place.community_key))
        else:
            is_staff = staff_anywhere and bool(await self.staff.communities(person.key))
        return Role.STAFF if is_staff and not person.is_anonymous else Role.MEMBER

    async def overseen(self, message: Incoming) -> list[str] | None:
        """The communities whose questions a staff member may see from there. None, for an operator, is all."""
        if await self.is_operator(message.sender):
            return None
        community = message.place.community_key
        return [community] if community else await self.staff.communities(message.sender.key)

    async def tell_operators(self, text: str) -> None:
        for person in await self.operators():
            if platform := self.platforms.get(person.partition(":")[0]):
                try:
                    await platform.tell(person, Reply(text))
                except DeliveryError as error:
                    log.warning("Could not tell the operator %s: %s", person, error)

    async def serves(self, platform: Platform, message: Incoming) -> bool:
        """Whether the bot answers this sender in this place. Raises MembershipUnknownError."""
        community = message.place.community_key
        if self.settings.public or (community and await self.grants.is_enabled(community)):
            return True
        if await self.is_operator(message.sender):
            return True
        return community is None and await self._is_member(platform, message.sender)

    async def offer_setup(self) -> None:
        """Logs a one-time code while any platform has no operator."""
        try:
            if set(self.platforms) <= {person.partition(":")[0] for person in await self.operators()}:
                await self.grants.drop_setup_code()
                return
            code = await self.grants.setup_code("".join(secrets.choice(_CODE_LETTERS) for _ in range(10)))
        except StateError as error:  # Questions can be answered without it.
            log.error("Could not update the setup code: %s", error)
            return
        log.info("To become an operator, send the bot /setup %s in the server or chat that it should serve.", code)

    async def redeem(self, code: str, person: Person) -> bool:
        if person.is_anonymous or not await self.grants.redeem(code.strip().upper(), person.key):
            return False
        await self.offer_setup()
        return True

    async def _is_member(self, platform: Platform, person: Person) -> bool:
        """Whether they are in any enabled community. Only a yes is cached, so a newcomer is served."""
        communities = await self.grants.communities(platform.name)
        if any((community, person.key) in self._members for community in communities):
            return True
        lookups = (platform.is_member(key.partition(":")[2], person) for key in communities)
        answers = await asyncio.gather(*lookups, return_exceptions=True)
        if found := [key for key, answer in zip(communities, answers, strict=True) if answer is True]:
            self._members.update({(key, person.key): True for key in found})
        elif error := next((answer for answer in answers if isinstance(answer, BaseException)), None):
            raise MembershipUnknownError(error) if isinstance(error, DeliveryError) else error
        return bool(found)
