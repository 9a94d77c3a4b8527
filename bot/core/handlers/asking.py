"""What any member can do: ask, start afresh, and get help."""

from bot.core.event import Event
from bot.core.live import LiveReply
from bot.core.messages import Attention, Reply
from bot.core.presenting import answer_text
from rag.types import Question, Turn


async def ask(event: Event) -> None:
    docent, platform, message = event.docent, event.platform, event.message
    if not message.text.strip():
        if message.attention is Attention.ADDRESSED:
            await event.notice("ask_what" if message.command else "help")
        return
    if kind := docent.pipeline.small_talk(message.text):
        await event.reply(docent.phrases(kind))
        return
    history = await docent.conversations.history(message)
    question = Question(message.text, tuple(Turn(turn.question, turn.answer, turn.query) for turn in history))
    address = await platform.open_conversation(message)
    async with LiveReply(platform, address) as live:
        async with platform.typing(address):
            answer = await docent.pipeline.ask(question)
        turn = await docent.conversations.record(message, address.place, history, answer)
        await live.finish(Reply(answer_text(answer, docent.phrases)))
    await docent.conversations.link(turn, address.place, [message.id, *live.shown])


async def start_afresh(event: Event) -> None:
    await event.docent.conversations.start_afresh(event.message)
    await event.reply(event.docent.phrases("new_conversation"))


async def show_help(event: Event) -> None:
    await event.reply(event.docent.phrases("help"))
