import numpy as np
import pytest
from aiohttp import web

from rag import Trace, Turn
from rag.ingest.synthetic_questions import MemoryQuestionStore
from rag.models.catalog import DEFAULT_EMBEDDER, PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.retrieve.query import make_query
from rag.store import vectors
from tests.fakes.documents import DISTRACTORS, rows
from tests.fakes.library import ask, indexed
from tests.fakes.process import DOCS

UPGRADE = "## How to Upgrade\n\nShut the old node down, wait for it to stop, then run the installer for {0}.\n"


def release(version, more=""):
    return f"Node {version} is now available from https://example.org/{version}\n\n{UPGRADE.format(version)}\n{more}"


@pytest.mark.parametrize(
    ("question", "path"), [("What does max_retry_ms do?", "knobs.md"), ("Can I use Zorblax?", "partners.md")]
)
async def test_an_identifier_or_rare_name_ranks_its_page_first(tmp_path, question, path):
    docs = {
        f"retry{n}.md": f"# Retry guide {n}\n\nYou can use the max retry setting, which limits the retry time in ms."
        for n in range(30)
    }
    docs["knobs.md"] = "# Knobs\n\n| Key | Default |\n|---|---|\n| `colour` | blue |\n| `max_retry_ms` | 500 |"
    docs["partners.md"] = "# Partners\n\nCatering by Acme, lighting by Zorblax, chairs by Initech."
    async with indexed(tmp_path, docs=docs) as knowledge:
        assert (await ask(knowledge, question)).retrieved[0] == path


async def test_a_word_inside_unspaced_text_is_found_by_keywords_alone(tmp_path):
    docs = DOCS | {
        "a.md": "请定期备份你的钱包文件并妥善保管",
        "b.md": "钱不是问题，这个包很大",
        "c.md": "財布を定期的に保存します",
    }
    config = (
        '[search]\ndense_weight = 0\nrerank_depth = 0\n[index]\nembedder = "sentence-transformers/all-MiniLM-L6-v2"'
    )
    async with indexed(tmp_path, config, docs) as knowledge:
        assert [(await ask(knowledge, word)).retrieved[0] for word in ("钱包", "財布")] == ["a.md", "c.md"]
        assert "84 million" in (await ask(knowledge, "What is the maximum supply?")).text


async def test_another_embedder_of_the_same_size_rebuilds_vectors_and_keeps_questions(tmp_path, scripted):
    paid = MemoryQuestionStore()
    async with indexed(tmp_path, scripted.config, questions=paid):
        before = await rows(tmp_path, "SELECT vector FROM pieces_vec")
    scripted.calls.clear()
    async with indexed(
        tmp_path, scripted.config + '[index]\nembedder = "sentence-transformers/all-MiniLM-L6-v2"', questions=paid
    ) as knowledge:
        assert not scripted.calls
        assert "84 million" in (await ask(knowledge, "What is the maximum supply?")).text
    after = await rows(tmp_path, "SELECT vector FROM pieces_vec")
    assert len(after) == len(before) and not set(after) & set(before)
    assert await rows(tmp_path, "SELECT count(*) FROM questions_vec") == [(6,)]


async def test_many_release_notes_show_once_as_the_newest_unless_a_version_is_named(tmp_path):
    docs = {f"release-notes/0.{minor}.0.md": release(f"0.{minor}.0") for minor in range(1, 54)}
    docs["release-notes/0.2.0.md"] = release("0.2.0", "## Economics\n\nThe coin limit is 84 million.")
    async with indexed(tmp_path, docs=docs | DISTRACTORS) as knowledge:
        newest = await ask(knowledge, "How do I upgrade?")
        assert newest.outcome != "clarify" and newest.sources[0].title == "How to Upgrade (0.53.0)"
        assert "installer for 0.7.0" in (await ask(knowledge, "How do I upgrade to 0.7?")).text
        old = await ask(knowledge, "What is the coin limit?")
        assert "84 million" in old.text and "0.2.0" in old.sources[0].title

        (tmp_path / "docs/release-notes/1.0.0.md").write_text(release("1.0.0"))
        await knowledge.index()
        assert "installer for 1.0.0" in (await ask(knowledge, "How do I upgrade?")).text


async def test_one_page_in_five_versions_is_shown_once(tmp_path):
    docs = {f"v{n}/limits.md": f"# Limits\n\nAn upload may be {n}0 megabytes." for n in range(1, 6)}
    docs["uploads-old.md"] = "# Upload size\n\nThis page is deprecated.\n\nHow large may an upload be? One megabyte."
    async with indexed(tmp_path, docs=docs) as knowledge:
        answer = await ask(knowledge, "How large may an upload be?")
        assert answer.retrieved == ("v5/limits.md", "uploads-old.md") and answer.outcome == "answered"
        assert (await ask(knowledge, "How large may an upload be in v2?")).sources[0].title == "Limits (2)"


async def test_numbered_chapters_are_not_versions(tmp_path):
    docs = {"rule-1.1.md": "Spamming gets you muted.", "rule-1.2.md": "Scamming gets you banned."}
    async with indexed(tmp_path, docs=docs) as knowledge:
        assert (await ask(knowledge, "What happens if I spam?")).cited[0].age == 0


