"""Files that an operator sends."""

import time

import pytest

from bot.core.messages import Person
from tests.fakes.app import ask
from tests.fakes.chat import ANN, CHANNEL, ELSEWHERE, OPERATOR, PRIVATE, PUBLIC, attached, chatting

pytestmark = pytest.mark.state

DOOR = "Which door do deliveries use?"
NOTE = attached("message.txt", "Deliveries use the Heron door.")
KEY = "ghp_" + "b7" * 18


async def published(chat):
    return (await chat.say(OPERATOR, "/uploads", PRIVATE)).text


async def test_nothing_is_published_until_its_sender_confirms_in_time(tmp_path, monkeypatch):
    async with chatting(tmp_path, PUBLIC.replace('"discord:1"', '"discord:1", "discord:8"')) as chat:
        await chat.say(ANN, "", attachments=NOTE)
        prompt = await chat.say(OPERATOR, "", PRIVATE, attachments=NOTE)
        assert "Everyone" in prompt.text and "message.txt" in prompt.text
        assert "Only an operator" in (await chat.press(ANN, prompt, "Publish")).text
        assert "sender" in (await chat.press(Person("discord:8", "Other"), prompt, "Publish")).text
        assert "Nothing was published" in (await chat.press(OPERATOR, prompt, "Cancel")).text
        assert "works once" in (await chat.press(OPERATOR, prompt, "Publish")).text

        prompt = await chat.say(OPERATOR, "", PRIVATE, attachments=attached("message.txt", "What is the max supply?"))
        assert "84 million" in (await chat.press(OPERATOR, prompt, "Ask about it")).text

        prompt, later = await chat.say(OPERATOR, "", attachments=NOTE), time.time() + 3700
        monkeypatch.setattr(time, "time", lambda: later)
        assert "for an hour" in (await chat.press(OPERATOR, prompt, "Publish")).text
        assert "No uploaded files" in await published(chat)


async def test_a_file_is_published_without_its_secrets_replaced_and_removed(tmp_path):
    async with chatting(tmp_path) as chat:
        await chat.docent.uploads.save("default", "door.md", b"Deliveries use the Egret door.")
        text = f"Deliveries use the Heron door, which opens with {KEY} at night."
        prompt = await chat.say(OPERATOR, "", attachments=attached("../door.md", text))
        assert "replaces the earlier door.md" in prompt.text
        added = await chat.press(OPERATOR, prompt, "Publish")
        answer = await ask(chat.docent, DOOR)
        assert "secret" in added.text and "Heron" in answer.text and KEY not in answer.text
        assert KEY.encode() not in await chat.docent.uploads.load("default", "door.md")
        assert "Only an operator" in (await chat.press(ANN, added, "Remove")).text
        assert "door.md" in await published(chat)
        await chat.say(OPERATOR, "/uploads remove door.md")
        assert "door.md" not in (await ask(chat.docent, DOOR)).retrieved


async def test_a_secret_that_cannot_be_cut_out_keeps_the_file_unpublished(tmp_path):
    async with chatting(tmp_path) as chat:
        prompt = await chat.say(OPERATOR, "", attachments=attached("services.csv", f"service,login\nrepo,{KEY}\n"))
        assert "hold a secret" in (await chat.press(OPERATOR, prompt, "Publish")).text
        assert "No uploaded files" in await published(chat)


async def test_a_restricted_file_is_offered_to_and_listed_in_its_own_places(tmp_path, monkeypatch):
    config = PUBLIC + '[access.places]\n"discord:11" = ["default", "crew"]\n'
    monkeypatch.setenv("DOCENT_SOURCES", '[{path = "docs"}, {path = "crew", collection = "crew"}]')
    (tmp_path / "crew").mkdir()
    (tmp_path / "crew/rota.md").write_text("The rota changes on Mondays.")
    async with chatting(tmp_path, config) as chat:
        prompt = await chat.say(OPERATOR, "", CHANNEL, attachments=NOTE)
        assert "crew collection" in prompt.text and "discord:11" in prompt.text
        await chat.docent.uploads.save("crew", "pay.md", b"Pay day is Friday.")
        assert "pay.md" not in (await chat.say(OPERATOR, "/uploads", ELSEWHERE)).text
        await chat.press(OPERATOR, await chat.say(OPERATOR, "/uploads", PRIVATE), "crew/pay.md")
        assert "No uploaded files" in await published(chat)
