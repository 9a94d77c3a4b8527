"""Text in any language: hashes, Markdown, secrets and files."""

# ruff: noqa: F401 - the imports are what this package exports
# mypy: implicit-reexport
from rag.text.files import decode, make_private_folder, nearest_existing, read_text, write_whole
from rag.text.logs import log_excerpt
from rag.text.markdown import escape, outside_code, tables_as_lists
from rag.text.redaction import REDACTED, redact
from rag.text.strings import content_hash, shorten, words
