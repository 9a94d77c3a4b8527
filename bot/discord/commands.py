"""The core's commands as a tree of slash commands and message menu entries."""

import inspect
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import discord
from discord import app_commands

from bot.core.commands import COMMANDS, GROUPS
from bot.core.commands.registry import Command, CommandGroup, Option
from bot.core.logs import trace
from bot.core.messages import Role
from bot.discord.calls import optional
from bot.discord.events import PLATFORM
from bot.discord.interactions import Interactions
from bot.discord.visibility import Channel
from bot.markup import utf16

log = logging.getLogger(__name__)

# Who sees the commands of staff and operators, until a server's admin chooses otherwise. The core checks each use.
MODERATORS = discord.Permissions(manage_messages=True)
DESCRIPTION_LIMIT = 100
_TYPES = {"member": discord.Member | discord.User | discord.Role, "channel": Channel}  # the rest are text


class Tree(app_commands.CommandTree[discord.Client]):
    def __init__(self, client: discord.Client, interactions: Interactions) -> None:
        super().__init__(
            client,
            allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=True),
            allowed_installs=app_commands.AppInstallationType(guild=True),  # never on a person's account
        )
        self._interactions = interactions
        # It prints a traceback for each autocomplete that comes too late, which is common and harmless.
        logging.getLogger("discord.app_commands.tree").setLevel(logging.CRITICAL)
        for group in GROUPS.values():
            if any(command.slash for command in group.commands):
                self._add(self._slash_group(group), group.role)
        for command in COMMANDS.values():
            if command.menu:
                self._add(self._menu_entry(command, command.menu), command.role)

    async def register(self) -> None:
        # The last two come from reading the list that Discord sends back, which nothing here needs.
        with optional("register the slash commands; earlier ones still work"), suppress(KeyError, TypeError):
            await self.sync()

    async def interaction_check(self, interaction: discord.Interaction, /) -> bool:
        return not self._interactions.stop.is_set()

    async def on_error(self, interaction: discord.Interaction, error: app_commands.AppCommandError, /) -> None:
        """Answers a command that does not fit the tree, as after an upgrade that Discord has not caught up with."""
        data: Mapping[str, Any] = interaction.data or {}
        if isinstance(error, app_commands.CommandNotFound) or interaction.type is discord.InteractionType.autocomplete:
            await self._interactions.refuse(interaction, "command_gone")
        elif isinstance(error, app_commands.CommandSignatureMismatch):
            line = " ".join(str(option.get("value", option["name"])) for option in data.get("options", ()))
            await self._interactions.run_line(interaction, GROUPS[data["name"]], _mentions_as_keys(line))
        else:
            log.error("Discord: could not take a command.\n%s", trace(error))
            await self._interactions.refuse(interaction, "failed")

    def _add(self, entry: Any, role: Role) -> None:
        entry.default_permissions = None if role is Role.MEMBER else MODERATORS
        self.add_command(entry)

    def _slash_group(self, group: CommandGroup) -> app_commands.Group | app_commands.Command[Any, ..., None]:
        if not group.has_subcommands:
            return self._slash_command(COMMANDS[group.name])
        parent = app_commands.Group(name=group.name, description=utf16.one_line(group.description, DESCRIPTION_LIMIT))
        for command in group.commands:
            parent.add_command(self._slash_command(command))
        return parent

    def _slash_command(self, command: Command) -> app_commands.Command[Any, ..., None]:
        async def run(interaction: discord.Interaction, **values: Any) -> None:
            given = [option for option in command.options if values[option.name] is not None]
            arguments = {option.name: _as_text(option, values[option.name]) for option in given}
            await self._interactions.run_command(interaction, command, arguments)

        # discord.py reads a command's options from its function's signature.
        first = inspect.Parameter("interaction", inspect.Parameter.POSITIONAL_ONLY)
        run.__signature__ = inspect.Signature([first, *map(_parameter, command.options)])  # type: ignore[attr-defined]
        for option in command.options:
            app_commands.describe(**{option.name: option.description})(run)
            if option.choices:
                choices = [app_commands.Choice(name=choice, value=choice) for choice in option.choices]
                app_commands.choices(**{option.name: choices})(run)
            if option.complete:
                app_commands.autocomplete(**{option.name: self._completer(command, option)})(run)
        description = utf16.one_line(command.description, DESCRIPTION_LIMIT)
        return app_commands.Command(name=command.subcommand or command.name, description=description, callback=run)

    def _completer(self, command: Command, option: Option) -> Any:
        async def complete(interaction: discord.Interaction, typed: str) -> list[app_commands.Choice[str]]:
            return await self._interactions.complete(interaction, command, {option.name: typed.strip()})

        return complete

    def _menu_entry(self, command: Command, name: str) -> app_commands.ContextMenu:
        async def run(interaction: discord.Interaction, message: discord.Message) -> None:
            await self._interactions.run_command(interaction, command, {}, message)

        return app_commands.ContextMenu(name=name, callback=run)


def _parameter(option: Option) -> inspect.Parameter:
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if option.required else None,
        annotation=str if option.complete else _TYPES.get(option.kind, str),  # Only text can be completed.
    )


def _as_text(option: Option, value: str | discord.abc.Snowflake) -> str:
    """An option's value as the core takes it: a person or role as its key, and a channel as its id."""
    if isinstance(value, str):
        return _mentions_as_keys(value) if option.kind == "member" else value.strip()
    if isinstance(value, Channel):
        return str(value.id)
    return f"{'role' if isinstance(value, discord.Role) else PLATFORM}:{value.id}"


def _mentions_as_keys(line: str) -> str:
    return re.sub(r"<@(&)?!?(\d+)>", lambda mention: f"{'role' if mention[1] else PLATFORM}:{mention[2]}", line)
