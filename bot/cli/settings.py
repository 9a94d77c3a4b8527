"""`docent settings`: the reference of every setting, made from their definitions."""

import argparse
import json
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from bot.core.settings import Settings
from rag.settings import SourceSettings

_OPENING = """\
# Settings

This page is the output of `docent settings`. Every key has a default, and paths are relative to the config.

Any key can be set from the environment, which wins over the file: `DOCENT_DATA_DIR=/srv/docent`,
`DOCENT_LLM__MODEL=openai/gpt-4o-mini`, `DOCENT_ACCESS__OPERATORS='["discord:123"]'`. Secrets come only from the
environment, or from `.env` beside the config: `DISCORD_TOKEN`, `TELEGRAM_TOKEN` and your model provider's key.
"""


async def run(arguments: argparse.Namespace) -> int:
    print(reference(), end="")
    return 0


def reference() -> str:
    tables = [*_tables(Settings, ""), *_tables(SourceSettings, "[sources]")]
    tables.insert(1, tables.pop())
    return "\n".join([_OPENING, *tables])


def _tables(model: type[BaseModel], name: str) -> Iterator[str]:
    nested = {
        key: field.annotation
        for key, field in model.model_fields.items()
        if not field.description and isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
    }
    rows = [_row(key, field) for key, field in model.model_fields.items() if key not in nested]
    heading = f"`[{name}]`" if name else "Top level"
    yield "\n".join([f"## {heading}", "", "| Key | Default | Meaning |", "|---|---|---|", *rows, ""])
    for key, section in nested.items():
        yield from _tables(section, key)


def _row(key: str, field: FieldInfo) -> str:
    value = to_jsonable_python(field.default, exclude_none=True)
    default = "" if value in (None, [], {}) else f"`{json.dumps(value)}`"
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    options = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    return f"| `{key}` | {default} | {field.description}{options} |"
