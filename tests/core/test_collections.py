"""Each way that a restricted collection could leak."""

import pytest

from bot.cli.config import load_settings
from bot.core.app import open_app
from bot.core.messages import Place
from rag import no_progress
from tests.fakes.app import ask
from tests.fakes.chat import ANN, CHANNEL, OPERATOR, PRIVATE, PUBLIC, Chat, attached
from tests.fakes.process import DOCS, write_project

STAFF = Place("discord", "10", "55")
STAFF_THREAD = Place("discord", "10", "55", "56", is_one_conversation=True)
STAFF_TOPIC, GENERAL = Place("telegram", "-7", "-7", "42"), Place("telegram", "-7", "-7")
QUESTION = "What is the code of the vault door?"
SOURCES = 'sources = [{ path = "docs" }, { path = "inner", collection = "staff" }]\n'
FAQ = '[faq]\nmore = [{ path = "inner-faq.toml", collection = "staff" }]\n'
LIMITS = "[limits]\nper_person = 1000\n"
PLACES = '[access.places]\n"discord:55" = ["default", "staff"]\n"telegram:-7:42" = ["staff"]\n'


def write(folder, config=SOURCES + FAQ + PUBLIC + PLACES + LIMITS, docs=DOCS):
    write_project(folder, docs=docs)
    (folder / "inner").mkdir(exist_ok=True)
    (folder / "inner/vault.md").write_text("# Vault\n\nThe code of the vault door is 4711.")
    (folder / "inner/docker.md").write_text(
        "# Docker\n\n## Install Docker on Zeta\n\nTo install Docker on Zeta, get Docker."
    )
    (folder / "inner/broken.pdf").write_text("not a PDF")
    (folder / "faq.toml").write_text('[[faq]]\nid = "door"\nquestions = ["Tell me the vault door code"]')
    (folder / "inner-faq.toml").write_text(
        '[[faq]]\nid = "pay"\nquestions = ["When is payday?"]\ntriggers = ["bonus"]\nanswer = "Friday"\n'
        "suggested = true"
    )
    (folder / "config.toml").write_text(config)
    return open_app(load_settings(folder / "config.toml"))


@pytest.fixture(scope="module")
async def chat(tmp_path_factory):
    async with write(tmp_path_factory.mktemp("collections")) as docent:
        await docent.indexing.run(no_progress)
        yield Chat(docent)


async def shows(chat, secret, text, place, sender=ANN, **more):
    await chat.say(sender, "/new", place)
    reply = (await chat.say(sender, text, place, **more)).reply
    return secret in reply.text + " ".join(button.label for button in reply.buttons)


@pytest.mark.parametrize(
    ("way", "text", "secret"),
    [
        ("search and cache", QUESTION, "4711"),
        ("keywords", "vault 4711", "The code"),
        ("a written FAQ answer", "When is payday?", "Friday"),
        ("a generated FAQ answer", "Tell me the vault door code", "4711"),
        ("a trigger", "where is my bonus", "Friday"),
        ("suggestions", "/help", "payday"),
        ("clarifying options", "How do I install Docker?", "Zeta"),
        ("/sources", "/sources", "inner"),
    ],
)
async def test_it_shows_where_it_belongs_and_nowhere_else(chat, way, text, secret):
    found = [await shows(chat, secret, text, place) for place in (STAFF, STAFF_THREAD, CHANNEL, PRIVATE, GENERAL)]
    assert found == [True, True, False, False, False]


async def test_autocomplete_and_a_borrowed_button(chat):
    assert await chat.dispatcher.suggest(chat, chat.incoming(ANN, "/ask", STAFF)) == ["When is payday?"]
    assert await chat.dispatcher.suggest(chat, chat.incoming(ANN, "/ask", CHANNEL)) == []
    for text, label in (("/help", "payday"), ("How do I install Docker?", "Zeta")):
        await chat.say(ANN, "/new", STAFF)
        action = (await chat.say(ANN, text, STAFF)).action(label)
        assert "expired" in (await chat.say(ANN, "", CHANNEL, button=action)).text


async def test_history_does_not_follow_a_reply_out_of_its_topic(chat):
    answer = await chat.say(ANN, QUESTION, STAFF_TOPIC)
    history = chat.docent.conversations.history
    assert await history(chat.incoming(ANN, "why?", STAFF_TOPIC, answer))
    assert not await history(chat.incoming(ANN, "why?", GENERAL, answer))


async def test_a_reindex_summary_names_a_restricted_file_only_in_private(chat):
    named = [await shows(chat, "broken.pdf", "/reindex", place, OPERATOR) for place in (PRIVATE, CHANNEL)]
    assert named == [True, False]


async def test_a_file_sent_in_a_restricted_place_stays_there(chat):
    prompt = await chat.say(OPERATOR, "", STAFF, attachments=attached("party.md", "The staff party is in Ghent."))
    await chat.press(OPERATOR, prompt, "Publish")
    found = [await shows(chat, "Ghent", "Where is the staff party?", place) for place in (STAFF, CHANNEL)]
    assert found == [True, False]


async def test_restricting_a_source_holds_before_any_reindex(tmp_path):
    async with write(tmp_path, SOURCES.replace("staff", "default")) as docent:
        await docent.indexing.run(no_progress)
        assert "4711" in (await ask(docent, QUESTION)).text
    async with write(tmp_path, SOURCES) as docent:
        assert "vault.md" not in (await ask(docent, QUESTION)).retrieved


async def test_a_small_collection_beside_a_large_one_fills_its_results(tmp_path):
    crowd = "".join(f"## Door {number}\n\nWhat is the code of the vault door?\n\n" for number in range(120))
    async with write(tmp_path, SOURCES + "[search]\ndepth = 10\ndense_weight = 1", {"crowd.md": crowd}) as docent:
        await docent.indexing.run(no_progress)
        assert (await ask(docent, QUESTION, collections=frozenset({"staff"}))).retrieved == ("vault.md", "docker.md")


async def test_a_folder_that_becomes_restricted_is_hidden_before_any_indexing(tmp_path):
    docs = DOCS | {"inner/safe.md": "The code of the vault door is 9034.", "inner/pay.csv": "name,wage\nBo,8123\n"}
    questions = {QUESTION: "9034", "What is the wage of Bo?": "8123"}
    async with write(tmp_path, "", docs) as docent:
        await docent.indexing.run(no_progress)
        assert all([secret in (await ask(docent, question)).text for question, secret in questions.items()])
    async with write(tmp_path, SOURCES.replace("inner", "docs/inner"), docs) as docent:
        for question, secret in questions.items():
            answer = await ask(docent, question)
            assert secret not in answer.text and "inner" not in str(answer.retrieved)
        assert "84 million" in (await ask(docent, "What is the maximum supply?")).text
