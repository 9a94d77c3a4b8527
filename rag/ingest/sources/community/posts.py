"""Decides which messages are believed, and which question each one answers. No other words become passages."""

import time
from collections import OrderedDict, deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from rag.ingest.sources.community.store import Message, MessageStore
from rag.ingest.sources.community.wording import (
    as_one_section,
    as_question,
    asks,
    substance,
    without_names,
    without_quotes,
)
from rag.text import markdown, words
from rag.types import NOTICE, REMARK, REPLY, Passage

_RUNS_ON, _IN_TURN = 5 * 60, 30 * 60  # seconds in which a message continues its author's last, or answers another's
_REMEMBERED, _NEARBY, _CHAIN = 20_000, 30, 8  # messages
# The fewest words that are no pleasantry. What has enough is judged by its meaning when it is indexed.
_ANSWER_WORDS, _REMARK_WORDS = 1, 2


@dataclass(frozen=True)
class Post:
    """Trusted words, ready to be quoted."""

    id: int
    sent: float
    url: str | None
    messages: tuple[str, ...]  # one, or several that run on
    question: str  # or its thread's title: a way to find it, and never shown
    is_reply: bool
    state: str
    is_singled_out: bool  # as an announcement, a pin or the accepted answer, so it is no small talk

    @property
    def text(self) -> str:
        return "\n\n".join(self.messages).strip()

    @property
    def path(self) -> str:
        ending = REPLY if self.is_reply else NOTICE if self.is_singled_out else REMARK
        return f"{_moment(self.sent)}-{abs(self.id)}{ending}"


async def read_posts(store: MessageStore, believed: Collection[str], only: int | None = None) -> list[Post]:
    """Of all threads, or `only` one."""
    posts: list[Post] = []
    thread = _Thread(0, believed)
    async for message in store.messages(only):
        if message.thread != thread.id:
            posts += thread.posts()
            thread = _Thread(message.thread, believed)
        thread.add(message)
    return [*posts, *thread.posts()]


async def first_message(path: str, store: MessageStore) -> Message | None:
    """Of the post with this path. None if it is gone, or another source's."""
    number = int(path.rpartition("-")[2].partition(".")[0])
    found = [await store.get(number), await store.get(-number)]
    return next((each for each in found if each and path.startswith(_moment(each.sent))), None)


async def messages_of(post: Passage | Post, store: MessageStore) -> list[Message]:
    """Those that a cited post was made of. None, if it is another source's."""
    if not (first := await first_message(post.path, store)) or first.url != post.url:
        return []
    pairs = pairwise([first, *await store.after(first, _CHAIN)] if post.path.endswith(REPLY) else [])
    return [first, *(each for _, each in takewhile(lambda pair: _runs_on(*pair), pairs))]


async def messages_saying(text: str, store: MessageStore, believed: Collection[str]) -> list[Message]:
    """Those of the post that has these words in a row. None, if posts that differ have them."""

    def spaced(written: str) -> str:
        return f" {' '.join(words(written))} "

    wanted = spaced(text)
    posts = [post for post in await read_posts(store, believed) if wanted in spaced(markdown.plain(post.text))]
    is_plain = len({post.text for post in posts}) == 1
    return [each for post in posts if is_plain for each in await messages_of(post, store)]


def _moment(sent: float) -> str:
    return time.strftime("%Y-%m-%d-%H%M%S", time.gmtime(sent))


