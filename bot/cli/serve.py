"""`docent` with no command: serves each platform that has a token."""

import argparse
import asyncio
import logging
import signal
from contextlib import AsyncExitStack, suppress

from bot.cli.chat import converse
from bot.cli.config import load_settings, load_tokens
from bot.cli.index import refresh
from bot.core.desk import Desk
from bot.core.docent import Docent, open_docent
from bot.core.freshness import Freshness
from bot.core.intake import recover
from bot.core.platform import Platform
from bot.core.process import settle_process
from bot.core.settings import Tokens
from bot.core.state.sqlite import serving_alone
from rag.errors import DocentError
from rag.recheck import is_answered_now
from rag.section import DEFAULT_COLLECTION
from rag.types import Question

log = logging.getLogger(__name__)


async def run(arguments: argparse.Namespace) -> int:
    settings, tokens = load_settings(arguments.config), load_tokens()
    names = [name for name, token in tokens if token]
    async with AsyncExitStack() as stack:
        stack.enter_context(serving_alone(settings.state_file, () if settings.state_url else names))
        docent = await stack.enter_async_context(open_docent(settings))
        if names and settings.monitor.port is not None:
            from bot.core.monitoring import monitoring

            await stack.enter_async_context(monitoring(docent, names))
        freshness = Freshness(docent.settings, docent.indexing, docent.pipeline.bench.index)
        folders = await freshness.look()
        await docent.indexing.listen()
        await refresh(docent)
        docent.in_background(freshness.keep(folders))
        if names:
            docent.in_background(docent.keep_erasing())
            return await _serve(docent, _platforms(docent, tokens))
        log.info("Neither DISCORD_TOKEN nor TELEGRAM_TOKEN is set, so Docent chats here.")
        await converse(docent, frozenset({DEFAULT_COLLECTION}))
        return 0


def _platforms(docent: Docent, tokens: Tokens) -> list[Platform]:
    desk = Desk(docent)
    platforms: list[Platform] = []
    if tokens.discord:
        from bot.discord.adapter import DiscordPlatform

        platforms.append(DiscordPlatform(tokens.discord.get_secret_value(), docent.settings.discord, desk))
    if tokens.telegram:
        from bot.telegram.adapter import TelegramPlatform

        platforms.append(TelegramPlatform(tokens.telegram.get_secret_value(), docent.settings.telegram, desk))
    return platforms


async def _serve(docent: Docent, platforms: list[Platform]) -> int:
    await docent.pipeline.bench.warm_up()
    # A rehearsal that calls no model, so that the first crowd does not find the FAQ and tables unread.
    await is_answered_now(docent.pipeline, Question("How do I get started with the latest version?"), (), "")
    await docent.access.offer_setup([platform.name for platform in platforms])
    stop = asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal_number, stop.set)

    async def stop_indexing() -> None:
        await stop.wait()
        log.info("Finishing the answers under way.")
        await docent.indexing.stop()

    stopping = asyncio.create_task(stop_indexing())
    docent.platforms = {platform.name: platform for platform in platforms}
    settle_process()

    # The platforms must outlive the recovered answers that are still under way.
    recovering, recovered = asyncio.create_task(recover(docent, docent.platforms, stop)), asyncio.Event()
    recovering.add_done_callback(lambda _: recovered.set())
    await asyncio.gather(*(_run_alone(docent, platform, recovered) for platform in platforms))
    recovering.cancel()
    stopping.cancel()
    return 0 if stop.is_set() else 1


async def _run_alone(docent: Docent, platform: Platform, stop: asyncio.Event) -> None:
    """One platform failing leaves the other up."""
    try:
        await platform.run(stop)
    except DocentError as error:
        log.error("docent: %s", error)
    except Exception:
        log.exception("The %s adapter stopped.", platform.name)
    # For /healthz. A new mapping, since recovery may be halfway through the old one.
    docent.platforms = {name: other for name, other in docent.platforms.items() if other is not platform}
