"""What operators do: enable places, name staff, and remove operators."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from bot.core.access import Access
from bot.core.commands.registry import Members, command
from bot.core.event import Event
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
            is_a_code = code.lower() not in ("", "off") and not event.sender.is_anonymous
            await event.say("setup_code_wrong" if is_a_code else "setup_refused")
        elif not event.community:
            await event.say("setup_in_private")
        elif code.lower() == "off":
            await self.grants.disable(event.community)
            await event.say("disabled")
        else:
            await self.grants.enable(event.community)
            await event.say("enabled_by_code" if is_new_operator else "enabled")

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
        return await _completions(event, await self.staff.members(event.community), typed)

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
        names = await _names(event, await self.staff.members(event.community))
        members = escape(", ".join(name or key for key, name in names.items())) or event.phrases("staff_none")
        where = await event.platform.place_name(chat) if chat else event.phrases("staff_chat_none")
        await event.say("staff", people=members, chat=where, place=event.place.key)

    @_operator_command("operators list")
    async def list_operators(self, event: Event) -> None:
        """List the operators."""
        await self._show_operators(event)

    async def _suggest_operators(self, event: Event, typed: str) -> list[str]:
        return await _completions(event, sorted(await self.access.operators()), typed)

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
        people = escape(", ".join(await _completions(event, sorted(await self.access.operators()))))
        listed = event.phrases("operators", people=people) if people else event.phrases("no_operators")
        await event.reply_privately(f"{note}\n{listed}".strip())


async def _names(event: Event, keys: Iterable[str]) -> dict[str, str | None]:
    keys = list(keys)
    names = await asyncio.gather(*(event.platform.member_name(key, event.place) for key in keys))
    return dict(zip(keys, names, strict=True))


async def _completions(event: Event, keys: Iterable[str], typed: str = "") -> list[str]:
    """Each as "Ann (discord:1)", which a command takes back."""
    labels = (f"{name} ({key})" if name else key for key, name in (await _names(event, keys)).items())
    return [label for label in labels if typed.lower() in label.lower()]
