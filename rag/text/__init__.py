"""Text in any language: hashes, Markdown, secrets and files."""

from rag.text.files import decode, nearest_existing, read_text, write_whole
from rag.text.markdown import escape, outside_code, tables_as_lists
from rag.text.redaction import REDACTED, redact
from rag.text.strings import content_hash, shorten, words

__all__ = [
    "REDACTED",
    "content_hash",
    "decode",
    "escape",
    "nearest_existing",
    "outside_code",
    "read_text",
    "redact",
    "shorten",
    "tables_as_lists",
    "words",
    "write_whole",
]
