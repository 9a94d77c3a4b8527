"""The command menu that each person sees. It only suggests: anyone can type any command, and the core checks."""

from cachetools import LRUCache
from telegram import (
    Bot,
    BotCommandScopeAllChatAdministrators,
    BotCommandScopeAllPrivateChats,
    BotCommandScopeChat,
    BotCommandScopeChatMember,
)

from bot.core.commands import GROUPS
from bot.core.messages import Incoming, Role


class Menus:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._given: LRUCache[tuple[str, str], Role] = LRUCache(5000)

    async def register(self) -> None:
        """Gives everyone the members' commands, and a group's admins all of them."""
        for scope, role in (
            (None, Role.MEMBER),
            (BotCommandScopeAllPrivateChats(), Role.MEMBER),
            (BotCommandScopeAllChatAdministrators(), Role.OPERATOR),
        ):
            await self._bot.set_my_commands(_menu(role), scope, read_timeout=5)

    async def fit(self, command: Incoming, role: Role) -> None:
        """Gives the sender of a command the menu of their role in that chat."""
        chat, person = command.place.channel, command.sender.key.partition(":")[2]
        if command.sender.is_anonymous or self._given.get((chat, person)) is role:
            return
        scope = BotCommandScopeChatMember(chat, int(person)) if command.place.community else BotCommandScopeChat(chat)
        if role is Role.MEMBER:
            await self._bot.delete_my_commands(scope, read_timeout=5)
        else:
            await self._bot.set_my_commands(_menu(role), scope, read_timeout=5)
        self._given[chat, person] = role


def _menu(role: Role) -> list[tuple[str, str]]:
    return [(group.name, group.description) for group in GROUPS.values() if group.role <= role]
