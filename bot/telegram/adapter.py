"""Telegram as a Platform: hands updates to the core, and does what the core asks."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from telegram import Chat, Update
from telegram.constants import ChatAction
from telegram.error import BadRequest, Forbidden, TelegramError

from bot.core.commands import GROUPS
from bot.core.indexing.chats import ChatSources
from bot.core.logs import trace
from bot.core.messages import Address, Attachment, Incoming, Person, Place, Reply
from bot.core.platform import DeliveryError, Receiver, TooLargeError
from bot.core.presence import Presence
from bot.core.tasks import Tasks, is_set_within
from bot.telegram import events
from bot.telegram.client import MigratedError, make_bot, optional, required, retrying, says
from bot.telegram.delivery import ChatOutlet, deliver, topic_id
from bot.telegram.following import Follower, follow
from bot.telegram.menus import Menus
from bot.telegram.polling import Poller
from bot.telegram.presses import Presses
from bot.telegram.settings import TelegramSettings
from bot.telegram.topics import TopicNames
from bot.telegram.webhook import Webhook
from rag import telegram_link
from rag.text import escape

log = logging.getLogger(__name__)

TYPING_SECONDS = 4.5  # the indicator lasts 5
PRESS_SECONDS = 5.0  # how long a pressed button may spin while the core decides whether to show an alert


class TelegramPlatform:
    name = events.PLATFORM

    def __init__(
        self, token: str, settings: TelegramSettings, receiver: Receiver, chats: ChatSources | None = None
    ) -> None:
        self._chats = chats
        self._bot = make_bot(token, settings)
        self._updates = (
            Webhook(self._bot, self._dispatch, settings) if settings.webhook_url else Poller(self._bot, self._dispatch)
        )
        self._receiver = receiver
        self._presence = Presence(self, receiver)
        self.is_ready = False
        self._is_closed = False
        self._menus = Menus(self._bot)
        self._topics = TopicNames()
        self._tasks = Tasks()
        self._presses = Presses(self._bot)
        self._moved: set[str] = set()

    @property
    def is_listening(self) -> bool:
        return self.is_ready and self._updates.is_working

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
            await self._tasks.wait()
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
        self._tasks.start(self._keep_typing(address.place, done))
        try:
            yield
        finally:
            done.set()

    async def show(self, address: Address, reply: Reply, shown: Sequence[str] = ()) -> list[str]:
        if self._is_closed:
            raise DeliveryError("Telegram is not connected.", is_temporary=True)
        try:
            if address.token and await self._presses.alert(address.token, reply, reply.privacy_in(address.place)):
                return []
            return await deliver(self._bot, address, reply, shown)
        except MigratedError as error:
            await self._move(address.place.channel, error.new_id)
            place = replace(address.place, community=error.new_id, channel=error.new_id)
            return await self.show(replace(address, place=place, reply_to=None), reply, shown)

    async def delete(self, place: Place, message_ids: Sequence[str]) -> None:
        with required(f"delete a message in {place.key}"):
            for message_id in message_ids:
                await ChatOutlet(self._bot, place).delete(message_id)

    def link(self, place: Place, message_id: str) -> str | None:
        return telegram_link(int(place.channel), place.thread, message_id)

    def place_named(self, name: str, near: Place) -> Place | None:
        chat = re.fullmatch(r"(-\d+)(?::(\d+))?", name)
        return Place(self.name, chat[1], chat[1], chat[2]) if chat else None

    async def place_name(self, place: Place) -> str:
        if place.thread:
            return f"[{self._receiver.phrase('topic', number=self._topics.label(place))}]({self.link(place, '')})"
        with suppress(TelegramError):
            chat = await self._bot.get_chat(place.channel, read_timeout=5)
            name = escape(f"“{chat.effective_name}”")
            return f"{name} › {self._receiver.phrase('general_topic')}" if chat.is_forum else name
        return f"`{place.key}`"

    async def member_name(self, key: str, near: Place) -> str | None:
        platform, _, user_id = key.partition(":")
        if platform == self.name:
            with suppress(TelegramError):
                chat = near.community or user_id
                return (await self._bot.get_chat_member(chat, int(user_id), read_timeout=5)).user.full_name
        return None

    async def is_open_to(self, thread: Place, readers: Place) -> bool:
        return thread.channel == readers.channel

    async def tag_as_solved(self, place: Place, is_solved: bool = True) -> None:
        """Telegram has no tags."""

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
        with required("hand over the file"):
            file = await retrying(partial(self._bot.get_file, attachment.handle))
            check(file.file_size or 0)  # Telegram may leave out either size
            if not file.file_path:
                raise DeliveryError("Telegram did not hand over the file.")
            data = await retrying(file.download_as_bytearray)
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
            with required(f"look up a member of {community}"):
                return await self._is_present(community, int(user_id))
        except MigratedError as error:
            await self._move(community, error.new_id)
            return await self.is_member(error.new_id, person)
        except DeliveryError as error:
            if error.is_temporary:
                raise
            return False

    async def _serve(self) -> None:
        await self._updates.open()
        self.is_ready = True
        if self._chats:
            self._chats.followers[self.name] = Follower(self._bot)
        await optional("register the command menu", self._menus.register(), logging.WARNING)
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
        """Whether the bot is in a group. None for one that has moved, which is then recorded."""
        try:
            with required(f"say whether the bot is in {group}"):
                return await self._is_present(group, self._bot.id)
        except MigratedError as error:
            await self._move(group, error.new_id)
            return None

    async def _is_present(self, group: str, user_id: int) -> bool:
        try:
            return events.is_present(await retrying(partial(self._bot.get_chat_member, group, user_id)))
        except (BadRequest, Forbidden) as error:
            if isinstance(error, BadRequest) and not says(error, "chat not found"):
                raise
            return False

    async def _dispatch(self, data: dict[str, Any]) -> asyncio.Event | None:
        try:
            return await self._start_on(Update.de_json(data, self._bot))
        except Exception as error:
            log.warning("Telegram: skipping update %d, which cannot be read.\n%s", data["update_id"], trace(error))
            return None

    async def _start_on(self, update: Update) -> asyncio.Event | None:
        safe = None
        if self._chats:
            try:  # before the update is confirmed, since it cannot be had again
                await follow(self._chats, update, self._bot.bot)
            except Exception as error:
                log.warning("Telegram: could not keep a message of a chat that is a source.\n%s", trace(error))
        if update.message:
            self._topics.note(update.message)
        if update.callback_query:
            press = update.callback_query
            self._tasks.start(self._handle_press(press.id, events.from_press(press), safe := asyncio.Event()))
        elif change := update.my_chat_member:
            if change.chat.type in (Chat.GROUP, Chat.SUPERGROUP):  # In a private chat, someone has blocked the bot.
                await self._presence.note(str(change.chat.id), events.is_present(change.new_chat_member))
        elif (message := update.message or update.edited_message) is None:
            return None
        elif move := events.migration(message):
            await self._move(*move)  # before the next update, which may come from the new id
        elif incoming := events.from_message(message, self._bot.bot):
            self._tasks.start(self._handle_message(incoming, safe := asyncio.Event()))
        return safe

    async def _handle_message(self, incoming: Incoming, safe: asyncio.Event) -> None:
        await self._receiver.receive(self, incoming, safe)
        # Questions are too many to spend a call on each asker.
        if incoming.command and not GROUPS[incoming.command].commands[0].asks:
            await optional("fit the command menu", self._fit_menu(incoming))

    async def _fit_menu(self, command: Incoming) -> None:
        await self._menus.fit(command, await self._receiver.role(self, command))

    async def _move(self, old: str, new: str) -> None:
        if old in self._moved:
            return
        try:
            await self._receiver.community_moved(self, old, new)
            self._moved.add(old)
        except Exception:
            log.exception("Telegram: could not record that group %s is now %s", old, new)

    async def _handle_press(self, press_id: str, incoming: Incoming | None, safe: asyncio.Event) -> None:
        async with self._presses.open(press_id):
            if incoming:
                handling = self._tasks.start(self._receiver.receive(self, incoming, safe))
                await asyncio.wait([handling], timeout=PRESS_SECONDS)
            safe.set()

    async def _keep_typing(self, place: Place, done: asyncio.Event) -> None:
        while not done.is_set():
            action = self._bot.send_chat_action(place.channel, ChatAction.TYPING, topic_id(place), read_timeout=5)
            await optional("show typing", action)
            await is_set_within(done, TYPING_SECONDS)
