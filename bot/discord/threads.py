"""Opens a thread for a question, where Discord allows one."""

from dataclasses import replace

import discord

from bot.core.messages import Address, Incoming
from bot.core.platform import Receiver
from bot.discord.calls import THREAD_EXISTS, optional
from bot.discord.delivery import MESSAGE_LIMIT, link_to
from bot.discord.markdown import escape
from bot.discord.tokens import InteractionToken
from bot.markup import utf16

NAME_LIMIT = 100


async def open_conversation(client: discord.Client, core: Receiver, question: Incoming, use_threads: bool) -> Address:
    """Where the answer belongs: in a new thread on the question if one can be opened, else on the spot."""
    address, starter = question.address, question.address.reply_to
    if token := InteractionToken.unpack(address):
        if token.private or not token.placeholder or not await _show_question(client, core, token, question):
            return address
        starter = question.quoted.id if question.quoted else token.placeholder  # quoted: from the message menu
        address = replace(address, token=replace(token, placeholder=None).pack())

    place = address.place
    channel = client.get_channel(int(place.thread or place.channel))
    if not (use_threads and starter and isinstance(channel, discord.TextChannel) and _may_open_thread(channel)):
        return address
    with optional(f"open a thread in #{channel}, so replying there"):
        try:
            name = utf16.one_line(question.text, NAME_LIMIT) or core.phrase("thread_name")
            await channel.get_partial_message(int(starter)).create_thread(name=name)
        except discord.HTTPException as error:
            if error.code != THREAD_EXISTS:
                raise
        # A thread has the id of the message that it starts from.
        return Address(replace(place, thread=starter, is_one_conversation=True), address.key)
    return address


async def _show_question(client: discord.Client, core: Receiver, token: InteractionToken, question: Incoming) -> bool:
    """Shows what a command asked, since others cannot read its options and a thread needs a message to start from."""
    if question.quoted:
        text = core.phrase("answering", link=f"<{link_to(question.place, question.quoted.id)}>")
    else:
        text = core.phrase("asked", name=f"**{escape(question.sender.name)}**", question=escape(question.text))
    shown = None
    with optional("show a question"):
        text = utf16.one_line(text, MESSAGE_LIMIT)
        shown = await token.webhook(client).edit_message(int(token.placeholder or 0), content=text)
    return shown is not None


def _may_open_thread(channel: discord.TextChannel) -> bool:
    if not channel.guild.me:  # the server's details have not arrived yet
        return False
    allowed = channel.permissions_for(channel.guild.me)
    # Without the second permission the thread would open, and the answer be refused.
    return allowed.create_public_threads and allowed.send_messages_in_threads
