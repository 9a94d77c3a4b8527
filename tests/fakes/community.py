"""The whole bot in the test's process, behind both real adapters, with one way to play a community on either.

Each action waits until the bot has dealt with it, and returns what the bot newly showed, anywhere.
"""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import pytest

from bot.core.commands import COMMANDS
from bot.discord import connection, interactions
from bot.discord.adapter import DiscordPlatform
from bot.discord.settings import DiscordSettings
from bot.telegram import adapter
from bot.telegram.settings import TelegramSettings
from tests.fakes import discord_server, telegram_server
from tests.fakes.app import indexed
from tests.fakes.process import DOCS, PATIENCE, eventually

ROOMY = "[limits]\nper_person = 10000\nper_place = 10000\n"


@dataclass
class Seen:
    """A message of the bot's. `text` has each link's address in it."""

    where: object
    text: str
    buttons: list = field(default_factory=list)  # their labels
    is_private: bool = False
    raw: object = None

    def label(self, part):
        return next(label for label in self.buttons if part in label)


class Replies(list):
    """What one action brought. `cause` is the message or interaction itself."""

    cause = None

    @property
    def text(self):
        return "\n".join(each.text for each in self)

    def at(self, where):
        [found] = [each for each in self if each.where == where]
        return found


class Counted:
    """The dispatcher, with a count of the events that it has finished."""

    def __init__(self, dispatcher):
        self._dispatcher, self.finished = dispatcher, 0

    def __getattr__(self, name):
        return getattr(self._dispatcher, name)

    async def receive(self, *arguments):
        await self._dispatcher.receive(*arguments)
        self.finished += 1


class Community:
    """An enabled server or group with an `operator`, a `mod` who is staff, and the members `ann` and `ben`.

    Its places are `general`, `help` and `staff_room`: channels on Discord, and topics on Telegram.
    """

    def __init__(self, docent, server, core):
        self.docent, self.server, self.core = docent, server, core

    async def enable(self):
        await self.docent.db.run("INSERT INTO operators (person) VALUES (?)", self.key(self.operator))
        await self.docent.grants.enable(self.community)
        await self.docent.staff.add(self.community, self.key(self.mod))
        return self

    def restrict(self, where, *collections):
        self.docent.settings.access.places[self.place_key(where)] = frozenset(collections)

    async def act(self, action, is_over=lambda cause: False):
        """Awaits `action`, which must bring the core one event, and returns what came of it."""
        before, finished = {id(each.raw) for each in self.shown()}, self.core.finished
        cause = await action
        await eventually(lambda: self.core.finished > finished or is_over(cause))
        replies = Replies(each for each in self.shown() if id(each.raw) not in before)
        replies.cause = cause
        return replies


class DiscordCommunity(Community):
    name = "discord"

    async def open(self):
        server = self.server
        people = [discord_server.User(name) for name in ("Olga", "Mo", "Ann", "Ben")]
        self.operator, self.mod, self.ann, self.ben = people
        self.guild = server.add_guild(*people)
        self.community = f"discord:{self.guild.id}"
        self.general, self.help, self.staff_room = (
            server.add_channel(guild=self.guild, name=name) for name in ("general", "help", "staff-room")
        )
        self.forum = server.add_channel(discord_server.FORUM, self.guild, name="forum", tags=("Open", "✅ Solved"))
        self.closed_forum = server.add_channel(discord_server.FORUM, self.guild, name="vip", is_hidden=True)
        await server.add_bot(self.guild)
        return await self.enable()

    def key(self, person):
        return person.key

    def place_key(self, where):
        return f"discord:{where.id}"

    def shown(self):
        return [
            Seen(channel, each.content, [label for label, _ in each.buttons], each.private or not channel.guild, each)
            for channel in self.server.channels.values()
            for each in channel.messages
            if each.ours and each.content
        ]

    async def say(self, person, where, text, reply_to=None):
        """`reply_to` is a Seen, or the `cause` of an earlier action."""
        return await self.act(self.server.say(person, where, text, getattr(reply_to, "raw", reply_to)))

    async def mention(self, person, where, text):
        return await self.say(person, where, f"{self.server.bot.mention} {text}")

    async def post(self, person, title, text, forum=None, **details):
        thread = await self.server.add_thread(forum or self.forum, person, name=title, **details)
        return await self.act(self.server.open_post(thread, text))

    async def command(self, person, where, name, *values):
        return await self.act(self.server.command(person, where, name, *values))

    async def teach(self, person, where, question, answer):
        message = (await self.say(person, where, answer)).cause
        return await self._fill(person, self.server.menu(person, message, "Teach Docent"), question, answer)

    async def teach_gap(self, person, seen, label, answer):
        return await self._fill(person, self.server.press(person, seen.raw, label), None, answer)

    async def _fill(self, person, opening, question, answer):
        opened = (await self.act(opening, lambda interaction: interaction.modal)).cause
        return await self.act(self.server.submit(person, opened, question or opened.form["Question"], answer))

    async def press(self, person, seen, label):
        return await self.act(self.server.press(person, seen.raw, seen.label(label)))