async def test_a_large_index_is_quantised_and_deleted_vectors_give_their_space_back(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "QUANTISED_FROM", 500)
    filler = "".join(f"## Part {number}\n\nWidget {number}.\n\n" for number in range(700))
    async with indexed(tmp_path, docs=DOCS | {"widgets.md": filler}) as knowledge:
        assert await rows(tmp_path, "SELECT DISTINCT length(vector) FROM pieces_vec") == [(384 // 8,)]
        assert (await ask(knowledge, "How many tokens can ever exist?")).retrieved[0] == "supply.md"
        assert "84 million" in (await ask(knowledge, "What is the cap on this currency?")).text
        size = (tmp_path / "data/index/index.db").stat().st_size
        (tmp_path / "docs/widgets.md").unlink()
        await knowledge.index()
        assert "84 million" in (await ask(knowledge, "What is the maximum supply?")).text
    assert (tmp_path / "data/index/index.db").stat().st_size < size * 0.7


async def test_a_provider_can_embed_and_rerank(tmp_path):
    async def embed(request):
        texts = (await request.json())["input"]
        found = [[float("supply" in text.lower()), 0.1, *np.zeros(6)] for text in texts]
        data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(found)]
        return web.json_response(
            {"object": "list", "data": data, "model": "e", "usage": {"prompt_tokens": 1, "total_tokens": 1}}
        )

    async def rerank(request):
        documents = (await request.json())["documents"]
        results = [{"index": n, "relevance_score": 1.0 if liked in text else 0.0} for n, text in enumerate(documents)]
        return web.json_response({"id": "1", "results": results, "usage": {"total_tokens": 1}})

    app = web.Application()
    app.add_routes([web.post("/v1/embeddings", embed), web.post("/v1/rerank", rerank)])
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    base = f'api_base = "http://127.0.0.1:{runner.addresses[0][1]}/v1"'
    config = (
        f'[index]\nembedder = {{model = "openai/e", {base}}}\n[search]\nreranker = {{model = "hosted_vllm/r", {base}}}'
    )
    try:
        async with indexed(tmp_path, config) as knowledge:
            for liked, page in (("billing app", "billing.md"), ("Docker Desktop", "docker.md")):  # noqa: B007
                knowledge.evict_answer("")
                assert (await ask(knowledge, "What is there for Windows?")).retrieved[0] == page
            liked = "webhook"  # It may not overrule a clear lead.
            assert (await ask(knowledge, "What is the maximum supply?")).retrieved[0] == "supply.md"
    finally:
        await runner.cleanup()


async def test_tell_me_more_does_not_quote_the_same_passage(tmp_path):
    async with indexed(tmp_path) as knowledge:
        first = await ask(knowledge, "How do I install Docker on Linux?")
        more = await ask(knowledge, "tell me more", Turn(first.query, first.text))
    assert more.sources[0].path == "docker.md" and more.sources != first.sources


async def test_a_lone_word_is_never_surely_answered_by_the_last_page_for_the_conversations_sake(tmp_path):
    async with indexed(tmp_path) as knowledge:
        first = await ask(knowledge, "How often is a failed webhook delivery retried?")
        before = Turn(first.query, first.text)
        known, unknown = [await ask(knowledge, word, before) for word in ("coins?", "plugins?")]
    assert known.sources[0].path == "supply.md" and unknown.outcome != "answered"


@pytest.mark.parametrize("embedder", [DEFAULT_EMBEDDER, PARAPHRASE_EMBEDDER])
async def test_a_message_is_read_through_the_adapter_only_for_the_index_that_it_was_fitted_to(tmp_path, embedder):
    async with (
        indexed(tmp_path, f'[index]\nembedder = "{embedder}"') as knowledge,
        knowledge._resources.context(frozenset({"default"}), Trace()) as ctx,
    ):
        query = await make_query(ctx, "pw reset mail never came")
        [plain] = await ctx.embedder.embed_queries([query.text])
    assert np.allclose(query.vector, plain)
    assert 0.6 < query.sought @ plain < 0.98 if embedder == DEFAULT_EMBEDDER else np.allclose(query.sought, plain)


async def test_the_adapted_embedder_puts_the_answer_further_ahead_of_a_passage_that_only_shares_words():
    models, margins = Models(), []
    cases = [
        ("turn off the update popup", "Set check_version to false to skip the notice.", "The popup shows an update."),
        ("change the port", "The server listens on 8080. Set listen to use another.", "The port was changed in 2019."),
        ("where do my saves go", "Worlds are stored in the data directory.", "Saves are what make a game go on."),
    ]
    for model in await models.embedder(PARAPHRASE_EMBEDDER), await models.adapted_embedder(PARAPHRASE_EMBEDDER):
        read = [await model.embed_queries(case) for case in cases]
        margins.append(np.mean([asked @ (answer - other) for asked, answer, other in read]))
    assert margins[1] > margins[0] + 0.05
