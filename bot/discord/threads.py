"""Opens a thread for a question, where Discord allows one."""

import logging
from dataclasses import replace

import discord

from bot.core.messages import Address, Incoming
from bot.discord.delivery import MESSAGE_LIMIT, link_to, shorten
from bot.discord.errors import CALL_FAILED, THREAD_EXISTS, describe
from bot.discord.handle import Handle
from bot.discord.markdown import escape

log = logging.getLogger(__name__)

NAME_LIMIT = 100


async def open_conversation(client: discord.Client, question: Incoming, use_threads: bool) -> Address:
    address, starter = question.address, question.address.reply_to
    if handle := Handle.unpack(address):
        if handle.private or not handle.placeholder or not await _show_question(client, handle, question):
            return address
        starter = question.quoted.id if question.quoted else handle.placeholder  # quoted: from the message menu
        address = replace(address, token=replace(handle, placeholder=None).pack())

    place = address.place
    channel = client.get_channel(int(place.thread or place.channel))
    if not (use_threads and starter and isinstance(channel, discord.TextChannel) and _may_open_thread(channel)):
        return address
    try:
        name = shorten(question.text, NAME_LIMIT) or "Question"
        await channel.get_partial_message(int(starter)).create_thread(name=name)
    except CALL_FAILED as error:
        if not (isinstance(error, discord.HTTPException) and error.code == THREAD_EXISTS):
            log.warning("Discord: could not open a thread in #%s, so replying there: %s", channel, describe(error))
            return address
    # A thread has the id of the message that it starts from.
    return Address(replace(place, is_one_conversation=True, thread=starter), address.key)


async def _show_question(client: discord.Client, handle: Handle, question: Incoming) -> bool:
    """Others cannot read a slash command's argument, and a thread needs a message to start from."""
    if question.quoted:
        text = f"Answering <{link_to(question.place, question.quoted.id)}>"
    else:
        text = shorten(f"**{escape(question.sender.name)}** asked: {escape(question.text)}", MESSAGE_LIMIT)
    try:
        await handle.webhook(client).edit_message(int(handle.placeholder or 0), content=text)
    except CALL_FAILED as error:
        log.warning("Discord: could not show a question: %s", describe(error))
        return False
    return True


def _may_open_thread(channel: discord.TextChannel) -> bool:
    if not channel.guild.me:  # the server's details have not arrived yet
        return False
    allowed = channel.permissions_for(channel.guild.me)
    # Without the second permission the thread would open, and the answer be refused.
    return allowed.create_public_threads and allowed.send_messages_in_threads
