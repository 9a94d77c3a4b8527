"""Telegram as a Platform: hands updates to the core, and does what the core asks."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from telegram import (
    BotCommandScopeAllChatAdministrators,
    BotCommandScopeAllPrivateChats,
    CallbackQuery,
    Chat,
    Update,
)
from telegram.constants import CallbackQueryLimit, ChatAction
from telegram.error import BadRequest, ChatMigrated, Forbidden, TelegramError

from bot.core.commands import GROUPS
from bot.core.logs import trace
from bot.core.messages import Address, Attachment, Incoming, Person, Place, Reply, Role
from bot.core.platform import DeliveryError, Receiver, TooLargeError
from bot.core.presence import Presence
from bot.core.settings import TelegramSettings
from bot.telegram import events
from bot.telegram.client import make_bot, optional, retrying, undelivered
from bot.telegram.delivery import deliver, remove, topic_id
from bot.telegram.formatted import shorten
from bot.telegram.polling import Poller
from bot.telegram.render import render
from bot.telegram.webhook import Webhook

log = logging.getLogger(__name__)

TYPING_SECONDS = 4.5  # the indicator lasts 5
PRESS_SECONDS = 5.0  # how long a pressed button may spin while the core decides whether to show an alert
SUPERGROUP_BASE = -(10**12)  # a supergroup's id is this, less the number in its links


class TelegramPlatform:
    name = events.PLATFORM

    def __init__(self, token: str, settings: TelegramSettings, receiver: Receiver) -> None:
        self._bot = make_bot(token, settings)
        self._updates = (
            Webhook(self._bot, self._dispatch, settings) if settings.webhook_url else Poller(self._bot, self._dispatch)
        )
        self._receiver = receiver
        self._presence = Presence(self, receiver)
        self.is_ready = False
        self._is_closed = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._open_presses: set[str] = set()
        self._moved: set[str] = set()

    @property
    def is_listening(self) -> bool:
        return self.is_ready and self._updates.connection.is_working

    async def run(self, stop: asyncio.Event) -> None:
        self._is_closed = False
        serving = asyncio.create_task(self._serve())
        stopping = asyncio.create_task(stop.wait())
        try:
            await asyncio.wait([serving, stopping], return_when=asyncio.FIRST_COMPLETED)
            while not serving.done():  # the HTTP client can swallow a cancellation while it connects
                serving.cancel()
                await asyncio.wait([serving], timeout=0.2)
            await self._updates.close()
            while self._tasks:
                await asyncio.wait(self._tasks)
        finally:
            self.is_ready, self._is_closed = False, True
            for task in (serving, stopping, *self._tasks):
                task.cancel()
            await self._bot.shutdown()
        if not serving.cancelled():
            serving.result()

    async def tell(self, person: str, reply: Reply) -> None:
        await self.show(Address(Place(self.name, None, person.partition(":")[2]), person), reply)

    async def open_conversation(self, question: Incoming) -> Address:
        return question.address

    @asynccontextmanager
    async def typing(self, address: Address) -> AsyncIterator[None]:
        done = asyncio.Event()
        self._spawn(self._keep_typing(address.place, done))
        try:
            yield
        finally:
            done.set()

    async def show(self, address: Address, reply: Reply, shown: Sequence[str] = ()) -> list[str]:
        if self._is_closed:
            raise DeliveryError("Telegram is not connected.", is_temporary=True)
        try:
            if reply.private and address.token and await self._alert(address.token, address.place, reply):
                return []
            return await deliver(self._bot, address, reply, shown)
        except ChatMigrated as error:
            new = str(error.new_chat_id)
            await self._move(address.place.channel, new)
            place = replace(address.place, community=new, channel=new)
            return await self.show(replace(address, place=place, reply_to=None), reply, shown)
        except TelegramError as error:
            raise undelivered(f"take a reply in {address.place.key}", error) from None

    async def delete(self, place: Place, message_ids: Sequence[str]) -> None:
        try:
            for message_id in message_ids:
                await remove(self._bot, place, message_id)
        except TelegramError as error:
            raise undelivered(f"delete a message in {place.key}", error) from None

    def link(self, place: Place, message_id: str) -> str | None:
        number = SUPERGROUP_BASE - int(place.channel)
        if number <= 0:  # messages in basic groups and private chats have no links
            return None
        return "/".join(filter(None, (f"https://t.me/c/{number}", place.thread, message_id)))

    def place_named(self, name: str, near: Place) -> Place | None:
        chat = re.fullmatch(r"(-\d+)(?::(\d+))?", name)
        return Place(self.name, chat[1], chat[1], chat[2]) if chat else None

    def private_address(self, command: Incoming) -> Address:
        if command.place.community is None:
            return command.address
        if command.sender.is_anonymous:  # its id is a group's or a channel's, where everyone would read the reply
            raise DeliveryError("Telegram has no private chat with an anonymous sender.")
        return Address(Place(self.name, None, command.sender.key.partition(":")[2]), command.address.key)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        def check(size: int) -> None:
            if size > limit:
                raise TooLargeError(limit)

        check(attachment.size)
        try:
            file = await retrying(partial(self._bot.get_file, attachment.handle))
            check(file.file_size or 0)  # Telegram may leave out either size
            if not file.file_path:
                raise DeliveryError("Telegram did not hand over the file.")
            data = await retrying(file.download_as_bytearray)
        except TelegramError as error:
            # Not chained: a file's address holds the token, and an error page may repeat it.
            raise undelivered("hand over the file", error) from None
        check(len(data))
        return bytes(data)

    def edit_interval(self, place: Place) -> float:
        # A chat takes about one message a second and a group 20 a minute; leave some for other replies.
        return 4.0 if place.community else 1.2

    async def is_member(self, community: str, person: Person) -> bool:
        platform, _, user_id = person.key.partition(":")
        if platform != self.name or person.is_anonymous:
            return False
        try:
            member = await retrying(partial(self._bot.get_chat_member, community, int(user_id)))
        except ChatMigrated as error:
            await self._move(community, str(error.new_chat_id))
            return await self.is_member(str(error.new_chat_id), person)
        except TelegramError as error:
            if (failure := undelivered(f"look up a member of {community}", error)).is_temporary:
                raise failure from None
            return False
        return events.is_present(member)

    async def _serve(self) -> None:
        await self._updates.open()
        self.is_ready = True
        await optional("register the command menu", self._register_menus(), logging.WARNING)
        if not self._bot.bot.can_read_all_group_messages:
            log.warning(
                "Telegram: privacy mode is on, so @mentions in groups won't arrive; /ask and replies will. "
                "To get them, make the bot a group admin. For groups that it joins later, you can instead "
                "send /setprivacy to @BotFather and choose Disable."
            )
        log.info("Telegram: connected as @%s", self._bot.username)
        checking = asyncio.create_task(self._presence.keep_checking(self._is_in))
        try:
            await self._updates.serve()
        finally:
            checking.cancel()

    async def _is_in(self, group: str) -> bool | None:
        try:
            return events.is_present(await retrying(partial(self._bot.get_chat_member, group, self._bot.id)))
        except ChatMigrated as error:
            await self._move(group, str(error.new_chat_id))
            return None
        except TelegramError as error:
            is_gone = isinstance(error, BadRequest) and "chat not found" in error.message.lower()
            if is_gone or isinstance(error, Forbidden):
                return False
            raise undelivered(f"say whether the bot is in {group}", error) from None

    async def _register_menus(self) -> None:
        """A menu only suggests: anyone can type any command, and the core checks who may use it."""
        everything = [(command.name, command.description) for command in GROUPS.values()]
        for_members = [(name, about) for name, about in everything if GROUPS[name].role is Role.MEMBER]
        await self._bot.set_my_commands(for_members, read_timeout=5)
        for scope in (BotCommandScopeAllChatAdministrators(), BotCommandScopeAllPrivateChats()):
            await self._bot.set_my_commands(everything, scope, read_timeout=5)

    async def _dispatch(self, data: dict[str, Any]) -> asyncio.Event | None:
        try:
            return await self._start_on(Update.de_json(data, self._bot))
        except Exception as error:
            log.warning("Telegram: skipping update %d, which cannot be read.\n%s", data["update_id"], trace(error))
            return None

    async def _start_on(self, update: Update) -> asyncio.Event | None:
        safe = None
        if update.callback_query:
            press = update.callback_query
            self._spawn(self._handle_press(press, events.from_press(press), safe := asyncio.Event()))
        elif change := update.my_chat_member:
            if change.chat.type in (Chat.GROUP, Chat.SUPERGROUP):  # In a private chat, someone has blocked the bot.
                await self._presence.note(str(change.chat.id), events.is_present(change.new_chat_member))
        elif update.message is None:
            return None
        elif move := events.migration(update.message):
            await self._move(*move)  # before the next update, which may come from the new id
        elif incoming := events.from_message(update.message, self._bot.bot):
            self._spawn(self._receiver.receive(self, incoming, safe := asyncio.Event()))
        return safe

    async def _move(self, old: str, new: str) -> None:
        if old in self._moved:
            return
        try:
            await self._receiver.community_moved(self, old, new)
            self._moved.add(old)
        except Exception:
            log.exception("Telegram: could not record that group %s is now %s", old, new)

    async def _handle_press(self, press: CallbackQuery, incoming: Incoming | None, safe: asyncio.Event) -> None:
        # A press can be answered only once, so the empty answer waits in case the core wants an alert.
        self._open_presses.add(press.id)
        if incoming:
            await asyncio.wait([self._spawn(self._receiver.receive(self, incoming, safe))], timeout=PRESS_SECONDS)
        safe.set()
        if press.id in self._open_presses:
            self._open_presses.remove(press.id)
            await optional("acknowledge a button", retrying(press.answer))

    async def _alert(self, press_id: str, place: Place, reply: Reply) -> bool:
        """Show a reply to the presser alone. False when an ordinary message would do that better."""
        text = render(reply.text).text
        alert = shorten(text, CallbackQueryLimit.ANSWER_CALLBACK_QUERY_TEXT_LENGTH)
        if place.community is None and (alert != text or reply.buttons):
            return False
        was_open = press_id in self._open_presses
        self._open_presses.discard(press_id)
        try:
            await retrying(partial(self._bot.answer_callback_query, press_id, alert, show_alert=True))
        except TelegramError:
            if was_open:
                await optional("acknowledge a button", self._bot.answer_callback_query(press_id))
            if place.community:
                raise
            return False
        return True

    async def _keep_typing(self, place: Place, done: asyncio.Event) -> None:
        while not done.is_set():
            action = self._bot.send_chat_action(place.channel, ChatAction.TYPING, topic_id(place), read_timeout=5)
            await optional("show typing", action)
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), TYPING_SECONDS)

    def _spawn(self, work: Coroutine[object, object, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
