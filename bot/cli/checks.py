"""The checks of `docent doctor` that concern no chat platform."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import get_args

import aiosqlite
import httpx
import sqlite_vec

from bot.core.findings import Finding, fault, ok, warning
from bot.core.settings import Settings
from bot.core.state.opening import inspect_database
from rag.errors import DocentError
from rag.models.catalog import DEFAULT_EMBEDDER, PARAPHRASE_EMBEDDER, default_embedder, default_reranker
from rag.models.converted import Role, cached_folder
from rag.models.registry import ModelName, Models
from rag.settings import Endpoint
from rag.settings import Role as ChatRole
from rag.source_settings import SourceSettings
from rag.store.index import DamagedIndexError, IndexFiles, SourceStatus, read_meta, read_sources
from rag.store.sqlite import driver, is_damage, read_only, verify

_FAILURES_SHOWN = 5


async def sqlite() -> AsyncIterator[Finding]:
    try:
        with closing(driver.connect(":memory:")) as db:
            db.enable_load_extension(True)
            sqlite_vec.load(db)
            [(version,)] = db.execute("SELECT vec_version()")
        yield ok(f"SQLite {driver.sqlite_version} loads sqlite-vec {version}.")
    except (AttributeError, driver.Error) as error:
        yield fault(f"sqlite-vec does not load: {error}.", "Install Docent again, in a fresh environment.")


async def state(settings: Settings) -> AsyncIterator[Finding]:
    path = settings.state_file
    if not os.access(nearest := _nearest(path), os.W_OK):
        yield fault(f"{nearest} is not writable.", "Give it to the user that runs Docent, or change data_dir.")
    name = "the state in PostgreSQL" if settings.state_url else path
    async with inspect_database(settings) as db:
        yield ok(f"Checked {name}." if db else f"The first start will create {name}.")


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if each.exists())


async def _read_index(settings: Settings) -> tuple[dict[str, str], dict[str, SourceStatus]]:
    async with aiosqlite.Connection(lambda: read_only(IndexFiles(settings.data_dir).database), 64) as db:
        return await read_meta(db), await read_sources(db)


async def index(settings: Settings) -> AsyncIterator[Finding]:
    files = IndexFiles(settings.data_dir)
    try:
        meta, statuses = await _read_index(settings) if verify(files.database, "index") else ({}, {})
    except driver.DatabaseError as error:
        if is_damage(error):
            raise DamagedIndexError from error
        raise
    if not files.has_sound_keywords(meta):
        yield fault(str(DamagedIndexError()))
    for source in settings.sources:
        for finding in _source(source, statuses.get(source.key(settings.data_dir))):
            yield finding


def _source(source: SourceSettings, status: SourceStatus | None) -> Iterator[Finding]:
    name = source.label
    if source.path and not source.path.exists() and not source.allow_empty:
        yield fault(f"The source {source.path} does not exist.", "Correct its path in the config.")
        return
    if status is None:
        yield warning(f"{name} has not been indexed.", "Run `docent index`, or start the bot.")
        return
    if "" in status.failures:
        yield fault(f"{name} failed: {status.failures['']}", "Mend the source, then run `docent index`.")
    if failed := [f"{path} ({cause})" for path, cause in status.failures.items() if path]:
        yield warning(
            f"Files of {name} that failed: {len(failed)}. {'; '.join(failed[:_FAILURES_SHOWN])}",
            "Mend or exclude them. `docent index` lists them all.",
        )
    if status.succeeded:
        minutes = (time.time() - status.succeeded) / 60
        age = f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours"
        text = f"{name} was read {age} ago. Documents: {status.documents}."
        # A folder is read only when it changes, so its age alone says nothing.
        is_overdue = source.is_remote and minutes > 2 * source.refresh_minutes
        yield warning(text, "It is overdue. Run `docent index`, or start the bot.") if is_overdue else ok(text)


async def local_models(settings: Settings) -> AsyncIterator[Finding]:
    meta: dict[str, str] = {}
    with suppress(driver.Error):  # The index's own check reports it.
        if IndexFiles(settings.data_dir).database.exists():
            meta, _ = await _read_index(settings)
    languages = {meta.get("language", "en"), settings.language or "en"}
    embedder = settings.index.embedder or default_embedder(languages)
    reranker = settings.search.reranker or default_reranker(languages)
    wanted: list[tuple[ModelName | None, Role]] = [
        (embedder, "embedder"),
        (PARAPHRASE_EMBEDDER if embedder == DEFAULT_EMBEDDER else None, "embedder"),
        (reranker if settings.search.rerank_depth else None, "reranker"),
    ]
    for name, role in wanted:
        if isinstance(name, str):
            try:
                yield await _local_model(name, role)
            except DocentError as error:
                yield fault(str(error))


async def _local_model(name: str, role: Role) -> Finding:
    cache = (folder := cached_folder(name, role)).parent
    if folder.exists():  # Loading it otherwise would download it.
        await (Models().embedder(name) if role == "embedder" else Models().reranker(name))
        return ok(f"{name} loads.")
    if not os.access(_nearest(cache), os.W_OK):
        return fault(f"{name} cannot be stored in {cache}.", "Make that writable, or set XDG_CACHE_HOME.")
    return warning(f"{name} is not in {cache} yet.", "Start Docent once with a connection, and it is fetched.")


async def providers(settings: Settings) -> AsyncIterator[Finding]:
    if not any(map(settings.llm.chain, get_args(ChatRole))):
        yield ok("No chat model is set, so Docent quotes passages.")
    for endpoint in {(each.model, each.api_base, each.api_key_env): each for each in settings.endpoints}.values():
        try:
            yield await asyncio.to_thread(_provider, endpoint, settings.endpoints)
        except DocentError as error:
            yield fault(str(error))


def _provider(endpoint: Endpoint, configured: list[Endpoint]) -> Finding:
    """Asks for the list of models, and never for a completion."""
    from rag.models.keys import NO_KEY, route
    from rag.models.provider import deployment, list_models

    found = deployment(endpoint, 1024, configured)  # It raises if a key is missing.
    model, key, (_, provider, base) = endpoint.model, found.parameters.get("api_key"), route(endpoint)
    if not base:
        return ok(f"{model} {'needs no key' if found.is_local else 'has its key'}. The provider was not asked.")
    try:
        status = list_models(base, key, 10).status_code
    except httpx.HTTPError as error:
        return fault(
            f"The server of {model} did not answer ({type(error).__name__}).", "Start it, or correct its api_base."
        )
    if status == httpx.codes.UNAUTHORIZED and key == NO_KEY:
        return fault(f"The server of {model} wants a key.", "Put it in .env, and name its variable in api_key_env.")
    # These take their key in a header of their own.
    if status == httpx.codes.UNAUTHORIZED and key and not provider.startswith(("anthropic", "azure", "gemini")):
        return fault(f"The provider of {model} refused the key.", "Put a valid one in .env beside the config.")
    if status >= httpx.codes.INTERNAL_SERVER_ERROR:
        return warning(f"The server of {model} answered with status {status}.", "Look at its log or status page.")
    return ok(f"The server of {model} answers.")
