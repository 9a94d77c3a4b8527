"""Reads the config, the environment and .env."""

import argparse
import io
import logging
import os
import tomllib
from pathlib import Path
from typing import Any

from dotenv import load_dotenv

from bot.core.logs import set_up_logging
from bot.core.settings import Settings, Tokens
from rag import DEFAULT_COLLECTION, DocentError
from rag.settings import read_toml, validated
from rag.text import read_text

log = logging.getLogger(__name__)

DEFAULT_CONFIG = Path("config.toml")
_PREFIX = "DOCENT_"


def load_settings(given: Path | None) -> Settings:
    """With no config at the default path, every key has its default."""
    path = given or DEFAULT_CONFIG
    if (secrets := path.parent / ".env").is_file():
        load_dotenv(stream=io.StringIO(read_text(secrets)), interpolate=False)
    data = read_toml(path) if given or path.exists() else {}
    for name, value in os.environ.items():
        keys = name.removeprefix(_PREFIX).lower().split("__")
        if name.startswith(_PREFIX) and keys[0] in Settings.model_fields:
            _set(data, keys, _parsed(name, value))
    settings = validated(Settings, data, path)
    if settings.monitor.json_logs:
        set_up_logging(as_json=True)
    if not data and not path.exists():
        log.warning("There is no %s here, so the defaults apply. Name one with --config, or run `docent init`.", path)
    return settings


def chosen_collections(arguments: argparse.Namespace, settings: Settings) -> frozenset[str]:
    chosen = frozenset(arguments.collection or [DEFAULT_COLLECTION])
    if unknown := chosen - settings.collections:
        raise DocentError(
            f"There is no collection {min(unknown)}. Choose from: {', '.join(sorted(settings.collections))}."
        )
    return chosen


def load_tokens() -> Tokens:
    return Tokens.model_validate(
        {platform: os.environ.get(f"{platform.upper()}_TOKEN", "").strip() or None for platform in Tokens.model_fields}
    )


def _parsed(name: str, value: str) -> object:
    if not value.startswith(("[", "{")):
        return value or None
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError as error:
        raise DocentError(
            f'{name} is not valid TOML. Write a list as ["a", "b"] and a table as {{key = "a"}}.'
        ) from error


def _set(data: dict[str, Any], keys: list[str], value: object) -> None:
    for key in keys[:-1]:
        if not isinstance(data.get(key), dict):
            data[key] = {}
        data = data[key]
    data[keys[-1]] = value
