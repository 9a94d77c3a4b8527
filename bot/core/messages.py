"""What passes between an adapter and the core. All of it is plain data that can be stored."""

from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

from rag import File
from rag.text import content_hash


@dataclass(frozen=True)
class Place:
    """Where a message was written. Ids are the platform's own."""

    platform: str
    community: str | None  # the server or group; None in a private chat
    channel: str  # the channel or chat; for a thread, its parent
    thread: str | None = None  # a thread or forum topic
    is_one_conversation: bool = field(default=False, compare=False)  # a thread is; a topic is more like a channel

    @property
    def key(self) -> str:
        return ":".join(part for part in (self.platform, self.channel, self.thread) if part)

    @property
    def channel_key(self) -> str:
        return f"{self.platform}:{self.channel}"

    @property
    def community_key(self) -> str | None:
        return f"{self.platform}:{self.community}" if self.community else None

    @property
    def room(self) -> "Place":
        """The channel or topic: for a thread or post, the channel that it is in."""
        return Place(self.platform, self.community, self.channel) if self.is_one_conversation else self

    @classmethod
    def from_key(cls, key: str, community_key: str | None) -> "Place":
        """A stored place. Whether it is one conversation is not stored."""
        platform, channel, thread = (*key.split(":"), "")[:3]
        return cls(platform, community_key and community_key.partition(":")[2], channel, thread or None)


@dataclass(frozen=True)
class Person:
    key: str  # "discord:123", as in the config's list of operators
    name: str
    roles: tuple[str, ...] = ()  # the ids of their roles in the community
    is_bot: bool = False
    is_anonymous: bool = False  # posts in the name of a group or channel, so may be any of several people


class Role(IntEnum):
    """Each may do all that those before it may."""

    MEMBER = 0
    STAFF = 1
    OPERATOR = 2


@dataclass(frozen=True)
class Attachment:
    name: str
    size: int
    handle: str  # what the platform fetches it by
    is_image: bool = False


@dataclass(frozen=True)
class Quoted:
    """The message that another one replies to, or that a menu entry was used on."""

    id: str
    text: str = ""
    sender: Person | None = None
    attachments: tuple[Attachment, ...] = ()


class Attention(StrEnum):
    ADDRESSED = "addressed"  # a mention, a reply to the bot, a private chat, a command or a button
    OWN_THREAD = "own_thread"  # in a thread that the bot opened, and not aimed at another person
    OVERHEARD = "overheard"


@dataclass(frozen=True)
class Address:
    """Where a reply goes."""

    place: Place
    key: str  # names this reply, so that a platform can drop a repeated send
    reply_to: str | None = None  # the message to attach the reply to
    token: str | None = None  # the platform's handle for answering a slash command or button


@dataclass(frozen=True)
class Incoming:
    id: str  # of the message, slash command or button press; unique within its channel
    address: Address  # for a reply on the spot
    sender: Person
    text: str  # with no mention of the bot and no command name
    attention: Attention = Attention.ADDRESSED
    command: str | None = None  # a name from bot.core.commands; `text` is the rest of its line
    button: str | None = None  # the pressed button's action; `quoted` is the message that carries it
    quoted: Quoted | None = None
    attachments: tuple[Attachment, ...] = ()
    opens_post: bool = False  # the first message of a forum post; `text` starts with the post's title
    fields: tuple[str, ...] = ()  # what was typed into a form, whose action is in `button`
    arguments: dict[str, str] | None = None  # a command's options by name, if the platform has parsed them
    mention_at: int | None = None  # where in `text` the first mention of the bot stood
    mentions_others: bool = False
    has_more: bool = False  # may be one part of several: of an album, or of a text that the platform has split
    is_unreadable: bool = False  # holds a voice note, a video or the like
    edited_after: float | None = None  # for an edit, the seconds since the message was sent

    @property
    def place(self) -> Place:
        return self.address.place

    @property
    def speaker(self) -> tuple[str, str]:
        """Names its sender in its place."""
        return self.place.key, self.sender.key

    @property
    def is_edit(self) -> bool:
        return self.edited_after is not None

    @property
    def revision(self) -> str:
        """Tells one edit from another. Empty for the message as it was sent."""
        return content_hash(str(self.edited_after), self.text) if self.is_edit else ""

    @property
    def is_reply_to_person(self) -> bool:
        """Other than its sender."""
        writer = self.quoted and self.quoted.sender
        return bool(writer and not writer.is_bot and writer.key != self.sender.key)

    @property
    def is_aside(self) -> bool:
        """Whether it is aimed at someone other than the bot."""
        return self.attention is not Attention.ADDRESSED and (self.mentions_others or self.is_reply_to_person)

    def asking(self, other: Quoted) -> "Incoming":
        """With another message as its question, asked in that writer's name and answered under it."""
        address, sender = replace(self.address, reply_to=other.id), other.sender or self.sender
        return replace(self, address=address, sender=sender, text=other.text, attachments=other.attachments)


@dataclass(frozen=True)
class Button:
    label: str  # adapters shorten it to fit
    action: str  # at most 64 bytes


class Privacy(StrEnum):
    """Whether a reply to a button press stays out of the chat, where that means a short alert with no buttons."""

    NONE = "none"
    PREFERRED = "preferred"  # Only if it can be shown whole.
    REQUIRED = "required"  # Others would read it: better cut short, or lost.


@dataclass(frozen=True)
class Reply:
    text: str  # Markdown of any length
    buttons: tuple[Button, ...] = ()
    files: tuple[File, ...] = ()
    pings: tuple[str, ...] = ()  # people ("discord:1") and roles ("role:2") to mention in front; nothing else pings
    private: bool = False  # for the sender of a command or button press alone, where the platform can

    def privacy_in(self, place: Place) -> Privacy:
        if self.private and place.community:
            return Privacy.REQUIRED
        return Privacy.PREFERRED if self.private and not (self.buttons or self.files) else Privacy.NONE


@dataclass(frozen=True)
class Form:
    title: str
    action: str
    fields: tuple[tuple[str, str], ...]  # each one's label, and the text that it starts with


class Action(StrEnum):
    """What a button can do. Buttons outlive restarts and upgrades, so a value here never changes."""

    PICK_READING = "pick"
    ASK_SUGGESTED = "faq"
    VOTE_UP = "up"
    VOTE_DOWN = "down"
    ASK_HUMAN = "human"
    SUBMIT_ANSWER = "teach"
    SAVE = "save"
    SHARE = "share"
    MARK_SOLVED = "solved"
    TEACH_GAP = "teachgap"
    DISMISS_GAP = "dropgap"
    MORE_GAPS = "gaps"
    DISMISS_HANDOFF = "dropcall"
    PUBLISH_FILE = "publish"
    ASK_ABOUT_FILE = "askfile"
    DROP_FILE = "dropfile"
    REMOVE_FILE = "unsend"

    def packed(self, *values: object) -> str:
        """With the values for its handler, as the platform stores it."""
        return ":".join([self, *map(str, values)])

    def button(self, label: str, *values: object) -> Button:
        return Button(label, self.packed(*values))