class _Thread:
    """One thread, issue, topic or open channel. Only the first two have an opening message."""

    def __init__(self, id: int, believed: Collection[str]) -> None:
        self.id, self._believed = id, believed
        self._opening: Message | None = None
        self._earlier: OrderedDict[int, tuple[Message, Message | None]] = OrderedDict()  # each with the one before it
        self._nearby: deque[Message] = deque(maxlen=_NEARBY)
        self._drafts: list[tuple[Post, float]] = []  # each with the substance that it needs

    def posts(self) -> Iterator[Post]:
        return (post for post, least in self._drafts if substance(post.text, with_questions=post.is_reply) >= least)

    def add(self, message: Message) -> None:
        before = self._nearby[-1] if self._nearby else None
        if message.id == self.id:
            self._opening = message
        self._earlier[message.id] = message, before
        if len(self._earlier) > _REMEMBERED:
            self._earlier.popitem(last=False)
        self._nearby.append(message)
        if self._is_trusted(message):
            self._draft(message, before)

    def _is_trusted(self, message: Message) -> bool:
        if message.is_staff or message.is_announcement:
            return True
        if any(each in self._believed for each in (message.author, *message.roles)):
            return True
        # Staff vouched for the words that they saw. A pinned question is still a question.
        return (
            bool(message.accepted or message.is_pinned) and message.edited <= message.accepted and message.id != self.id
        )

    def _draft(self, message: Message, before: Message | None) -> None:
        chain, opening = self._chain(message), self._opening
        names = {name for each in (*chain, *self._nearby, opening or message) for name in each.names}
        asked = [] if message.is_announcement and message.thread <= 0 else self._asked(chain)
        question = as_question("\n".join([opening.title if opening else "", *(each.text for each in asked)]), names)
        is_notice = message.is_announcement or (message.is_pinned and not chain) or message is opening
        text = as_one_section(
            without_names(message.text if is_notice else without_quotes(message.text), names, question)
        )
        is_singled_out = bool(is_notice or message.is_pinned or message.accepted)
        if before and not is_notice and _runs_on(before, message) and self._is_trusted(before) and self._drafts:
            post, needed = self._drafts[-1]
            if post.is_reply and not before.is_announcement:
                post = replace(post, is_singled_out=is_singled_out or post.is_singled_out)
                self._drafts[-1] = replace(post, messages=(*post.messages, text)), needed
                return
        state = opening.state if opening else ""
        post = Post(message.id, message.sent, message.url, (text,), question, bool(asked), state, is_singled_out)
        self._drafts.append((post, _ANSWER_WORDS if asked or is_singled_out else _REMARK_WORDS))

    def _chain(self, message: Message) -> list[Message]:
        """What leads up to a message, oldest first."""
        chain: list[Message] = []
        while len(chain) < _CHAIN and (parent := self._parent(message)):
            chain.insert(0, message := parent)
        return chain

    def _parent(self, message: Message) -> Message | None:
        """What it replies to, or else the message before it, if it plainly follows from that."""
        if message.reply_to and message.reply_to != message.id:
            return self._earlier.get(message.reply_to, (None, None))[0]
        before = self._earlier.get(message.id, (None, None))[1]
        if not before or message.sent - before.sent > _IN_TURN:
            return None
        if self._is_trusted(before):
            return None
        if before.author == message.author:
            return before if _runs_on(before, message) else None
        return before if (self._is_trusted(message) or not asks(message.text)) and asks(before.text) else None

    def _asked(self, chain: list[Message]) -> list[Message]:
        """The asker's own messages, and questions put to staff. What others told the asker is left out."""
        opening = self._opening
        if opening and opening is not self._nearby[-1] and (not self._is_trusted(opening) or asks(opening.title)):
            chain = [opening, *(each for each in chain if each is not opening)]
            asked = [opening]
        else:
            # It may be advice if it replies to something unknown, or its thread has lost its opening.
            asked = [each for each in chain[:1] if not self._is_trusted(each) and not each.reply_to]
            asked = [each for each in asked if self.id <= 0 or asks(each.text)]
        for before, each in pairwise(chain):
            if self._is_trusted(each):
                continue
            is_put_to_staff = self._is_trusted(before) and each.reply_to == before.id and asks(each.text)
            if is_put_to_staff or (asked and each.author == asked[0].author):
                asked.append(replace(each, text=without_quotes(each.text)))
        return asked


def _runs_on(before: Message, message: Message) -> bool:
    is_same_turn = before.author == message.author and message.reply_to in (None, before.reply_to, before.id)
    return is_same_turn and message.sent - before.sent <= _RUNS_ON
