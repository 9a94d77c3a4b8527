"""Which messages get a saved answer."""

import pytest

from rag import Outcome, SavedAnswer
from tests.fakes.app import ask, indexed

SAVED = tuple(
    SavedAnswer(name, question, answer)
    for name, question, answer in (
        ("vps", "can I run it on Hetzner?", "Yes, the smallest cloud server is enough."),
        ("lights", "How do I turn on the porch lights?", "Hold the left switch for two seconds."),
        ("tour", "Is there a guided tour of the old harbour district for children on weekends?", "Yes, at ten."),
        ("key", "I lost my locker key", "The front desk has spares, for a fee of five euros."),
        ("supply", "What is the maximum supply?", "It was raised to 90 million in May."),
    )
)


@pytest.fixture(scope="module")
async def docent(tmp_path_factory):
    async with indexed(tmp_path_factory.mktemp("saved")) as docent:
        yield docent


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("can i host on hetzner", "vps"),
        ("Evening all. I finally have a free weekend for this. Does it work on Hetzner?", "vps"),
        ("the key to my locker is gone, can i get a spare", "key"),
        ("what is the maximum supply", "supply"),  # though the docs have an answer too
        ("can I run it on Linode?", None),
        ("How do I turn off the porch lights?", None),
        ("Is there a guided tour of the old harbour district for wheelchairs on weekends?", None),
        ("how big are the lockers", None),
    ],
)
async def test_a_saved_answer_is_for_its_own_question_in_any_words(docent, message, expected):
    assert (await ask(docent, message, saved=SAVED)).faq == (expected and f"saved:{expected}")


async def test_a_likely_saved_answer_is_shown_as_not_sure_with_its_question(docent):
    answer = await ask(docent, "any sightseeing walks for kids around the docks", saved=SAVED)
    assert (answer.outcome, answer.faq) == (Outcome.PARTIAL, "saved:tour")
    assert answer.text.startswith("I'm not sure") and SAVED[2].question in answer.text and "at ten" in answer.text


async def test_the_same_question_with_another_verb_is_sure(docent):
    assert (await ask(docent, "does it work on hetzner", saved=SAVED)).outcome is Outcome.FAQ


async def test_a_follow_up_does_not_get_the_last_questions_saved_answer_again(docent):
    assert not (await ask(docent, "and on Linode?", SAVED[0].question, saved=SAVED)).faq
