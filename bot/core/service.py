"""The life of the running bot: its background work, its adapters, and an orderly stop."""

import asyncio
import logging

from bot.core.answering.intake import Intake
from bot.core.app import App
from bot.core.indexing.watcher import SourceWatcher
from bot.core.platform import Platform
from bot.core.state.db.base import StateError
from bot.core.support.teaching import Teaching
from rag import DocentError

log = logging.getLogger(__name__)


def start_upkeep(app: App, fingerprints: list[str], *, is_current: bool) -> None:
    """Keeps the index fresh and sound, and erases what expires. `fingerprints` are from before the last indexing."""
    watcher = app.build(SourceWatcher)

    async def keep_fresh() -> None:
        await watcher.run(fingerprints if is_current or await watcher.catch_up() else [])

    for work in (keep_fresh(), watcher.keep_sound(), _keep_erasing(app), _keep_checking_wordings(app)):
        app.tasks.start(work)
    app.tasks.start(app.chats.keep_in_sync())
    app.tasks.start(app.chats.keep_reading())


async def serve(app: App, stop: asyncio.Event) -> bool:
    """Runs the attached platforms until `stop` is set or one ends, and finishes the answers under way.

    False if a platform ended by itself.
    """
    await app.access.offer_setup()
    recovered = asyncio.Event()

    async def wind_down() -> None:
        await stop.wait()
        log.info("Finishing the answers under way.")
        await app.indexing.stop()

    async def recover() -> None:
        await app.build(Intake).recover(app.platforms, stop)
        recovered.set()  # The platforms must outlive the recovered answers that are still under way.

    async def run(platform: Platform) -> bool:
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
        tasks.create_task(recover())
        adapters = [tasks.create_task(run(platform)) for platform in app.platforms.values()]
    return all(adapter.result() for adapter in adapters)


async def erase_departed(app: App) -> None:
    """With the messages of their channels, which the config may still name."""
    erased = await app.retention.expire_departed()
    for source in app.chats.channels:
        async with app.chats.store(source) as store:
            community = f"{source.platform}:{await store.note('chat')}"
        if community in erased:
            await app.chats.erase(source)


async def _keep_erasing(app: App) -> None:
    while True:
        try:
            await app.retention.expire(app.settings.history.keep_days)
            await asyncio.sleep(60)  # At a start, the platforms must first say where the bot is back.
            await erase_departed(app)
        except (StateError, DocentError) as error:
            log.warning("Could not erase what has expired: %s", error)
        await asyncio.sleep(3600)


async def _keep_checking_wordings(app: App) -> None:
    """By the clock, since another process or the command line may be the one that indexes."""
    while True:
        await asyncio.sleep(300)
        try:
            await app.build(Teaching).check_wordings()
        except Exception as error:
            log.warning("Could not check the wordings' sections: %s", error)
