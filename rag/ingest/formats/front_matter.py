"""The YAML or TOML block that opens a Markdown file."""

import re
import tomllib
from typing import Any

from rag.errors import DocentError

_BLOCK = re.compile(r"\s*(---|\+\+\+)[ \t]*\n((?:.*\n){0,500}?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_MOST_VALUES = 2000
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=][ \t]*(.*)", re.M)


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields, and the text that follows them."""
    block = _BLOCK.match(text)
    fields = _fields(*block.groups()) if block else None
    return (fields, text[block.end() :]) if block and fields is not None else ({}, text)


def flattened(fields: dict[str, Any]) -> dict[str, str]:
    """Each value as text, under a lower-case key such as `hero.name` or `tags.0`."""
    found: dict[str, str] = {}
    queue: list[tuple[str, Any]] = [("", fields)]
    for prefix, value in queue:
        if not isinstance(value, dict | list):
            found[prefix[1:]] = str(value).strip()
        elif len(queue) < _MOST_VALUES:  # YAML's aliases can multiply, or lead in a circle.
            if prefix and not value:  # An empty table still declares its name.
                found[prefix[1:]] = ""
            items = value.items() if isinstance(value, dict) else enumerate(value)
            queue += [(f"{prefix}.{str(key).lower()}", each) for key, each in items]
    return found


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
