"""The chat commands. Adapters register these; the core carries them out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    name: str
    description: str
    argument: str | None = None  # the name of its one free-text argument
    required: bool = False
    private: bool = False  # Discord must know this before the reply is written
    operators_only: bool = False


COMMANDS = {
    command.name: command
    for command in (
        Command("ask", "Ask a question about the docs", "question", required=True),
        Command("new", "Start a fresh conversation", private=True),
        Command("help", "What this bot does", private=True),
        Command("setup", "Enable the bot here", "code", private=True),
        Command("sources", "What the bot answers from", private=True),
        Command("reindex", "Read the documents again", "source", operators_only=True),
    )
}
