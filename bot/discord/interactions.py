"""Acknowledges commands, buttons and forms, which Discord wants within three seconds, and hands them to the core."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import discord

from bot.core.commands import PRESSES
from bot.core.commands.registry import Command, CommandGroup
from bot.core.logs import trace
from bot.core.messages import Form
from bot.core.platform import Platform, Receiver
from bot.core.tasks import Tasks
from bot.discord.calls import optional
from bot.discord.events import from_interaction
from bot.discord.tokens import InteractionToken
from bot.markup import utf16

log = logging.getLogger(__name__)

SUGGEST_SECONDS = 2.0
FORM_SECONDS = 2.0
MAX_CHOICES = 25
CHOICE_LIMIT = 100
FORM_LABEL_LIMIT = 45  # of the title too
FORM_VALUE_LIMIT = 4000


@dataclass(frozen=True)
class Interactions:
    platform: Platform
    receiver: Receiver
    handlers: Tasks  # which the adapter waits for before it closes
    stop: asyncio.Event

    async def run_command(
        self,
        interaction: discord.Interaction,
        command: Command,
        arguments: dict[str, str],
        target: discord.Message | None = None,
    ) -> None:
        """Carries out a slash command, or a menu entry that was used on `target`."""
        may_open_form = target and command.form and not _refusal(interaction, command.private)
        if not (may_open_form and await self._open_form(interaction, target, command=command.name, arguments={})):
            await self._hand_over(interaction, command.private, target, command=command.name, arguments=arguments)

    async def run_line(self, interaction: discord.Interaction, group: CommandGroup, line: str) -> None:
        """Carries out a command whose arguments the core must parse."""
        private = any(command.private for command in group.commands)
        await self._hand_over(interaction, private, command=group.name, text=line)

    async def run_component(self, interaction: discord.Interaction) -> None:
        """Carries out a button press or a filled-in form. They are read raw, since they must outlive a restart."""
        data: Mapping[str, Any] = interaction.data or {}
        if interaction.type is discord.InteractionType.component:
            action = data["custom_id"]
            has_form = (press := PRESSES.get(action.partition(":")[0])) and press.form
            if not (has_form and await self._open_form(interaction, None, button=action)):
                await self._hand_over(interaction, False, button=action)
        elif interaction.type is discord.InteractionType.modal_submit:
            fields = tuple((label["component"].get("value") or "").strip() for label in data["components"])
            await self._hand_over(interaction, True, button=data["custom_id"], fields=fields)

    async def complete(
        self, interaction: discord.Interaction, command: Command, typed: dict[str, str]
    ) -> list[discord.app_commands.Choice[str]]:
        """What to offer for an option that is being typed."""
        if _refusal(interaction, command.private):
            return []
        incoming = replace(from_interaction(interaction), command=command.name, arguments=typed)
        try:
            values = await asyncio.wait_for(self.receiver.suggest(self.platform, incoming), SUGGEST_SECONDS)
        except Exception as error:
            if not isinstance(error, TimeoutError):
                log.error("Discord: could not complete an option.\n%s", trace(error))
            return []
        # A choice's value is what gets sent, so one that is too long is left out rather than cut.
        fitting = [value for value in values if value and utf16.one_line(value, CHOICE_LIMIT) == value]
        return [discord.app_commands.Choice(name=value, value=value) for value in fitting[:MAX_CHOICES]]

    async def refuse(self, interaction: discord.Interaction, phrase: str) -> None:
        """Tells the person, in private, why nothing happens."""
        with optional("acknowledge a command or button"):
            if interaction.type is discord.InteractionType.autocomplete:
                await interaction.response.autocomplete([])
            elif not interaction.response.is_done():
                await interaction.response.send_message(self.receiver.phrase(phrase), ephemeral=True)

    async def _hand_over(
        self, interaction: discord.Interaction, private: bool, target: discord.Message | None = None, **what: Any
    ) -> None:
        """Acknowledges the interaction, then passes it to the core with `what` was asked for."""

        async def acknowledge_and_pass() -> None:
            token = None
            with optional("acknowledge a command or button"):
                thinking = interaction.type is not discord.InteractionType.component
                response = await interaction.response.defer(ephemeral=private, thinking=thinking)
                token = InteractionToken.of(
                    interaction, response.message_id if response and thinking else None, private
                )
            if token:  # Without one Discord has said that it failed, so carrying it out would surprise the person.
                await self.receiver.receive(
                    self.platform, replace(from_interaction(interaction, token, target), **what)
                )

        if refusal := _refusal(interaction, private):
            await self.refuse(interaction, refusal)
        else:
            await self.handlers.start(acknowledge_and_pass())

    async def _open_form(self, interaction: discord.Interaction, target: discord.Message | None, **what: Any) -> bool:
        """Shows the core's form, which must be the first response. False if the core has none."""
        incoming = replace(from_interaction(interaction, None, target), **what)
        try:
            form = await asyncio.wait_for(self.receiver.form(self.platform, incoming), FORM_SECONDS)
        except TimeoutError:
            await self.refuse(interaction, "too_slow")
            return True
        if form:
            with optional("open a form"):
                await interaction.response.send_modal(_modal(form))
        return form is not None


def _refusal(interaction: discord.Interaction, private: bool) -> str | None:
    """The phrase that says why the bot cannot answer here, if it cannot."""
    if interaction.guild is None:
        return None
    if interaction.channel is None:  # It may be a thread, whose parent decides what may be read.
        return "place_unknown"
    # Discord delivers commands even from a channel that is closed to the bot, and would show the answer there.
    return None if private or _may_view(interaction) else "channel_closed"


def _may_view(interaction: discord.Interaction) -> bool:
    if interaction.app_permissions.value:
        return interaction.app_permissions.view_channel
    channel = interaction.channel.parent if isinstance(interaction.channel, discord.Thread) else interaction.channel
    me = interaction.guild and interaction.guild.me
    return bool(channel and me and channel.permissions_for(me).view_channel)


def _modal(form: Form) -> discord.ui.Modal:
    modal = discord.ui.Modal(title=utf16.one_line(form.title, FORM_LABEL_LIMIT), custom_id=form.action)
    for number, (label, text) in enumerate(form.fields):
        box: discord.ui.TextInput[discord.ui.Modal] = discord.ui.TextInput(
            custom_id=str(number), style=discord.TextStyle.paragraph, default=utf16.head(text, FORM_VALUE_LIMIT) or None
        )
        modal.add_item(discord.ui.Label(text=utf16.one_line(label, FORM_LABEL_LIMIT), component=box))
    modal.stop()  # it comes back through on_interaction, even after a restart, so discord.py need not keep it
    return modal
