"""What it takes to answer an interaction, packed into Address.token so that any process can."""

import json
import time
from dataclasses import asdict, dataclass, replace
from typing import Self

import discord

from bot.core.messages import Address

# Discord allows 15 minutes; the margin lets a reply in several parts finish.
LIFETIME_SECONDS = 14 * 60


@dataclass(frozen=True)
class InteractionToken:
    application: int
    token: str
    expires: float
    key: str  # of the reply that takes the place of "thinking..."
    placeholder: str | None = None  # the id of the "thinking..." message; a button press has none
    private: bool = False  # fixed by how the command was acknowledged

    @classmethod
    def of(cls, interaction: discord.Interaction, placeholder: int | None = None, private: bool = False) -> Self:
        return cls(
            application=interaction.application_id,
            token=interaction.token,
            expires=time.time() + LIFETIME_SECONDS,
            key=str(interaction.id),
            placeholder=str(placeholder) if placeholder else None,
            private=private,
        )

    @classmethod
    def unpack(cls, address: Address) -> Self | None:
        if address.token is None:
            return None
        token = cls(**json.loads(address.token))
        # A further reply to the same command must not overwrite the first.
        return token if token.key == address.key else replace(token, placeholder=None)

    def pack(self) -> str:
        return json.dumps(asdict(self))

    @property
    def is_expired(self) -> bool:
        return time.time() >= self.expires

    def webhook(self, client: discord.Client) -> discord.Webhook:
        webhook = discord.Webhook.partial(self.application, self.token, client=client)
        webhook.type = discord.WebhookType.application  # the only kind that discord.py lets send privately
        return webhook
