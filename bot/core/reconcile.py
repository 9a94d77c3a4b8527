"""Turns the messages that show a reply into those of its next version, on any platform."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from bot.core.platform import DeliveryError

Part = TypeVar("Part", contravariant=True)


class Outlet(Protocol[Part]):
    """Writes the parts of a reply to one chat."""

    async def send(self, part: Part) -> str | None:
        """The new message's id, or None if the reply goes without this part."""

    async def edit(self, message_id: str, part: Part) -> bool:
        """False if that message is gone, or cannot hold the part."""

    async def discard(self, message_id: str) -> None:
        """Deletes an outdated message if it can. A failure here is not a failure to deliver."""


async def reconcile(outlet: Outlet[Part], parts: Sequence[Part], shown: Sequence[str]) -> list[str]:
    """Edits the `shown` messages, sends more as needed, deletes those left over, and returns the reply's ids."""
    ids: list[str] = []
    is_sending = False

    async def discard_outdated() -> None:
        for message_id in shown:
            if message_id not in ids:
                await outlet.discard(message_id)

    try:
        for part, message_id in zip(parts, shown, strict=False):
            if not await outlet.edit(message_id, part):
                break  # the rest are sent anew as well, to stay in order
            ids.append(message_id)
        is_sending = True
        for part in parts[len(ids) :]:
            if sent := await outlet.send(part):
                ids.append(sent)
    except DeliveryError as error:
        if is_sending and not error.is_temporary:  # Better no reply than a draft that looks like one.
            await discard_outdated()
        error.shown = list(dict.fromkeys([*ids, *shown]))
        raise
    await discard_outdated()
    return ids
