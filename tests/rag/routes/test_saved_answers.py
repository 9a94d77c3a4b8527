"""Which messages get a saved answer."""

import threading

import pytest

from rag import Outcome, SavedAnswer
from rag.errors import DocentError
from rag.routes import paraphrase
from rag.routes.paraphrase import JudgeModel, load_judge
from tests.fakes.app import ask, indexed

SAVED = tuple(
    SavedAnswer(name, question, answer)
    for name, question, answer in (
        ("vps", "can I run it on Hetzner?", "Yes, the smallest cloud server is enough."),
        ("lights", "How do I turn on the porch lights?", "Hold the left switch for two seconds."),
        ("tour", "Is there a guided tour of the old harbour district for children on weekends?", "Yes, at ten."),
        ("key", "I lost my locker key", "The front desk has spares, for a fee of five euros."),
        ("supply", "What is the maximum supply?", "It was raised to 90 million in May."),
        ("plants", "How often should I water the seedlings?", "Every second day, in the morning."),
        ("noise", "When are the quiet hours?", "No loud music or drilling from 22:00 to 07:00."),
        ("backup", "How do I restore a backup?", "Stop the service and run the restore command with the archive."),
        ("market", "What time is the flea market?", "Saturdays from nine to one."),
        ("boiler", "What does error 4012 on the boiler mean?", "The water pressure is low. Open the blue tap."),
        ("name", "How do I change my username?", "Open your profile and press Rename."),
    )
)
LOOSE = "what time do i have to stop making noise at night"


@pytest.fixture(scope="module")
async def docent(tmp_path_factory):
    load_judge(JudgeModel.LARGE)  # Questions would not wait for its download.
    async with indexed(tmp_path_factory.mktemp("saved")) as docent:
        yield docent


@pytest.fixture
def load_with(docent, monkeypatch):
    """Starts again with the paraphrase model not loaded, and a function of the test's to load it."""

    def install(load, patience=600):
        monkeypatch.setattr(paraphrase, "load_judge", load)
        loader = paraphrase.judge_on_demand(JudgeModel.LARGE, patience)
        monkeypatch.setattr(docent.knowledge._resources.saved_answers, "_judge", loader)
        docent.knowledge._resources.cache.evict("")
        return loader

    return install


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
        (LOOSE, "noise"),
        ("do the baby plants need a drink daily or less", "plants"),
        ("locked my stuff in and cant find the key anywhere", "key"),
        ("how to recover my data from the dump i made", "backup"),
        ("picked a dumb nick, can i swap it", "name"),
        ("when is the flea market", "market"),
        ("where is the flea market", None),
        ("What does error 4021 on the boiler mean?", None),
        ("how do i schedule a backup", None),
        ("how do i change my avatar", None),
        ("How deep should I plant the seedlings?", None),
        ("who do i complain to about a barking dog", None),
        ("what are the office hours", None),
        (
            "my upstairs neighbour was drilling all morning and now theres a crack in my ceiling, who pays for that",
            None,
        ),
        (
            "left the seedlings on the balcony over the weekend and something ate half of the leaves, how do i stop it",
            None,
        ),
    ],
)
async def test_a_saved_answer_is_for_its_own_question_in_any_words(docent, message, expected):
    assert (await ask(docent, message, saved=SAVED)).faq == (expected and f"saved:{expected}")


async def test_a_likely_saved_answer_is_shown_as_not_sure_with_its_question(docent, monkeypatch):
    monkeypatch.setattr("rag.routes.saved_answers._SURE", float("inf"))
    answer = await ask(docent, "any sightseeing walks for kids around the docks", saved=SAVED)
    assert (answer.outcome, answer.faq) == (Outcome.PARTIAL, "saved:tour")
    assert answer.text.startswith("I'm not sure") and SAVED[2].question in answer.text and "at ten" in answer.text


async def test_the_same_question_with_another_verb_is_sure(docent):
    assert (await ask(docent, "does it work on hetzner", saved=SAVED)).outcome is Outcome.FAQ


async def test_a_follow_up_does_not_get_the_last_questions_saved_answer_again(docent):
    assert not (await ask(docent, "and on Linode?", SAVED[0].question, saved=SAVED)).faq


async def test_the_paraphrase_model_is_not_loaded_where_nothing_is_saved(docent, load_with):
    loaded = []
    load_with(loaded.append)
    await ask(docent, LOOSE)
    assert not loaded
    await ask(docent, LOOSE, saved=SAVED)
    assert len(loaded) == 1


async def test_without_the_paraphrase_model_close_rewordings_are_found_and_it_is_tried_later(
    docent, load_with, monkeypatch
):
    tries = []

    def fail_once(model):
        tries.append(True)
        if len(tries) == 1:
            raise DocentError("no connection")
        return load_judge(model)

    load_with(fail_once)
    assert (await ask(docent, "can i host on hetzner", saved=SAVED)).faq == "saved:vps"
    assert not (await ask(docent, "can I run it on Linode?", saved=SAVED)).faq
    assert len(tries) == 1
    monkeypatch.setattr("rag.models.on_demand._RETRY", -1)
    assert (await ask(docent, LOOSE, saved=SAVED)).faq == "saved:noise"


async def test_a_question_does_not_wait_for_the_download_and_its_miss_is_not_kept(docent, load_with, monkeypatch):
    downloaded = threading.Event()
    model = load_with(lambda kind: downloaded.wait() and load_judge(kind), patience=0)
    try:
        assert not (await ask(docent, LOOSE, saved=SAVED)).faq
    finally:
        downloaded.set()
    monkeypatch.setattr(model, "_patience", 600)
    assert (await ask(docent, LOOSE, saved=SAVED)).faq == "saved:noise"
