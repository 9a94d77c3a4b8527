"""Lists a source of any kind."""

from rag.ingest.sources.community.listing import list_posts
from rag.ingest.sources.entry import Listing, mirror_of
from rag.ingest.sources.fence import Fence
from rag.ingest.sources.folder import list_folder
from rag.ingest.sources.git import list_repository
from rag.settings import RagSettings, SourceSettings
from rag.types import Progress


async def list_source(settings: RagSettings, source: SourceSettings, fetch: bool, progress: Progress) -> Listing | None:
    """Lists a source's documents. None for a remote one that is not to be fetched and has no mirror yet."""
    if source.is_community:
        return await list_posts(settings, source, fetch, progress)
    mirror = mirror_of(settings.data_dir, source.key(settings.data_dir))
    if source.git:
        listing = await list_repository(source, mirror, fetch)
    elif source.url:
        from rag.ingest.sources.web.website import list_website

        listing = await list_website(source, mirror, fetch, progress)
    else:
        listing = list_folder(source, Fence(settings, source).encloses)
    if listing:
        _fence_off(listing, Fence(settings, source))
    return listing


def _fence_off(listing: Listing, fence: Fence) -> None:
    find, entries = listing.find, listing.entries
    listing.find = lambda path: None if fence.covers(path) else find(path)
    listing.entries = [entry for entry in entries if not fence.covers(entry.path)]
    listing.fenced = len(entries) - len(listing.entries)
