"""The whole process, connected to the stand-in for Discord."""

from tests.fakes.discord_server import TOKEN
from tests.fakes.process import running


class Installation:
    def __init__(self, folder, discord, stack):
        self.folder, self.discord, self._stack = folder, discord, stack

    async def start(self):
        """Returns once the commands are registered."""
        self.discord.commands = {}
        self.bot = await self._stack.enter_async_context(running(self.folder, DISCORD_TOKEN=TOKEN))
        await self.bot.logged("Discord: connected as Docent")
        await self.until(lambda: self.discord.commands)

    async def until(self, check):
        return await self.bot.until(check, lambda: self.discord.requests[-20:])
