"""What any member can do: ask, pick a reading or a suggested question, start afresh, and get help."""

from collections.abc import Sequence

from rapidfuzz import fuzz, process, utils

from bot.core.event import Event
from bot.core.live import LiveReply
from bot.core.messages import Attention, Button, Reply
from bot.core.presenting import answer_text
from bot.core.state.turns import StoredTurn
from rag.markdown import tables_as_lists
from rag.text import content_hash
from rag.types import Outcome, Question
from rag.understand.clarification import options_offered

_SUGGESTED_BUTTONS = 5


async def ask(event: Event) -> None:
    docent, message = event.docent, event.message
    if not message.text.strip():
        if message.attention is Attention.ADDRESSED:
            await event.notice("ask_what" if message.command else "help")
    elif (quick := docent.pipeline.at_once(message.text, event.collections)) and quick.outcome.is_small_talk:
        await event.reply(quick.text, _suggested_buttons(event) if quick.outcome is Outcome.GREETING else ())
    else:
        await _answer(event, await docent.conversations.history(message))


async def pick_reading(event: Event, argument: str) -> None:
    turn, _, number = argument.partition(":")
    history = await event.docent.conversations.up_to(turn, event.message.place)
    options = dict(enumerate(options_offered(history[-1].as_turn()) or ())) if history else {}
    if not number.isdecimal() or int(number) not in options:
        await event.notice("expired")
    elif history[-1].person != event.message.sender.key:
        await event.notice("not_yours")
    else:
        await _answer(event.saying(options[int(number)]), history)


async def ask_suggested(event: Event, digest: str) -> None:
    question = next((each for each in _suggested(event) if content_hash(each) == digest), None)
    await (_answer(event.saying(question), ()) if question else event.notice("expired"))


async def start_afresh(event: Event) -> None:
    await event.docent.conversations.start_afresh(event.message)
    await event.reply(event.docent.phrases("new_conversation"))


async def show_help(event: Event) -> None:
    await event.reply(event.docent.phrases("help"), _suggested_buttons(event))


def completions(event: Event) -> list[str]:
    questions, typed = _suggested(event), event.message.text.strip()
    if not typed:
        return questions
    close = process.extract(typed, questions, scorer=fuzz.WRatio, processor=utils.default_process, score_cutoff=60)
    return [question for question, _, _ in close]


async def _answer(event: Event, history: Sequence[StoredTurn]) -> None:
    docent, platform, message = event.docent, event.platform, event.message
    address = await platform.open_conversation(message)
    conversation = address.place.key if address.place.thread else f"{address.place.key}:{message.sender.key}"
    question = Question(
        message.text, tuple(turn.as_turn() for turn in history), event.collections, conversation=conversation
    )
    async with LiveReply(platform, address) as live:
        async with platform.typing(address):
            answer = await docent.pipeline.ask(question, lambda draft: live.draft(tables_as_lists(draft)))
        turn = await docent.conversations.record(message, address.place, history, answer)
        buttons = tuple(Button(option, f"pick:{turn.id}:{number}") for number, option in enumerate(answer.options))
        await live.finish(Reply(answer_text(answer, docent.phrases), buttons, answer.attachments))
    await docent.conversations.link(turn.id, address.place, [message.id, *live.shown])


def _suggested(event: Event) -> list[str]:
    entries = event.docent.pipeline.faq.entries(event.collections)
    return list(dict.fromkeys(entry.questions[0] for entry in entries if entry.suggested))


def _suggested_buttons(event: Event) -> tuple[Button, ...]:
    return tuple(Button(each, f"faq:{content_hash(each)}") for each in _suggested(event)[:_SUGGESTED_BUTTONS])
