"""The time for a question at 20,000 and at 200,000 chunks: real chunks, plus generated ones with random vectors."""

import asyncio
import random
import shutil

import numpy as np

from bench.suites import read_rows
from bench.workspace import parser, project
from bot.core.settings import Settings
from rag import KnowledgeBase
from rag.editions import Edition
from rag.evaluate import evaluate, read_cases
from rag.store.writer import ChunkRow, PieceRow, StoredDocument, Update, open_writer

_PIECES = 4  # a chunk, as in the suites
_TERMS = 60


async def pad(settings: Settings, numbers: range, words: list[str]) -> None:
    generator = np.random.default_rng(numbers.start)
    async with open_writer(settings.data_dir) as writer:
        update = Update(dict(writer.meta))
        for start in numbers[::1000]:
            rows = []
            for number in range(start, min(start + 1000, numbers.stop)):
                text = " ".join(random.choices(words, k=_TERMS))
                pieces = [PieceRow(f"{number}:{piece}", "", text, 0, len(text), piece, 0) for piece in range(_PIECES)]
                rows.append(ChunkRow(str(number), str(number), None, text, text, text, Edition(), pieces))
            hashes = [piece.hash for row in rows for piece in row.pieces]
            vectors = generator.standard_normal((len(hashes), int(writer.meta["dimensions"])), np.float32)
            await writer.save_embeddings(
                writer.meta["embedder"], hashes, vectors / np.linalg.norm(vectors, axis=1)[:, None]
            )
            update.documents["generated", str(start)] = StoredDocument("", "", ""), rows
        await writer.publish(update)


async def main() -> None:
    options = parser(__doc__).parse_args()
    suite, folder = options.data / "mtrag-govt", options.work / "scale"
    shutil.rmtree(folder, ignore_errors=True)
    if (options.work / suite.name).exists():
        shutil.copytree(options.work / suite.name, folder)
    settings = project(suite, folder, "[cache]\nenabled = false")
    words = [word for row in read_rows(suite, "corpus") for word in row["text"].lower().split() if word.isalpha()]
    cases, medians = read_cases(suite / "questions.jsonl.gz")[:40], []
    async with KnowledgeBase(settings) as knowledge:
        await knowledge.index()
        for size in (20_000, 200_000):
            async with knowledge._resources.index.snapshot() as snapshot:
                have = snapshot.size
            await pad(settings, range(have, size), words)
            run = await evaluate(knowledge, cases, settings.history.turns)
            medians.append(run.median_ms)
            print(f"{size} chunks: median {run.median_ms:.0f} ms, nDCG@10 {run.estimates()['nDCG@10'].mean:.3f}")
    print(f"ratio {medians[1] / medians[0]:.2f}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    asyncio.run(main())
