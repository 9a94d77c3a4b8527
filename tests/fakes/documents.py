"""Sample documents, and ways to read them."""

import io
import zipfile
from contextlib import asynccontextmanager

from bench.formats import WRITERS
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
    chunker = Chunker(lambda texts: [len(text.split()) for text in texts], 200, 100)
    return [(chunk.title, chunk.text.strip()) for chunk in chunker.chunks(converted.text, "page", converted.title)]


def word_file(body, styles=""):
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(WRITERS[".docx"]([]))) as old, zipfile.ZipFile(file, "w") as new:
        parts = {name: old.read(name) for name in old.namelist()}
        parts["word/document.xml"] = f"<w:document {space}><w:body>{body}</w:body></w:document>"
        parts["word/styles.xml"] = f"<w:styles {space}>{styles}</w:styles>"
        for name, data in parts.items():
            new.writestr(name, data)
    return file.getvalue()


def word_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"
