"""Who can read a channel, and who runs its server."""

import discord

from rag import MessageStore

Channel = discord.TextChannel | discord.ForumChannel


def is_public(channel: Channel, me: discord.Member) -> bool:
    """Whether every member can read it. What is denied to bots alone does not count."""
    guild = channel.guild
    everyone = channel.permissions_for(guild.default_role)
    bots = {me.id, *(role.id for role in guild.roles if role.is_bot_managed())}
    overwrites = (each for target, each in channel.overwrites.items() if target.id not in bots)
    is_denied = any(False in (each.view_channel, each.read_message_history) for each in overwrites)
    return everyone.view_channel and everyone.read_message_history and not (is_denied or channel.nsfw)


def is_for_announcements(channel: Channel) -> bool:
    is_locked = channel.overwrites_for(channel.guild.default_role).send_messages is False
    return isinstance(channel, discord.TextChannel) and (channel.is_news() or is_locked)


def can_anyone_pin(channel: Channel) -> bool:
    everyone = channel.permissions_for(channel.guild.default_role)
    return everyone.pin_messages or everyone.manage_messages


async def note_standing(store: MessageStore, channel: Channel, me: discord.Member) -> None:
    """Notes what `ChatSources` decides by. The owner and administrators count as staff: they can take any role."""
    guild = channel.guild
    admins = [role.id for role in guild.roles if role.permissions.administrator and not role.is_default()]
    await store.set_note("private", "" if is_public(channel, me) else "yes")
    await store.set_note("chat", str(guild.id))
    await store.set_note("admins", " ".join(f"discord:{each}" for each in (guild.owner_id, *admins) if each))
    await store.set_note("gone", "")
