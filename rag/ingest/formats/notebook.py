"""Jupyter notebooks, as Markdown: their prose, their code and what it printed."""

import json
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

from rag.errors import DocentError
from rag.ingest.formats.types import Converted
from rag.text import decode
from rag.text.files import without_colours
from rag.text.markdown import fence_after, fenced

_LONGEST_OUTPUT = 1500  # characters


def read(data: bytes) -> Converted:
    """The text may still hold what any Markdown page does, such as comments and a site generator's markup."""
    try:
        notebook = json.loads(decode(data))
        about = notebook.get("metadata", {})
        language = about.get("language_info", {}).get("name") or about.get("kernelspec", {}).get("language", "")
        unread: list[str] = []
        blocks = [block for cell in notebook["cells"] for block in _blocks(cell, str(language), unread)]
    except json.JSONDecodeError as error:
        raise DocentError(f"it is damaged ({error})") from error
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
        raise DocentError("it is damaged, or not a notebook of Jupyter's format 4") from error
    text = "\n\n".join(filter(str.strip, blocks)).encode(errors="replace").decode()
    return Converted(text, unread=tuple(dict.fromkeys(unread)))


def _blocks(cell: Any, language: str, unread: list[str]) -> Iterator[str]:
    """Less what its tags take out of the published page."""
    about, source = cell.get("metadata", {}), "".join(cell.get("source", "")).strip("\n")
    tags = {tag.replace("_", "-") for tag in about.get("tags", ())}
    if "remove-cell" in tags or about.get("nbsphinx") == "hidden":
        return
    if cell["cell_type"] == "markdown" or (cell["cell_type"] == "raw" and source.startswith("---\n")):  # front matter
        yield _closed(source)
    elif cell["cell_type"] == "code":
        if source.strip() and "remove-input" not in tags:
            yield fenced(source, language)
        for output in () if "remove-output" in tags else cell.get("outputs", ()):
            yield _output(output, unread)


def _closed(cell: str) -> str:
    """A code block that is left open ends with its cell."""
    fence = reduce(lambda fence, line: fence_after(line, fence), cell.split("\n"), "")
    return f"{cell}\n{fence}" if fence else cell


def _output(output: Any, unread: list[str]) -> str:
    forms = output.get("data", {})
    if "text/markdown" in forms:
        return _closed("".join(forms["text/markdown"]))
    if any(kind.startswith("image/") for kind in forms):
        unread.append("the pictures that its code draws are not read")
        return ""
    error = f"{output['ename']}: {output['evalue']}" if "ename" in output else ""
    text = without_colours("".join(output.get("text") or forms.get("text/plain") or error))
    if "text/html" in forms and re.fullmatch(r"(<[\w.]+ (object|at)[^>]*>)?", text):  # It only names the object.
        unread.append("outputs that are only HTML are not read")
        return ""
    # A progress bar overwrites its line.
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")).strip("\n")
    if len(text) > _LONGEST_OUTPUT:
        unread.append(f"outputs are cut at {_LONGEST_OUTPUT:,} characters")
        text = text[:_LONGEST_OUTPUT] + "…"
    return fenced(text) if text.strip() else ""
