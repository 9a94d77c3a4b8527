"""Remembers what topics are called. A bot cannot look that up, but most messages in a topic say it."""

from cachetools import LRUCache
from telegram import Message

from bot.core.messages import Place
from rag.text import escape

_MOST = 10_000


class TopicNames:
    def __init__(self) -> None:
        self._names: LRUCache[tuple[str, str | None], str] = LRUCache(_MOST)

    def note(self, message: Message) -> None:
        key = str(message.chat_id), str(message.message_thread_id)
        if (renamed := message.forum_topic_edited) and renamed.name:
            self._names[key] = renamed.name
        elif created := (message.reply_to_message or message).forum_topic_created:
            self._names.setdefault(key, created.name)  # That notice keeps the first name.

    def label(self, topic: Place) -> str:
        """Its name in quotes, or else its number."""
        name = self._names.get((topic.channel, topic.thread))
        return escape(f"“{name}”") if name else str(topic.thread)
