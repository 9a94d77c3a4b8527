"""What any member can do: ask, pick a reading or a suggested question, start afresh, get help, be forgotten."""

from dataclasses import replace

from rapidfuzz import fuzz, process, utils

from bot.core.attachments import files_of
from bot.core.event import Event, Later
from bot.core.intake import accept
from bot.core.messages import Attention, Button, Incoming
from bot.core.state.jobs import Job
from rag import Answer, Outcome, options_offered
from rag.text import content_hash

_SUGGESTED_BUTTONS = 5
_LONGEST_TYPED = 200  # characters that are compared with the suggested questions


async def ask(event: Event, *, unasked: bool = False) -> Later | None:
    docent, message = event.docent, _about_quoted(event.message)
    if len(message.text) > (longest := docent.settings.question_characters):
        await event.notice("too_long", limit=longest)
    elif files_of(message):  # They are fetched once the question is within the limits, and safe from a crash.
        return await accept(event, Job(message, unasked=unasked))
    elif not message.text.strip():
        if message.attachments and not unasked:
            await event.notice("no_images")
        elif message.attention is Attention.ADDRESSED:
            await event.notice("ask_what" if message.command else "help")
    elif quick := await _small_talk(event, message):
        docent.count(quick.outcome)
        await event.reply(quick.text, _suggested_buttons(event) if quick.outcome is Outcome.GREETING else ())
    else:
        return await accept(event, Job(message, unasked=unasked))
    return None


async def _small_talk(event: Event, message: Incoming) -> Answer | None:
    knowledge = event.docent.knowledge
    quick = knowledge.canned_reply(message.text, event.collections)
    if quick and quick.outcome.is_small_talk:  # It may yet be the reply to a clarifying question.
        history = [turn.as_turn() for turn in await event.docent.conversations.history(message)]
        quick = knowledge.canned_reply(message.text, event.collections, history)
    return quick if quick and quick.outcome.is_small_talk else None


def _about_quoted(message: Incoming) -> Incoming:
    """A bare /ask in reply to a message asks that message, in its writer's name."""
    quoted = message.quoted
    if message.command != "ask" or message.text.strip() or not quoted or not quoted.sender or quoted.sender.is_bot:
        return message
    address = replace(message.address, reply_to=quoted.id)
    return replace(message, text=quoted.text, sender=quoted.sender, attachments=quoted.attachments, address=address)


async def pick_reading(event: Event, argument: str) -> Later | None:
    turn, _, number = argument.partition(":")
    history = await event.docent.conversations.up_to(turn, event.message.place)
    options = dict(enumerate(options_offered(history[-1].as_turn()) or ())) if history else {}
    if not number.isdecimal() or int(number) not in options:
        await event.notice("expired")
    elif history[-1].person != event.message.sender.key:
        await event.notice("not_yours")
    else:
        return await accept(event, Job(replace(event.message, text=options[int(number)]), after_turn=turn))
    return None


async def ask_suggested(event: Event, digest: str) -> Later | None:
    if question := next(
        (
            each
            for each in event.docent.knowledge.suggested_questions(event.collections)
            if content_hash(each) == digest
        ),
        None,
    ):
        return await accept(event, Job(replace(event.message, text=question), after_turn=""))
    await event.notice("expired")
    return None


async def forget(event: Event) -> None:
    await event.docent.forget(event.message.sender.key)
    await event.notice("forgotten")


async def start_afresh(event: Event) -> None:
    await event.docent.conversations.start_afresh(event.message)
    await event.reply(event.docent.phrases("new_conversation"))


async def show_help(event: Event) -> None:
    await event.reply(event.docent.phrases("help"), _suggested_buttons(event))


def completions(event: Event) -> list[str]:
    questions, typed = (
        event.docent.knowledge.suggested_questions(event.collections),
        event.message.text.strip()[:_LONGEST_TYPED],
    )
    if not typed:
        return questions
    close = process.extract(typed, questions, scorer=fuzz.WRatio, processor=utils.default_process, score_cutoff=60)
    return [question for question, _, _ in close]


def _suggested_buttons(event: Event) -> tuple[Button, ...]:
    return tuple(
        Button(each, f"faq:{content_hash(each)}")
        for each in event.docent.knowledge.suggested_questions(event.collections)[:_SUGGESTED_BUTTONS]
    )
