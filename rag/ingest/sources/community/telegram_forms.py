"""Telegram's ids, links and formatted text, for an export and for what the bot sees alike."""

import re
from typing import Any

from rag.text import markdown

SUPERGROUP_BASE = -(10**12)  # A supergroup's or channel's id is this, less the number in its links and exports.
_MARKS = {"bold": "**", "italic": "*", "strikethrough": "~~"}


def telegram_link(chat: int, topic: int | str | None, message: int | str, public: str | None = None) -> str | None:
    """None in a basic group or a private chat, which have no links. `public` is the chat's address, if it has one."""
    if chat >= SUPERGROUP_BASE:
        return None
    return "/".join(map(str, filter(None, (public or f"https://t.me/c/{SUPERGROUP_BASE - chat}", topic, message))))


def telegram_markdown(text: str | list[Any]) -> str:
    """Takes text as an export has it, and names nobody. A part that holds further formatting has it in "parts"."""
    return "".join(map(_formatted, [text] if isinstance(text, str) else text))


def _formatted(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return "\n".join(map(markdown.literal, part.split("\n")))
    kind, text, href = part.get("type"), str(part.get("text", "")), str(part.get("href", ""))
    if kind == "mention_name" or href.startswith("tg://user") or (kind == "mention" and text[-3:].lower() != "bot"):
        return "@member"
    if kind == "pre" or (kind == "code" and "\n" in text):
        return f"\n{markdown.fenced(text, part.get('language') or '')}\n"
    if kind == "code":
        ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
    if kind == "link":
        return text
    inner = telegram_markdown(part.get("parts") or text)
    if kind == "text_link":
        return f"[{inner}]({href.replace(')', '%29')})"
    if kind == "blockquote":
        return "\n" + "".join(f"> {line}\n" for line in inner.split("\n")) + "\n"
    if kind in _MARKS and (marked := inner.strip()) and "\n" not in marked:
        return inner.replace(marked, f"{_MARKS[kind]}{marked}{_MARKS[kind]}")
    return inner
