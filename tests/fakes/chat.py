"""A chat platform in memory, for testing the core's policy alone."""

import itertools
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass

from bot.core.messages import Address, Attachment, Incoming, Person, Place, Quoted, Reply
from tests.fakes.app import indexed
from tests.fakes.process import DOCS

CHANNEL = Place("discord", "10", "11")
THREAD = Place("discord", "10", "11", "12", is_one_conversation=True)
ELSEWHERE = Place("discord", "20", "21")
PRIVATE = Place("discord", None, "31")
OPERATOR, ANN, BEN = (Person(f"discord:{number}", name) for number, name in enumerate(["Op", "Ann", "Ben"], 1))
PUBLIC = '[access]\npublic = true\noperators = ["discord:1"]\n'
CLOSED = '[access]\noperators = ["discord:1"]\n'


@dataclass
class Shown:
    id: str
    address: Address
    reply: Reply

    @property
    def text(self):
        return self.reply.text

    def action(self, label):
        return next(button.action for button in self.reply.buttons if label in button.label)


def attached(name, text):
    return (Attachment(name, len(text), text),)


class Chat:
    _ids = map(str, itertools.count(100))  # unique across restarts, as a platform's are
    name = "discord"
    is_ready = True

    def __init__(self, docent):
        self.docent = docent
        self.dispatcher = docent.dispatcher()
        self.shown = {}
        self.versions = []  # the text of every send and edit
        self.members = set()
        self.told = []
        docent.attach(self)

    def incoming(self, sender, text, place=CHANNEL, reply_to=None, **more):
        command = None
        if text.startswith("/"):
            command, _, text = text[1:].partition(" ")
        if isinstance(reply_to, Shown):
            reply_to = Quoted(reply_to.id, reply_to.text, Person("discord:99", "Docent", is_bot=True))
        number = next(self._ids)
        return Incoming(number, Address(place, number, number), sender, text, command=command, quoted=reply_to, **more)

    async def say(self, *message, **more):
        """The last new message that the bot shows in return, if any."""
        before = set(self.shown)
        await self.dispatcher.receive(self, self.incoming(*message, **more))
        return next((shown for key, shown in reversed(self.shown.items()) if key not in before), None)

    async def press(self, sender, shown, label):
        return await self.say(sender, "", shown.address.place, shown, button=shown.action(label))

    async def open_conversation(self, question):
        return question.address

    def typing(self, address):
        return nullcontext()

    async def show(self, address, reply, shown=()):
        key = shown[0] if shown else next(self._ids)
        self.shown[key] = Shown(key, address, reply)
        self.versions.append(reply.text)
        return [key]

    async def delete(self, place, message_ids):
        for key in message_ids:
            del self.shown[key]

    def link(self, place, message_id):
        return f"https://example.org/{place.channel}/{message_id}"

    def place_named(self, name, near):
        return Place(self.name, near.community, name) if name.isdecimal() else None

    async def place_name(self, place):
        return f"`{place.key}`"

    async def member_name(self, key, near):
        return None

    async def is_open_to(self, thread, readers):
        return thread.channel == readers.channel

    async def tag_as_solved(self, place, is_solved=True):
        pass

    def private_address(self, command):
        return command.address

    async def tell(self, person, reply):
        self.told.append((person, reply.text))

    async def download(self, attachment, limit):
        return attachment.handle.encode("latin-1" if attachment.is_image else "utf-8")

    def edit_interval(self, place):
        return 0.01

    async def is_member(self, community, person):
        return (community, person.key) in self.members


@asynccontextmanager
async def chatting(folder, config=PUBLIC, docs=DOCS):
    async with indexed(folder, config, docs) as docent:
        yield Chat(docent)
