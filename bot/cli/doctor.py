"""`docent doctor`. It changes nothing, and makes one tiny call for each job of a model."""

import argparse
import asyncio
import importlib
import os
from collections.abc import AsyncIterator
from contextlib import suppress

from bot.cli.config import DEFAULT_CONFIG, load_settings, load_tokens
from bot.cli.platforms import AllSettings
from bot.core.indexing.chats import with_added
from bot.core.logs import without_secrets
from bot.core.state.access import Grants
from bot.core.state.db.base import CachedQueries
from bot.core.state.db.connect import inspect_database
from bot.core.state.place_settings import PlaceSettings
from rag import DocentError, Finding, setup_checks
from rag.text import nearest_existing

_PATIENCE_SECONDS = 60  # for each finding, so that a bot in many servers is not cut short
_NO_CONFIG = Finding.warning(
    "There is no config.toml here, so the defaults hold.", "Run `docent init FOLDER`, or give --config."
)
_NO_TOKENS = Finding.warning("None is set, so Docent chats only here.", "Put DISCORD_TOKEN or TELEGRAM_TOKEN in .env.")


async def run(arguments: argparse.Namespace) -> int:
    try:
        settings = load_settings(arguments.config)
    except (DocentError, OSError) as error:
        _show("config", Finding.fault(str(error), "Mend it, then run this again: the other checks depend on it."))
        await _report("sqlite", setup_checks(None)["sqlite"])
        return 1
    path = arguments.config or DEFAULT_CONFIG
    _show("config", Finding.ok(f"{path} is valid.") if path.exists() else _NO_CONFIG)
    with suppress(DocentError):  # The state's own check reports it.
        async with inspect_database(settings) as db:
            if db:
                settings.replace_sources(await with_added(settings.sources, PlaceSettings(CachedQueries(db))))
    checks, tokens = setup_checks(settings), load_tokens()
    topics = {"sqlite": checks["sqlite"], "state": _state(settings)} | checks
    topics |= {name: _platform(name, token, settings) for name, token in tokens.items()}
    faults = sum([await _report(topic, findings) for topic, findings in topics.items()])
    if not tokens:
        _show("tokens", _NO_TOKENS)
    print(f"Faults: {faults}." if faults else "No faults.")
    return int(bool(faults))


async def _platform(name: str, token: str, settings: AllSettings) -> AsyncIterator[Finding]:
    enabled = []
    with suppress(DocentError):  # The state's own check reports it.
        async with inspect_database(settings) as db:
            enabled = [key.partition(":")[2] for key in await Grants(CachedQueries(db)).communities(name)] if db else []
    check = importlib.import_module(f"bot.{name}.checks").check
    async for finding in check(token, getattr(settings, name), settings, enabled):
        yield finding


async def _report(topic: str, findings: AsyncIterator[Finding]) -> int:
    """Returns the number of faults. A check that breaks is one, and does not stop the others."""
    faults = 0
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS) as deadline:
            async for finding in findings:
                _show(topic, finding)
                faults += finding.level == "fault"
                deadline.reschedule(asyncio.get_running_loop().time() + _PATIENCE_SECONDS)
        return faults
    except DocentError as error:
        _show(topic, Finding.fault(str(error)))
    except TimeoutError:
        _show(topic, Finding.fault(f"No answer in {_PATIENCE_SECONDS} s.", "Check the connection, then try again."))
    except Exception as error:
        _show(topic, Finding.fault(f"The check failed: {type(error).__name__}: {error}", "Mend that, then try again."))
    return faults + 1


def _show(topic: str, finding: Finding) -> None:
    remedy = f"\n{'':19}{finding.remedy}" if finding.remedy else ""
    print(without_secrets(f"{finding.level:8}{topic:11}{finding.text}{remedy}"), flush=True)


async def _state(settings: AllSettings) -> AsyncIterator[Finding]:
    path = settings.state_file
    if not os.access(nearest := nearest_existing(path), os.W_OK):
        yield Finding.fault(f"{nearest} is not writable.", "Give it to the user that runs Docent, or change data_dir.")
    name = "the state in PostgreSQL" if settings.state_url else path
    async with inspect_database(settings) as db:
        yield Finding.ok(f"Checked {name}." if db else f"The first start will create {name}.")
