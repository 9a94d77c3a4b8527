import time

import pytest

from bot.core.logs import without_secrets
from bot.core.state.copying import tables
from rag.redaction import REDACTED, redact
from tests.support.chat import ANN, BEN, ELSEWHERE, OPERATOR, PUBLIC, attached, chatting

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
    return str([[tuple(row) for row in await chat.docent.db.run(f"SELECT * FROM {table}")] for table in tables()])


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


async def test_leaving_erases_a_community_and_time_erases_the_rest(tmp_path, monkeypatch):
    async with chatting(tmp_path) as chat:
        for text in ("/setup", "/staff add 7", "/staff here", "Is Zanzibar in the docs?", "/new"):
            await chat.say(OPERATOR, text)
        await chat.say(BEN, "When are invoices sent?", ELSEWHERE)
        await chat.desk.community_left(chat, "10")
        await chat.docent.erasure.expire(30)
        left = await stored(chat)
        assert "discord:1" not in left and "invoices" in left
        later = time.time() + 31 * 86400
        monkeypatch.setattr(time, "time", lambda: later)
        await chat.docent.erasure.expire(30)
        assert await stored(chat) == str([[]] * len(tables()))
