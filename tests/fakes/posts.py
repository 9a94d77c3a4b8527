"""The posts of a chat or an issue tracker, without an index."""

from rag import no_progress
from rag.ingest.sources.community.listing import list_posts, post_in


async def listed(settings, progress=no_progress, fetch=True):
    """Those of the first source, and what went wrong."""
    listing = await list_posts(settings, settings.sources[0], fetch, progress)
    return [post_in(entry.read()) for entry in listing.entries], listing.failed.get("", "")
