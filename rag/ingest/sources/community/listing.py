"""Lists a chat or an issue tracker as documents: one for each trusted post."""

import json
from dataclasses import asdict
from functools import partial

from rag.errors import DocentError
from rag.ingest.sources.community.posts import Post, read_posts
from rag.ingest.sources.community.store import MessageStore, open_messages, why_closed
from rag.ingest.sources.community.telegram import import_export, stamp_of
from rag.ingest.sources.entry import Entry, Listing
from rag.settings import RagSettings, SourceSettings
from rag.sqlite import driver
from rag.text import content_hash
from rag.types import Progress

_NOBODY = "none of its messages is by staff and says something. Name them in `staff`"


async def list_posts(settings: RagSettings, source: SourceSettings, fetch: bool, progress: Progress) -> Listing:
    """If the source cannot be read, what is stored is listed, so that a deletion does not wait for it."""
    believed = settings.believed(source)
    async with open_messages(settings.data_dir, source) as store:
        problem = await _read(source, believed, store, fetch, progress) or await store.note("problem")
        await store.set_note("indexed", "yes")
        if closed := await why_closed(source, store):
            return Listing(failed={"": closed})
        listing = Listing(list(map(_entry, await read_posts(store, believed))), {"": problem} if problem else {})
    if not listing.entries and not problem:
        listing.skip(source.label, _NOBODY)
    return listing


async def _read(
    source: SourceSettings, believed: frozenset[str], store: MessageStore, fetch: bool, progress: Progress
) -> str:
    """Returns what went wrong. Discord is read by the bot, which has the token."""
    try:
        if source.telegram_export:
            await import_export(source.telegram_export, source.link, believed, store, progress)
        elif source.github_issues and fetch:
            from rag.ingest.sources.community.github import fetch_tracker

            await fetch_tracker(source, believed, store, progress)
    except DocentError as error:
        return str(error)
    return ""


def _entry(post: Post) -> Entry:
    data = _written(post)
    return Entry(post.path, content_hash(data), len(data), partial(_written, post), post.url)


def _written(post: Post) -> bytes:
    return json.dumps(asdict(post)).encode()


def post_in(data: bytes) -> Post:
    values = json.loads(data)
    return Post(**values | {"messages": tuple(values["messages"])})


async def posts_fingerprint(settings: RagSettings, source: SourceSettings) -> str:
    """Changes when the posts may have, but not with each message that members send."""
    try:
        async with open_messages(settings.data_dir, source) as store:
            notes = [await store.note(key) for key in ("rewrites", "revision", "problem", "closed")]
            trusted = await store.count_trusted(settings.believed(source))
    except (DocentError, driver.DatabaseError, OSError) as error:
        return content_hash(str(error))
    return content_hash(*notes, str(trusted), stamp_of(source.telegram_export) if source.telegram_export else "")
