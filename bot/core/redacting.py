"""Makes what a member wrote safe to store, to send to a model and to show to the staff."""

import asyncio
from dataclasses import replace

from bot.core.event import Event
from bot.core.messages import Incoming
from rag.text import redact

_SHORT = 1000  # characters, which take less time than handing them to a thread


async def redacted(event: Event) -> Event:
    """With no secret in its message. If there was one, the sender is owed a warning."""
    message, quoted = event.message, event.message.quoted
    size = sum(map(len, (message.text, *message.fields, quoted.text if quoted else "")))
    clean, had_secret = _redacted(message) if size < _SHORT else await asyncio.to_thread(_redacted, message)
    if had_secret:
        event.warning.is_owed = True
    return replace(event, message=clean)


def without_secrets(text: str) -> tuple[str, bool]:
    """Also whether there were any. Half of a surrogate pair, which nothing can store or send, goes too."""
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return (clean := redact(whole)), clean != whole


def _redacted(message: Incoming) -> tuple[Incoming, bool]:
    (text, *fields), found = zip(*map(without_secrets, (message.text, *message.fields)), strict=True)
    quoted, in_quoted = message.quoted, False
    if quoted:
        quoted_text, in_quoted = without_secrets(quoted.text)
        quoted = replace(quoted, text=quoted_text)
    uses_quoted = message.command == "teach" or (message.command == "ask" and not text.strip())
    return replace(message, text=text, fields=tuple(fields), quoted=quoted), any(found) or (in_quoted and uses_quoted)
