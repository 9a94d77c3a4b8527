"""The chat platforms that Docent has adapters for, and what they add to the core's settings."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from bot.core.settings import AccessSettings, Settings
from bot.discord.settings import DiscordSettings
from bot.telegram.settings import TelegramSettings

PLATFORMS = ("discord", "telegram")


def _person_key(given: object) -> object:
    if not re.fullmatch(r"(discord|telegram):\d+", str(given)):
        raise ValueError('must be a platform and a numeric id in quotes, such as "discord:123"')
    return given


PersonKey = Annotated[str, BeforeValidator(_person_key)]
PlaceKey = Annotated[str, StringConstraints(pattern=r"^(discord:\d+|telegram:-\d+(:\d+)?)$")]


class CheckedAccessSettings(AccessSettings):
    operators: tuple[PersonKey, ...] = Field((), description='Who runs the bot, as "discord:123" or "telegram:456".')
    places: dict[PlaceKey, frozenset[str]] = Field(
        {}, description="The collections that a server, channel, chat or topic may read. Others read the default one."
    )


class AllSettings(Settings):
    """All that config.toml may hold."""

    access: CheckedAccessSettings = CheckedAccessSettings()
    discord: DiscordSettings = DiscordSettings()
    telegram: TelegramSettings = TelegramSettings()