class TelegramCommunity(Community):
    """A place is a chat and a topic, which is None for General."""

    name = "telegram"

    async def open(self):
        server = self.server
        people = [server.user(name) for name in ("Olga", "Mo", "Ann", "Ben")]
        self.operator, self.mod, self.ann, self.ben = people
        for person in people:
            server.private(person)
        self.group = server.group(*people, is_forum=True)
        self.community, self.general = f"telegram:{self.group.id}", (self.group.id, None)
        self.help, self.staff_room = ((self.group.id, server.open_topic(self.group, self.operator)) for _ in range(2))
        return await self.enable()

    def key(self, person):
        return f"telegram:{person['id']}"

    def place_key(self, where):
        return ":".join(str(part) for part in ("telegram", *where) if part)

    def shown(self):
        messages = [
            Seen(
                (chat.id, each.topic),
                " ".join([each.text, *(entity["url"] for entity in each.entities if "url" in entity)]),
                [button["text"] for button in each.buttons],
                chat.type == "private",
                each,
            )
            for chat in self.server.chats.values()
            for each in chat.sent
        ]
        alerts = [each for each in self.server.press_answers.values() if each.get("text")]
        return messages + [Seen(None, each["text"], [], True, each) for each in alerts]

    async def say(self, person, where, text, reply_to=None):
        async def send():
            parent = reply_to.raw.id if isinstance(reply_to, Seen) else reply_to and reply_to["message_id"]
            return self.server.say(self.server.chats[where[0]], person, text, topic=where[1], reply_to=parent)

        return await self.act(send())

    async def mention(self, person, where, text):
        return await self.say(person, where, f"@docent_bot {text}")

    async def command(self, person, where, name, *values):
        typed = (str(each["id"]) if isinstance(each, dict) else each for each in values)
        return await self.say(person, where, f"/{name} {(COMMANDS[name].separator or ' ').join(typed)}".strip())

    async def teach(self, person, where, question, answer):
        return await self.say(person, where, f"/teach {question}", (await self.say(person, where, answer)).cause)

    async def teach_gap(self, person, seen, label, answer):
        [prompt] = await self.press(person, seen, label)
        return await self.say(person, prompt.where, answer, prompt)

    async def press(self, person, seen, label):
        async def send():
            return self.server.press(seen.raw, person, seen.raw.action(seen.label(label)))

        return await self.act(send())


@asynccontextmanager
async def serving(folder, config="", docs=DOCS):
    """Yields a function that opens a fresh community on "discord" or "telegram". Share it within a module."""
    async with (
        indexed(folder, ROOMY + config, docs) as docent,
        discord_server.DiscordServer() as discord,
        telegram_server.TelegramServer() as telegram,
    ):
        core, stop, telegram.group_writes_per_minute = Counted(docent.dispatcher()), asyncio.Event(), 10_000
        to_discord = DiscordSettings(api_base=discord.api_base, gateway_url=discord.gateway_url)
        docent.attach(DiscordPlatform(discord_server.TOKEN, to_discord, core))
        docent.attach(adapter.TelegramPlatform(telegram_server.TOKEN, TelegramSettings(api_base=telegram.url), core))
        kinds = {"discord": (DiscordCommunity, discord), "telegram": (TelegramCommunity, telegram)}

        async def open_community(name):
            kind, server = kinds[name]
            return await kind(docent, server, core).open()

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(connection, "READY_SECONDS", 0.01)
            patch.setattr(adapter, "PRESS_SECONDS", PATIENCE)
            for deadline in ("SUGGEST_SECONDS", "FORM_SECONDS"):
                patch.setattr(interactions, deadline, PATIENCE)
            running = asyncio.gather(*(platform.run(stop) for platform in docent.platforms.values()))
            try:
                await eventually(lambda: discord.commands and telegram.called("getUpdates"))
                yield open_community
            finally:
                stop.set()
                await asyncio.wait_for(running, PATIENCE)
