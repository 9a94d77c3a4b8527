"""Takes tokens, passwords, private keys and seed phrases out of what people paste.

Any member can send the text, so every pattern must take linear time: a repeat is bounded, or is possessive and starts
only where its run does.
"""

from rag.text.redaction.labelled import assigned_secrets, secrets_near_labels
from rag.text.redaction.shapes import known_tokens, private_key_blocks, seed_phrases, url_passwords

REDACTED = "[secret removed]"

_FINDERS = (private_key_blocks, known_tokens, url_passwords, assigned_secrets, secrets_near_labels, seed_phrases)


def redact(text: str) -> str:
    parts, done = [], 0
    for start, end in sorted(span for find in _FINDERS for span in find(text)):
        if start >= done:
            parts += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*parts, text[done:]])
