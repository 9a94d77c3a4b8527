"""The chats that are sources: which there are, whose words count in each, and where each may be served."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager, suppress

from bot.core.indexing.following import ChannelReader, Following
from bot.core.messages import Place
from bot.core.settings import Settings
from bot.core.state.access import Grants, Staff
from bot.core.state.db.base import Database, StateError
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.removals import forgotten_authors
from bot.core.tasks import is_set_within
from rag import DocentError, Message, MessageStore, Progress, first_message, forget_authors, no_progress, open_messages
from rag.settings import SourceSettings
from rag.sqlite import driver
from rag.text import content_hash

log = logging.getLogger(__name__)

SYNC_SECONDS = 5.0
_READ_SECONDS = 900  # Events keep a channel fresh. This is for what they miss, and for trying again.
_NO_TOKEN = "{}_TOKEN is not set. Put the bot's token in .env"
PRIVATE = (
    "not everyone in the server can read it. To use it all the same, name a collection for it in the config, "
    "and map the places that may read that under [access.places]"
)


class ChatSources:
    """Keeps `settings.sources` in step with the state: channels added from the chat, and the staff named there."""

    def __init__(
        self, settings: Settings, db: Database, grants: Grants, staff: Staff, place_settings: PlaceSettings
    ) -> None:
        self.settings = settings
        self.configured = settings.sources
        self.readers: dict[str, ChannelReader] = {}  # by platform, where there is a token
        self.followers: dict[str, Following] = {}  # by platform, while it is served
        self._db, self._grants, self._staff, self._place_settings = db, grants, staff, place_settings
        self._homes: dict[str, str | None] = {}  # by source: the one community that it is served in; None for any
        self._chats: dict[str, str] = {}  # by source: the key of its server or chat
        self._syncing, self._reading = asyncio.Lock(), asyncio.Lock()
        self._is_due = asyncio.Event()

    @property
    def channels(self) -> list[SourceSettings]:
        return [source for source in self.settings.sources if source.channel]

    def at(self, place: Place) -> list[SourceSettings]:
        """The sources that a message written there belongs to."""
        return [source for source in self.settings.sources if self._is_at(source, place)]

    def _is_at(self, source: SourceSettings, place: Place) -> bool:
        if source.platform != place.platform:
            return False
        if source.channel:
            return source.channel == place.channel
        return self._chats.get(self.key(source), "") == place.community_key

    def key(self, source: SourceSettings) -> str:
        return source.key(self.settings.data_dir)

    def believed(self, source: SourceSettings) -> frozenset[str]:
        """As things stand now, which may be later than `source`."""
        current = (each for each in self.settings.sources if self.key(each) == self.key(source))
        return self.settings.believed(next(current, source))

    def store(self, source: SourceSettings) -> AbstractAsyncContextManager[MessageStore]:
        return open_messages(self.settings.data_dir, source)

    async def behind(self, paths: Collection[str]) -> list[Message | None]:
        """The first message of each of these posts, with None for each that is gone or cannot be read."""
        found: list[Message] = []
        missing = set(paths)
        for source in (each for each in self.settings.sources if each.is_community and paths):
            with suppress(DocentError, driver.DatabaseError):  # Indexing reports it.
                async with self.store(source) as store:
                    for path in paths:
                        if message := await first_message(path, store):
                            found.append(message)
                            missing.discard(path)
        return [*found, *(None for _ in missing)]

    def withheld(self, place: Place) -> frozenset[str]:
        """The keys of the chats that may not be served there. One whose home is not known yet is served nowhere."""
        keys = (self.key(source) for source in self.settings.sources if source.platform)
        return frozenset(key for key in keys if self._homes.get(key, "") not in (None, place.community_key))

    async def sync(self) -> None:
        """Takes up what has changed in the state and in the stores' notes."""
        async with self._syncing:
            sources = await with_added(self.configured, self._place_settings)
            if first := next((source for source in sources if source.is_community), None):
                await self._apply_forgets(first)
            self.settings.replace_sources(tuple([await self._synced(s) if s.platform else s for s in sources]))

    async def read(
        self, progress: Progress = no_progress, keys: Collection[str] | None = None, *, thorough: bool = True
    ) -> None:
        """Reads what is new in the channels, or in those with these keys. A failure is noted in the store."""
        await self.sync()
        if not (channels := [source for source in self.channels if keys is None or self.key(source) in keys]):
            return
        async with self._reading:
            for platform in {source.platform or "" for source in channels}:
                own = [source for source in channels if source.platform == platform]
                if reader := self.readers.get(platform):
                    await reader(own, progress, thorough)
                    continue
                for source in own:
                    async with self.store(source) as store:
                        await store.set_note("problem", _NO_TOKEN.format(platform.upper()))
        await self.sync()

    async def doubt(self, keys: Collection[str] | None) -> None:
        """Has the next thorough reading go through these channels whole."""
        for source in self.channels:
            if keys is None or self.key(source) in keys:
                async with self.store(source) as store:
                    await store.set_note("round", "")

    async def erase(self, source: SourceSettings) -> None:
        """Once any reading has ended, so that nothing is stored afterwards."""
        async with self._reading, self.store(source) as store:
            await store.clear()

    def read_soon(self) -> None:
        self._is_due.set()

    async def keep_reading(self) -> None:
        while True:
            await is_set_within(self._is_due, _READ_SECONDS)
            self._is_due.clear()
            try:
                await self.read()
            except Exception:
                log.exception("Could not read the channels that are sources.")

    async def keep_in_sync(self) -> None:
        """By the clock, since another process may be the one that changes the state."""
        while True:
            await asyncio.sleep(SYNC_SECONDS)
            try:
                await self.sync()
            except StateError:  # Whatever needs the state reports it.
                continue
            except Exception as error:
                log.warning("Could not check the chats that are sources: %s", error)

    async def _apply_forgets(self, source: SourceSettings) -> None:
        """To all sources. The state is the record, since the messages are not in backups and may be read afresh."""
        forgotten = await forgotten_authors(self._db)
        async with self.store(source) as store:
            if (digest := content_hash(str(sorted(forgotten.items())))) != await store.note("forgets"):
                await forget_authors(self.settings.data_dir, forgotten)
                await store.set_note("forgets", digest)

    async def _synced(self, source: SourceSettings) -> SourceSettings:
        """The source with all its staff."""
        platform, key = source.platform, self.key(source)
        async with self.store(source) as store:
            self._chats[key] = community = f"{platform}:{await store.note('chat')}"
            named = [member.replace("role:", f"{platform}:") for member in await self._staff.members(community)]
            admins = (await store.note("admins")).split()
            operators = [each for each in await self._grants.operators() if each.startswith(f"{platform}:")]
            source = source.model_copy(update={"staff": tuple(sorted({*source.staff, *named, *admins, *operators}))})
            is_refused = await store.note("private") and not may_be_private(source)
            closed = await store.note("gone") or (PRIVATE if is_refused else "")
            is_shared = source.shared or await store.note("public")
            self._homes[key] = "" if closed else None if is_shared else community
            terms = content_hash(closed, *sorted(self.settings.believed(source)))
            if terms != await store.note("terms"):
                await store.set_note("closed", closed)
                await store.set_note("terms", terms)
                self.read_soon()
        return source


async def with_added(configured: tuple[SourceSettings, ...], places: PlaceSettings) -> tuple[SourceSettings, ...]:
    """The config's sources, and the channels that were added from the chat."""
    named = {(source.platform, source.channel) for source in configured}
    added = (each for each in await places.sources() if (each.platform, each.channel) not in named)
    return *configured, *filter(None, (SourceSettings.of_channel(each.platform, each.channel) for each in added))


def may_be_private(source: SourceSettings) -> bool:
    """Whether the operator chose who reads it, even if that is the default collection."""
    return "collection" in source.model_fields_set
