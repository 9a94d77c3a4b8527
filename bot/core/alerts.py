"""Tells the operators what they must know, in private."""

import logging
from collections.abc import Mapping

from bot.core.access import Access
from bot.core.messages import Reply
from bot.core.platform import DeliveryError, Platform

log = logging.getLogger(__name__)

_CAP_REACHED = (
    "Today's spend cap is reached, so Docent quotes passages until midnight UTC. "
    "To spend more, raise `llm.daily_dollars` or `llm.daily_tokens`, and restart."
)


async def announce_cap(access: Access, platforms: Mapping[str, Platform]) -> None:
    log.warning(_CAP_REACHED)
    for person in await access.operators():
        if platform := platforms.get(person.partition(":")[0]):
            try:
                await platform.tell(person, Reply(_CAP_REACHED))
            except DeliveryError as error:
                log.warning("Could not tell the operator %s: %s", person, error)
