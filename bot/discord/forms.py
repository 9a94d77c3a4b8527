"""A Form as a Discord modal, and what was typed into it."""

from collections.abc import Mapping
from typing import Any

import discord

from bot.core.messages import Form
from bot.discord.delivery import shorten

LABEL_LIMIT = 45  # of the title too
VALUE_LIMIT = 4000


def modal(form: Form) -> discord.ui.Modal:
    dialog = discord.ui.Modal(title=shorten(form.title, LABEL_LIMIT), custom_id=form.action)
    for number, (label, text) in enumerate(form.fields):
        start = text.encode("utf-16-le", "replace")[: 2 * VALUE_LIMIT].decode("utf-16-le", "ignore")
        box: discord.ui.TextInput[discord.ui.Modal] = discord.ui.TextInput(
            custom_id=str(number), style=discord.TextStyle.paragraph, default=start or None
        )
        dialog.add_item(discord.ui.Label(text=shorten(label, LABEL_LIMIT), component=box))
    dialog.stop()  # it comes back through on_interaction, even after a restart, so discord.py need not keep it
    return dialog


def typed(submission: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple((label["component"].get("value") or "").strip() for label in submission["components"])
