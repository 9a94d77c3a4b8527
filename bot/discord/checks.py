"""Checks the Discord set-up. It only reads over REST, so a live bot's gateway session is not disturbed."""

from collections.abc import AsyncIterator, Collection, Iterator

import discord

from bot.core.indexing.chats import PRIVATE, may_be_private
from bot.core.settings import Settings
from bot.discord.calls import CALL_FAILED, describe
from bot.discord.connection import BAD_TOKEN, PERMISSIONS, has_content_intent, invite_link, new_client
from bot.discord.history import Channels, cause_of
from bot.discord.settings import DiscordSettings
from bot.discord.visibility import Channel, is_public
from rag import DocentError, Finding
from rag.settings import SourceSettings

REVIEW_USERS = 10_000  # From here on, Discord reviews the use of a privileged intent.
_UNREACHABLE = "Check the connection and discord.api_base, then try again."


async def check(
    token: str, own: DiscordSettings, settings: Settings, enabled: Collection[str]
) -> AsyncIterator[Finding]:
    """Checks the token, the intent and each server in `enabled`, which are those where /setup was run."""
    async with new_client(own, read_content=False) as client:
        try:
            await client.login(token)
            assert client.user and client.application
            yield Finding.ok(f"The token is that of {client.user.name}.")
            yield _intent(client)
            joined = {str(guild.id): guild async for guild in client.fetch_guilds(limit=None)}
        except (discord.LoginFailure, ValueError):  # A line break in a header is a ValueError.
            yield Finding.fault(BAD_TOKEN)
            return
        except CALL_FAILED as error:
            yield Finding.fault(f"Discord did not answer: {describe(error)}.", _UNREACHABLE)
            return
        members = sum(guild.approximate_member_count or 0 for guild in joined.values())
        if members >= 0.8 * REVIEW_USERS and not client.application.flags.gateway_message_content:
            yield Finding.warning(
                f"Its servers have about {members:,} members. From {REVIEW_USERS:,} users the intent needs a review.",
                "Apply in the developer portal within 90 days of reaching that, or the intent is lost.",
            )
        lookup = Channels(client)
        for source in settings.sources:
            if source.discord_channel:
                yield await _source(lookup, source)
        invite = f"Invite it: {invite_link(client.application.id)}"
        served = sorted({*enabled, *(joined if settings.access.public else ())})
        if not served:
            yield Finding.warning("No server is enabled.", "Send /setup in one." if joined else invite)
        for server in served:
            if server not in joined:
                yield Finding.warning(f"The server {server} is enabled, but the bot is not in it.", invite)
                continue
            try:
                guild = await client.fetch_guild(int(server))
                me, channels = await guild.fetch_member(client.user.id), await guild.fetch_channels()
            except CALL_FAILED as error:
                yield Finding.fault(f"Could not read the server {server}: {describe(error)}.", _UNREACHABLE)
                continue
            texts = [each for each in channels if isinstance(each, Channel)]
            for finding in _permissions(me, texts, own.threads):
                yield finding


async def _source(lookup: Channels, source: SourceSettings) -> Finding:
    try:
        channel, me = await lookup.find(source.discord_channel or 0)
        if not (is_public(channel, me) or may_be_private(source)):
            raise DocentError(PRIVATE)
        lookup.check(channel, me)
    except (DocentError, *CALL_FAILED) as error:
        return Finding.fault(f"{source.label} cannot be read: {cause_of(error)}.")
    return Finding.ok(f"It can learn from #{channel.name} of {channel.guild.name}.")


def _intent(client: discord.Client) -> Finding:
    if has_content_intent(client):
        return Finding.ok("The Message Content intent is on.")
    return Finding.warning(
        "The Message Content intent is off, so follow-ups need a mention and help channels do not work.",
        "Turn it on under Bot > Privileged Gateway Intents in the developer portal, then restart Docent.",
    )


def _permissions(me: discord.Member, channels: Collection[Channel], threads: bool) -> Iterator[Finding]:
    usable = 0
    for channel in channels:
        has = channel.permissions_for(me)
        if not has.view_channel:  # That is how a server keeps the bot out on purpose.
            continue
        is_forum = isinstance(channel, discord.ForumChannel)
        usable += has.send_messages_in_threads if is_forum else has.send_messages
        unneeded = set() if threads and not is_forum else {"create_public_threads"}
        if is_forum:
            unneeded.add("send_messages")
        if missing := [name for name, on in PERMISSIONS if on and not getattr(has, name) and name not in unneeded]:
            names = ", ".join(name.replace("_", " ").title() for name in missing)
            yield Finding.warning(
                f"In #{channel.name} of {me.guild.name} it lacks {names}.",
                "Allow that in the channel's permissions, or deny View Channel to keep the bot out.",
            )
    if usable:
        yield Finding.ok(f"It can answer in {usable} of the {len(channels)} channels of {me.guild.name}.")
    else:
        yield Finding.fault(
            f"It can answer in no channel of {me.guild.name}.", "Allow View Channel and Send Messages in one."
        )
