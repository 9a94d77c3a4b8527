"""Declares commands and button handlers, and parses a command's arguments by its declaration.

A command's docstring is its help. Each parameter after `event` is an option, written `Annotated[TYPE, "help"]`:
`str` is text, a `Literal` is a choice, `Members` are people or roles, and `Place` is a channel. A default makes it
optional. A method as a third item suggests completions.
"""

import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any, Literal, Self, get_args

from bot.core.event import Deferred, Event
from bot.core.messages import Action, Form, Place, Role

Members = list[str]  # the keys of people ("platform:1") and roles ("role:2")
ArgumentKind = Literal["text", "choice", "member", "channel"]
Method = Callable[..., Awaitable[Deferred | None]]

_KINDS: dict[object, ArgumentKind] = {str: "text", Members: "member", Place: "channel"}


class UsageError(Exception):
    """The arguments do not fit the command."""


@dataclass(frozen=True)
class Option:
    name: str
    description: str
    kind: ArgumentKind
    required: bool
    choices: tuple[str, ...]
    complete: Callable[[Any, Event, str], Awaitable[list[str]]] | None

    @classmethod
    def of(cls, parameter: inspect.Parameter) -> Self:
        type_, description, *complete = get_args(parameter.annotation)
        if NoneType in get_args(type_):
            type_ = get_args(type_)[0]
        choices = () if type_ in _KINDS else get_args(type_)
        required = parameter.default is parameter.empty
        return cls(
            parameter.name, description, _KINDS.get(type_, "choice"), required, choices, next(iter(complete), None)
        )

    @property
    def usage(self) -> str:
        shown = "|".join(self.choices) or self.name.upper()
        return shown if self.required else f"[{shown}]"

    def parse(self, text: str, event: Event) -> object:
        """The value that `text` stands for, or None."""
        match self.kind:
            case "choice":
                return text.lower() if text.lower() in self.choices else None
            case "channel":
                return event.platform.place_named(text, event.place)
            case "member":  # By key or id, else the writer of the message that was replied to.
                completed = re.findall(r"\(([a-z]+):(\d+)\)$", text)  # The name in front of it may hold digits.
                named = completed or re.findall(r"(?<![\w-])(?:([a-z]+):)?(\d+)\b", text)
                writer = event.message.quoted.sender if event.message.quoted else None
                replied = [writer.key] if writer and not writer.is_bot and not writer.is_anonymous else None
                return [f"{kind or event.place.platform}:{number}" for kind, number in named] or replied
        return text or None


@dataclass(frozen=True, kw_only=True)
class Handler:
    """What the dispatcher must know before it calls a method."""

    method: Method
    role: Role = Role.MEMBER
    asks: bool = False  # It puts a question, so a pause holds it back, and it is delivered only once that is stored.
    private: bool = False  # Only the sender sees the reply, where the platform can.
    anywhere: bool = False  # It works where the bot is not enabled, too.
    in_community: bool = False  # It is refused in a private chat.
    staff_anywhere: bool = False  # In a private chat, it is open to the staff of any community.
    form: Callable[..., Awaitable[Form]] | None = None  # the method whose form it opens, where there are forms


@dataclass(frozen=True, kw_only=True)
class Press(Handler):
    action: Action

    def accepts(self, values: Sequence[str]) -> bool:
        return len(values) == len(inspect.signature(self.method).parameters) - 2


@dataclass(frozen=True, kw_only=True)
class Command(Handler):
    name: str  # "pause", or with a subcommand "saved edit"
    description: str
    options: tuple[Option, ...]
    menu: str | None = None  # It acts on a message, and has this name in a message's menu.
    slash: bool = True  # False: where a platform has that menu, it is there alone.
    separator: str | None = None  # between options in a line of text; by default, white space

    @property
    def subcommand(self) -> str:
        return self.name.partition(" ")[2]

    @property
    def usage(self) -> str:
        between = f" {self.separator} " if self.separator else " "
        return f"/{self.name} {between.join(option.usage for option in self.options)}".strip()

    def arguments(self, line: str, event: Event) -> dict[str, object]:
        """By option: those that the platform parsed, else those in `line`. Raises UsageError."""
        if (given := event.message.arguments) is None:
            if self.subcommand and line and not self.options:
                raise UsageError
            parts = line.split(self.separator, max(0, len(self.options) - 1))  # The last option takes the rest.
            given = dict(zip((option.name for option in self.options), parts, strict=False))
        values = {}
        for option in self.options:
            text = given.get(option.name, "").strip()
            if (value := option.parse(text, event)) is not None:
                values[option.name] = value
            elif text or (option.required and not self.asks):  # A question may be in a file, or the quoted message.
                raise UsageError
        return {option.name: "" for option in self.options if option.required} | values


@dataclass(frozen=True)
class CommandGroup:
    """The commands that share a first word. That word alone runs the first of them."""

    name: str
    commands: tuple[Command, ...]

    @property
    def has_subcommands(self) -> bool:
        return bool(self.commands[0].subcommand)

    @property
    def role(self) -> Role:
        return min(each.role for each in self.commands)

    @property
    def description(self) -> str:
        first, *others = self.commands
        return first.description + (f" (also: {', '.join(each.subcommand for each in others)})" if others else "")

    def find(self, line: str) -> tuple[Command, str]:
        """The command that a line starts with, and the rest of that line."""
        word, rest = (*line.split(maxsplit=1), "", "")[:2]
        named = next((each for each in self.commands if word and each.subcommand == word.lower()), None)
        return (named, rest) if named else (self.commands[0], line.strip())


def command(name: str, **details: Any) -> Callable[[Method], Command]:
    """Declares a method as a command. `details` are fields of Command."""

    def declare(method: Method) -> Command:
        options = tuple(map(Option.of, list(inspect.signature(method).parameters.values())[2:]))
        description = (method.__doc__ or "").partition("\n")[0].rstrip(".")
        return Command(method=method, name=name, description=description, options=options, **details)

    return declare


def on_press(action: Action, **details: Any) -> Callable[[Method], Press]:
    """Declares a method as a button's handler, which gets the button's values. `details` are fields of Handler."""
    return lambda method: Press(method=method, action=action, **details)
