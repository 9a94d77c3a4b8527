"""Makes a Discord channel show a reply, working from its Address alone."""

import hashlib
import io
import logging
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

import discord

from bot.core.messages import Address, Button, Place, Reply
from bot.core.platform import DeliveryError
from bot.core.splitting import split_markdown
from bot.discord.errors import (
    CALL_FAILED,
    FILES_REFUSED,
    REPLY_REFUSED,
    TOKEN_EXPIRED,
    UNKNOWN_MESSAGE,
    describe,
    undelivered,
)
from bot.discord.handle import Handle
from bot.discord.markdown import render
from rag import File

log = logging.getLogger(__name__)
T = TypeVar("T")

MESSAGE_LIMIT = 2000
MAX_BUTTONS = 25
MAX_FILES = 10
LABEL_LIMIT = 80


@dataclass(frozen=True)
class Part:
    number: int
    text: str
    buttons: tuple[Button, ...] = ()
    files: tuple[File, ...] = ()
    users: tuple[int, ...] = ()  # whom a send notifies; an edit never does
    roles: tuple[int, ...] = ()

    def allowed_mentions(self) -> discord.AllowedMentions:
        return discord.AllowedMentions(
            everyone=False,
            users=[discord.Object(user) for user in self.users] or False,
            roles=[discord.Object(role) for role in self.roles] or False,
            replied_user=False,
        )

    def uploads(self) -> list[discord.File]:
        """New ones for each request, which uses them up."""
        return [
            discord.File(io.BytesIO(file.text.encode(errors="replace")), file.name) for file in self.files[:MAX_FILES]
        ]

    def view(self) -> discord.ui.View:
        view = discord.ui.View(timeout=None)
        for button in self.buttons[:MAX_BUTTONS]:
            view.add_item(discord.ui.Button(label=shorten(button.label, LABEL_LIMIT), custom_id=button.action))
        view.stop()  # presses come through on_interaction, so discord.py need not keep the view
        return view


class Outlet(Protocol):
    async def send(self, part: Part) -> str: ...

    async def edit(self, message_id: str, part: Part) -> bool:
        """False if that message cannot hold the part any more."""

    async def delete(self, message_id: str) -> None: ...


async def deliver(client: discord.Client, address: Address, reply: Reply, shown: Sequence[str]) -> list[str]:
    parts = _parts(reply)
    try:
        if handle := Handle.unpack(address):
            if ids := await _answer_interaction(client, handle, parts, shown, reply.private or handle.private):
                return ids
            if reply.private or handle.private:
                raise DeliveryError("Discord no longer takes a private reply to that command.")
            shown = shown or ([handle.placeholder] if handle.placeholder else [])
        return await _reconcile(ChannelOutlet(client, address, after_expiry=handle is not None), parts, shown)
    except CALL_FAILED as error:
        raise undelivered(f"take a reply in {address.place.key}", error) from error


def _parts(reply: Reply) -> list[Part]:
    users, roles = _ids(reply.pings, "discord:"), _ids(reply.pings, "role:")
    mentions = " ".join([*(f"<@{user}>" for user in users), *(f"<@&{role}>" for role in roles)])
    whole = f"{mentions}\n{render(reply.text)}" if mentions else render(reply.text)
    texts = split_markdown(whole, MESSAGE_LIMIT) or ["…"]  # Discord refuses an empty message
    parts = [Part(number, text) for number, text in enumerate(texts, 1)]
    parts[0] = replace(parts[0], users=users, roles=roles)
    parts[-1] = replace(parts[-1], buttons=reply.buttons, files=reply.files)
    return parts


def _ids(keys: Sequence[str], prefix: str) -> tuple[int, ...]:
    ids = (key.removeprefix(prefix) for key in dict.fromkeys(keys) if key.startswith(prefix))
    return tuple(int(each) for each in ids if each.isdecimal())


async def _answer_interaction(
    client: discord.Client, handle: Handle, parts: Sequence[Part], shown: Sequence[str], private: bool
) -> list[str] | None:
    """None if the interaction's token has expired."""
    if handle.expired:
        return None
    outlet = InteractionOutlet(handle.webhook(client), private)
    try:
        if shown or not handle.placeholder:
            return await _reconcile(outlet, parts, shown)
        if private == handle.private and not (parts[0].users or parts[0].roles):
            return await _reconcile(outlet, parts, [handle.placeholder])
        # A follow-up would take the place of "thinking...", as public as that and with no ping, so settle it first.
        await outlet.edit(handle.placeholder, Part(1, "…"))
        ids = await _reconcile(outlet, parts, [])
        await _discard(outlet, handle.placeholder)
        return ids
    except discord.HTTPException as error:
        if error.code in TOKEN_EXPIRED:
            return None
        raise


async def _reconcile(outlet: Outlet, parts: Sequence[Part], shown: Sequence[str]) -> list[str]:
    ids: list[str] = []
    for part, message_id in zip(parts, shown, strict=False):
        if not await _edit(outlet, message_id, part):
            break  # the rest are sent anew as well, to stay in order
        ids.append(message_id)
    try:
        for part in parts[len(ids) :]:
            ids.append(await _write(outlet.send, part))
    except discord.Forbidden:  # Better no reply than a draft that looks like one.
        await _discard(outlet, *(message_id for message_id in shown if message_id not in ids))
        raise
    await _discard(outlet, *(message_id for message_id in shown if message_id not in ids))
    return ids


