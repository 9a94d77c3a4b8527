"""The bot's settings, added to those of the answering library."""

from typing import Annotated

from pydantic import Field, PositiveFloat, SecretStr, StringConstraints

from rag.section import Section, Url
from rag.settings import RagSettings

PersonKey = Annotated[str, StringConstraints(pattern=r"^(discord|telegram):\d+$")]


class AccessSettings(Section):
    public: bool = Field(False, description="Answer anyone, anywhere.")
    operators: tuple[PersonKey, ...] = Field((), description='Who runs the bot, as "discord:123" or "telegram:456".')


class HistorySettings(Section):
    turns: int = Field(5, ge=1, description="Earlier exchanges that a question is read against.")
    stale_minutes: PositiveFloat = Field(
        120, description="After this long, a person's turns in a channel or private chat stop counting."
    )
    thread_stale_days: PositiveFloat = Field(30, description="The same for threads and reply chains.")


class DiscordSettings(Section):
    threads: bool = Field(True, description="Open a thread for a question in a text channel.")
    api_base: Url | None = Field(None, description="A REST proxy, such as http://127.0.0.1:3000/api/v10.")
    gateway_url: Url | None = Field(None, description="A gateway proxy, such as ws://127.0.0.1:7878.")


class TelegramSettings(Section):
    api_base: Url | None = Field(None, description="A local Bot API server, such as http://127.0.0.1:8081.")


class Settings(RagSettings):
    access: AccessSettings = AccessSettings()
    history: HistorySettings = HistorySettings()
    discord: DiscordSettings = DiscordSettings()
    telegram: TelegramSettings = TelegramSettings()


class Tokens(Section):
    """Secrets, which come from the environment or .env and never from the config."""

    discord: SecretStr | None = None
    telegram: SecretStr | None = None
