"""Makes a Discord channel show a reply, working from its Address alone."""

import hashlib
import io
import logging
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import discord

from bot.core.messages import Address, Button, Place, Reply
from bot.core.platform import DeliveryError
from bot.core.reconcile import reconcile
from bot.discord.calls import FILES_REFUSED, REPLY_REFUSED, TOKEN_EXPIRED, UNKNOWN_MESSAGE, describe, optional, required
from bot.discord.markdown import render
from bot.discord.tokens import InteractionToken
from bot.markup import utf16
from bot.markup.splitting import split_markdown
from rag import File

log = logging.getLogger(__name__)
T = TypeVar("T")

MESSAGE_LIMIT = 2000
MAX_BUTTONS = 25
MAX_FILES = 10
LABEL_LIMIT = 80


@dataclass(frozen=True)
class MessagePart:
    number: int
    text: str
    buttons: tuple[Button, ...] = ()
    files: tuple[File, ...] = ()
    users: tuple[int, ...] = ()  # whom a send notifies; an edit never does
    roles: tuple[int, ...] = ()

    def for_sending(self) -> dict[str, Any]:
        """The arguments of a channel's or a webhook's `send`."""
        users, roles = ([discord.Object(each) for each in ids] or False for ids in (self.users, self.roles))
        return {
            "content": self.text,
            "view": self.view(),
            "files": self.uploads(),
            "allowed_mentions": discord.AllowedMentions(everyone=False, users=users, roles=roles, replied_user=False),
            "suppress_embeds": True,
        }

    def uploads(self) -> list[discord.File]:
        """The files, opened anew for each request, which uses them up."""
        return [
            discord.File(io.BytesIO(file.text.encode(errors="replace")), file.name) for file in self.files[:MAX_FILES]
        ]

    def view(self) -> discord.ui.View:
        view = discord.ui.View(timeout=None)
        for button in self.buttons[:MAX_BUTTONS]:
            view.add_item(discord.ui.Button(label=utf16.one_line(button.label, LABEL_LIMIT), custom_id=button.action))
        view.stop()  # presses come through on_interaction, so discord.py need not keep the view
        return view


async def deliver(client: discord.Client, address: Address, reply: Reply, shown: Sequence[str]) -> list[str]:
    """Answers through the interaction if there is one, and in the channel otherwise or once that has expired."""
    parts, token = _parts(reply), InteractionToken.unpack(address)
    if token:
        private = reply.private or token.private
        if not token.is_expired:
            with suppress(_TokenExpiredError):
                return await InteractionOutlet(client, address, token, private).answer(parts, shown)
        if private:
            raise DeliveryError("Discord no longer takes a private reply to that command.")
        shown = shown or ([token.placeholder] if token.placeholder else [])
    return await reconcile(ChannelOutlet(client, address), parts, shown)


def _parts(reply: Reply) -> list[MessagePart]:
    users, roles = _ids(reply.pings, "discord:"), _ids(reply.pings, "role:")
    mentions = " ".join([*(f"<@{user}>" for user in users), *(f"<@&{role}>" for role in roles)])
    whole = f"{mentions}\n{render(reply.text)}" if mentions else render(reply.text)
    texts = split_markdown(whole, MESSAGE_LIMIT) or ["…"]  # Discord refuses an empty message
    parts = [MessagePart(number, text) for number, text in enumerate(texts, 1)]
    parts[0] = replace(parts[0], users=users, roles=roles)
    parts[-1] = replace(parts[-1], buttons=reply.buttons, files=reply.files)
    return parts


def _ids(keys: Sequence[str], prefix: str) -> tuple[int, ...]:
    ids = (key.removeprefix(prefix) for key in dict.fromkeys(keys) if key.startswith(prefix))
    return tuple(int(each) for each in ids if each.isdecimal())


class _TokenExpiredError(Exception):
    pass


class _Outlet(ABC):
    """What the two ways to write a message share: the handling of refusals."""

    def __init__(self, address: Address) -> None:
        self._address = address

    @abstractmethod
    async def _send(self, part: MessagePart) -> str: ...

    @abstractmethod
    async def _edit(self, message_id: int, part: MessagePart) -> bool: ...

    @abstractmethod
    async def _delete(self, message_id: int) -> None: ...

    async def send(self, part: MessagePart) -> str:
        with required(f"take a reply in {self._address.place.key}"):
            return await _write(self._send, part)

    async def edit(self, message_id: str, part: MessagePart) -> bool:
        with required(f"take a reply in {self._address.place.key}"):
            try:
                return await _write(partial(self._edit, int(message_id)), part)
            except discord.HTTPException as error:
                if error.status != 403 and error.code != UNKNOWN_MESSAGE:
                    raise
                return False

    async def discard(self, message_id: str) -> None:
        with optional("delete an outdated message"), suppress(discord.NotFound):
            await self._delete(int(message_id))


