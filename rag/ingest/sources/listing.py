"""Lists a source of any kind."""

from rag.ingest.report import Progress
from rag.ingest.sources.entry import Listing
from rag.ingest.sources.folder import list_folder
from rag.ingest.sources.git import list_repository
from rag.ingest.sources.mirror import mirror_of
from rag.settings import RagSettings
from rag.source_settings import SourceSettings


async def list_source(settings: RagSettings, source: SourceSettings, fetch: bool, progress: Progress) -> Listing | None:
    """None for a remote source that is not to be fetched and has no mirror yet."""
    mirror = mirror_of(settings.data_dir, source.key(settings.data_dir))
    if source.git:
        return await list_repository(source, mirror, fetch)
    if source.url:
        from rag.ingest.sources.website import list_website  # Folders need not wait for the HTTP client to load.

        return await list_website(source, mirror, fetch, progress)
    # A staff folder inside a public one must not be indexed as public too.
    others = [other.path for other in settings.all_sources if other.path and other.collection != source.collection]
    return list_folder(source, [settings.data_dir, *others])
