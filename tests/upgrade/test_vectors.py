"""What becomes of an index's vectors when the way of cutting, or the embedder, changes."""

import asyncio
import shutil

import numpy as np

from rag import KnowledgeBase
from rag.models import catalog
from rag.models.onnx.local import LocalEmbedder
from tests.fakes.documents import rows
from tests.fakes.library import ask, indexed, settings_in
from tests.fakes.process import write_project
from tests.upgrade.released import run_sql

FILLER = [f"Rack {number} is checked by the morning crew before the doors open." for number in range(18)]
SUPPLY = "The supply of helmets is kept in the cellar."
DOCS = {
    "racks.md": "# Racks\n\n" + "\n\n".join([*FILLER[:-1], SUPPLY, FILLER[-1]]),
    "fees.md": "# Fees\n\nA day costs 12 €.\n",
    "hours.md": "# Hours\n\nWe open at nine.\n",
}


async def test_a_hosted_embedder_is_paid_only_for_words_that_the_release_did_not_embed(tmp_path, scripted):
    hosted = f'[index]\nembedder = {{ model = "openai/vectors", api_base = "{scripted.url}" }}\n'
    async with indexed(tmp_path, hosted + "piece_tokens = 200\n", DOCS):
        scripted.calls.clear()
    await run_sql(tmp_path / "data/index/index.db", "UPDATE pieces SET terms = NULL, start = 0, stop = NULL")

    edited = {"fees.md": DOCS["fees.md"].replace("12 €", "€12"), "hours.md": DOCS["hours.md"].replace("nine", "ten")}
    async with indexed(tmp_path, hosted, DOCS | edited):
        assert scripted.prompts("embed") == ["Hours\nWe open at ten."]
    pieces = await rows(
        tmp_path,
        """SELECT substr(text, start + 1, stop - start), vector FROM pieces JOIN embeddings USING (hash)
           JOIN chunks ON chunks.id = chunk_id WHERE title = 'Racks' ORDER BY position""",
    )
    about_supply = [bool(np.frombuffer(vector, np.float32)[0] > 0.9) for _, vector in pieces]
    assert len(pieces) > 2 and SUPPLY in pieces[-1][0] and (about_supply[0], about_supply[-1]) == (False, True)

    scripted.calls.clear()
    async with indexed(tmp_path, hosted + "piece_tokens = 30\n", DOCS | edited):  # The operator asks for other pieces.
        assert SUPPLY in "".join(scripted.prompts("embed"))


async def test_a_new_default_embedder_takes_over_while_questions_are_answered(tmp_path, monkeypatch):
    write_project(tmp_path, "", {"hours.md": DOCS["hours.md"]})
    (tmp_path / "config.toml").write_text('sources = [{ path = "docs" }, { path = "disk" }]\n')
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk/helmets.md").write_text(f"# Helmets\n\n{SUPPLY}\n")
    started, go_on, embed = asyncio.Event(), asyncio.Event(), LocalEmbedder.embed_passages

    async def held(self, texts):
        started.set()
        await go_on.wait()
        return await embed(self, texts)

    async with KnowledgeBase(settings_in(tmp_path)) as knowledge:
        await knowledge.index()
        shutil.rmtree(tmp_path / "disk")  # not mounted
        monkeypatch.setattr(catalog, "DEFAULT_EMBEDDER", catalog.PARAPHRASE_EMBEDDER)
        monkeypatch.setattr(LocalEmbedder, "embed_passages", held)
        indexing = asyncio.create_task(knowledge.index())
        await started.wait()
        assert "nine" in (await ask(knowledge, "When do you open?")).text
        go_on.set()
        await indexing
        assert "nine" in (await ask(knowledge, "When do you open?")).text
        assert "cellar" in (await ask(knowledge, "Where are the helmets kept?")).text
    assert await rows(tmp_path, "SELECT DISTINCT model FROM embeddings") == [(catalog.PARAPHRASE_EMBEDDER,)]