async def _write(method: Callable[[MessagePart], Awaitable[T]], part: MessagePart) -> T:
    """Sends or edits a part, and leaves out its files if Discord refuses them."""
    try:
        return await method(part)
    except discord.HTTPException as error:
        if error.code in TOKEN_EXPIRED:
            raise _TokenExpiredError from error
        if not part.files or error.status not in FILES_REFUSED:
            raise
        log.warning("Discord: leaving out a reply's files. Check the Attach Files permission: %s", describe(error))
        return await _write(method, replace(part, files=()))


class InteractionOutlet(_Outlet):
    def __init__(self, client: discord.Client, address: Address, token: InteractionToken, private: bool) -> None:
        super().__init__(address)
        self._webhook = token.webhook(client)
        self._token = token
        self._private = private

    async def answer(self, parts: Sequence[MessagePart], shown: Sequence[str]) -> list[str]:
        """Shows a reply, in place of "thinking..." if that is still there."""
        if shown or not (placeholder := self._token.placeholder):
            return await reconcile(self, parts, shown)
        if self._private == self._token.private and not (parts[0].users or parts[0].roles):
            return await reconcile(self, parts, [placeholder])
        # A follow-up would take the place of "thinking...", as public as that and with no ping, so settle it first.
        await self.edit(placeholder, MessagePart(1, "…"))
        ids = await reconcile(self, parts, [])
        await self.discard(placeholder)
        return ids

    async def _send(self, part: MessagePart) -> str:
        message = await self._webhook.send(**part.for_sending(), ephemeral=self._private, wait=True)
        return str(message.id)

    async def _edit(self, message_id: int, part: MessagePart) -> bool:
        await self._webhook.edit_message(message_id, content=part.text, view=part.view(), attachments=part.uploads())
        return True

    async def _delete(self, message_id: int) -> None:
        await self._webhook.delete_message(message_id)


class ChannelOutlet(_Outlet):
    def __init__(self, client: discord.Client, address: Address) -> None:
        super().__init__(address)
        self._channel = channel_at(client, address.place)

    async def _send(self, part: MessagePart) -> str:
        name = f"{self._address.place.key}:{self._address.key}:{part.number}"
        nonce = hashlib.sha256(name.encode()).hexdigest()[:25]
        reply_to = self._address.reply_to if part.number == 1 else None
        message = await self._post(part, nonce, reply_to)
        same_files = [file.size for file in message.attachments] == [len(file.fp.read()) for file in part.uploads()]
        is_earlier_attempt = message.content.strip() != part.text.strip() or not same_files  # which the nonce matched
        if is_earlier_attempt and not await self.edit(str(message.id), part):
            await self.discard(str(message.id))
            message = await self._post(part, secrets.token_hex(12), reply_to)
        return str(message.id)

    async def _post(self, part: MessagePart, nonce: str, reply_to: str | None) -> discord.Message:
        try:
            return await self._post_once(part, nonce, reply_to)
        except discord.HTTPException as error:
            if error.code == REPLY_REFUSED and reply_to:
                return await self._post(part, nonce, None)
            if error.code == UNKNOWN_MESSAGE:  # the nonce names a message that has since been deleted
                return await self._post_once(part, secrets.token_hex(12), reply_to)
            raise

    async def _post_once(self, part: MessagePart, nonce: str, reply_to: str | None) -> discord.Message:
        arguments = part.for_sending()
        if reply_to:
            question = self._channel.get_partial_message(int(reply_to))
            arguments["reference"] = question.to_reference(fail_if_not_exists=False)
        return await self._channel.send(**arguments, nonce=nonce)

    async def _edit(self, message_id: int, part: MessagePart) -> bool:
        earlier = self._channel.get_partial_message(message_id)
        message = await earlier.edit(content=part.text, view=part.view(), attachments=part.uploads())
        # An expired command's response has long scrolled away, so a new message takes over from it.
        return not (self._address.token and message.webhook_id)

    async def _delete(self, message_id: int) -> None:
        await self._channel.get_partial_message(message_id).delete()


def channel_at(client: discord.Client, place: Place) -> discord.PartialMessageable:
    guild_id = int(place.community) if place.community else None
    return client.get_partial_messageable(int(place.thread or place.channel), guild_id=guild_id)


def link_to(place: Place, message_id: str) -> str:
    # A thread has the id of the message that it starts from, and a link to the thread shows that message on top.
    path = place.thread if message_id == place.thread else f"{place.thread or place.channel}/{message_id}"
    return f"https://discord.com/channels/{place.community or '@me'}/{path}"
