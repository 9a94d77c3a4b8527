"""Takes tokens, passwords, private keys and seed phrases out of what people paste, and out of documents.

Any member can send the text, so every pattern must take linear time: a repeat is bounded, or is possessive and starts
only where its run does.
"""

from collections.abc import Iterable

from rag.text.redaction.documents import unmistakable_secrets
from rag.text.redaction.labelled import assigned_secrets, secrets_near_labels
from rag.text.redaction.shapes import known_tokens, private_key_blocks, seed_phrases, url_passwords
from rag.text.redaction.told import told_passwords
from rag.text.redaction.values import Offsets

REDACTED = "[secret removed]"

_BY_SHAPE = (private_key_blocks, known_tokens, url_passwords, seed_phrases)
_BY_LABEL = (assigned_secrets, secrets_near_labels, told_passwords)


def redact(text: str) -> str:
    return _without(text, (span for find in (*_BY_SHAPE, *_BY_LABEL) for span in find(text)))


def redact_document(text: str) -> str:
    """Cuts less than `redact`, so that a manual's examples stay whole."""
    return _without(text, unmistakable_secrets(text))


def _without(text: str, spans: Iterable[Offsets]) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*parts, text[done:]])
