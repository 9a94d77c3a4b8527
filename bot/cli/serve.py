"""`docent` with no command: serves each platform that has a token."""

import argparse
import asyncio
import logging
import signal
from contextlib import AsyncExitStack, suppress

from bot.cli.chat import converse
from bot.cli.config import load_settings, load_tokens
from bot.cli.index import prepare_to_serve, refresh
from bot.cli.signals import cancel_on_sigterm, on_signal
from bot.core.desk import Desk
from bot.core.docent import Docent, open_docent
from bot.core.freshness import Freshness
from bot.core.intake import recover
from bot.core.platform import Platform
from bot.core.process import settle_process
from bot.core.settings import Tokens
from bot.core.state.sqlite import serving_alone
from rag import DEFAULT_COLLECTION, DocentError

log = logging.getLogger(__name__)

_RECOVERY_RETRY_SECONDS = 10


async def run(arguments: argparse.Namespace) -> int:
    cancel_on_sigterm()
    settings, tokens = load_settings(arguments.config), load_tokens()
    names = [name for name, token in tokens if token]
    async with AsyncExitStack() as stack:
        stack.enter_context(serving_alone(settings.state_file, () if settings.state_url else names))
        docent = await stack.enter_async_context(open_docent(settings))
        if names and settings.monitor.port is not None:
            from bot.core.monitoring import monitoring

            await stack.enter_async_context(monitoring(docent, names))
        freshness = Freshness(docent.settings, docent.indexing, docent.knowledge)
        folders = await freshness.look()
        await docent.indexing.listen()
        if names:
            is_current = await prepare_to_serve(docent)
            await docent.knowledge.warm_up()
            docent.in_background(_keep_fresh(freshness, folders, is_current))
            docent.in_background(freshness.keep_sound())
            docent.in_background(docent.keep_erasing())
            return await _serve(docent, _platforms(docent, tokens))
        await refresh(docent)
        docent.in_background(freshness.keep(folders))
        log.info("Neither DISCORD_TOKEN nor TELEGRAM_TOKEN is set, so Docent chats here.")
        await converse(docent, frozenset({DEFAULT_COLLECTION}))
        return 0


async def _keep_fresh(freshness: Freshness, folders: list[str], is_current: bool) -> None:
    await freshness.keep(folders if is_current or await freshness.catch_up() else [])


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
    """Until a signal comes or an adapter ends. Either way, the answers under way are finished."""
    await docent.access.offer_setup([platform.name for platform in platforms])
    stop, recovered = asyncio.Event(), asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        on_signal(signal_number, stop.set)
    docent.platforms = {platform.name: platform for platform in platforms}
    settle_process()

    async def wind_down() -> None:
        await stop.wait()
        log.info("Finishing the answers under way.")
        await docent.indexing.stop()

    async def see_recovery_through() -> None:
        await _keep_recovering(docent, stop)
        recovered.set()  # The platforms must outlive the recovered answers that are still under way.

    async def run_adapter(platform: Platform) -> bool:
        try:
            await platform.run(recovered)
            return recovered.is_set()
        except DocentError as error:
            log.error("docent: %s", error)
        except Exception:
            log.exception("The %s adapter stopped.", platform.name)
        finally:
            stop.set()  # A supervisor restarts a process that ends, but not one that is half deaf.
        return False

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(wind_down())
        tasks.create_task(see_recovery_through())
        adapters = [tasks.create_task(run_adapter(platform)) for platform in platforms]
    return 0 if all(adapter.result() for adapter in adapters) else 1


async def _keep_recovering(docent: Docent, stop: asyncio.Event) -> None:
    while not stop.is_set():
        try:
            await recover(docent, docent.platforms, stop)
        except Exception:
            log.exception("Could not take up the questions that were left over.")
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _RECOVERY_RETRY_SECONDS)
