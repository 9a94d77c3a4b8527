"""Reads the config, the environment and .env."""

import argparse
import io
import logging
import os
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from dotenv import dotenv_values
from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource

from bot.cli.platforms import PLATFORMS, AllSettings
from bot.core.logs import set_up_logging
from rag import DEFAULT_COLLECTION, DocentError
from rag.settings import RagSettings, read_toml, validated
from rag.text import read_text

log = logging.getLogger(__name__)

DEFAULT_CONFIG = Path("config.toml")
_PREFIX = "DOCENT_"


class _Variables(EnvSettingsSource):
    """The settings in some DOCENT_ variables, whose lists and tables are written in TOML."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        super().__init__(cast(type[BaseSettings], AllSettings), env_prefix=_PREFIX, env_nested_delimiter="__")
        self.env_vars = {name.lower(): value for name, value in variables.items()}

    def decode_complex_value(self, field_name: str, field: object, value: str) -> object:
        with suppress(tomllib.TOMLDecodeError):  # It stays text, which its key refuses unless it takes text.
            return tomllib.loads(f"value = {value}")["value"] if value.startswith(("[", "{")) else value
        return value


def load_settings(given: Path | None) -> AllSettings:
    """The config, under .env, under the environment. With no config at the default path, the defaults apply."""
    path = given or DEFAULT_CONFIG
    data = read_toml(path) if given or path.exists() else {}
    variables = {name: value for name, value in {**_dotenv(path), **os.environ}.items() if _key(name)}
    try:
        settings = validated(AllSettings, _merged(data, _Variables(variables)(), set(map(_key, variables))), path)
    except DocentError as error:
        cause = error.__cause__
        at = cause.errors()[0]["loc"] if isinstance(cause, ValidationError) else ()
        if not (names := sorted(name for name in variables if _key(name)[: len(at)] == at[: len(_key(name))])):
            raise
        is_toml = any(variables[name].startswith(("[", "{")) for name in names)
        hint = ' Write a list as ["a", "b"] and a table as {key = "a"}, in TOML.' if is_toml and at else ""
        source = ", ".join(names) if at else f"{path}, with {', '.join(names)}"
        raise DocentError(f"{source}: {str(error).removeprefix(f'{path}: ')}{hint}") from error
    if settings.monitor.json_logs:
        set_up_logging(as_json=True)
    if not variables and not path.exists():
        log.warning("There is no %s here, so the defaults apply. Name one with --config, or run `docent init`.", path)
    return settings


def export_secrets(config: Path | None) -> None:
    """Puts what .env holds besides settings into the environment, where litellm and child processes look for keys."""
    with suppress(DocentError):  # Loading the settings reports it.
        secrets = _dotenv(config or DEFAULT_CONFIG).items()
        os.environ.update({name: value for name, value in secrets if not _key(name) and name not in os.environ})


def load_tokens() -> dict[str, str]:
    """By platform, for those that have one. They come from the environment or .env, and never from the config."""
    return {name: token for name in PLATFORMS if (token := os.environ.get(f"{name.upper()}_TOKEN", "").strip())}


def chosen_collections(arguments: argparse.Namespace, settings: RagSettings) -> frozenset[str]:
    chosen = frozenset(arguments.collection or [DEFAULT_COLLECTION])
    if unknown := chosen - settings.collections:
        raise DocentError(
            f"There is no collection {min(unknown)}. Choose from: {', '.join(sorted(settings.collections))}."
        )
    return chosen


def _dotenv(config: Path) -> dict[str, str]:
    file = config.parent / ".env"
    values = dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False) if file.is_file() else {}
    return {name: value for name, value in values.items() if value is not None}


def _key(variable: str) -> tuple[str, ...]:
    """The setting that a variable names, such as ("llm", "model"). Empty if it names none."""
    key = tuple(variable.removeprefix(_PREFIX).lower().split("__"))
    return key if variable.startswith(_PREFIX) and key[0] in AllSettings.model_fields else ()


def _merged(under: Any, over: Any, whole: Collection[tuple[str, ...]], at: tuple[str, ...] = ()) -> Any:
    """Tables are merged key by key, unless a variable gives one whole. An empty value unsets a key."""
    if not isinstance(over, dict):
        return None if over == "" else over
    under = under if isinstance(under, dict) and at not in whole else {}
    return under | {key: _merged(under.get(key), value, whole, (*at, key)) for key, value in over.items()}
