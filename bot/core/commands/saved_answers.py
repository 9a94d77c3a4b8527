"""Staff teach the bot: saved answers, and wordings that mean a section."""

import json
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

from bot.core.commands.registry import command, on_press
from bot.core.event import Event, RefusedError
from bot.core.indexing.chats import ChatSources
from bot.core.messages import Action, Form, Role
from bot.core.state.handoffs import HandoffLog
from bot.core.state.saved_answers import SavedAnswers, StoredAnswer
from bot.core.state.turns import HANDOFF, Turns
from bot.core.support.teaching import Teaching, taught
from bot.core.support.turn_links import plain_line
from rag import File, KnowledgeBase
from rag.text import escape, shorten, words

_LISTED = 25
_SECTIONS_OFFERED = 4

_staff_command = partial(command, role=Role.STAFF, private=True)


@dataclass
class SavedAnswerCommands:
    knowledge: KnowledgeBase
    chats: ChatSources
    saved_answers: SavedAnswers
    teaching: Teaching
    turns: Turns
    handoffs: HandoffLog

    async def _form(self, event: Event) -> Form:
        phrases, answer = event.phrases, event.message.quoted.text if event.message.quoted else ""
        fields = (phrases("form_question"), await self._likely_question(event)), (phrases("form_answer"), answer)
        return Form(phrases("form_title"), Action.SUBMIT_ANSWER.packed(""), fields)

    @_staff_command("teach", menu="Teach Docent", slash=False, form=_form)
    async def teach(self, event: Event, question: Annotated[str, "The question that it answers"] = "") -> None:
        """Save a message as an answer."""
        quoted = event.adopt_quoted()
        await self._save_answer(event, question or await self._likely_question(event), quoted.text if quoted else "")

    @on_press(Action.SUBMIT_ANSWER, role=Role.STAFF)
    async def submit_form(self, event: Event, _: str) -> None:
        question, answer = (*event.message.fields, "", "")[:2]
        await self._save_answer(event, question, answer)

    @_staff_command("saved list")
    async def list_saved(self, event: Event) -> None:
        """List the saved answers."""
        await self.teaching.check_wordings()
        saved = sorted(await self._readable(event), key=lambda each: not each.is_lost)
        lines = [await self._line(event, each) for each in saved[:_LISTED]]
        if len(saved) > _LISTED:
            lines.append(event.phrases("saved_more", count=len(saved) - _LISTED))
        await event.reply_privately("\n".join(lines) or event.phrases("saved_none"))

    async def _line(self, event: Event, saved: StoredAnswer) -> str:
        target, limit = saved.answer or f"{saved.path}: {saved.heading}", await self.teaching.limit(event, saved)
        notes = [f"({escape(saved.author_name)}, {saved.date})"]
        notes += [event.phrases("only_in", places=limit)] if limit else []
        notes += [event.phrases("section_gone")] if saved.is_lost else []
        return f"- `{saved.id}` {plain_line(saved.question, 100)} → {plain_line(target, 100)} {' '.join(notes)}"

    async def _suggest(self, event: Event, typed: str) -> list[str]:
        labels = (f"{each.id} {each.question}" for each in await self._readable(event))
        return [shorten(label, 80) for label in labels if typed.lower() in label.lower()]

    @_staff_command("saved edit")
    async def edit(
        self, event: Event, id: Annotated[str, "Its id", _suggest], answer: Annotated[str, "The new answer"]
    ) -> None:
        """Change a saved answer."""
        if not (old := await self._find(event, id)) or not old.answer:
            raise RefusedError("saved_unknown")
        await self.teaching.make_live(event, taught(event, old.question, answer=answer, id=old.id, place=old.place))

    @_staff_command("saved share")
    async def share(
        self,
        event: Event,
        id: Annotated[str, "Its id", _suggest],
        audience: Annotated[Literal["everyone", "here"], "Everyone in this server or group, or only this channel"],
    ) -> None:
        """Choose who gets a saved answer."""
        if not (saved := await self._find(event, id)):
            raise RefusedError("saved_unknown")
        await self._share(event, saved, audience)

    @on_press(Action.SHARE, anywhere=True)
    async def press_share(self, event: Event, saved_id: str, audience: str) -> None:
        saved = await self._pressed(event, saved_id)
        if not saved.live or (audience != "everyone" and saved.community != event.community):
            raise RefusedError("expired")
        await self._share(event, saved, audience)

    async def _share(self, event: Event, saved: StoredAnswer, audience: str) -> None:
        if audience != "everyone":
            saved = replace(saved, place=event.place.room.key)
        else:  # A wording leads only to a section that the asker may read, so this opens no document.
            saved = replace(saved, place="", collections="")
        await self.teaching.make_live(event, saved)

    @_staff_command("saved remove")
    async def remove(self, event: Event, id: Annotated[str, "Its id", _suggest]) -> None:
        """Remove a saved answer."""
        if found := await self._find(event, id):
            await self.saved_answers.remove(found.id)
        await event.say("removed" if found else "saved_unknown")

    @_staff_command("saved export")
    async def export(self, event: Event) -> None:
        """Get the saved answers as an FAQ file."""
        saved = await self._readable(event)
        file = File("saved-answers.toml", "\n".join(map(_as_faq, saved)))
        await event.reply_privately(event.phrases("saved_count", count=len(saved)), files=(file,))

    @_staff_command("wording", in_community=True, separator="|")
    async def point_wording(
        self,
        event: Event,
        wording: Annotated[str, "What people ask"],
        section: Annotated[str, "Words from the section"],
    ) -> None:
        """Point a missed wording at a section."""
        if not (words(wording) and words(section)):
            raise RefusedError("wording_usage")
        found, buttons = await self.knowledge.search(section, event.collections, self.chats.withheld(event.place)), []
        for path, heading in list(dict.fromkeys((each.path, each.title) for each in found))[:_SECTIONS_OFFERED]:
            await self.saved_answers.save(offer := taught(event, wording, path=path, heading=heading, live=0))
            buttons.append(Action.SAVE.button(heading[-60:], offer.id))
        if not buttons:
            raise RefusedError("wording_usage")
        await event.reply(event.phrases("which_section", wording=escape(wording)), tuple(buttons))

    @on_press(Action.SAVE, anywhere=True)
    async def confirm(self, event: Event, offer_id: str) -> None:
        if (offer := await self._pressed(event, offer_id)).live:
            raise RefusedError("already_saved", id=offer.id)
        await self.teaching.make_live(event, offer)
        if offer.turn:
            await self.handoffs.stop_offers(offer.turn)

    async def _pressed(self, event: Event, saved_id: str) -> StoredAnswer:
        """What a button is about. It may be pressed in a staff group, or in a private chat."""
        if not (saved := await self.saved_answers.get(saved_id)):
            raise RefusedError("expired")
        await self.teaching.require_staff(event, saved.community)
        return saved

    async def _save_answer(self, event: Event, question: str, answer: str) -> None:
        if not (event.community and words(question) and answer.strip()):
            raise RefusedError("teach_usage")
        await self.teaching.make_live(event, taught(event, question, answer=answer.strip()))

    async def _likely_question(self, event: Event) -> str:
        """The last one in this thread. In a channel it could be anyone's, so it has to be written out."""
        turns = await self.turns.in_place(event.place.key, 0, 1) if event.place.is_one_conversation else []
        return turns[-1].wording_for(event.collections) if turns and turns[-1].outcome != HANDOFF else ""

    async def _readable(self, event: Event) -> list[StoredAnswer]:
        return await self.saved_answers.readable(event.place.community_key, event.collections)

    async def _find(self, event: Event, named: str) -> StoredAnswer | None:
        """By its id, which a completion follows with the question."""
        return next((each for each in await self._readable(event) if each.id == named.partition(" ")[0]), None)


def _as_faq(saved: StoredAnswer) -> str:
    """An entry of faq.toml. A wording has no answer of its own, so it becomes a comment."""

    def quoted(text: str | None) -> str:
        return json.dumps(text, ensure_ascii=False).replace("\x7f", "")

    head, question = f"# {quoted(saved.author_name)}, {saved.date}\n", quoted(saved.question)
    if saved.answer:
        return f"{head}[[faq]]\nid = {quoted(saved.id)}\nquestions = [{question}]\nanswer = {quoted(saved.answer)}\n"
    return f"{head}# {question} → {quoted(saved.heading)} ({quoted(saved.path)})\n"
