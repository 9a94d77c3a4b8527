"""Files that operators sent to the bot."""

import base64
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from bot.core.messages import Attachment
from bot.core.state.db.base import Store
from bot.core.state.db.files import keep_to_owner
from bot.core.state.removals import note_removal, removal_key
from rag.text import content_hash, make_private_folder, write_whole

OFFER_SECONDS = 3600

_ATTACHMENTS = TypeAdapter(tuple[Attachment, ...])


@dataclass(frozen=True)
class Offer:
    collection: str  # the one that the operator was told of
    attachments: tuple[Attachment, ...]


class UploadOffers(Store):
    """Files that an operator sent, until they say what to do with them."""

    async def add(self, person: str, offer: Offer) -> str:
        """Returns its id."""
        key = secrets.token_hex(8)
        await self._db.run(
            "INSERT INTO upload_offers (id, person, collection, attachments, created) VALUES (?, ?, ?, ?, ?)",
            *(key, person, offer.collection, _ATTACHMENTS.dump_json(offer.attachments).decode(), time.time()),
        )
        return key

    async def take(self, key: str, person: str) -> Offer | None:
        """Once, in time, and by its sender alone."""
        rows = await self._db.run(
            "DELETE FROM upload_offers WHERE id = ? AND person = ? AND created > ? RETURNING collection, attachments",
            *(key, person, time.time() - OFFER_SECONDS),
        )
        return Offer(rows[0][0], _ATTACHMENTS.validate_json(rows[0][1])) if rows else None


class Uploads(Store):
    """Files that operators sent to the bot."""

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
        await note_removal(self._db, removal_key("uploads", collection, name))
        await self._db.run("DELETE FROM uploads WHERE collection = ? AND name = ?", collection, name)

    async def copy_to(self, folders: Mapping[str, Path | None]) -> None:
        """Makes each collection's folder hold its files, and no others."""
        for collection, folder in folders.items():
            assert folder
            if hashes := await self.hashes(collection):
                make_private_folder(folder)
            for file in folder.glob("*"):
                if file.name not in hashes or content_hash(file.read_bytes()) != hashes[file.name]:
                    file.unlink()
            for name in hashes:
                if not (folder / name).exists():
                    write_whole(folder / name, await self.load(collection, name) or b"")
            keep_to_owner(folder.parent, folder, *(folder / name for name in hashes))
