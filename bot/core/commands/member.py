"""What any member can do: ask, pick a reading or a suggested question, start afresh, get help, be forgotten."""

from dataclasses import dataclass, replace
from typing import Annotated

from rapidfuzz import fuzz, process, utils

from bot.core.access import Access
from bot.core.answering.intake import Intake
from bot.core.commands.registry import CommandGroup, command, on_press
from bot.core.conversations import Conversations
from bot.core.event import Deferred, Event, RefusedError
from bot.core.indexing.chats import ChatSources
from bot.core.messages import Action, Role
from bot.core.state.jobs import Job
from bot.core.state.retention import Retention
from rag import KnowledgeBase, options_offered
from rag.text import content_hash, escape

_LONGEST_TYPED = 200  # characters that are compared with the suggested questions


class Menu(list[CommandGroup]):
    """Every command, for /help."""


@dataclass
class MemberCommands:
    intake: Intake
    knowledge: KnowledgeBase
    chats: ChatSources
    access: Access
    conversations: Conversations
    retention: Retention
    menu: Menu

    async def _suggest(self, event: Event, typed: str) -> list[str]:
        questions = self.knowledge.suggested_questions(event.collections)
        if not (typed := typed.strip()[:_LONGEST_TYPED]):
            return questions
        close = process.extract(typed, questions, scorer=fuzz.WRatio, processor=utils.default_process, score_cutoff=60)
        return [question for question, _, _ in close]

    @command("ask", asks=True, menu="Ask Docent")
    async def ask(self, event: Event, question: Annotated[str, "Your question", _suggest]) -> Deferred | None:
        """Ask a question about the docs.

        With no question, it asks the message that it replies to, in that writer's name.
        """
        message = replace(event.message, text=question, arguments=None)
        if not question and (quoted := event.adopt_quoted()) and quoted.sender and not quoted.sender.is_bot:
            message = message.asking(quoted)
        return await self.intake.ask(event, message)

    @command("new", private=True)
    async def start_afresh(self, event: Event) -> None:
        """Start a fresh conversation."""
        await self.conversations.start_afresh(event.message)
        await event.say("new_conversation")

    @command("help", private=True)
    async def show_help(self, event: Event) -> None:
        """What this bot does."""
        role = await self.access.role(event.sender, event.place)
        highest = await self.access.role(event.sender, event.place, staff_anywhere=True)
        lines = [_help_line(event, group) for group in self.menu if _is_usable(group, event, role, highest)]
        text = "\n".join([event.phrases("help"), "", f"**{event.phrases('commands')}**", *lines])
        await event.reply(text, self.intake.suggested_buttons(event))

    @command("forget", private=True, anywhere=True)
    async def forget(self, event: Event) -> None:
        """Erase what the bot has stored about you."""
        await self.retention.forget(event.sender.key)
        await self.chats.sync()
        await event.say("forgotten")

    @on_press(Action.PICK_READING, asks=True)
    async def pick_reading(self, event: Event, turn: str, number: str) -> Deferred | None:
        history = await self.conversations.up_to(turn, event.place)
        options = dict(enumerate(options_offered(history[-1].as_turn()) or ())) if history else {}
        if not number.isdecimal() or int(number) not in options:
            raise RefusedError("expired")
        if history[-1].person != event.sender.key:
            raise RefusedError("not_yours")
        return await self.intake.accept(event, Job(replace(event.message, text=options[int(number)]), turn))

    @on_press(Action.ASK_SUGGESTED, asks=True)
    async def ask_suggested(self, event: Event, digest: str) -> Deferred | None:
        for question in self.knowledge.suggested_questions(event.collections):
            if content_hash(question) == digest:
                return await self.intake.accept(event, Job(replace(event.message, text=question), after_turn=""))
        raise RefusedError("expired")


def _is_usable(group: CommandGroup, event: Event, role: Role, highest: Role) -> bool:
    """`highest` counts being staff anywhere, as some commands do in a private chat."""
    return any(
        each.role <= (highest if each.staff_anywhere else role) and (event.community or not each.in_community)
        for each in group.commands
    )


def _help_line(event: Event, group: CommandGroup) -> str:
    first, about = group.commands[0], event.phrases.get(f"about_{group.name}", group.description)
    is_in_menu_alone = not first.slash and event.message.arguments is not None  # A platform with options has that menu.
    return f"- {f'“{first.menu}”' if is_in_menu_alone else f'/{group.name}'}: {escape(about)}"
