"""What is left for the staff to do: the gaps in the docs, and the members who wait for them."""

from dataclasses import dataclass
from functools import partial

from bot.core.access import Access
from bot.core.commands.registry import command, on_press
from bot.core.conversations import message_key
from bot.core.event import Event, RefusedError
from bot.core.insights.gaps import Gaps, GapScope
from bot.core.messages import Action, Form, Reply, Role
from bot.core.presenting import when
from bot.core.state.handoffs import HandoffLog
from bot.core.state.turns import Route, StoredTurn, Turns
from bot.core.support.teaching import Teaching
from bot.core.support.turn_links import TurnLinks, plain_line
from rag import DEFAULT_COLLECTION

_PAGE = 5  # as many as a row of buttons holds
_LAST_PAGE = 20
_LISTED_WAITING = 15

_command = partial(command, role=Role.STAFF, private=True, staff_anywhere=True)
_on_press = partial(on_press, role=Role.STAFF, staff_anywhere=True)


@dataclass
class GapCommands:
    access: Access
    turns: Turns
    links: TurnLinks
    gaps: Gaps
    handoffs: HandoffLog
    teaching: Teaching

    @_command("gaps")
    async def list_gaps(self, event: Event) -> None:
        """What people ask that the docs lack."""
        await self._show_gaps(event, 0)

    @_on_press(Action.MORE_GAPS)
    async def turn_page(self, event: Event, page: str, first: str) -> None:
        if not page.isdecimal() or int(page) > _LAST_PAGE:
            raise RefusedError("expired")
        await self._show_gaps(event, int(page), first)

    async def _show_gaps(self, event: Event, page: int, first: str = "") -> None:
        """A page starts at the gap of the turn `first`, which has moved up if earlier ones were dealt with."""
        phrases, start = event.phrases, page * _PAGE
        found = await self.gaps.top(await self._scope(event), start + _PAGE + 1)
        found = found[next((at for at, gap in enumerate(found[:start]) if gap.turn and gap.turn.id == first), start) :]
        lines, teach, dismiss = [f"**{phrases('gaps')}**"], [], []
        for rank, gap in enumerate(found[:_PAGE], start + 1):
            assert gap.turn
            people = phrases("one_person") if gap.people == 1 else phrases("people", count=gap.people)
            link = await self.links.markdown(event, gap.turn)
            lines.append(f"{rank}. {plain_line(gap.question, 150)} ({people}) {link}".strip())
            if gap.turn.community:  # Nothing can be taught for private chats.
                teach.append(Action.TEACH_GAP.button(phrases("teach_button", number=rank), gap.turn.id))
            dismiss.append(Action.DISMISS_GAP.button(phrases("dismiss_button", number=rank), gap.turn.id))
        following = found[_PAGE].turn if found[_PAGE:] and page < _LAST_PAGE else None
        more = [Action.MORE_GAPS.button(phrases("more"), page + 1, following.id)] if following else []
        await event.reply_privately("\n".join(lines) if found else phrases("gaps_none"), (*teach, *dismiss, *more))

    @_on_press(Action.DISMISS_GAP)
    async def dismiss_gap(self, event: Event, turn_id: str) -> None:
        await self.gaps.dismiss(turn_id, await self._scope(event))
        await event.notice("dismissed")

    async def _form(self, event: Event, turn_id: str) -> Form:
        phrases, turn = event.phrases, await self._turn(event, turn_id)
        fields = (phrases("form_question"), turn.query), (phrases("form_answer"), "")
        return Form(phrases("form_title"), Action.TEACH_GAP.packed(turn.id), fields)

    @_on_press(Action.TEACH_GAP, form=_form)
    async def teach(self, event: Event, turn_id: str) -> None:
        """Takes the filled-in form. Where there are no forms, it asks for the answer as a reply."""
        turn = await self._turn(event, turn_id)
        if event.message.fields:
            await self.teaching.answer_gap(event, turn, *(*event.message.fields, "")[:2])
            return
        address = event.platform.private_address(event.message)
        prompt = event.phrases("teach_prompt", question=plain_line(turn.query, 300))
        # In a private chat it must be a real message, which can be replied to.
        shown = await event.platform.show(address, Reply(prompt, private=bool(address.place.community)))
        await self.turns.link(turn.id, [message_key(address.place, each) for each in shown], route=Route.TEACH)

    @_command("waiting")
    async def list_waiting(self, event: Event) -> None:
        """Who is waiting for the staff."""
        phrases, waiting = event.phrases, await self.handoffs.waiting(await self.access.overseen(event.message))
        lines, buttons = [f"**{phrases('waiting', count=len(waiting))}**"], []
        for number, (turn_id, since) in enumerate(waiting[:_LISTED_WAITING], 1):
            if turn := await self.turns.get(turn_id):
                question, link = turn.wording_for(event.collections), await self.links.markdown(event, turn)
                lines.append(f"{number}. {plain_line(question, 100)} ({when(since)}) {link}".strip())
                buttons.append(Action.DISMISS_HANDOFF.button(phrases("dismiss_button", number=number), turn.id))
        await event.reply_privately("\n".join(lines) if waiting else phrases("waiting_none"), tuple(buttons))

    @_on_press(Action.DISMISS_HANDOFF)
    async def dismiss_handoff(self, event: Event, turn_id: str) -> None:
        if turn := await self.turns.get(turn_id):
            await self.teaching.require_staff(event, turn.community or "")
            await self.handoffs.set_waiting(turn.id, False)
        await event.notice("dismissed")

    async def _scope(self, event: Event) -> GapScope:
        communities = await self.access.overseen(event.message)
        if communities is None:
            return GapScope(quote_private=True)
        return GapScope(communities, event.collections | {DEFAULT_COLLECTION})

    async def _turn(self, event: Event, turn_id: str) -> StoredTurn:
        if not (turn := await self.turns.get(turn_id)) or not (await self._scope(event)).holds(turn):
            raise RefusedError("expired")
        return turn
