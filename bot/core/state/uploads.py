"""Files that operators sent to the bot."""

import base64
from collections.abc import Mapping
from pathlib import Path

from bot.core.state.database import Database
from bot.core.state.permissions import keep_to_owner
from rag.text import content_hash, write_whole


class Uploads:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def save(self, collection: str, name: str, content: bytes) -> None:
        await self._db.run(
            """INSERT INTO uploads (collection, name, hash, content) VALUES (?, ?, ?, ?)
               ON CONFLICT (collection, name) DO UPDATE SET hash = excluded.hash, content = excluded.content""",
            *(collection, name, content_hash(content), base64.b64encode(content).decode()),
        )

    async def load(self, collection: str, name: str) -> bytes | None:
        rows = await self._db.run("SELECT content FROM uploads WHERE collection = ? AND name = ?", collection, name)
        return base64.b64decode(rows[0][0]) if rows else None

    async def hashes(self, collection: str) -> dict[str, str]:
        """By name."""
        rows = await self._db.run("SELECT name, hash FROM uploads WHERE collection = ?", collection)
        return {name: digest for name, digest in rows}

    async def names(self) -> list[tuple[str, str]]:
        """The collection and name of each."""
        return sorted(
            (collection, name) for collection, name in await self._db.run("SELECT collection, name FROM uploads")
        )

    async def remove(self, collection: str, name: str) -> None:
        await self._db.run("DELETE FROM uploads WHERE collection = ? AND name = ?", collection, name)

    async def copy_to(self, folders: Mapping[str, Path | None]) -> None:
        """Makes each collection's folder hold its files, and no others."""
        for collection, folder in folders.items():
            assert folder
            if hashes := await self.hashes(collection):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for file in folder.glob("*"):
                if file.name not in hashes or content_hash(file.read_bytes()) != hashes[file.name]:
                    file.unlink()
            for name in hashes:
                if not (folder / name).exists():
                    write_whole(folder / name, await self.load(collection, name) or b"")
            keep_to_owner(folder.parent, folder, *(folder / name for name in hashes))
