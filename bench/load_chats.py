"""People on the two loopback platforms, behind one interface, and what the bot writes back to each."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any

from bench.load_model import OPENING
from tests.fakes.discord_server import DiscordServer, User
from tests.fakes.telegram_server import TelegramServer


@dataclass(frozen=True)
class Person:
    user: Any
    channel: Any


@dataclass
class Exchange:
    """One thing said, and the bot's messages about it."""

    person: Person
    until: str = ""  # what the last reply holds, where progress is shown first
    start: float = field(default_factory=time.monotonic)
    end: float = 0
    replies: dict[object, Any] = field(default_factory=dict)
    text: str = ""
    is_misplaced: bool = False
    done: asyncio.Event = field(default_factory=asyncio.Event)

    def hear(self, text: str) -> None:
        self.text = text
        is_draft = text.startswith(OPENING) and "Sources" not in text
        if not is_draft and self.until in text and not self.end:
            self.end = time.monotonic()
            self.done.set()

    @property
    def milliseconds(self) -> float:
        return (self.end - self.start) * 1000


class DiscordChats:
    name = "discord"

    def __init__(self) -> None:
        self.server = DiscordServer()
        self.strays: list[str] = []
        self._exchanges: dict[str, Exchange] = {}  # by message or interaction
        self._write, self.server._write = self.server._write, self._hear
        self._guilds = [self.server.add_guild() for _ in range(10)]  # No members: the stand-in scans them all.
        self.operator = self.person(self.channel())

    @property
    def operator_key(self) -> str:
        return str(self.operator.user.key)

    def channel(self) -> Any:
        return self.server.add_channel(guild=self._guilds[len(self.server.channels) % len(self._guilds)])

    def person(self, channel: Any) -> Person:
        return Person(User("someone"), channel)

    async def say(self, person: Person, text: str, after: Exchange | None = None) -> Exchange:
        exchange, channel = Exchange(person), person.channel
        if after:
            channel = next(iter(after.replies.values())).channel
            self._exchanges[channel.id] = exchange
        self._exchanges[(await self.server.mention(person.user, channel, text)).id] = exchange
        return exchange

    async def command(self, name: str, until: str = "") -> Exchange:
        exchange = Exchange(self.operator, until)
        self._exchanges[(await self.server.command(self.operator.user, self.operator.channel, name)).id] = exchange
        return exchange

    async def vote(self, answered: Exchange) -> Exchange:
        exchange, message = Exchange(answered.person), next(iter(answered.replies.values()))
        self._exchanges[(await self.server.press(answered.person.user, message, message.buttons[0][0])).id] = exchange
        return exchange

    def _hear(self, message: Any, body: Any) -> Any:
        self._write(message, body)
        # A thread has the id of the message that it was opened on.
        if exchange := self._exchanges.get((message.interaction or message.reply_to or message.channel).id):
            exchange.replies[message.id] = message
            exchange.is_misplaced |= exchange.person.channel not in (message.channel, message.channel.parent)
            exchange.hear(message.content)
        else:
            self.strays.append(message.content)
        return message


class TelegramChats:
    name = "telegram"

    def __init__(self) -> None:
        self.server = TelegramServer()
        self.strays: list[str] = []
        self._exchanges: dict[object, Exchange] = {}  # by message, press or private chat
        self._write, self.server._write = self.server._write, self._hear
        self.server._api_answerCallbackQuery = self._hear_alert
        self.server._count_write = lambda chat: None  # Telegram's flood limit is not what is measured.
        self.operator = self.person(self.channel())

    @property
    def operator_key(self) -> str:
        return f"telegram:{self.operator.user['id']}"

    def channel(self) -> Any:
        return self.server.group()

    def person(self, channel: Any) -> Person:
        user = self.server.user("Someone")
        channel.members[user["id"]] = {"status": "member"}
        return Person(user, channel)

    async def say(self, person: Person, text: str, after: Exchange | None = None) -> Exchange:
        exchange, reply_to = Exchange(person), next(iter(after.replies)) if after else None
        message = self.server.say(person.channel, person.user, f"@docent_bot {text}", reply_to=reply_to)
        self._exchanges[message["message_id"]] = exchange
        return exchange

    async def command(self, name: str, until: str = "") -> Exchange:
        user = self.operator.user
        exchange = Exchange(Person(user, chat := self.server.private(user)), until)
        self._exchanges[self.server.say(chat, user, f"/{name}")["message_id"]] = self._exchanges[chat.id] = exchange
        return exchange

    async def vote(self, answered: Exchange) -> Exchange:
        exchange, sent = Exchange(answered.person), next(iter(answered.replies.values()))
        self._exchanges[self.server.press(sent, answered.person.user, sent.buttons[0]["callback_data"])] = exchange
        return exchange

    def _hear(self, sent: Any, content: Any) -> Any:
        message = self._write(sent, content)
        if exchange := self._exchanges.get(sent.reply_to or sent.chat.id):
            exchange.replies[sent.id] = sent
            exchange.is_misplaced |= sent.chat is not exchange.person.channel
            exchange.hear(sent.text)
        else:
            self.strays.append(sent.text)
        return message

    def _hear_alert(self, callback_query_id: str, text: str = "", **_: object) -> bool:
        self._exchanges[callback_query_id].hear(text)
        return True


Chats = DiscordChats | TelegramChats
