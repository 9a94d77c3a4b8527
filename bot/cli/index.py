"""`docent index`."""

import argparse
import logging
from functools import partial

from bot.cli.config import load_settings, load_tokens
from bot.cli.platforms import AllSettings
from bot.cli.terminal import progress_bar
from bot.core.app import App, open_app
from bot.core.indexing.runner import warn_of_secrets
from rag import DocentError, IndexReport

log = logging.getLogger(__name__)


async def run(arguments: argparse.Namespace) -> int:
    settings = load_settings(arguments.config)
    async with open_app(settings) as app:
        attach_channel_reader(app, settings)
        with progress_bar() as progress:
            if arguments.dry_run:
                report, calls, cost = await app.knowledge.dry_run(progress)
            else:
                report = await app.indexing.run(progress)
    for name, cause in report.failed.items():
        log.error("Not indexed: %s: %s", name, cause)
    warn_of_secrets(report)
    for name, why in report.skipped.items():
        log.info("Skipped: %s: %s", name, why)
    if arguments.dry_run:
        _print_plan(report, calls, cost)
    else:
        _log_summary(report)
    return int(bool(report.failed))


def attach_channel_reader(app: App, settings: AllSettings) -> None:
    if token := load_tokens().get("discord"):
        from bot.discord.history import read_channels

        app.chats.readers["discord"] = partial(read_channels, token, settings.discord, app.chats)


async def prepare_to_serve(app: App) -> bool:
    """Does only the indexing that cannot wait until the bot is connected. True if that was all of it."""
    if not (await app.knowledge.is_sound() and await app.knowledge.has_documents()):
        await app.knowledge.close()  # It may be about to be replaced.
        await refresh(app, or_keep_old=False)
        return True
    if not await app.knowledge.is_safe_to_serve():
        log.info("The sources have changed, so the index is updated before connecting.")
        with progress_bar() as progress:
            _log_summary(await app.indexing.refresh(progress, ()))
        return not any(source.is_remote for source in app.settings.sources)
    return False


async def refresh(app: App, *, or_keep_old: bool = True) -> None:
    """The documents now, and their synthetic questions in the background."""
    try:
        with progress_bar() as progress:
            report = await app.indexing.refresh(progress)
    except DocentError as error:
        if not (or_keep_old and await app.knowledge.has_documents()):
            raise
        log.error("Answering from the index as it was. %s", error)
        return
    if report.failed and not await app.knowledge.has_documents():
        raise DocentError("There is nothing to answer from. Mend the source, or run `docent init FOLDER`.")
    _log_summary(report)


def _log_summary(report: IndexReport) -> None:
    log.info("Index: %s.", report.summary)
    if not (report.added or report.changed or report.unchanged or report.failed):
        log.warning("There are no documents to answer from. Add some, or check [[sources]] in the config.")


def _print_plan(report: IndexReport, calls: int, cost: float | None) -> None:
    for verb, paths in (("add", report.added), ("update", report.changed), ("remove", report.removed)):
        for path in paths:
            print(f"would {verb} {path}")
    print(f"Dry run: {report.summary}.")
    print(f"Model calls: {calls}. Cost: {'unknown for this model' if cost is None else f'about ${cost:.4f}'}.")
