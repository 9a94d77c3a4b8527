"""Logs in to Discord, connects, and tells a failure that passes from one that needs the operator."""

import asyncio
import logging
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from bot.core.logs import trace
from bot.discord.calls import CALL_FAILED, describe
from bot.discord.settings import DiscordSettings
from rag import DocentError

log = logging.getLogger(__name__)

READY_SECONDS = 0.1  # Nothing here waits for the full list of servers.
SPARE_LOGINS = 500  # of the 1,000 a day, after which Discord resets the token

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    attach_files=True,
    read_message_history=True,
    create_public_threads=True,
    send_messages_in_threads=True,
)
BAD_TOKEN = (
    "Discord refused the token. Copy a new one from Bot > Reset Token at "
    "https://discord.com/developers/applications into DISCORD_TOKEN."
)
_CLOSE_CODES = {
    4004: BAD_TOKEN,
    4011: "Discord requires more shards for this many servers (close code 4011). Set shard_count under [discord] "
    "to at least one per 2,500 servers, the same in every process, then restart.",
}


def new_client(settings: DiscordSettings, read_content: bool) -> discord.Client:
    # discord.py keeps its addresses on classes, and has no setting for them.
    if settings.api_base:
        Route.BASE = str(settings.api_base).rstrip("/")
    if settings.gateway_url:
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(str(settings.gateway_url))
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    options: dict[str, Any] = {
        "intents": discord.Intents(guilds=True, messages=True, guild_reactions=True, message_content=read_content),
        "allowed_mentions": discord.AllowedMentions.none(),
        "max_messages": None,
        "guild_ready_timeout": READY_SECONDS,
    }
    if settings.shard_count is None:
        return discord.Client(**options)
    shard_ids = sorted(set(settings.shard_ids or range(settings.shard_count)))
    return discord.AutoShardedClient(shard_count=settings.shard_count, shard_ids=shard_ids, **options)


def has_shard_of(settings: DiscordSettings, server: int) -> bool:
    return (
        not (settings.shard_count and settings.shard_ids) or (server >> 22) % settings.shard_count in settings.shard_ids
    )


def is_connected(client: discord.Client) -> bool:
    if isinstance(client, discord.AutoShardedClient):
        return not any(shard.is_closed() for shard in client.shards.values())
    return client.ws is not None and client.ws.open


def has_content_intent(client: discord.Client) -> bool:
    flags = client.application.flags if client.application else discord.ApplicationFlags()
    return flags.gateway_message_content or flags.gateway_message_content_limited


def invite_link(application_id: int) -> str:
    return discord.utils.oauth_url(application_id, permissions=PERMISSIONS, scopes=("bot", "applications.commands"))


async def connect(client: discord.Client, token: str) -> None:
    """Logs in and listens until cancelled. Raises PrivilegedIntentsRequired for an intent that is switched off."""
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise DocentError(BAD_TOKEN)
    try:
        await client.login(token)
    except CALL_FAILED as error:
        if not client.user:
            raise
        # The token is good, and the gateway will supply the application's id.
        log.warning("Discord: could not read the application's settings: %s", describe(error))
    if client.intents.message_content and client.application and not has_content_intent(client):
        raise discord.PrivilegedIntentsRequired(None)
    parsers = client._connection.parsers  # discord.py has no hook for an event that it cannot parse, and stops.
    parsers.update(
        {event: partial(_parse_or_skip, event, parse) for event, parse in parsers.items() if event != "READY"}
    )
    await _pace_logins(client)
    try:
        await client.connect()
    except AttributeError as error:
        # discord.py reconnects by itself, but trips over its missing socket if it has never had one.
        if client.ws is None and not isinstance(client, discord.AutoShardedClient):
            raise discord.GatewayNotFound from error
        raise


def lasting_cause(error: Exception, is_repeat: bool) -> str | None:
    """What the operator must mend, if trying again cannot help. A single refusal may be a slip of the server's."""
    if isinstance(error, discord.ConnectionClosed):
        return _CLOSE_CODES.get(error.code) or (
            f"Discord closed the connection with code {error.code}. "
            "Look it up under Gateway Close Event Codes in Discord's developer docs, then restart."
        )
    if is_repeat and isinstance(error, discord.NotFound):
        return f"There is no Discord API at {Route.BASE}. Correct discord.api_base."
    return BAD_TOKEN if is_repeat and isinstance(error, discord.LoginFailure) else None


def _parse_or_skip(event: str, parse: Callable[[Any], None], data: Any) -> None:
    try:
        parse(data)
    except Exception as error:
        log.warning("Discord: skipping a %s event that cannot be read.\n%s", event, trace(error))


async def _pace_logins(client: discord.Client) -> None:
    """Spreads the day's last logins over the rest of it, so that a restart loop never costs the token."""
    try:
        _, _, limit = await client.http.get_bot_gateway()
    except (*CALL_FAILED, discord.GatewayNotFound):
        return
    if limit["remaining"] < SPARE_LOGINS:
        shards = len(client.shard_ids or ()) if isinstance(client, discord.AutoShardedClient) else 1
        seconds = limit["reset_after"] / 1000 * shards / max(limit["remaining"], shards)
        log.warning("Discord: only %d logins are left today, so waiting %.0f s.", limit["remaining"], seconds)
        await asyncio.sleep(seconds)
