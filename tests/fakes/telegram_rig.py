"""The Telegram adapter, connected to the stand-in server."""

import asyncio
from contextlib import asynccontextmanager

from bot.core.messages import Address, Place, Reply, Role
from bot.telegram.adapter import TelegramPlatform
from bot.telegram.settings import TelegramSettings
from tests.fakes.process import PATIENCE
from tests.fakes.roll import Roll
from tests.fakes.telegram_server import TOKEN


class Recorder(Roll):
    def __init__(self):
        super().__init__()
        self.events = asyncio.Queue()
        self.moves = []
        self.react = None
        self.roles = {}  # by person; everyone else is a member

    async def receive(self, platform, incoming, safe):
        safe.set()
        self.events.put_nowait(incoming)
        if self.react:
            await self.react(incoming)

    async def role(self, platform, incoming):
        return self.roles.get(incoming.sender.key, Role.MEMBER)

    async def community_moved(self, platform, old, new):
        self.moves.append((old, new))

    async def next(self):
        return await asyncio.wait_for(self.events.get(), PATIENCE)


class Rig:
    def __init__(self, server, token=TOKEN):
        self.server = server
        self.core = Recorder()
        self.platform = TelegramPlatform(token, TelegramSettings(api_base=server.url), self.core)
        self.stop = asyncio.Event()
        self.reset()

    def reset(self):
        self.core.__init__()
        self.ann = self.server.user("Ann")
        self.group = self.server.group(self.ann)

    @asynccontextmanager
    async def running(self):
        task = asyncio.create_task(self.platform.run(self.stop))
        try:
            yield task
        finally:
            self.stop.set()
            await asyncio.wait_for(task, PATIENCE)

    def say(self, *args, **fields):
        return self.server.say(self.group, self.ann, *args, **fields)

    async def hear(self, *args, **fields):
        self.say(*args, **fields)
        return await self.core.next()

    async def show(self, text, shown=(), buttons=(), reply_to=None, files=()):
        place = Place("telegram", str(self.group.id), str(self.group.id))
        return await self.platform.show(Address(place, "key", reply_to), Reply(text, buttons, files), shown)

    @property
    def texts(self):
        return [sent.text for sent in self.group.sent]
