"""What operators do: enable places, mark help channels, name staff, and remove operators."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from bot.core.access import Access
from bot.core.commands.registry import Members, command
from bot.core.event import Event, RefusedError
from bot.core.messages import Place, Role
from bot.core.settings import Settings
from bot.core.state.access import Grants, Staff
from bot.core.state.place_settings import PlaceSettings
from rag.text import escape

_operator_command = partial(command, role=Role.OPERATOR, private=True)


@dataclass
class OperatorCommands:
    settings: Settings
    access: Access
    grants: Grants
    staff: Staff
    place_settings: PlaceSettings

    @command("setup", private=True, anywhere=True)
    async def setup(self, event: Event, code: Annotated[str, "The code from the log, or off"] = "") -> None:
        """Enable the bot here."""
        is_new_operator = await self.access.redeem(code, event.sender)
        if not is_new_operator and not await self.access.is_operator(event.sender):
            await event.say("setup_refused")
        elif not event.community:
            await event.say("setup_in_private")
        elif code.lower() == "off":
            await self.grants.disable(event.community)
            await event.say("disabled")
        else:
            await self.grants.enable(event.community)
            await event.say("enabled_by_code" if is_new_operator else "enabled")

    @_operator_command("helpchannel", in_community=True)
    async def set_help_mode(
        self, event: Event, mode: Annotated[Literal["on", "trial", "off"], "In a trial, only staff see answers"] = "on"
    ) -> None:
        """Answer here without a mention: on, trial or off."""
        if mode == "trial" and not await self.place_settings.staff_chat(event.community):
            raise RefusedError("trial_needs_staff_chat")
        # A forum has no place to type but its posts, so a post stands for its forum.
        key = event.place.channel_key if event.place.is_one_conversation else event.place.key
        await self.place_settings.set(key, event.community, "help", mode)
        await event.say(f"help_{mode}")

    @_operator_command("staff list", in_community=True)
    async def list_staff(self, event: Event) -> None:
        """List the staff."""
        await self._show_staff(event)

    @_operator_command("staff add", in_community=True)
    async def add_staff(self, event: Event, who: Annotated[Members, "A person or role"]) -> None:
        """Make a person or role staff."""
        for member in who:
            await self.staff.add(event.community, member)
        await self._show_staff(event)

    async def _suggest_staff(self, event: Event, typed: str) -> list[str]:
        return [each for each in await self.staff.members(event.community) if typed in each]

    @_operator_command("staff remove", in_community=True)
    async def remove_staff(self, event: Event, who: Annotated[Members, "A person or role", _suggest_staff]) -> None:
        """Take a person or role off the staff."""
        for member in who:
            await self.staff.remove(event.community, member)
        await self._show_staff(event)

    @_operator_command("staff here", in_community=True)
    async def set_staff_chat_here(self, event: Event) -> None:
        """Send hand-offs and trial answers to this place."""
        await self.place_settings.set_staff_chat(event.community, event.place)
        await self._show_staff(event)

    @_operator_command("staff chat", in_community=True)
    async def set_staff_chat(self, event: Event, place: Annotated[Place, "The staff's channel or chat"]) -> None:
        """Send hand-offs and trial answers to another place."""
        await self.place_settings.set_staff_chat(event.community, place)
        await self._show_staff(event)

    async def _show_staff(self, event: Event) -> None:
        chat = await self.place_settings.staff_chat(event.community)
        members = escape(", ".join(await self.staff.members(event.community))) or event.phrases("staff_none")
        where = f"`{chat.key}`" if chat else event.phrases("staff_chat_none")
        await event.say("staff", people=members, chat=where, place=event.place.key)

    @_operator_command("operators list")
    async def list_operators(self, event: Event) -> None:
        """List the operators."""
        await self._show_operators(event)

    async def _suggest_operators(self, event: Event, typed: str) -> list[str]:
        return sorted(each for each in await self.access.operators() if typed in each)

    @_operator_command("operators remove")
    async def remove_operator(self, event: Event, who: Annotated[Members, "The operator", _suggest_operators]) -> None:
        """Remove an operator."""
        if not set(who) <= await self.access.operators():
            await self._show_operators(event, event.phrases("operators_usage"))
            return
        for person in who:
            await self.grants.remove_operator(person)
        await self.access.offer_setup()
        kept = escape(", ".join(sorted(set(who) & set(self.settings.access.operators))))
        await self._show_operators(event, kept and event.phrases("operator_in_config", people=kept))

    async def _show_operators(self, event: Event, note: str = "") -> None:
        people = escape(", ".join(sorted(await self.access.operators())))
        listed = event.phrases("operators", people=people) if people else event.phrases("no_operators")
        await event.reply_privately(f"{note}\n{listed}".strip())
