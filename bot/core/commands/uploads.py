"""Files that an operator sends: asking what they are for, then publishing, listing and removing them."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated

from bot.core.access import Access
from bot.core.answering.intake import Intake
from bot.core.commands.documents import sees_all, shown_cause
from bot.core.commands.registry import command, on_press
from bot.core.event import Deferred, Event, RefusedError
from bot.core.indexing.runner import Indexing
from bot.core.messages import Action, Attachment, Attention, Button, Role
from bot.core.platform import DeliveryError
from bot.core.settings import Settings
from bot.core.state.uploads import Offer, UploadOffers, Uploads
from rag import DEFAULT_COLLECTION, DocentError, is_document, no_progress, redact_file
from rag.text import content_hash, escape

_UPLOAD_MB = 20  # the most that every platform lets a bot fetch
_MOST_BUTTONS = 10


@dataclass
class UploadCommands:
    settings: Settings
    access: Access
    uploads: Uploads
    offers: UploadOffers
    indexing: Indexing
    intake: Intake

    async def is_upload(self, event: Event) -> bool:
        """Whether an operator sent documents with no words. With words, they are part of a question."""
        message = event.message
        bare = not message.text.strip() and message.attention is Attention.ADDRESSED
        documents = bool(message.attachments) and all(is_document(each.name) for each in message.attachments)
        return bare and documents and await self.access.is_operator(event.sender)

    async def offer(self, event: Event) -> None:
        """Asks what the files are for. A platform may turn a long paste into a file, so they may be a question."""
        attachments, phrases = event.message.attachments, event.phrases
        # A file sent where a restricted collection is read must not become public.
        collections = event.collections - {DEFAULT_COLLECTION} or event.collections
        collection = min(collections) if len(collections) == 1 else ""
        key = await self.offers.add(event.sender.key, Offer(collection, attachments))
        buttons = (
            Action.PUBLISH_FILE.button(phrases("upload_publish"), key),
            Action.ASK_ABOUT_FILE.button(phrases("upload_ask"), key),
            Action.DROP_FILE.button(phrases("upload_cancel"), key),
        )
        if collection:
            names = list(dict.fromkeys(map(_file_name, attachments)))
            await event.reply(await self._who_will_see(event, collection, names), buttons)
        else:
            await event.reply(phrases("upload_no_collection"), buttons[1:])

    async def _who_will_see(self, event: Event, collection: str, names: list[str]) -> str:
        phrases, listed = event.phrases, escape(", ".join(names))
        if collection == DEFAULT_COLLECTION:
            text = phrases("upload_for_everyone", names=listed)
        else:
            places = [f"`{key}`" for key, read in self.settings.access.places.items() if collection in read]
            text = phrases("upload_for_places", collection=escape(collection), places=", ".join(places), names=listed)
        replaced = sorted((await self.uploads.hashes(collection)).keys() & names)
        return f"{text}\n{phrases('upload_replaces', names=escape(', '.join(replaced)))}" if replaced else text

    @on_press(Action.PUBLISH_FILE, role=Role.OPERATOR)
    async def publish(self, event: Event, key: str) -> Deferred:
        offer = await self._take_offer(event, key)
        if offer.collection not in self.settings.collections:  # The config may have changed since.
            raise RefusedError("upload_expired")
        return partial(self._publish, event, offer)

    @on_press(Action.ASK_ABOUT_FILE, role=Role.OPERATOR, asks=True)
    async def ask_about(self, event: Event, key: str) -> Deferred | None:
        offer = await self._take_offer(event, key)
        return await self.intake.ask(event, replace(event.message, attachments=offer.attachments))

    @on_press(Action.DROP_FILE, role=Role.OPERATOR)
    async def cancel(self, event: Event, key: str) -> None:
        await self._take_offer(event, key)
        await event.notice("upload_cancelled")

    async def _take_offer(self, event: Event, key: str) -> Offer:
        if offer := await self.offers.take(key, event.sender.key):
            return offer
        raise RefusedError("upload_expired")

    async def _publish(self, event: Event, offer: Offer) -> None:
        phrases, collection, lines, buttons = event.phrases, offer.collection, [], []
        async with event.platform.typing(event.message.address):
            for name, attachment in {_file_name(each): each for each in offer.attachments}.items():
                try:
                    if attachment.size > _UPLOAD_MB * 2**20:
                        raise DocentError(phrases("upload_too_large", limit=_UPLOAD_MB))
                    content = await event.platform.download(attachment, _UPLOAD_MB * 2**20)
                    await self._store(event, collection, name, cleaned := await redact_file(name, content))
                except (DeliveryError, DocentError) as error:
                    lines.append(phrases("upload_failed", cause=escape(str(error).rstrip(".")), name=escape(name)))
                    continue
                phrase = "upload_published" if cleaned == content else "upload_redacted"
                lines.append(phrases(phrase, collection=escape(collection), name=escape(name)))
                buttons.append(_remove_button(event, collection, name, name))
        await event.reply("\n".join(lines), tuple(buttons))

    async def _store(self, event: Event, collection: str, name: str, content: bytes) -> None:
        """Saves and indexes a file, or raises DocentError. An earlier file of that name then stays."""
        uploads, earlier = self.uploads, await self.uploads.load(collection, name)
        try:
            await uploads.save(collection, name, content)
            report = await self.indexing.refresh_everywhere(no_progress, ())
            cause = report.sources[self.settings.uploads(collection).key(self.settings.data_dir)].get(name)
            cause = cause or report.skipped.get(name)
        except DocentError as error:
            cause = shown_cause(event, error)
        if cause:
            await (uploads.save(collection, name, earlier) if earlier else uploads.remove(collection, name))
            raise DocentError(cause)

    @command("uploads list", role=Role.OPERATOR, private=True)
    async def list_uploads(self, event: Event) -> None:
        """List the uploaded files."""
        files = await self._files(event)
        buttons = tuple(_remove_button(event, *file, label) for label, file in files.items())
        lines = [*(f"- {escape(label)}" for label in files), "", event.phrases("uploads_usage")]
        text = "\n".join(lines) if files else event.phrases("uploads_none")
        await event.reply_privately(text, buttons if len(buttons) <= _MOST_BUTTONS else ())

    async def _suggest(self, event: Event, typed: str) -> list[str]:
        return [label for label in await self._files(event) if typed.lower() in label.lower()]

    @command("uploads remove", role=Role.OPERATOR, private=True)
    async def remove(self, event: Event, name: Annotated[str, "The file's name", _suggest]) -> Deferred:
        """Remove an uploaded file."""
        file = (await self._files(event)).get(name)
        return partial(self._remove, event, *file) if file else partial(event.notice, "uploads_usage")

    @on_press(Action.REMOVE_FILE, role=Role.OPERATOR)
    async def remove_pressed(self, event: Event, digest: str) -> Deferred:
        file = next((file for file in (await self._files(event)).values() if content_hash(*file) == digest), None)
        return partial(self._remove, event, *file) if file else partial(event.notice, "expired")

    async def _remove(self, event: Event, collection: str, name: str) -> None:
        await self.uploads.remove(collection, name)
        await self.indexing.refresh_everywhere(no_progress, ())
        await event.say("upload_removed", name=escape(name))

    async def _files(self, event: Event) -> dict[str, tuple[str, str]]:
        """The collection and name of each that may be named here, by its label."""
        everything = await sees_all(event, self.access)
        return {
            name if collection == DEFAULT_COLLECTION else f"{collection}/{name}": (collection, name)
            for collection, name in await self.uploads.names()
            if everything or collection in event.collections
        }


def _remove_button(event: Event, collection: str, name: str, label: str) -> Button:
    return Action.REMOVE_FILE.button(event.phrases("upload_remove", name=label), content_hash(collection, name))


def _file_name(attachment: Attachment) -> str:
    name = PurePosixPath(attachment.name.replace("\\", "/")).name
    return re.sub(r"[^\w .()+-]", "_", name)[-60:].lstrip(". ")
