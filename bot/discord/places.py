"""What the core asks about servers and channels: names, who can read a thread, and a forum's tags."""

from collections.abc import Collection
from contextlib import suppress

import discord

from bot.core.messages import Place
from bot.discord.calls import CALL_FAILED, optional
from bot.discord.visibility import is_public

_MOST_TAGS = 5  # on a post


def channel_name(client: discord.Client, place: Place) -> str | None:
    channel = client.get_channel(int(place.thread or place.channel))
    return f"#{channel.name}" if isinstance(channel, discord.abc.GuildChannel | discord.Thread) else None


async def member_name(client: discord.Client, key: str, near: Place) -> str | None:
    kind, _, number = key.partition(":")
    guild = client.get_guild(int(near.community)) if near.community else None
    if kind == "role":
        role = guild.get_role(int(number)) if guild else None
        return f"@{role.name}" if role else None
    with suppress(*CALL_FAILED):
        return (await (guild.fetch_member if guild else client.fetch_user)(int(number))).display_name
    return None


async def is_open_to(client: discord.Client, place: Place, readers: Place) -> bool:
    """A thread is read by whoever reads its channel, so that must be the readers' own, or open to the whole server."""
    thread = await _thread(client, place)
    if not thread or thread.is_private() or not (parent := thread.parent):
        return False
    return place.channel == readers.channel or bool(parent.guild.me and is_public(parent, parent.guild.me))


async def retag(client: discord.Client, place: Place, wanted: Collection[str], unwanted: Collection[str]) -> None:
    """Gives a forum post the forum's tag with one of the `wanted` names, if any, and takes off the `unwanted`."""
    post = await _thread(client, place)
    if not post or not isinstance(forum := post.parent, discord.ForumChannel):
        return
    new = [each for each in forum.available_tags if _plain(each) in wanted][:1]
    kept = [each for each in post.applied_tags if each not in new and _plain(each) not in unwanted]
    if (tags := [*new, *kept][:_MOST_TAGS]) != post.applied_tags:
        with optional(f"change the tags of a post in #{forum}, which needs the Manage Threads permission"):
            await post.edit(applied_tags=tags)


def _plain(tag: discord.ForumTag) -> str:
    return "".join(letter for letter in tag.name if letter.isalpha() or letter == " ").strip().casefold()


async def _thread(client: discord.Client, place: Place) -> discord.Thread | None:
    """An archived one is not in the cache."""
    if place.thread:
        with suppress(*CALL_FAILED):
            found = client.get_channel(int(place.thread)) or await client.fetch_channel(int(place.thread))
            return found if isinstance(found, discord.Thread) else None
    return None
