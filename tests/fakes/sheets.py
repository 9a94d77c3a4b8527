"""Puts tables into an index without reading or embedding anything else."""

from rag.store.tables import Rules
from rag.store.writer import StoredDocument, Update, open_writer
from tests.fakes.documents import sheet


async def publish(folder, files, removed=(), **rules):
    """`files` is CSV text by source and name. Returns what is wrong with the links."""
    update = Update({"embedder": "none", "language": "en", "dimensions": "8"}, removed=[*removed], rules=Rules(**rules))
    for key, text in files.items():
        update.documents[key] = StoredDocument("", "", ""), []
        update.sheets[key] = None, [sheet(text, name=key[1])]
    async with open_writer(folder) as writer:
        await writer.publish(update)
        return writer.meta["link_problems"]
