"""Checks the set-up: SQLite, the index, the models and their providers. It changes nothing."""

import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, suppress

import aiosqlite

from rag.errors import DocentError
from rag.models.catalog import embedder_for, paraphrase_embedder_for, reranker_for
from rag.models.onnx.model_cache import ModelKind, cached_folder
from rag.models.registry import ModelName, Models
from rag.provider_checks import check_providers
from rag.settings import RagSettings, SourceSettings
from rag.sqlite import driver, load_vector_extension, read_only, verify
from rag.store.index import DamagedIndexError, IndexFiles, read_meta, read_sources, reporting_damage
from rag.text import nearest_existing
from rag.types import Finding, SourceStatus

_FAILURES_SHOWN = 5


def setup_checks(settings: RagSettings | None) -> dict[str, AsyncIterator[Finding]]:
    """The checks by topic; each runs as it is read. With no settings, only those that need none."""
    checks = {"sqlite": _sqlite()}
    if settings is not None:
        checks.update(index=_index(settings), models=_local_models(settings), providers=check_providers(settings))
    return checks


async def _sqlite() -> AsyncIterator[Finding]:
    try:
        with closing(driver.connect(":memory:")) as db:
            load_vector_extension(db)
            [(version,)] = db.execute("SELECT vec_version()")
        yield Finding.ok(f"SQLite {driver.sqlite_version} loads sqlite-vec {version}.")
    except (AttributeError, driver.Error) as error:
        yield Finding.fault(f"sqlite-vec does not load: {error}.", "Install Docent again, in a fresh environment.")


async def _read_index(settings: RagSettings) -> tuple[dict[str, str], dict[str, SourceStatus]]:
    async with aiosqlite.Connection(lambda: read_only(IndexFiles(settings.data_dir).database), 64) as db:
        return await read_meta(db), await read_sources(db)


async def _index(settings: RagSettings) -> AsyncIterator[Finding]:
    files = IndexFiles(settings.data_dir)
    with reporting_damage():
        meta, statuses = await _read_index(settings) if verify(files.database, "index") else ({}, {})
    if not files.has_sound_keywords(meta):
        yield Finding.fault(str(DamagedIndexError()))
    for source in settings.sources:
        for finding in _source(source, statuses.get(source.key(settings.data_dir))):
            yield finding


def _source(source: SourceSettings, status: SourceStatus | None) -> Iterator[Finding]:
    name = source.label
    if (path := source.path or source.telegram_export) and not path.exists() and not source.allow_empty:
        yield Finding.fault(f"The source {path} does not exist.", "Correct its path in the config.")
        return
    if status is None:
        yield Finding.warning(f"{name} has not been indexed.", "Run `docent index`, or start the bot.")
        return
    if "" in status.failures:
        yield Finding.fault(f"{name} failed: {status.failures['']}", "Mend the source, then run `docent index`.")
    if failed := [f"{path} ({cause})" for path, cause in status.failures.items() if path]:
        yield Finding.warning(
            f"Files of {name} that failed: {len(failed)}. {'; '.join(failed[:_FAILURES_SHOWN])}",
            "Mend or exclude them. `docent index` lists them all.",
        )
    if status.succeeded:
        minutes = (time.time() - status.succeeded) / 60
        age = f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours"
        text = f"{name} was read {age} ago. Documents: {status.documents}."
        # A folder is read only when it changes, so its age alone says nothing.
        if source.is_remote and minutes > 2 * source.refresh_minutes:
            yield Finding.warning(text, "It is overdue. Run `docent index`, or start the bot.")
        elif source.is_community and not status.documents and not status.failures:
            yield Finding.warning(text, "None of its messages is by staff and says something. Name them in `staff`.")
        else:
            yield Finding.ok(text)


async def _local_models(settings: RagSettings) -> AsyncIterator[Finding]:
    meta: dict[str, str] = {}
    with suppress(driver.Error):  # The index's own check reports it.
        if IndexFiles(settings.data_dir).database.exists():
            meta, _ = await _read_index(settings)
    language = meta.get("language", "en")
    embedder = embedder_for(settings, language)
    wanted: list[tuple[ModelName | None, ModelKind]] = [
        (embedder, "embedder"),
        (paraphrase_embedder_for(embedder, reranker_for(settings, language)), "embedder"),
        (reranker_for(settings, language), "reranker"),
    ]
    for name, role in wanted:
        if isinstance(name, str):
            try:
                yield await _local_model(name, role)
            except DocentError as error:
                yield Finding.fault(str(error))


async def _local_model(name: str, role: ModelKind) -> Finding:
    cache = (folder := cached_folder(name, role)).parent
    if folder.exists():  # Loading it otherwise would download it.
        await (Models().embedder(name) if role == "embedder" else Models().reranker(name))
        return Finding.ok(f"{name} loads.")
    if not os.access(nearest_existing(cache), os.W_OK):
        return Finding.fault(f"{name} cannot be stored in {cache}.", "Make that writable, or set XDG_CACHE_HOME.")
    return Finding.warning(f"{name} is not in {cache} yet.", "Start Docent once with a connection, and it is fetched.")
