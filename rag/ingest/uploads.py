"""Vets a file that someone sends to be indexed."""

import asyncio
import multiprocessing
import re
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from rag.errors import DocentError
from rag.ingest.formats.registry import API_ENDINGS, Converter
from rag.ingest.sources.selection import WANTED_ENDINGS, ending
from rag.text import decode, redact

_PLAIN = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".asciidoc")


def is_document(name: str) -> bool:
    """Whether a file of that name would be indexed. JSON and YAML seldom are, so their names must say so."""
    if ending(name) in API_ENDINGS:
        return bool(re.search("(?i)api|swagger", name))
    return ending(name) in WANTED_ENDINGS


async def redact_file(name: str, content: bytes) -> bytes:
    """The file without its secrets. Raises DocentError if it is unreadable, or its format allows no cutting."""
    # A thread would not do: one search of a large file holds the interpreter for seconds.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    try:
        return await asyncio.get_running_loop().run_in_executor(pool, _cleaned, name, content)
    except BrokenExecutor as error:
        raise DocentError("it could not be checked for secrets") from error
    finally:
        pool.shutdown(wait=False)


def _cleaned(name: str, content: bytes) -> bytes:
    if ending(name) in _PLAIN:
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