async def _edit(outlet: Outlet, message_id: str, part: Part) -> bool:
    try:
        return await _write(partial(outlet.edit, message_id), part)
    except discord.Forbidden:
        return False


async def _write(method: Callable[[Part], Awaitable[T]], part: Part) -> T:
    """Better the text without its files than nothing."""
    try:
        return await method(part)
    except discord.HTTPException as error:
        if not part.files or error.status not in FILES_REFUSED:
            raise
        log.warning("Discord: leaving out a reply's files. Check the Attach Files permission: %s", describe(error))
        return await method(replace(part, files=()))


async def _discard(outlet: Outlet, *message_ids: str) -> None:
    """A failure here is not a failure to deliver."""
    for message_id in message_ids:
        try:
            with suppress(discord.NotFound):
                await outlet.delete(message_id)
        except CALL_FAILED as error:
            log.warning("Discord: could not delete an outdated message: %s", describe(error))


class InteractionOutlet:
    def __init__(self, webhook: discord.Webhook, private: bool) -> None:
        self._webhook = webhook
        self._private = private

    async def send(self, part: Part) -> str:
        message = await self._webhook.send(
            part.text,
            view=part.view(),
            files=part.uploads(),
            allowed_mentions=part.allowed_mentions(),
            ephemeral=self._private,
            suppress_embeds=True,
            wait=True,
        )
        return str(message.id)

    async def edit(self, message_id: str, part: Part) -> bool:
        try:
            await self._webhook.edit_message(
                int(message_id), content=part.text, view=part.view(), attachments=part.uploads()
            )
        except discord.NotFound as error:
            if error.code != UNKNOWN_MESSAGE:
                raise
            return False
        return True

    async def delete(self, message_id: str) -> None:
        await self._webhook.delete_message(int(message_id))


class ChannelOutlet:
    def __init__(self, client: discord.Client, address: Address, after_expiry: bool) -> None:
        self._channel = channel_at(client, address.place)
        self._address = address
        self._after_expiry = after_expiry

    async def send(self, part: Part) -> str:
        name = f"{self._address.place.key}:{self._address.key}:{part.number}"
        nonce = hashlib.sha256(name.encode()).hexdigest()[:25]
        reply_to = self._address.reply_to if part.number == 1 else None
        message = await self._post(part, nonce, reply_to)
        same_files = [file.size for file in message.attachments] == [len(file.fp.read()) for file in part.uploads()]
        is_earlier_attempt = message.content.strip() != part.text.strip() or not same_files  # which the nonce matched
        if is_earlier_attempt and not await _edit(self, str(message.id), part):
            await _discard(self, str(message.id))
            message = await self._post(part, secrets.token_hex(12), reply_to)
        return str(message.id)

    async def _post(self, part: Part, nonce: str, reply_to: str | None) -> discord.Message:
        try:
            return await self._post_once(part, nonce, reply_to)
        except discord.HTTPException as error:
            if error.code == REPLY_REFUSED and reply_to:
                return await self._post(part, nonce, None)
            if error.code == UNKNOWN_MESSAGE:  # the nonce names a message that has since been deleted
                return await self._post_once(part, secrets.token_hex(12), reply_to)
            raise

    async def _post_once(self, part: Part, nonce: str, reply_to: str | None) -> discord.Message:
        send = partial(
            self._channel.send,
            part.text,
            view=part.view(),
            files=part.uploads(),
            allowed_mentions=part.allowed_mentions(),
            nonce=nonce,
            suppress_embeds=True,
        )
        if reply_to is None:
            return await send()
        question = self._channel.get_partial_message(int(reply_to))
        return await send(reference=question.to_reference(fail_if_not_exists=False))

    async def edit(self, message_id: str, part: Part) -> bool:
        try:
            message = await self._channel.get_partial_message(int(message_id)).edit(
                content=part.text, view=part.view(), attachments=part.uploads()
            )
        except discord.HTTPException as error:
            if error.code == UNKNOWN_MESSAGE:
                return False
            raise
        # An expired command's response has long scrolled away, so a new message takes over from it.
        return not (self._after_expiry and message.webhook_id)

    async def delete(self, message_id: str) -> None:
        await self._channel.get_partial_message(int(message_id)).delete()


def channel_at(client: discord.Client, place: Place) -> discord.PartialMessageable:
    guild_id = int(place.community) if place.community else None
    return client.get_partial_messageable(int(place.thread or place.channel), guild_id=guild_id)


def link_to(place: Place, message_id: str) -> str:
    # A thread has the id of the message that it starts from, and a link to the thread shows that message on top.
    path = place.thread if message_id == place.thread else f"{place.thread or place.channel}/{message_id}"
    return f"https://discord.com/channels/{place.community or '@me'}/{path}"


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` UTF-16 units."""
    line = " ".join(text.split())
    units = line.encode("utf-16-le", "replace")
    return line if len(units) <= 2 * limit else units[: 2 * (limit - 1)].decode("utf-16-le", "ignore").rstrip() + "…"
