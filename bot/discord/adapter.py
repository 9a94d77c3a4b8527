"""Discord as a Platform: events go to the core, and replies come back."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import discord

from bot.core import backoff
from bot.core.indexing.chats import ChatSources
from bot.core.logs import trace
from bot.core.messages import Address, Attachment, Incoming, Person, Place, Reply
from bot.core.platform import DeliveryError, Receiver
from bot.core.presence import Presence
from bot.core.tasks import Tasks, is_set_within
from bot.discord import calls, places, threads
from bot.discord.calls import CALL_FAILED, describe, is_outage, required
from bot.discord.commands import Tree
from bot.discord.connection import connect, has_shard_of, invite_link, is_connected, lasting_cause, new_client
from bot.discord.delivery import channel_at, deliver, link_to
from bot.discord.events import PLATFORM, from_message
from bot.discord.following import Follower
from bot.discord.interactions import Interactions
from bot.discord.settings import DiscordSettings
from bot.discord.tokens import InteractionToken
from bot.discord.visibility import Channel
from rag import DocentError
from rag.text import escape

log = logging.getLogger(__name__)

LONGEST_DELAY = 60.0
EDIT_SECONDS = 1.2  # a channel takes about five edits in five seconds
TYPING_SECONDS = 8  # the indicator lasts ten
_NO_CONTENT = (
    "Discord: the Message Content intent is off. Mentions, DMs and /ask work, but follow-ups without a "
    "mention do not. Turn it on under Bot at https://discord.com/developers/applications, then restart."
)


class DiscordPlatform:
    name = PLATFORM

    def __init__(
        self, token: str, settings: DiscordSettings, receiver: Receiver, chats: ChatSources | None = None
    ) -> None:
        self._chats = chats
        self._token = token
        self._settings = settings
        self._receiver = receiver
        self._presence = Presence(self, receiver)
        self._client: discord.Client | None = None
        self._handlers = Tasks()

    async def run(self, stop: asyncio.Event) -> None:
        read_content, delays, last_failure = True, backoff.delays(LONGEST_DELAY), None
        while not stop.is_set():
            try:
                await self._serve(stop, read_content)
            except discord.PrivilegedIntentsRequired:
                if not read_content:
                    raise
                log.warning(_NO_CONTENT)
                read_content = False
            except DocentError:
                raise
            except Exception as error:  # an outage, or an answer or a frame that discord.py cannot read
                if cause := lasting_cause(error, is_repeat=type(error) is last_failure):
                    raise DocentError(cause) from error
                last_failure, delay = type(error), next(delays)
                details = "" if isinstance(error, (*CALL_FAILED, discord.DiscordException)) else f"\n{trace(error)}"
                log.warning("Discord: cannot connect (%s). Trying again in %g s.%s", describe(error), delay, details)
                await is_set_within(stop, delay)

    async def _serve(self, stop: asyncio.Event, read_content: bool) -> None:
        async with new_client(self._settings, read_content) as client:
            self._client = client
            interactions, chores = Interactions(self, self._receiver, self._handlers, stop), Tasks()
            self._listen(client, interactions, stop)
            connected = asyncio.create_task(connect(client, self._token))
            chores.start(self._settle_in(client, Tree(client, interactions)))
            try:
                await asyncio.wait((connected, chores.start(stop.wait())), return_when=asyncio.FIRST_COMPLETED)
                await self._handlers.wait()  # Closing the client would lose the answers under way.
                if connected.done():
                    connected.result()
            finally:
                self._client = None
                connected.cancel()
                await client.close()  # ends the connection even if asyncio.wait_for has swallowed its cancellation
                await asyncio.gather(connected, chores.cancel(), self._handlers.cancel(), return_exceptions=True)

    def _listen(self, client: discord.Client, interactions: Interactions, stop: asyncio.Event) -> None:
        if follower := self._chats and Follower(client, self._chats):
            follower.listen()

        async def hear(message: discord.Message, is_news: bool) -> None:
            handling = is_news and not stop.is_set() and self._handlers.start(self._handle_message(client, message))
            if follower:  # In the event's own task, which keeps it in order with the follower's other events.
                await follower.take(message)
            if handling:
                await handling

        @client.event
        async def on_message(message: discord.Message) -> None:
            await hear(message, True)

        @client.event
        async def on_raw_message_edit(edit: discord.RawMessageUpdateEvent) -> None:  # No message is cached.
            await hear(edit.message, bool(edit.message.edited_at))  # Else it was pinned, or got a preview or a thread.

        @client.event
        async def on_interaction(interaction: discord.Interaction) -> None:  # Commands go through the tree.
            if not stop.is_set():
                await interactions.run_component(interaction)

        @client.event
        async def on_guild_remove(guild: discord.Guild) -> None:  # An outage is on_guild_unavailable instead.
            await self._handlers.start(self._presence.note(str(guild.id), is_present=False))
            if self._chats:
                self._chats.read_soon()

        @client.event
        async def on_guild_join(guild: discord.Guild) -> None:
            await self._handlers.start(self._presence.note(str(guild.id), is_present=True))

    async def _handle_message(self, client: discord.Client, message: discord.Message) -> None:
        if incoming := await from_message(client, message):
            await self._receiver.receive(self, incoming)

    async def _settle_in(self, client: discord.Client, tree: Tree) -> None:
        """Once connected, says so, registers the commands, and keeps track of which servers the bot is in."""

        async def is_in(server: str) -> bool | None:
            # Discord lists all of a shard's servers when it connects, the unavailable ones too.
            return client.get_guild(int(server)) is not None if has_shard_of(self._settings, int(server)) else None

        await client.wait_until_ready()
        assert client.user and client.application_id
        log.info("Discord: connected as %s", client.user.name)
        log.info("Discord: invite the bot with %s", invite_link(client.application_id))
        if min(self._settings.shard_ids, default=0) == 0:  # They are global, so one process does it for all.
            await tree.register()
        await self._presence.keep_checking(is_in)

    @property
    def _logged_in(self) -> discord.Client | None:
        client = self._client
        return client if client and client.user and not client.is_closed() else None

    @property
    def _connected(self) -> discord.Client:
        if not (client := self._logged_in):
            raise DeliveryError("Discord is not connected.", is_temporary=True)
        return client

    @property
    def is_ready(self) -> bool:
        return bool(self._logged_in and self._logged_in.is_ready())

    @property
    def is_listening(self) -> bool:
        return self.is_ready and is_connected(self._connected)

    async def tell(self, person: str, reply: Reply) -> None:
        with required("open a private chat"):
            chat = await self._connected.create_dm(discord.Object(int(person.partition(":")[2])))
        await self.show(Address(Place(self.name, None, str(chat.id)), secrets.token_hex(8)), reply)

    async def open_conversation(self, question: Incoming) -> Address:
        if not (client := self._logged_in):
            return question.address
        return await threads.open_conversation(client, self._receiver, question, self._settings.threads)

    @asynccontextmanager
    async def typing(self, address: Address) -> AsyncIterator[None]:
        task = asyncio.create_task(self._keep_typing(address))
        try:
            yield
        finally:
            task.cancel()

    async def _keep_typing(self, address: Address) -> None:
        token = InteractionToken.unpack(address)
        if token and (token.placeholder or token.private):
            return  # Discord is showing "thinking..." to those who should see it
        with suppress(*CALL_FAILED):
            while client := self._logged_in:
                await channel_at(client, address.place).typing()
                await asyncio.sleep(TYPING_SECONDS)

    async def show(self, address: Address, reply: Reply, shown: Sequence[str] = ()) -> list[str]:
        return await deliver(self._connected, address, reply, shown)

    async def delete(self, place: Place, message_ids: Sequence[str]) -> None:
        client = self._connected
        with required(f"delete a message in {place.key}"):
            for message_id in message_ids:
                with suppress(discord.NotFound):
                    await channel_at(client, place).get_partial_message(int(message_id)).delete()

    def link(self, place: Place, message_id: str) -> str | None:
        return link_to(place, message_id)

    def place_named(self, name: str, near: Place) -> Place | None:
        channel = self._client.get_channel(int(name)) if self._client and name.isdecimal() else None
        is_near = isinstance(channel, Channel) and str(channel.guild.id) == near.community
        return Place(self.name, near.community, name) if is_near else None

    async def place_name(self, place: Place) -> str:
        name = self._client and places.channel_name(self._client, place)
        return escape(name) if name else f"`{place.key}`"

    async def member_name(self, key: str, near: Place) -> str | None:
        is_ours = key.startswith((f"{self.name}:", "role:"))
        return await places.member_name(self._connected, key, near) if is_ours else None

    async def is_open_to(self, thread: Place, readers: Place) -> bool:
        return await places.is_open_to(self._connected, thread, readers)

    async def tag_as_solved(self, place: Place, is_solved: bool = True) -> None:
        if client := self._logged_in:
            names = [self._receiver.phrase(each).casefold().split(", ") for each in ("solved_tags", "unsolved_tags")]
            await places.retag(client, place, *(names if is_solved else reversed(names)))

    def private_address(self, command: Incoming) -> Address:
        return command.address

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await calls.download(attachment, limit)

    def edit_interval(self, place: Place) -> float:
        return EDIT_SECONDS

    async def is_member(self, community: str, person: Person) -> bool:
        platform, _, user_id = person.key.partition(":")
        if platform != self.name:
            return False
        try:
            await self._connected.http.get_member(community, user_id)
        except CALL_FAILED as error:
            # Discord's own refusals have a code, and a proxy's error page has none.
            if isinstance(error, discord.HTTPException) and error.code and not is_outage(error.status):
                return False
            raise DeliveryError(f"Discord did not look up a member: {describe(error)}", is_temporary=True) from error
        return True
