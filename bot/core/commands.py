"""The chat commands. Adapters register these; the core carries them out."""

from dataclasses import dataclass
from typing import Literal

Who = Literal["members", "staff", "operators"]


@dataclass(frozen=True)
class Command:
    name: str
    description: str
    argument: str | None = None  # the name of its one free-text argument
    required: bool = False
    private: bool = False  # Discord must know this before the reply is written
    who: Who = "members"
    menu: str | None = None  # it acts on a message: this is its name in Discord's message menu
    slash: bool = True  # False: on Discord it is in that menu alone
    has_form: bool = False  # from the menu, it opens a form


COMMANDS = {
    command.name: command
    for command in (
        Command("ask", "Ask a question about the docs", "question", required=True, menu="Ask Docent"),
        Command("new", "Start a fresh conversation", private=True),
        Command("help", "What this bot does", private=True),
        Command("forget", "Erase what the bot has stored about you", private=True),
        Command("setup", "Enable the bot here", "code", private=True),
        Command("sources", "What the bot answers from", private=True),
        Command("reindex", "Read the documents again", "source", who="operators"),
        Command(
            "helpchannel", "Answer here without a mention: on, trial or off", "mode", private=True, who="operators"
        ),
        Command("staff", "Name staff: add, remove, here, chat or list", "change", private=True, who="operators"),
        Command("operators", "List the operators, or remove one", "change", private=True, who="operators"),
        Command("uploads", "List the uploaded files, or remove one", "change", private=True, who="operators"),
        Command("pause", "Stop answering here", who="staff"),
        Command("resume", "Answer here again", who="staff"),
        Command("retract", "Remove an answer", private=True, who="staff", menu="Retract answer", slash=False),
        Command("why", "See why an answer was given", private=True, who="staff", menu="Why this answer", slash=False),
        Command(
            "teach",
            "Save a message as an answer",
            "question",
            private=True,
            who="staff",
            menu="Teach Docent",
            slash=False,
            has_form=True,
        ),
        Command("saved", "List, edit, remove or export saved answers", "change", private=True, who="staff"),
        Command("wording", "Point a missed wording at a section: wording | heading", "text", private=True, who="staff"),
        Command("gaps", "What people ask that the docs lack", private=True, who="staff"),
        Command("stats", "Volume, outcomes, votes, speed and spend", private=True, who="staff"),
    )
}
