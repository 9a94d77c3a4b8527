"""Discord as a Platform: events go to the core, and replies come back."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress

import discord

from bot.core.logs import trace
from bot.core.messages import Address, Attachment, Incoming, Person, Place, Reply
from bot.core.platform import DeliveryError, Receiver
from bot.core.presence import Presence
from bot.core.settings import DiscordSettings
from bot.discord import connection, downloads, threads
from bot.discord.connection import has_shard_of, invite_link, is_connected, new_client, stay_connected
from bot.discord.delivery import channel_at, deliver, link_to
from bot.discord.errors import CALL_FAILED, describe, is_outage, undelivered
from bot.discord.events import PLATFORM, from_message
from bot.discord.handle import Handle
from bot.discord.interactions import handle_interaction, register_commands
from rag import DocentError

log = logging.getLogger(__name__)

EDIT_SECONDS = 1.2  # a channel takes about five edits in five seconds
TYPING_SECONDS = 8  # the indicator lasts ten
_NO_CONTENT = (
    "Discord: the Message Content intent is off. Mentions, DMs and /ask work, but follow-ups without a "
    "mention do not. Turn it on under Bot at https://discord.com/developers/applications, then restart."
)


class DiscordPlatform:
    name = PLATFORM

    def __init__(self, token: str, settings: DiscordSettings, receiver: Receiver) -> None:
        self._token = token
        self._settings = settings
        self._receiver = receiver
        self._presence = Presence(self, receiver)
        self._client: discord.Client | None = None
        self._handlers: set[asyncio.Task[None]] = set()

    async def run(self, stop: asyncio.Event) -> None:
        read_content, delay = True, connection.FIRST_RETRY_SECONDS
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
            except Exception as error:  # discord.py gives up on an answer or a frame that it cannot read
                log.warning("Discord: the connection failed. Trying again in %g s.\n%s", delay, trace(error))
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), delay)
                delay = min(2 * delay, connection.LAST_RETRY_SECONDS)

    async def _serve(self, stop: asyncio.Event, read_content: bool) -> None:
        async with new_client(self._settings, read_content) as client:
            self._client = client
            self._listen(client, stop)
            connected = asyncio.create_task(stay_connected(client, self._token))
            stopping = asyncio.create_task(stop.wait())
            chores = map(asyncio.create_task, (self._introduce(client), self._check_servers(client)))
            tasks = (connected, stopping, *chores)
            try:
                await asyncio.wait((connected, stopping), return_when=asyncio.FIRST_COMPLETED)
                # Closing the client would lose the answers under way.
                while self._handlers:
                    await asyncio.wait(self._handlers)
                if connected.done():
                    connected.result()
            finally:
                self._client = None
                unfinished = [*tasks, *self._handlers]
                for task in unfinished:
                    task.cancel()
                await client.close()  # ends the connection even if asyncio.wait_for has swallowed its cancellation
                await asyncio.gather(*unfinished, return_exceptions=True)

    def _listen(self, client: discord.Client, stop: asyncio.Event) -> None:
        @client.event
        async def on_message(message: discord.Message) -> None:
            if not stop.is_set():
                await self._track(self._handle_message(client, message))

        @client.event
        async def on_interaction(interaction: discord.Interaction) -> None:
            if not stop.is_set():
                await self._track(handle_interaction(self, self._receiver, interaction))

        @client.event
        async def on_guild_remove(guild: discord.Guild) -> None:  # An outage is on_guild_unavailable instead.
            await self._track(self._presence.note(str(guild.id), is_present=False))

        @client.event
        async def on_guild_join(guild: discord.Guild) -> None:
            await self._track(self._presence.note(str(guild.id), is_present=True))

    async def _check_servers(self, client: discord.Client) -> None:
        async def is_in(server: str) -> bool | None:
            # Discord lists all of a shard's servers when it connects, the unavailable ones too.
            return client.get_guild(int(server)) is not None if has_shard_of(self._settings, int(server)) else None

        await client.wait_until_ready()
        await self._presence.keep_checking(is_in)

    async def _track(self, handler: Coroutine[object, object, None]) -> None:
        task = asyncio.create_task(handler)
        self._handlers.add(task)
        task.add_done_callback(self._handlers.discard)
        await task

    async def _handle_message(self, client: discord.Client, message: discord.Message) -> None:
        if incoming := await from_message(client, message):
            await self._receiver.receive(self, incoming)

    async def _introduce(self, client: discord.Client) -> None:
        await client.wait_until_ready()
        log.info("Discord: connected as %s", client.user.name if client.user else "")
        if client.application_id:
            log.info("Discord: invite the bot with %s", invite_link(client.application_id))
            if min(self._settings.shard_ids, default=0) == 0:  # They are global, so one process does it for all.
                await register_commands(client, client.application_id)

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
        try:
            chat = await self._connected.create_dm(discord.Object(int(person.partition(":")[2])))
        except CALL_FAILED as error:
            raise undelivered("open a private chat", error) from error
        await self.show(Address(Place(self.name, None, str(chat.id)), secrets.token_hex(8)), reply)

    async def open_conversation(self, question: Incoming) -> Address:
        if not (client := self._logged_in):
            return question.address
        return await threads.open_conversation(client, question, self._settings.threads)

    @asynccontextmanager
    async def typing(self, address: Address) -> AsyncIterator[None]:
        task = asyncio.create_task(self._keep_typing(address))
        try:
            yield
        finally:
            task.cancel()

    async def _keep_typing(self, address: Address) -> None:
        handle = Handle.unpack(address)
        if handle and (handle.placeholder or handle.private):
            return  # Discord is showing "thinking..." to those who should see it
        with suppress(*CALL_FAILED):
            while client := self._logged_in:
                await channel_at(client, address.place).typing()
                await asyncio.sleep(TYPING_SECONDS)

    async def show(self, address: Address, reply: Reply, shown: Sequence[str] = ()) -> list[str]:
        return await deliver(self._connected, address, reply, shown)

    async def delete(self, place: Place, message_ids: Sequence[str]) -> None:
        client = self._connected
        try:
            for message_id in message_ids:
                with suppress(discord.NotFound):
                    await channel_at(client, place).get_partial_message(int(message_id)).delete()
        except CALL_FAILED as error:
            raise undelivered(f"delete a message in {place.key}", error) from error

    def link(self, place: Place, message_id: str) -> str | None:
        return link_to(place, message_id)

    def place_named(self, name: str, near: Place) -> Place | None:
        channel = self._client.get_channel(int(name)) if name.isdecimal() else None
        if isinstance(channel, discord.TextChannel) and str(channel.guild.id) == near.community:
            return Place(self.name, near.community, name)
        return None

    def private_address(self, command: Incoming) -> Address:
        return command.address

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await downloads.download(attachment, limit)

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
