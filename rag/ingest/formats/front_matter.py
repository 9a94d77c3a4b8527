"""The YAML or TOML block that opens a Markdown file."""

import re
import tomllib
from typing import Any

from rag.errors import DocentError
from rag.ingest.formats.types import Converted

_BLOCK = re.compile(r"\s*(---|\+\+\+)[ \t]*\n((?:.*\n){0,500}?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=][ \t]*(.*)", re.M)


def split(text: str) -> Converted:
    block = _BLOCK.match(text)
    fields = _fields(*block.groups()) if block else None
    if not block or fields is None:
        return Converted(text)
    values = {str(key).lower(): str(value).strip() for key, value in fields.items() if isinstance(value, str | int)}
    flags = {key: value.lower() in ("true", "yes", "on") for key, value in values.items()}
    return Converted(
        text[block.end() :],
        title=values.get("title") or None,
        slug=values.get("slug") or None,
        draft=flags.get("draft", False) or values.get("published", "").lower() == "false",
        deprecated=flags.get("deprecated", False) or values.get("status", "").lower() == "deprecated",
    )


def _fields(fence: str, block: str) -> dict[str, Any] | None:
    """None for prose between two rules."""
    import yaml

    try:
        # The base loader builds nothing but strings, lists and mappings.
        fields = tomllib.loads(block) if fence == "+++" else yaml.load(block, yaml.BaseLoader)
    except RecursionError as error:
        raise DocentError("its front matter is nested too deeply") from error
    except (yaml.YAMLError, ValueError):
        # An unquoted colon in a title must not publish a draft.
        fields = _FIELD.match(block) and {key: value.strip("\"' ") for key, value in _FIELD.findall(block)}
    return fields if isinstance(fields, dict) else None
