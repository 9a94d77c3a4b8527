"""Where the bot answers: pauses, help channels, and a limit to chosen channels."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from bot.core.commands.registry import command
from bot.core.event import Event, RefusedError
from bot.core.messages import Place, Role
from bot.core.state.place_settings import Name, PlaceSettings

Reach = Annotated[Literal["here", "everywhere"], "Here, or in the whole server or group"]
Channel = Annotated[Place | None, "The channel; this one if left out"]

_operator_command = partial(command, role=Role.OPERATOR, private=True, in_community=True)


@dataclass
class PlaceCommands:
    place_settings: PlaceSettings

    @command("pause", role=Role.STAFF, in_community=True)
    async def pause(self, event: Event, where: Reach = "here") -> None:
        """Stop answering here."""
        place = await self._set(event, event.place, where, "paused", "yes")
        await event.say("now_paused", place=place, undo="/resume" if where == "here" else "/resume everywhere")

    @command("resume", role=Role.STAFF, in_community=True)
    async def resume(self, event: Event, where: Reach = "here") -> None:
        """Answer here again."""
        await event.say("resumed", place=await self._set(event, event.place, where, "paused", ""))

    @_operator_command("helpchannel")
    async def set_help_mode(
        self,
        event: Event,
        mode: Annotated[Literal["on", "trial", "off"] | None, "In a trial, only staff see answers"] = None,
        where: Reach = "here",
    ) -> None:
        """Answer here without a mention: on, trial or off."""
        phrases, room = event.phrases, event.place.room  # A forum has no place to type but its posts.
        if mode is None:
            now = await self.place_settings.get(room, "help") or "off"
            state = phrases(f"help_{now}", place=await _name(event, room))
            await event.reply(f"{phrases('help_state', mode=now)} {state}")
            return
        if mode == "trial" and not await self.place_settings.staff_chat(event.community):
            raise RefusedError("trial_needs_staff_chat")
        text = phrases(f"help_{mode}", place=await self._set(event, room, where, "help", mode))
        await event.reply(text if mode == "off" else f"{text} {phrases('help_skips_staff')}")

    @_operator_command("channels list")
    async def list_channels(self, event: Event) -> None:
        """List the channels that the bot is limited to."""
        await self._show_channels(event)

    @_operator_command("channels add")
    async def add_channel(self, event: Event, channel: Channel = None) -> None:
        """Answer only in this channel and others that were added."""
        await self._allow(event, channel, "yes")

    @_operator_command("channels remove")
    async def remove_channel(self, event: Event, channel: Channel = None) -> None:
        """Take a channel off the list. With none left, the bot answers in all."""
        await self._allow(event, channel, "")

    @_operator_command("channels all")
    async def allow_all(self, event: Event) -> None:
        """Answer in every channel again."""
        await self.place_settings.set_everywhere(event.community, "allowed", "")
        await self._show_channels(event)

    async def _allow(self, event: Event, channel: Place | None, value: str) -> None:
        room = (channel or event.place).room
        if room.community_key != event.community:
            raise RefusedError("channel_elsewhere")
        await self.place_settings.set(room.key, event.community, "allowed", value)
        await self._show_channels(event)

    async def _show_channels(self, event: Event) -> None:
        names = await self.channel_names(event)
        await event.say("channels_some" if names else "channels_all", places=names)

    async def channel_names(self, event: Event) -> str:
        return ", ".join([await _name(event, each) for each in await self.place_settings.allowed(event.community)])

    async def _set(self, event: Event, place: Place, where: str, name: Name, value: str) -> str:
        """Returns the name of what it changed."""
        if where == "everywhere":
            await self.place_settings.set_everywhere(event.community, name, value)
            return event.phrases("everywhere")
        await self.place_settings.set(place.key, event.community, name, value)
        return await _name(event, place)


async def _name(event: Event, place: Place) -> str:
    if place.thread and place == event.place:
        return event.phrases("this_thread" if event.place.is_one_conversation else "this_topic")
    return await event.platform.place_name(place)
