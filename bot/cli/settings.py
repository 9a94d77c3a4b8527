"""`docent settings`: the reference of every setting, made from their definitions."""

import argparse
import json
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo

from bot.cli.platforms import AllSettings
from rag.settings import SourceSettings

_OPENING = """\
# Settings

This page is the output of `docent settings`. Every key has a default, and paths are relative to the config.

Any key can be set from the environment, which wins over the file: `DOCENT_DATA_DIR=/srv/docent`,
`DOCENT_LLM__MODEL=openai/gpt-6-luna`, `DOCENT_ACCESS__OPERATORS='["discord:123"]'`. Secrets come only from the
environment, or from `.env` beside the config: `DISCORD_TOKEN`, `TELEGRAM_TOKEN` and your model provider's key.

## What most operators need

`llm.model` means `model` under `[llm]`.
"""
_COMMON = (
    *("sources", "data_dir", "language", "llm.model", "llm.api_base", "llm.daily_dollars"),
    *("access.public", "access.operators", "access.places", "answer.strict", "history.keep_days", "discord.threads"),
)
_HEAD = "| Key | Default | Meaning |\n|---|---|---|"


async def run(arguments: argparse.Namespace) -> int:
    print(reference(), end="")
    return 0


def reference() -> str:
    fields = dict(_fields(AllSettings, "")) | dict(_fields(SourceSettings, "[sources]."))
    lines = [_OPENING, _HEAD, *(_row(key, fields.pop(key)) for key in _COMMON)]
    lines += ["", "## Advanced", "", "The defaults suit most communities."]
    tables: dict[str, list[str]] = {"": [], "[sources]": []}
    for name, field in fields.items():
        table, _, key = name.rpartition(".")
        tables.setdefault(table, []).append(_row(key, field))
    for table, rows in tables.items():
        lines += ["", f"### `[{table}]`" if table else "### Top level", "", _HEAD, *rows]
    return "\n".join(lines) + "\n"


def _fields(model: type[BaseModel], prefix: str) -> Iterator[tuple[str, FieldInfo]]:
    """Every key, by its full name."""
    for key, field in model.model_fields.items():
        if not field.description and isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from _fields(field.annotation, f"{prefix}{key}.")
        else:
            yield prefix + key, field


def _row(key: str, field: FieldInfo) -> str:
    value = TypeAdapter(object).dump_python(field.default, mode="json", exclude_none=True)
    default = "" if value in (None, [], {}) else f"`{json.dumps(value)}`"
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    options = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    return f"| `{key}` | {default} | {field.description}{options} |"
