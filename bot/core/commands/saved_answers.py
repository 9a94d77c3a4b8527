"""Staff teach the bot: saved answers, and wordings that mean a section."""

import json
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from bot.core.commands.registry import command, on_press
from bot.core.conversations import Conversations
from bot.core.event import Event, RefusedError
from bot.core.messages import Action, Attention, Form, Reply, Role
from bot.core.settings import Settings
from bot.core.state.feedback import Feedback
from bot.core.state.saved_answers import SavedAnswers, StoredAnswer
from bot.core.state.turns import Turns
from rag import File, KnowledgeBase
from rag.text import escape, shorten, words

_MOST_SAVED = 1000  # in one community
_LISTED = 25
_SECTIONS_OFFERED = 4
_SHORTEST_ANSWER = 4  # words; "one moment" is no answer

_staff_command = partial(command, role=Role.STAFF, private=True)


@dataclass
class SavedAnswerCommands:
    settings: Settings
    knowledge: KnowledgeBase
    saved_answers: SavedAnswers
    turns: Turns
    conversations: Conversations
    feedback: Feedback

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
        lines = list(map(_line, await self._readable(event)))
        if len(lines) > _LISTED:
            lines[_LISTED:] = [event.phrases("saved_more", count=len(lines) - _LISTED)]
        await event.reply_privately("\n".join(lines) or event.phrases("saved_none"))

    async def _suggest(self, event: Event, typed: str) -> list[str]:
        return [
            each.id for each in await self._readable(event) if typed.lower() in f"{each.id} {each.question.lower()}"
        ]

    @_staff_command("saved edit")
    async def edit(
        self, event: Event, id: Annotated[str, "Its id", _suggest], answer: Annotated[str, "The new answer"]
    ) -> None:
        """Change a saved answer."""
        if not (old := await self._find(event, id)) or not old.answer:
            raise RefusedError("saved_unknown")
        # Text that is written here may hold what only this place reads.
        await self._make_live(event, _taught(event, old.question, answer=answer, id=old.id))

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
        found, buttons = await self.knowledge.search(section, event.collections), []
        for path, heading in list(dict.fromkeys((each.path, each.title) for each in found))[:_SECTIONS_OFFERED]:
            await self.saved_answers.save(offer := _taught(event, wording, path=path, heading=heading, live=0))
            buttons.append(Action.SAVE.button(heading[-60:], offer.id))
        await event.reply(event.phrases("which_section", wording=escape(wording)), tuple(buttons))

    async def offer_to_save(self, event: Event) -> bool:
        """Offers to save a staff message that answers a handed-off question. True if it is one."""
        message, place = event.message, event.place
        if len(words(message.text)) < _SHORTEST_ANSWER or message.text.rstrip().endswith(("?", "？")):
            return False
        if message.attention is Attention.ADDRESSED and not message.quoted:  # A mention: it is meant for the bot.
            return False
        quoted, thread = await self.conversations.quoted_turn(message), place.key if place.is_one_conversation else ""
        awaiting = await self.feedback.awaiting(quoted.id if quoted else "", thread)
        turn = await self.turns.get(awaiting) if awaiting else None
        if not turn or turn.person == event.sender.key or turn.community != place.community_key:
            return False
        offer = _taught(event, turn.wording_for(event.collections), answer=message.text, live=0, turn=turn.id)
        await self.saved_answers.save(offer)
        await self.feedback.count_offer(turn.id)
        text = event.phrases("offer_to_save", question=escape(shorten(offer.question, 200)))
        await event.platform.show(message.address, Reply(text, (Action.SAVE.button(event.phrases("save"), offer.id),)))
        return True

    @on_press(Action.SAVE, role=Role.STAFF)
    async def confirm(self, event: Event, offer_id: str) -> None:
        if not (offer := await self._find(event, offer_id, live=False)):
            raise RefusedError("expired")
        await self._make_live(event, offer)
        if offer.turn:
            await self.feedback.stop_offers(offer.turn)

    async def _save_answer(self, event: Event, question: str, answer: str) -> None:
        if not (event.community and words(question) and answer.strip()):
            raise RefusedError("teach_usage")
        await self._make_live(event, _taught(event, question, answer=answer.strip()))

    async def _likely_question(self, event: Event) -> str:
        """The last one in this thread. In a channel it could be anyone's, so it has to be written out."""
        turns = await self.turns.in_place(event.place.key, 0, 1) if event.place.is_one_conversation else []
        return turns[-1].wording_for(event.collections) if turns else ""

    async def _make_live(self, event: Event, saved: StoredAnswer) -> None:
        others = await self.saved_answers.readable(saved.community, self.settings.collections)
        if sum(other.id != saved.id for other in others) >= _MOST_SAVED:
            await event.notice("saved_full", limit=_MOST_SAVED)
        else:
            await self.saved_answers.save(replace(saved, live=1, turn=None))
            await event.notice("saved", id=saved.id)

    async def _readable(self, event: Event, *, live: bool = True) -> list[StoredAnswer]:
        return await self.saved_answers.readable(event.place.community_key, event.collections, live=live)

    async def _find(self, event: Event, saved_id: str, *, live: bool = True) -> StoredAnswer | None:
        return next((each for each in await self._readable(event, live=live) if each.id == saved_id), None)


def _taught(event: Event, question: str, **details: Any) -> StoredAnswer:
    return StoredAnswer(
        community=event.community,
        collections=" ".join(sorted(event.collections)),
        question=shorten(question, 400),
        author=event.sender.key,
        author_name=event.sender.name,
        **details,
    )


def _line(saved: StoredAnswer) -> str:
    taught = shorten(saved.answer or f"{saved.path}: {saved.heading}", 100)
    return f"- `{saved.id}` " + escape(f"{shorten(saved.question, 100)} → {taught} ({saved.author_name}, {saved.date})")


def _as_faq(saved: StoredAnswer) -> str:
    """An entry of faq.toml. A wording has no answer of its own, so it becomes a comment."""

    def quoted(text: str | None) -> str:
        return json.dumps(text, ensure_ascii=False).replace("\x7f", "")

    head, question = f"# {quoted(saved.author_name)}, {saved.date}\n", quoted(saved.question)
    if saved.answer:
        return f"{head}[[faq]]\nid = {quoted(saved.id)}\nquestions = [{question}]\nanswer = {quoted(saved.answer)}\n"
    return f"{head}# {question} means {quoted(saved.heading)} in {quoted(saved.path)}\n"
