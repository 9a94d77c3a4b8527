"""`docent` with no command: serves each platform that has a token."""

import argparse
import asyncio
import logging
import signal
from contextlib import AsyncExitStack

from bot.cli.ask import converse
from bot.cli.config import load_settings, load_tokens
from bot.cli.index import attach_channel_reader, prepare_to_serve, refresh
from bot.cli.platforms import AllSettings
from bot.cli.terminal import cancel_on_sigterm, on_signal, progress_bar
from bot.core.app import App, open_app
from bot.core.indexing.watcher import SourceWatcher
from bot.core.process import settle_process
from bot.core.service import serve, start_upkeep
from bot.core.state.db.sqlite import serving_alone
from rag import DEFAULT_COLLECTION

log = logging.getLogger(__name__)


async def run(arguments: argparse.Namespace) -> int:
    cancel_on_sigterm()
    settings, tokens = load_settings(arguments.config), load_tokens()
    async with AsyncExitStack() as stack:
        stack.enter_context(serving_alone(settings.state_file, () if settings.state_url else tokens))
        app = await stack.enter_async_context(open_app(settings))
        _attach_platforms(app, settings, tokens)
        if tokens and settings.monitor.port is not None:
            from bot.core.insights.monitoring import Monitor

            await stack.enter_async_context(app.build(Monitor).listening())
        fingerprints = await app.knowledge.folder_fingerprints()
        await app.indexing.listen()
        attach_channel_reader(app, settings)
        with progress_bar() as progress:  # A channel may have become private while Docent was stopped.
            await app.chats.read(progress, thorough=False)
        if not tokens:
            await refresh(app)
            app.tasks.start(app.build(SourceWatcher).run(fingerprints))
            log.info("Neither DISCORD_TOKEN nor TELEGRAM_TOKEN is set, so Docent chats here.")
            await converse(app, frozenset({DEFAULT_COLLECTION}))
            return 0
        is_current = await prepare_to_serve(app)
        await app.knowledge.warm_up()
        await app.knowledge.intents("hello")  # It learns from its examples at the first message.
        start_upkeep(app, fingerprints, is_current=is_current)
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            on_signal(number, stop.set)
        settle_process()
        return 0 if await serve(app, stop) else 1


def _attach_platforms(app: App, settings: AllSettings, tokens: dict[str, str]) -> None:
    if token := tokens.get("discord"):
        from bot.discord.adapter import DiscordPlatform

        app.attach(DiscordPlatform(token, settings.discord, app.dispatcher(), app.chats))
    if token := tokens.get("telegram"):
        from bot.telegram.adapter import TelegramPlatform

        app.attach(TelegramPlatform(token, settings.telegram, app.dispatcher(), app.chats))
