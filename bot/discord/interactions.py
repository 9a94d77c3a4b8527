"""Commands, autocomplete, buttons and forms. Discord wants each acknowledged within three seconds."""

import asyncio
import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import discord

from bot.core.commands import COMMANDS, GROUPS
from bot.core.commands.registry import Command
from bot.core.platform import Platform, Receiver
from bot.discord import forms
from bot.discord.delivery import shorten
from bot.discord.errors import CALL_FAILED, describe
from bot.discord.events import from_interaction
from bot.discord.handle import Handle

log = logging.getLogger(__name__)

SUGGEST_SECONDS = 2.0
FORM_SECONDS = 2.0
MAX_CHOICES = 25
CHOICE_LIMIT = 100
DESCRIPTION_LIMIT = 100

_SLASH = {name: group.commands[0] for name, group in GROUPS.items() if group.commands[0].slash}
_MENU = {command.menu: command for command in COMMANDS.values() if command.menu}
_WHERE = {
    "contexts": [0, 1],  # servers, and DMs with the bot
    "integration_types": [0],  # installed in a server, never on a person's account
}


async def register_commands(client: discord.Client, application_id: int) -> None:
    declared: list[Any] = [_declare(command) for command in _SLASH.values()]
    declared += [{"type": discord.AppCommandType.message.value, "name": name, **_WHERE} for name in _MENU]
    try:
        await client.http.bulk_upsert_global_commands(application_id, declared)
    except CALL_FAILED as error:
        log.warning("Discord: could not register the slash commands; earlier ones still work: %s", describe(error))


def _declare(command: Command) -> dict[str, Any]:
    # No default_member_permissions: an operator need not be a server's admin, and the core checks who may do what.
    group = GROUPS[command.name.split()[0]]
    name = "change" if group.has_subcommands else next((option.name for option in command.options), None)
    argument = {
        "type": discord.AppCommandOptionType.string.value,
        "name": name,
        "description": f"The {name}",
        "required": any(option.required for option in command.options),
        "autocomplete": any(option.complete for option in command.options),
    }
    return {
        "name": group.name,
        "description": shorten(group.description, DESCRIPTION_LIMIT),
        "options": [argument] if name else [],
        **_WHERE,
    }


async def handle_interaction(platform: Platform, receiver: Receiver, interaction: discord.Interaction) -> None:
    data: Mapping[str, Any] = interaction.data or {}
    argument = next((str(option.get("value", "")) for option in data.get("options", [])), "").strip()
    argument = re.sub(r"<@(&?)!?(\d+)>", lambda named: f"{'role' if named[1] else 'discord'}:{named[2]}", argument)
    from_menu = "target_id" in data
    known = _MENU if from_menu else _SLASH
    try:
        if refusal := _refusal(interaction, known.get(data.get("name", ""))):
            if interaction.type is discord.InteractionType.autocomplete:
                await interaction.response.autocomplete([])
            else:
                await interaction.response.send_message(refusal, ephemeral=True)
            return
        match interaction.type:
            case discord.InteractionType.application_command if command := known.get(data["name"]):
                if from_menu and command.form and await _open_form(platform, receiver, interaction, command):
                    return
                response = await interaction.response.defer(ephemeral=command.private)
                handle = Handle.of(interaction, response.message_id if response else None, command.private)
                incoming = replace(
                    from_interaction(interaction, handle), command=command.name.split()[0], text=argument
                )
                await receiver.receive(platform, incoming)
            case discord.InteractionType.application_command:
                await interaction.response.send_message("That command no longer exists. Try /help.", ephemeral=True)
            case discord.InteractionType.component:
                await interaction.response.defer()
                incoming = replace(from_interaction(interaction, Handle.of(interaction)), button=data["custom_id"])
                await receiver.receive(platform, incoming)
            case discord.InteractionType.modal_submit:
                response = await interaction.response.defer(ephemeral=True, thinking=True)
                handle = Handle.of(interaction, response.message_id if response else None, private=True)
                incoming = from_interaction(interaction, handle)
                await receiver.receive(platform, replace(incoming, button=data["custom_id"], fields=forms.typed(data)))
            case discord.InteractionType.autocomplete:
                typed = replace(
                    from_interaction(interaction, None), command=data["name"], arguments={"question": argument}
                )
                try:
                    questions = await asyncio.wait_for(receiver.suggest(platform, typed), SUGGEST_SECONDS)
                except TimeoutError:
                    questions = []
                await interaction.response.autocomplete(_choices(questions))
    except CALL_FAILED as error:
        # Discord has told the person that it failed, so carrying it out would surprise them.
        log.warning("Discord: could not acknowledge a command or button: %s", describe(error))


def _refusal(interaction: discord.Interaction, command: Command | None) -> str | None:
    """Discord delivers commands even from a channel that is closed to the bot, and would show the answer there."""
    if interaction.guild is None:
        return None
    if interaction.channel is None:  # It may be a thread, whose parent decides what may be read.
        return "Discord did not say where this is. Please try again."
    is_private = interaction.type is discord.InteractionType.modal_submit or (command and command.private)
    return None if is_private or _may_view(interaction) else "I don't have access to this channel. Ask in another one."


def _may_view(interaction: discord.Interaction) -> bool:
    if interaction.app_permissions.value:
        return interaction.app_permissions.view_channel
    channel = interaction.channel.parent if isinstance(interaction.channel, discord.Thread) else interaction.channel
    me = interaction.guild and interaction.guild.me
    return bool(channel and me and channel.permissions_for(me).view_channel)


async def _open_form(
    platform: Platform, receiver: Receiver, interaction: discord.Interaction, command: Command
) -> bool:
    """False if the core has no form for it. A modal must be the first response, so this cannot be deferred."""
    incoming = replace(from_interaction(interaction, None), command=command.name)
    try:
        form = await asyncio.wait_for(receiver.form(platform, incoming), FORM_SECONDS)
    except TimeoutError:
        await interaction.response.send_message("That took too long. Please try again.", ephemeral=True)
        return True
    if form:
        await interaction.response.send_modal(forms.modal(form))
    return form is not None


def _choices(questions: list[str]) -> list[discord.app_commands.Choice[str]]:
    """A choice's value is what gets asked, so a question that is too long is left out rather than cut."""
    fitting = [question for question in questions if question and shorten(question, CHOICE_LIMIT) == question]
    return [discord.app_commands.Choice(name=question, value=question) for question in fitting[:MAX_CHOICES]]
