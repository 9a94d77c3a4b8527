import asyncio
import json
import re
import shutil
import signal

from bot.cli import index
from bot.cli.app import _parser
from rag import KnowledgeBase
from rag.ingest import indexer
from rag.ingest.synthetic_questions import MemoryQuestionStore
from rag.models.onnx.local import LocalEmbedder
from rag.retrieve.confidence import UNSURE, log_odds
from rag.store.index import Index
from rag.store.writer import IndexWriter
from tests.fakes.documents import DISTRACTORS, rows
from tests.fakes.library import ask, indexed, settings_in
from tests.fakes.process import DOCS, docent, eventually, running, write_project


def questions_for(table):
    def reply(prompt):
        passages = re.findall(r'<passage n="(\d+)">\n(.*?)\n</passage>', prompt, re.S)
        return json.dumps(
            {n: next((qs for key, qs in table.items() if key in text), ["What is this?"]) for n, text in passages}
        )

    return reply


async def test_everyday_words_find_the_documents_own(tmp_path):
    facts = {
        "How many coins can there be at most?": "The maximum supply is 84 million",
        "How much do devs make?": "Developer salary is 80k",
        "Can I send LTC privately?": "MWEB enables confidential transactions",
    }
    docs = DISTRACTORS | {f"note{number}.md": fact for number, fact in enumerate(facts.values())}
    async with indexed(tmp_path, docs=docs) as knowledge:
        answers = {question: await ask(knowledge, question) for question in facts}
        assert "note0.md" in (await ask(knowledge, "What's the coin cap?")).retrieved[:3]  # too little to be sure of
    assert {question: answer.text for question, answer in answers.items() if facts[question] not in answer.text} == {}


async def test_a_synthetic_question_leads_to_its_parent_and_is_never_evidence(tmp_path, scripted):
    asked = ["Why is my screen all purple?", "My monitor has a purple tint, why?", "What makes the screen purple?"]
    scripted.questions = questions_for({"Reseat": asked})
    docs = DISTRACTORS | {"j7.md": "# J7\n\nReseat ribbon J7, then power-cycle twice.\n"}
    async with indexed(tmp_path / "on", scripted.config, docs) as knowledge:
        answer = await ask(knowledge, "why has my screen turned purple?")
    assert [source.path for source in answer.sources] == ["j7.md"]
    [prompt] = scripted.prompts("answer")
    assert prompt.count("Reseat ribbon J7") == 1
    assert not any(question in prompt for question in asked)

    async with indexed(tmp_path / "off", scripted.config + "[index]\nquestions = 0\n", docs) as knowledge:
        unaided = await ask(knowledge, "why has my screen turned purple?")
    assert unaided.relevance < log_odds(UNSURE) < 0 < answer.relevance


async def test_only_changed_text_is_embedded_or_sent_to_the_model(tmp_path, scripted, monkeypatch):
    async with indexed(tmp_path, scripted.config) as knowledge:
        embedded, original = [], LocalEmbedder.embed_passages
        monkeypatch.setattr(
            LocalEmbedder, "embed_passages", lambda self, texts: embedded.extend(texts) or original(self, texts)
        )
        scripted.calls.clear()
        (tmp_path / "docs/supply.md").write_text(DOCS["supply.md"])
        (tmp_path / "docs/webhooks.md").rename(tmp_path / "docs/hooks.md")
        (tmp_path / "docs/docker.md").write_text(DOCS["docker.md"].replace("WSL 2", "Hyper-V"))
        report = await knowledge.index()
    assert (report.added, report.changed, report.removed) == (["hooks.md"], ["docker.md"], ["webhooks.md"])
    assert len(embedded) == 1 and "Hyper-V" in embedded[0]
    [prompt] = scripted.prompts("questions")
    assert prompt.count("<passage") == 1


async def test_a_new_way_of_reading_or_a_lost_index_repeats_no_paid_work(tmp_path, scripted, monkeypatch):
    paid = MemoryQuestionStore()
    with monkeypatch.context() as released:
        released.setattr(indexer, "_RECIPE", "1")
        async with indexed(tmp_path, scripted.config, questions=paid):
            scripted.calls.clear()
    async with KnowledgeBase(settings_in(tmp_path), questions=paid) as knowledge:
        with monkeypatch.context() as no_embedding:
            no_embedding.delattr(IndexWriter, "save_embeddings")
            assert sorted((await knowledge.index()).changed) == sorted(DOCS)
        folder = tmp_path / "data/index"
        for lose in (lambda: shutil.rmtree(folder), (folder / "index.db").unlink):
            lose()
            assert sorted((await knowledge.index()).added) == sorted(DOCS)
            assert not scripted.prompts("questions")
            assert "supply.md" in (await ask(knowledge, "What is the maximum supply?")).retrieved
    assert await rows(tmp_path, "SELECT count(*) FROM questions") == [(6,)]


