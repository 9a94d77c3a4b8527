"""Brings the index up to date with the sources, doing no work twice."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import PurePosixPath

from rag.errors import DocentError
from rag.files import decode
from rag.ingest.chunker import Chunker
from rag.ingest.questions import QuestionStore
from rag.ingest.report import Progress, Report, no_progress
from rag.ingest.sources import Entry, list_entries
from rag.languages.language import load_language
from rag.models.catalog import DEFAULT_EMBEDDER
from rag.models.registry import Models
from rag.retrieve.terms import Analyzer
from rag.settings import RagSettings
from rag.store.vectors import Vectors
from rag.store.writer import ChunkRow, DocumentKey, IndexWriter, QuestionRow, StoredDocument, Update, open_writer
from rag.text import content_hash

_RECIPE = "1"  # Raise it when conversion, chunking or terms change, so that documents are read again.
_EMBEDDING_BATCH = 256


async def update_index(
    settings: RagSettings, questions: QuestionStore, progress: Progress = no_progress, *, dry_run: bool = False
) -> Report:
    async with open_writer(settings.data_dir) as writer:
        return await _Run(settings, writer, questions, progress).run(dry_run)


class _Run:
    def __init__(self, settings: RagSettings, writer: IndexWriter, questions: QuestionStore, progress: Progress):
        self._settings = settings
        self._writer = writer
        self._questions = questions
        self._progress = progress
        self._models = Models()
        self._model = settings.index.embedder or DEFAULT_EMBEDDER
        self._analyzer = Analyzer(load_language("en"))
        self._report = Report()
        self._update = Update({"embedder": self._model})
        self._touched: dict[DocumentKey, str] = {}

    async def run(self, dry_run: bool) -> Report:
        update = self._update
        await self._read_sources()
        question_texts = await self._find_questions()
        if dry_run:
            return self._report
        await self._writer.restamp(self._touched)
        if update.documents or update.removed or update.questions or self._writer.meta.get("embedder") != self._model:
            embedder = await self._models.embedder(self._model)
            chunk_texts = {chunk.hash: chunk.plain for _, chunks in update.documents.values() for chunk in chunks}
            await self._embed("Embedding", chunk_texts, embedder.embed_passages)
            await self._embed("Embedding questions", question_texts, embedder.embed_queries)
            update.meta["dimensions"] = str(embedder.dimensions)
            await self._writer.publish(update)
        return self._report

    async def _read_sources(self) -> None:
        stored = await self._writer.documents()
        entries: dict[DocumentKey, Entry] = {}
        for source in self._settings.sources:
            name = source.path.name
            try:
                entries |= {(name, entry.path): entry for entry in list_entries(source)}
            except (DocentError, OSError) as error:
                self._report.failed[name] = str(error)
        self._update.removed = [key for key in stored if key not in entries and key[0] not in self._report.failed]
        self._report.removed = [path for _, path in self._update.removed]
        for done, (key, entry) in enumerate(entries.items(), 1):
            try:
                await self._read(key, entry, stored.get(key))
            except (DocentError, OSError) as error:
                self._report.failed[entry.path] = str(error)
            self._progress("Reading", done, len(entries))

    async def _read(self, key: DocumentKey, entry: Entry, stored: StoredDocument | None) -> None:
        recipe = f"{_RECIPE}:{self._model}:{self._settings.index.chunk_tokens}:{entry.url}"
        stamp = content_hash(recipe, entry.stamp)
        if stored and stored.stamp == stamp:
            self._report.unchanged += 1
            return
        data = entry.read()
        digest = content_hash(recipe, data)
        if stored and stored.hash == digest:
            self._report.unchanged += 1
            self._touched[key] = stamp
            return
        embedder = await self._models.embedder(self._model)
        chunker = Chunker(embedder.count_tokens, embedder.window, self._settings.index.chunk_tokens)
        rows = [
            ChunkRow(
                content_hash(chunk.plain), chunk.title, entry.url, self._terms(chunk.plain), chunk.text, chunk.plain
            )
            for chunk in chunker.chunks(decode(data), PurePosixPath(entry.path).stem)
        ]
        self._update.documents[key] = StoredDocument(stamp, digest), rows
        (self._report.changed if stored else self._report.added).append(entry.path)

    async def _find_questions(self) -> dict[str, str]:
        """Attaches the synthetic questions that were already paid for, and returns their text by hash."""
        update, wanted = self._update, self._settings.index.questions
        if not wanted:
            return {}
        bare = await self._writer.chunks(leaving_out=[*update.removed, *update.documents], without_questions=True)
        bare |= {chunk.hash: chunk.plain for _, chunks in update.documents.values() for chunk in chunks}
        texts = {}
        for chunk_hash, questions in (await self._questions.load(list(bare))).items():
            del bare[chunk_hash]
            for question in questions[:wanted]:
                texts[digest := content_hash("?", question)] = question
                update.questions.append(QuestionRow(chunk_hash, digest, self._terms(question)))
        self._report.chunks_without_questions = len(bare)
        self._report.characters_without_questions = sum(map(len, bare.values()))
        return texts

    def _terms(self, text: str) -> str:
        return " ".join(self._analyzer.terms(text))

    async def _embed(
        self, stage: str, texts: dict[str, str], embed: Callable[[Sequence[str]], Awaitable[Vectors]]
    ) -> None:
        missing = await self._writer.unembedded(self._model, texts)
        for start in range(0, len(missing), _EMBEDDING_BATCH):
            batch = missing[start : start + _EMBEDDING_BATCH]
            await self._writer.save_embeddings(self._model, batch, await embed([texts[digest] for digest in batch]))
            self._progress(stage, start + len(batch), len(missing))
