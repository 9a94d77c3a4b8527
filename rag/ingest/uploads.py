"""Vets a file that someone sends to be indexed."""

import asyncio
import re

from rag.errors import DocentError
from rag.ingest.formats.registry import API_ENDINGS, Converter
from rag.ingest.formats.worker import Worker
from rag.ingest.sites.site import extension_of
from rag.ingest.sources.selection import WANTED_ENDINGS
from rag.text import decode, redact

_PLAIN = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".asciidoc")


def is_document(name: str) -> bool:
    """Whether a file of that name would be indexed. JSON and YAML seldom are, so their names must say so."""
    if extension_of(name) in API_ENDINGS:
        return bool(re.search("(?i)api|swagger", name))
    return extension_of(name) in WANTED_ENDINGS


async def redact_file(name: str, content: bytes) -> bytes:
    """The file without its secrets. Raises DocentError if it is unreadable, or its format allows no cutting."""
    # A thread would not do: one search of a large file holds the interpreter for seconds.
    worker = Worker(seconds=600, megabytes=2048)
    try:
        cleaned: bytes = await asyncio.to_thread(worker.run, __name__, content, name=name)
    finally:
        await asyncio.to_thread(worker.stop)
    return cleaned


def read(content: bytes, name: str) -> bytes:
    """The part of `redact_file` that runs in the worker."""
    if extension_of(name) in _PLAIN:
        cleaned = redact(text := decode(content))
        return content if cleaned == text else cleaned.encode()
    with Converter(speaker_notes=True) as converter:
        found = converter.convert(name, content, lambda _: None)
    # As "name: value", since a secret is often known only by the label in the cell before it.
    rows = (": ".join(str(cell) for cell in row if cell is not None) for grid in found.grids for row in grid.rows)
    text = "\n".join((found.text.replace("\\", ""), *rows))  # Less Markdown's escapes.
    if redact(text) != text:
        raise DocentError("it seems to hold a secret, such as a key or password. Take that out and send it again")
    return content
