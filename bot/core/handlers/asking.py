"""What any member can do: ask, pick a reading or a suggested question, start afresh, and get help."""

from dataclasses import replace

from rapidfuzz import fuzz, process, utils

from bot.core.answering import Answering
from bot.core.attachments import attached_text, excerpt
from bot.core.event import Event
from bot.core.messages import Attention, Button
from rag.text import content_hash
from rag.types import Outcome
from rag.understand.clarification import options_offered

_SUGGESTED_BUTTONS = 5


async def ask(event: Event) -> None:
    event = _about_quoted(event)
    docent, message, limit = event.docent, event.message, event.docent.settings.limits.attachment_kb
    attached = await attached_text(event.platform, message.attachments, limit * 1000)
    is_addressed = message.attention is Attention.ADDRESSED
    if attached is None:
        await event.notice("bad_attachment", limit=limit)
    elif attached.strip():
        event = event.saying(f"{message.text}\n{excerpt(attached)}".strip())
        await Answering(event, await docent.conversations.history(message), is_personal=True).run()
    elif not message.text.strip():
        if message.attachments:
            await event.notice("no_images")
        elif is_addressed:
            await event.notice("ask_what" if message.command else "help")
    elif (quick := docent.pipeline.at_once(message.text, event.collections)) and quick.outcome.is_small_talk:
        await event.reply(quick.text, _suggested_buttons(event) if quick.outcome is Outcome.GREETING else ())
    else:
        await Answering(event, await docent.conversations.history(message)).run()


def _about_quoted(event: Event) -> Event:
    """A bare /ask in reply to a message asks that message, in its writer's name."""
    message, quoted = event.message, event.message.quoted
    if message.command != "ask" or message.text.strip() or not quoted or not quoted.sender or quoted.sender.is_bot:
        return event
    address = replace(message.address, reply_to=quoted.id)
    asked = replace(message, text=quoted.text, sender=quoted.sender, attachments=quoted.attachments, address=address)
    return replace(event, message=asked)


async def pick_reading(event: Event, argument: str) -> None:
    turn, _, number = argument.partition(":")
    history = await event.docent.conversations.up_to(turn, event.message.place)
    options = dict(enumerate(options_offered(history[-1].as_turn()) or ())) if history else {}
    if not number.isdecimal() or int(number) not in options:
        await event.notice("expired")
    elif history[-1].person != event.message.sender.key:
        await event.notice("not_yours")
    else:
        await Answering(event.saying(options[int(number)]), history).run()


async def ask_suggested(event: Event, digest: str) -> None:
    question = next((each for each in _suggested(event) if content_hash(each) == digest), None)
    await (Answering(event.saying(question), ()).run() if question else event.notice("expired"))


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


def _suggested(event: Event) -> list[str]:
    entries = event.docent.pipeline.faq.entries(event.collections)
    return list(dict.fromkeys(entry.questions[0] for entry in entries if entry.suggested))


def _suggested_buttons(event: Event) -> tuple[Button, ...]:
    return tuple(Button(each, f"faq:{content_hash(each)}") for each in _suggested(event)[:_SUGGESTED_BUTTONS])
