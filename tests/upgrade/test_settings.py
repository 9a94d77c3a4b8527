"""A config, FAQ or glossary that follows the manual of Docent 0.1.0 loads unchanged, and means the same."""

import json
import os
import re
from pathlib import Path
from unittest.mock import patch

import pytest
from pydantic import BaseModel

from bot.cli.config import load_settings
from rag.languages.language import load_language
from tests.fakes.chat import ANN, chatting
from tests.upgrade.released import FIXTURES, SETTINGS

BIKES = "Bike,Type,Station\nHeron,city,Harbour\nBadger Trail,mountain,Old Town\nOtter,electric,Harbour\n"


def loaded(folder, config="", dotenv="", environment=()):
    (folder / "config.toml").write_text(config, encoding="utf-8")
    (folder / ".env").write_text(dotenv, encoding="utf-8")
    with patch.dict(os.environ, environment, clear=True):
        return load_settings(folder / "config.toml")


def plain(value, like, folder):
    """A setting as JSON, with only the keys of `like`: keys may have been added since."""
    if isinstance(value, BaseModel):
        return {key: plain(getattr(value, key), each, folder) for key, each in like.items()}
    if isinstance(value, dict):
        return {key: plain(each, like[key], folder) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [plain(each, other, folder) for each, other in zip(value, like, strict=True)]
    if isinstance(value, frozenset):
        return sorted(value)
    return value.as_posix().replace(folder.as_posix(), "FOLDER") if isinstance(value, Path) else value


@pytest.mark.parametrize("name", SETTINGS["configs"])
def test_a_config_means_the_same(tmp_path, name):
    given = dict(SETTINGS["configs"][name])
    means = given.pop("means")
    assert plain(loaded(tmp_path, **given), means, tmp_path) == means


@pytest.mark.parametrize(
    "given",
    [
        {"config": (FIXTURES / "every_key.toml").read_text(encoding="utf-8")},
        {"environment": SETTINGS["every_key_environment"]},
    ],
    ids=["file", "environment"],
)
def test_every_key_means_the_same(tmp_path, given):
    means = SETTINGS["every_key"]
    with patch("bot.cli.config.set_up_logging"):  # JSON logs would outlast the test.
        assert plain(loaded(tmp_path, **given), means, tmp_path) == means


def test_a_replaced_phrase_is_given_the_same_placeholders():
    phrases = load_language("en").phrases
    assert {name: sorted(set(re.findall(r"\{\w+\}", phrases[name]))) for name in SETTINGS["phrases"]} == SETTINGS[
        "phrases"
    ]


async def test_every_phrase_and_word_list_can_still_be_replaced(tmp_path):
    phrases = "".join(f'{name} = "Replaced {name}."\n' for name in SETTINGS["phrases"])
    words = "".join(f"{name} = {json.dumps([name.replace('_', '') + 'ish'])}\n" for name in SETTINGS["words"])
    async with chatting(
        tmp_path, f"[access]\npublic = true\n[phrases]\n{phrases}[words]\n{words}", {"a.md": "# A"}
    ) as chat:
        assert (await chat.say(ANN, "thanksish")).text == "Replaced thanks."


@pytest.mark.parametrize(
    ("faq", "glossary", "replies"),
    [
        (
            "examples/faq.toml",
            "examples/glossary.toml",
            {
                "Do you take cash?": "needs a card",
                "help, I had an accident by the river": "emergency services",
                "Which bikes are MTB?": "Badger Trail",
            },
        ),
        (
            "docs/faq.md#1",
            "docs/tables.md#2",
            {
                "Can I have my money back?": "billing team",
                "someone sent me a DM": "never message you first",
                "Which bikes are in the centre?": "Badger Trail",
            },
        ),
    ],
)
async def test_an_faq_and_a_glossary_work_as_they_did(tmp_path, faq, glossary, replies):
    (tmp_path / "faq.toml").write_text(SETTINGS["faq"][faq], encoding="utf-8")
    (tmp_path / "glossary.toml").write_text(SETTINGS["glossary"][glossary], encoding="utf-8")
    both = {"Which bikes are pedelec?": "Otter", "Which bikes are off-road?": "Badger Trail"}
    async with chatting(tmp_path, docs={"bikes.csv": BIKES}) as chat:
        for question, expected in (replies | both).items():
            await chat.say(ANN, "/new")
            text = (await chat.say(ANN, question)).text
            assert expected in text and "Heron" not in text, question
        assert len((await chat.say(ANN, "/help")).reply.buttons) == 1  # the suggested question
