"""Text with formatting, and how it is cut to fit Telegram's messages."""

from dataclasses import dataclass

from telegram import MessageEntity
from telegram.constants import MessageLimit

from bot.markup import utf16
from bot.markup.splitting import find_cut

# Telegram ignores entities past 100, and adds its own for bare URLs and hashtags.
MAX_ENTITIES = 90


@dataclass(frozen=True)
class Formatted:
    text: str
    entities: tuple[MessageEntity, ...] = ()  # in order, and counted in characters until they are sent

    def slice(self, start: int, end: int) -> "Formatted":
        within = [clip(entity, start, end) for entity in self.entities if overlaps(entity, start, end)]
        return Formatted(self.text[start:end], tuple(MessageEntity.shift_entities(-start, within)))

    def without_links(self) -> "Formatted":
        return Formatted(self.text, tuple(entity for entity in self.entities if not entity.url))

    def utf16_entities(self) -> list[MessageEntity]:
        return list(MessageEntity.adjust_message_entities_to_utf_16(self.text, self.entities))


def span(entity: MessageEntity) -> tuple[int, int]:
    return entity.offset, entity.offset + entity.length


def overlaps(entity: MessageEntity, start: int, end: int) -> bool:
    return entity.offset < end and start < entity.offset + entity.length


def clip(entity: MessageEntity, start: int, end: int) -> MessageEntity:
    """The part of an entity that lies between two positions."""
    start, end = max(start, entity.offset), min(end, entity.offset + entity.length)
    return MessageEntity(entity.type, start, end - start, entity.url, entity.user, entity.language)


def split(whole: Formatted) -> list[Formatted]:
    """Cuts a reply into messages. Formatting that crosses a cut goes on in the next message."""
    parts = []
    while whole.text:
        end, resume = _cut(whole)
        parts.append(whole.slice(0, end))
        whole = whole.slice(resume, len(whole.text))
    return [part for part in parts if part.text.strip()]


def _cut(whole: Formatted) -> tuple[int, int]:
    """Where the first message ends, and where the next begins."""
    latest = len(utf16.head(whole.text, MessageLimit.MAX_TEXT_LENGTH))
    if len(whole.entities) > MAX_ENTITIES:
        latest = min(latest, max(whole.entities[MAX_ENTITIES].offset, 1))
    if latest == len(whole.text):
        return latest, latest
    for start, end in (span(entity) for entity in whole.entities if entity.type == MessageEntity.PRE):
        if 0 < start < latest < end <= start + MessageLimit.MAX_TEXT_LENGTH:
            return len(whole.text[:start].rstrip()), start  # a block that fits is kept whole
    links = [span(entity) for entity in whole.entities if entity.url]
    return find_cut(whole.text, max(latest // 2, 1), latest, links)
