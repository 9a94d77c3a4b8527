"""Staff teach the bot: saved answers, and wordings that mean a section."""

import json
from dataclasses import replace
from typing import Any

from bot.core.event import Event
from bot.core.messages import Attention, Button, Form, Reply
from bot.core.state.lessons import StoredLesson
from rag import File
from rag.text import escape, shorten, words

_MOST_LESSONS = 1000  # in one community
_LISTED = 25
_SECTIONS_OFFERED = 4
_SHORTEST_ANSWER = 4  # words; "one moment" is no answer
_SAVED_USAGE = "Send /saved alone for the list, or with: `edit ID new answer`, `remove ID` or `export`."


async def form(event: Event) -> Form:
    answer = event.message.quoted.text if event.message.quoted else ""
    return Form("Save an answer", "teach:", (("Question", await _likely_question(event)), ("Answer", answer)))


async def teach(event: Event) -> None:
    message = event.message
    await _save_answer(
        event, message.text.strip() or await _likely_question(event), message.quoted.text if message.quoted else ""
    )


async def submit_form(event: Event, _: str) -> None:
    question, answer = (*event.message.fields, "", "")[:2]
    await _save_answer(event, question, answer)


async def _save_answer(event: Event, question: str, answer: str) -> None:
    if not (event.message.place.community and words(question) and answer.strip()):
        await event.reply("In a server or group, reply to the answer with /teach and the question.", private=True)
    else:
        await _make_live(event, _lesson(event, question, answer=answer.strip()))


async def _likely_question(event: Event) -> str:
    """The last one in this thread. In a channel it could be anyone's, so it has to be written out."""
    place = event.message.place
    turns = await event.docent.turns.in_place(place.key, 0, 1) if place.is_one_conversation else []
    return turns[-1].wording_for(event.collections) if turns else ""


async def offer_to_save(event: Event) -> bool:
    """For a staff message. True if it answers a handed-off question."""
    docent, message, place = event.docent, event.message, event.message.place
    if len(words(message.text)) < _SHORTEST_ANSWER or message.text.rstrip().endswith(("?", "？")):
        return False
    if message.attention is Attention.ADDRESSED and not message.quoted:  # A mention: it is meant for the bot.
        return False
    quoted = await docent.conversations.quoted_turn(message)
    awaiting = await docent.feedback.awaiting(
        quoted.id if quoted else "", place.key if place.is_one_conversation else ""
    )
    turn = await docent.turns.get(awaiting) if awaiting else None
    if not turn or turn.person == message.sender.key or turn.community != place.community_key:
        return False
    lesson = _lesson(event, turn.wording_for(event.collections), answer=message.text, live=0, turn=turn.id)
    await docent.lessons.save(lesson)
    await docent.feedback.count_offer(turn.id)
    text = f"Save that as the answer to “{escape(shorten(lesson.question, 200))}”?"
    await event.platform.show(message.address, Reply(text, (Button("Save answer", f"save:{lesson.id}"),)))
    return True


async def confirm(event: Event, lesson_id: str) -> None:
    if lesson := await _find(event, lesson_id, live=False):
        await _make_live(event, lesson)
        if lesson.turn:
            await event.docent.feedback.stop_offers(lesson.turn)
    else:
        await event.notice("expired")


async def attach_wording(event: Event) -> None:
    wording, _, hint = (part.strip() for part in event.message.text.partition("|"))
    if not (event.message.place.community and words(wording) and words(hint)):
        await event.reply("In a server or group, send: `/wording what people ask | words from the right section`")
        return
    found = await event.docent.knowledge.search(hint, event.collections)
    buttons = []
    for path, heading in list(dict.fromkeys((each.path, each.title) for each in found))[:_SECTIONS_OFFERED]:
        await event.docent.lessons.save(lesson := _lesson(event, wording, path=path, heading=heading, live=0))
        buttons.append(Button(heading[-60:], f"save:{lesson.id}"))
    await event.reply(f"Which section answers “{escape(wording)}”?", tuple(buttons))


async def manage(event: Event) -> None:
    lessons = await event.docent.lessons.readable(event.message.place.community_key, event.collections)
    match event.message.text.split(maxsplit=2):
        case [] | ["list"]:
            more = [f"…and {len(lessons) - _LISTED} newer ones, in the export."] if len(lessons) > _LISTED else []
            await event.confide("\n".join([*map(_line, lessons[:_LISTED]), *more]) or "Nothing is saved here yet.")
        case ["export"]:
            await event.confide(f"{len(lessons)} saved.", files=(File("saved-answers.toml", _as_faq(lessons)),))
        case ["remove", name] if lesson := await _find(event, name):
            await event.docent.lessons.remove(lesson.id)
            await event.reply("Removed.")
        case ["edit", name, answer] if (lesson := await _find(event, name)) and lesson.answer:
            # Text that is written here may hold what only this place reads.
            await _make_live(event, replace(_lesson(event, lesson.question, answer=answer), id=lesson.id))
        case _:
            await event.reply(_SAVED_USAGE)


def _lesson(event: Event, question: str, **details: Any) -> StoredLesson:
    sender = event.message.sender
    return StoredLesson(
        community=event.message.place.community_key or "",
        collections=" ".join(sorted(event.collections)),
        question=shorten(question, 400),
        author=sender.key,
        author_name=sender.name,
        **details,
    )


async def _make_live(event: Event, lesson: StoredLesson) -> None:
    others = await event.docent.lessons.readable(lesson.community, event.docent.settings.collections)
    if sum(other.id != lesson.id for other in others) >= _MOST_LESSONS:
        await event.reply(f"There are {_MOST_LESSONS} saved here already. Move some into the docs.", private=True)
        return
    await event.docent.lessons.save(replace(lesson, live=1, turn=None))
    await event.reply(f"Saved as `{lesson.id}`. It is live now.", private=True)


async def _find(event: Event, lesson_id: str, *, live: bool = True) -> StoredLesson | None:
    lessons = await event.docent.lessons.readable(event.message.place.community_key, event.collections, live=live)
    return next((lesson for lesson in lessons if lesson.id == lesson_id), None)


def _line(lesson: StoredLesson) -> str:
    taught = shorten(lesson.answer or f"{lesson.path}: {lesson.heading}", 100)
    by = f"{lesson.author_name}, {lesson.as_lesson().date}"
    return f"- `{lesson.id}` " + escape(f"{shorten(lesson.question, 100)} → {taught} ({by})")


def _as_faq(lessons: list[StoredLesson]) -> str:
    """In the form of faq.toml. A wording has no answer of its own, so it becomes a comment."""

    def quoted(text: str | None) -> str:
        return json.dumps(text, ensure_ascii=False).replace("\x7f", "")

    return "\n".join(
        f"# {quoted(each.author_name)}, {each.as_lesson().date}\n"
        + (
            f"[[faq]]\nid = {quoted(each.id)}\nquestions = [{quoted(each.question)}]\nanswer = {quoted(each.answer)}\n"
            if each.answer
            else f"# {quoted(each.question)} means {quoted(each.heading)} in {quoted(each.path)}\n"
        )
        for each in lessons
    )