async def test_a_deleted_file_leaves_nothing_behind(tmp_path, scripted):
    scripted.questions = questions_for({"webhook": ["How often is a hook resent?"]})
    async with indexed(tmp_path, scripted.config) as knowledge:
        question = "How often is a failed webhook delivery retried?"
        assert "five times" in (await ask(knowledge, question)).text
        (tmp_path / "docs/webhooks.md").unlink()
        await knowledge.index()
        answer = await ask(knowledge, question)
        async with knowledge._resources.index.snapshot() as snapshot:
            assert not snapshot.keywords.scores(["webhook", "resent"]).any()
    assert "five times" not in answer.text and "webhooks.md" not in answer.retrieved
    assert not [file for file in (tmp_path / "data/index").rglob("*.*") if b"webhook" in file.read_bytes()]
    for table, count in {"chunks": 5, "pieces_vec": 5, "questions": 5, "questions_vec": 5, "embeddings": 6}.items():
        assert await rows(tmp_path, f"SELECT count(*) FROM {table}") == [(count,)]


async def test_a_reader_whose_generation_goes_before_it_is_loaded_takes_the_next(tmp_path):
    async with indexed(tmp_path), KnowledgeBase(settings_in(tmp_path)) as other:
        reader = Index(tmp_path / "data")

        async def after_an_update(db, meta):
            del reader._generation
            (tmp_path / "docs/webhooks.md").unlink()
            await other.index()
            return await reader._generation(db, meta)

        reader._generation = after_an_update
        async with reader.snapshot() as snapshot:
            assert await snapshot.rows("SELECT count(*) FROM chunks") == [(len(snapshot.keywords.chunk_ids),)] == [(5,)]
        await reader.close()


async def test_a_question_under_way_keeps_the_old_index(tmp_path):
    async with indexed(tmp_path) as knowledge, knowledge._resources.index.snapshot() as before:
        (tmp_path / "docs/supply.md").unlink()
        await knowledge.index()
        assert "supply.md" in {each.path for each in await before.passages(before.keywords.chunk_ids.tolist())}
        assert "supply.md" not in (await ask(knowledge, "What is the maximum supply?")).retrieved


async def test_questions_that_failed_are_tried_again(tmp_path, scripted, caplog):
    working, scripted.questions = scripted.questions, "Sorry, I can't do that."
    async with indexed(tmp_path, scripted.config) as knowledge:
        assert not knowledge.report.failed and "6 chunks have no synthetic questions" in caplog.text
        scripted.questions = working
        await knowledge.index()
    assert await rows(tmp_path, "SELECT count(*) FROM questions") == [(6,)]


async def test_documents_answer_while_their_questions_wait_and_that_work_gives_way(tmp_path, scripted):
    release, working, order = asyncio.Event(), scripted.questions, []

    async def held(prompt):
        try:
            await release.wait()
        except asyncio.CancelledError:
            order.append("dropped")
            raise
        return working(prompt)

    async def answer(prompt):
        await eventually(lambda: len(order) == 2)
        return "ANSWERED\n84 million [1]"

    scripted.questions, scripted.answer = held, answer
    async with KnowledgeBase(settings_in(write_project(tmp_path, scripted.config))) as knowledge:
        indexing = asyncio.create_task(knowledge.index())
        await eventually(lambda: len(scripted.prompts("questions")) == 2)
        assert (await ask(knowledge, "What is the maximum supply?")).text == "84 million [1]"
        release.set()
        await indexing
    assert await rows(tmp_path, "SELECT count(*) FROM questions") == [(6,)]


async def test_indexing_resumes_after_a_kill(tmp_path):
    sections = "".join(f"## Part {number}\n\nWidget {number} weighs {number} grams.\n\n" for number in range(1500))
    write_project(tmp_path, docs={"widgets.md": sections})
    async with running(tmp_path, "index") as first:
        await eventually((tmp_path / "data/index/index.db-wal").exists)
        while await rows(tmp_path, "PRAGMA user_version") == [(0,)] or not await rows(
            tmp_path, "SELECT 1 FROM embeddings LIMIT 1"
        ):
            await asyncio.sleep(0.02)
        await first.stop(signal.SIGKILL)
    saved = await rows(tmp_path, "SELECT rowid, hash FROM embeddings")
    assert 0 < len(saved) < 1500
    assert (await docent(tmp_path, "index")).code == 0
    after = await rows(tmp_path, "SELECT rowid, hash FROM embeddings")
    assert len(after) == 1500 and set(saved) <= set(after)


async def test_a_dry_run_reports_and_changes_nothing(tmp_path, scripted, capsys):
    config = write_project(tmp_path, scripted.config) / "config.toml"
    assert await index.run(_parser().parse_args(["index", "--dry-run", "--config", str(config)])) == 0
    out = capsys.readouterr().out
    assert "would add docker.md" in out and "Model calls: 2. Cost: about $0.0000" in out
    assert not scripted.calls and not await rows(tmp_path, "SELECT 1 FROM documents")
