"""Sample documents, and ways to read them."""

from contextlib import asynccontextmanager

from rag.ingest.chunker import Chunker
from rag.ingest.formats import delimited
from rag.sqlite import connect
from rag.store.index import Index
from rag.tables.sheets import read_sheets

DISTRACTORS = {
    "fees.md": "# Fees\n\nA transaction fee goes to the miner who includes it in a block.\n",
    "wallet.md": "# Wallet\n\nBack up your wallet file and keep the passphrase offline.\n",
    "mining.md": "# Mining\n\nBlocks are mined with the Scrypt algorithm, about every two and a half minutes.\n",
    "holidays.md": "# Holidays\n\nStaff get 25 days of paid leave each year.\n",
    "office.md": "# Office\n\nThe office opens at nine and has free coffee.\n",
    "reviews.md": "# Code review\n\nEvery pull request needs two approvals before it is merged.\n",
}


async def rows(folder, sql):
    db = await connect(folder / "data" / "index" / "index.db")
    try:
        return list(await db.execute_fetchall(sql))
    finally:
        await db.close()


def sheet(text, mark=None, name="stock"):
    [found] = read_sheets(f"{name}.csv", delimited.read(text.encode() if isinstance(text, str) else text).grids, mark)
    return found


@asynccontextmanager
async def reading(folder, readable=None):
    index = Index(folder)
    try:
        async with index.snapshot(readable) as snapshot:
            yield snapshot
    finally:
        await index.close()


def sections(converted):
    chunker = Chunker(lambda texts: [len(text.split()) for text in texts], 200, 100, 50)
    return [(chunk.title, chunk.text.strip()) for chunk in chunker.chunks(converted.text, "page", converted.title)]
