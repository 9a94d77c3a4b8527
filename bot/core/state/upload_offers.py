"""Files that an operator sent, until they say what to do with them."""

import secrets
import time
from dataclasses import dataclass

from pydantic import TypeAdapter

from bot.core.messages import Attachment
from bot.core.state.database import Database

OFFER_SECONDS = 3600

_ATTACHMENTS = TypeAdapter(tuple[Attachment, ...])


@dataclass(frozen=True)
class Offer:
    collection: str  # the one that the operator was told of
    attachments: tuple[Attachment, ...]


class UploadOffers:
    def __init__(self, db: Database) -> None:
        self._db = db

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
