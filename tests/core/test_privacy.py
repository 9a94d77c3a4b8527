import shutil
import time
from argparse import Namespace

import pytest

from bot.cli import report
from bot.core.logs import without_secrets
from bot.core.messages import Address, Person
from bot.core.state.db.copy import TABLES
from rag import DocentError
from rag.text import REDACTED, redact
from tests.fakes.app import ask
from tests.fakes.chat import ANN, BEN, ELSEWHERE, OPERATOR, PRIVATE, PUBLIC, THREAD, attached, chatting

pytestmark = pytest.mark.state

SEED = "zoo wrong abandon ability able about above absent absorb abstract absurd abuse"


@pytest.mark.parametrize(
    "secret",
    [
        SEED,
        SEED.replace("absent", "absnet").upper(),
        " ".join(f"{word}, {number}." for number, word in enumerate(SEED.split(), 2))[:-5],
        "M" + "x1" * 12 + ".abcdef." + "y" * 38,
        "123456789:" + "A1" * 18,
        "sk-" + "a1" * 20,
        "ghp_" + "a1" * 18,
        "5" + "H" * 50,
        "0x" + "ab" * 32,
        "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_are_removed(secret):
    assert redact(f"My key is {secret} - is it safe?") == f"My key is {REDACTED} - is it safe?"


@pytest.mark.parametrize(
    "text",
    [
        "Why is transaction " + "ab" * 32 + " stuck?",
        "I would like to know how I can add a second user to an account that I already use every day at work.",
        "Set TELEGRAM_TOKEN=your-token, then pip install sk-learn-extra-utilities-for-trees",
        "Pay ltc1qw508d6qejxtdg4y5r3zarvary0c5xw7kgmn4n9",
    ],
)
def test_ordinary_text_is_not(text):
    assert redact(text) == text


def test_logs_hide_the_installations_own_secrets(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "odd-looking")
    assert without_secrets("odd-looking at postgresql://me:pw@db/x") == f"{REDACTED} at postgresql://me:{REDACTED}@db/x"


async def stored(chat):
    """Every text in the state."""
    return str([[tuple(row) for row in await chat.docent.db.run(f"SELECT * FROM {table}")] for table in TABLES])


async def test_a_pasted_secret_reaches_no_store_model_or_staff_and_its_writer_is_warned(tmp_path, scripted):
    scripted.answer = "UNKNOWN"
    async with chatting(tmp_path, PUBLIC + scripted.config) as chat:
        await chat.say(OPERATOR, "/staff add 7")
        answer = await chat.say(ANN, f"What is the maximum supply? It is {SEED}", attachments=attached("a.txt", SEED))
        await chat.press(ANN, answer, "human")
        everything = await stored(chat) + str(scripted.calls) + str(chat.versions)
    assert "replace the secret" in answer.text and scripted.prompts("answer") and "asks for a human" in everything
    assert "absurd" not in everything


async def test_forget_erases_one_person(tmp_path):
    async with chatting(tmp_path) as chat:
        await chat.say(ANN, "Is Zanzibar in the docs?")
        await chat.press(ANN, await chat.say(BEN, "When are invoices sent?"), "👍")
        await chat.say(ANN, "/new")
        await chat.say(ANN, "/forget")
        left = await stored(chat)
        assert ANN.key not in left and "Zanzibar" not in left and "invoices" in left
        assert not any(b"Zanzibar" in file.read_bytes() for file in (tmp_path / "data").glob("state.db*"))


CLINIC = "How do I install Docker on Linux with apt at the Zanzibar clinic?"


@pytest.mark.parametrize("with_model", [False, True])
async def test_forget_erases_a_question_from_the_turns_that_built_on_it(tmp_path, scripted, with_model):
    scripted.answer = "PARTIAL\nAt the Zanzibar clinic, use apt. [1]"
    async with chatting(tmp_path, PUBLIC + scripted.config * with_model) as chat:
        await chat.say(ANN, CLINIC, THREAD)
        await chat.say(BEN, "why?", THREAD)
        last = await chat.say(Person("discord:4", "Cy"), "tell me more", THREAD)
        await chat.press(BEN, last, "Not helpful")
        await chat.say(OPERATOR, "When are invoices sent?", ELSEWHERE)
        assert "Zanzibar" in (await chat.say(OPERATOR, "/why", THREAD, last)).text
        await chat.docent.db.run("UPDATE turns SET answer = 'Monthly.' WHERE person = ?", OPERATOR.key)
        await chat.say(ANN, "/forget")
        left = await stored(chat)
        assert "zanzibar" not in left.lower() and "tell me more" in left and "Monthly." in left
        assert "Docker" not in (await chat.say(OPERATOR, "/gaps")).text
        assert "erased" in (await chat.say(OPERATOR, "/why", THREAD, last)).text


async def test_forget_reaches_a_follow_up_that_is_still_being_answered(tmp_path, monkeypatch):
    async with chatting(tmp_path) as chat:
        first, ask = await chat.say(ANN, CLINIC), chat.docent.knowledge.ask

        async def forgotten_meanwhile(*arguments, **options):
            await chat.say(ANN, "/forget", PRIVATE)
            return await ask(*arguments, **options)

        monkeypatch.setattr(chat.docent.knowledge, "ask", forgotten_meanwhile)
        await chat.say(BEN, "tell me more", reply_to=first)
        left = await stored(chat)
    assert "Zanzibar" not in left and "tell me more" in left


async def test_a_copy_of_a_question_that_is_gone_is_swept_up(tmp_path):
    async with chatting(tmp_path) as chat:
        second = await chat.say(BEN, "tell me more", reply_to=await chat.say(ANN, CLINIC))
        await chat.say(BEN, "why?", reply_to=second)
        await chat.docent.db.run("DELETE FROM turns WHERE person = ?", ANN.key)
        assert "Zanzibar" in await stored(chat)
        await chat.docent.retention.expire(30)
        left = await stored(chat)
    assert "Zanzibar" not in left and "why?" in left


async def test_forget_drops_only_the_askers_own_cached_answers(tmp_path, scripted):
    supply, invoices = "What is the maximum supply?", "When are invoices sent?"
    async with chatting(tmp_path, PUBLIC + scripted.config) as chat:
        await chat.say(BEN, invoices)
        for text in (invoices, "/new", supply, "/forget"):
            await chat.say(ANN, text)
        assert (await ask(chat.docent, invoices)).trace.cached
        assert not (await ask(chat.docent, supply)).trace.cached


async def test_forget_does_not_let_someone_call_the_staff_again(tmp_path):
    async with chatting(tmp_path, PUBLIC + "[support]\nhandoffs_per_person = 1\n") as chat:
        await chat.say(OPERATOR, "/staff add 7")
        for expected in ("told the staff", "can't call"):
            assert expected in (await chat.press(ANN, await chat.say(ANN, "Is Zanzibar in the docs?"), "human")).text
            await chat.say(ANN, "/forget")


async def test_a_community_is_erased_thirty_days_after_it_removed_the_bot_unless_it_is_back(tmp_path, monkeypatch):
    start = time.time()

    async def after(days):
        monkeypatch.setattr(time, "time", lambda: start + days * 86400)
        await chat.docent.retention.expire_departed()
        return await stored(chat)

    async with chatting(tmp_path) as chat:
        for text in ("/setup", "/staff add 7", "/staff here", "Is Zanzibar in the docs?", "/new"):
            await chat.say(OPERATOR, text)
        await chat.say(BEN, "When are invoices sent?", ELSEWHERE)
        assert await chat.dispatcher.communities(chat) == ["10", "20"]
        for community in ("10", "20"):
            await chat.dispatcher.community_left(chat, community)
        assert "Zanzibar" in await after(29)
        await chat.dispatcher.community_left(chat, "10")  # Found again at a restart.
        await chat.dispatcher.community_joined(chat, "20")
        left = await after(31)
        assert "discord:1" not in left and "discord:7" not in left and "invoices" in left
        await chat.docent.retention.expire(30)
        assert await stored(chat) == str([[]] * len(TABLES))


async def test_an_operator_can_be_listed_and_removed(tmp_path):
    async with chatting(tmp_path) as chat:
        await chat.say(ANN, f"/setup {await chat.docent.grants.setup_code('ABC')}")
        assert "discord:1, discord:2" in (await chat.say(ANN, "/operators")).text
        assert "Only an operator" in (await chat.say(BEN, "/operators remove 2")).text
        assert "access.operators" in (await chat.say(ANN, "/operators remove discord:1")).text
        assert "discord:2" not in (await chat.say(OPERATOR, "/operators remove <@2>")).text
        assert "Only an operator" in (await chat.say(ANN, "/operators")).text


async def test_a_private_chat_is_counted_but_not_quoted_in_the_report_or_to_staff(tmp_path):
    private, public = "Do you sell gift vouchers in Zanzibar?", "Do you sell gift vouchers?"
    async with chatting(tmp_path) as chat:
        await chat.say(OPERATOR, "/staff add 3")
        for text in (private, "/new", "What is the maximum supply in Zanzibar?"):
            answer = await chat.say(ANN, text, PRIVATE)
        await chat.press(ANN, answer, "Not helpful")
        await chat.press(BEN, await chat.say(BEN, "When are invoices sent?"), "👍")
        await chat.say(OPERATOR, public)
        assert "Zanzibar" in (await chat.say(OPERATOR, "/gaps")).text
        for place in (PRIVATE, THREAD):
            assert "Zanzibar" not in (await chat.say(BEN, "/gaps", place)).text
    for file, questions in ((tmp_path / "report.html", None), (None, tmp_path / "voted.jsonl")):
        await report.run(Namespace(config=tmp_path / "config.toml", file=file, questions=questions, days=None))
        text = (file or questions).read_text("utf-8")
        assert "Zanzibar" not in text and (public if file else "invoices") in text


async def test_a_group_is_not_shown_the_servers_paths(tmp_path, monkeypatch):
    async def fail(*_):
        raise DocentError(f"{tmp_path} is full.")

    async with chatting(tmp_path) as chat:
        chat.private_address = lambda _: Address(PRIVATE, "aside")  # as on Telegram
        shutil.rmtree(tmp_path / "docs")
        assert "1 failed" in (await chat.say(OPERATOR, "/reindex")).text
        assert "does not exist" in (await chat.say(OPERATOR, "/sources")).text
        monkeypatch.setattr(chat.docent.indexing, "refresh_everywhere", fail)
        assert "failed" in (await chat.say(OPERATOR, "/reindex")).text
        assert "is full" in (await chat.say(OPERATOR, "/reindex", PRIVATE)).text
    assert not [
        each.text for each in chat.shown.values() if each.address.place.community and tmp_path.name in each.text
    ]
