import pytest

from rag import DocentError
from tests.fakes.app import ask, indexed, reindex
from tests.fakes.chat import ANN, PUBLIC, chatting

pytestmark = pytest.mark.state

FAQ = """
[[faq]]
id = "refund"
questions = ["How do I get a refund?", "Can I have my money back?"]
answer = "Write to the billing team."
suggested = true

[[faq]]
id = "supply"
questions = ["What is the maximum supply?"]

[[faq]]
id = "scam"
triggers = ["seed phrase", "sent me a DM"]
answer = "Staff never DM first. Never share your seed phrase."
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "faq.toml").write_text(FAQ)
    return tmp_path


async def test_written_answers_and_triggers_cost_no_call(folder, scripted):
    async with indexed(folder, scripted.config) as bot:
        scripted.calls.clear()
        refund = await ask(bot, "how do i get a refund")
        scam = await ask(bot, "How do I get a refund? Support is asking for my Seed-Phrases")
    assert (refund.outcome, refund.faq, refund.text) == ("faq", "refund", "Write to the billing team.")
    assert scam.faq == "scam" and not scripted.calls


async def test_an_answer_is_generated_once_and_again_when_its_chunk_changes(folder, scripted):
    for _ in range(2):
        async with indexed(folder, scripted.config) as bot:
            answer = await ask(bot, "What is the maximum supply?")
            assert (answer.outcome, answer.faq, answer.sources[0].path) == ("faq", "supply", "supply.md")
    async with indexed(folder, scripted.config) as bot:
        (folder / "docs/other.md").write_text("Something else.")
        await reindex(bot)
        await ask(bot, "What is the maximum supply?")
        assert len(scripted.prompts("answer")) == 1
        (folder / "docs/supply.md").write_text("# Supply\n\nThe maximum supply is 21 million coins.")
        await reindex(bot)
        assert "21 million" in (await ask(bot, "What is the maximum supply?")).text


async def test_an_edit_is_live_and_a_broken_one_changes_nothing(folder):
    async with indexed(folder) as bot:
        (folder / "faq.toml").write_text(FAQ.replace("billing team", "shop"))
        assert (await ask(bot, "How do I get a refund?")).text == "Write to the shop."
        (folder / "faq.toml").write_text("[[faq]\n")
        assert (await ask(bot, "How do I get a refund?")).text == "Write to the shop."


async def test_a_repeated_id_is_refused(folder):
    (folder / "faq.toml").write_text(FAQ.replace('"supply"', '"refund"'))
    with pytest.raises(DocentError, match='two entries have the id "refund"'):
        async with indexed(folder):
            pass


async def test_suggested_entries_are_buttons_and_completions(folder):
    async with chatting(folder, PUBLIC) as chat:
        for text in ("hi", "/help"):
            offer = await chat.say(ANN, text)
            assert [button.label for button in offer.reply.buttons] == ["How do I get a refund?"]
        assert (await chat.press(ANN, offer, "refund")).text == "Write to the billing team."
        assert await chat.dispatcher.suggest(chat, chat.incoming(ANN, "/ask refu")) == ["How do I get a refund?"]
    async with chatting(folder, "") as closed:
        assert await closed.dispatcher.suggest(closed, closed.incoming(ANN, "/ask")) == []


async def test_an_entry_with_no_answer_is_looked_up_in_the_tables(tmp_path):
    question = "How many green parts are there?"
    (tmp_path / "faq.toml").write_text(f'[[faq]]\nid = "green"\nquestions = ["{question}"]')
    parts = "part,colour\nNut,red\n" + "".join(f"Bolt {number},green\n" for number in range(31))
    async with indexed(tmp_path, docs={"parts.csv": parts}) as bot:
        answer = await ask(bot, question)
    assert (answer.outcome, answer.faq) == ("faq", "green") and "**31**" in answer.text


@pytest.mark.parametrize(("reply", "outcome"), [("PARTIAL\nIt is capped [1].", "partial"), (400, "answered")])
async def test_a_weak_answer_or_a_fallback_is_no_faq_answer(folder, scripted, reply, outcome):
    working, scripted.answer = scripted.answer, reply
    async with indexed(folder, scripted.config) as bot:
        answer = await ask(bot, "What is the maximum supply?")
        assert (answer.outcome, answer.faq) == (outcome, None) and answer.seen
        scripted.answer = working
        await bot.retention.evict(answer.text)
        assert (await ask(bot, "What is the maximum supply?")).faq == "supply"


async def test_an_entry_beats_small_talk(tmp_path):
    (tmp_path / "faq.toml").write_text('[[faq]]\nid = "who"\nquestions = ["Who are you?"]\nanswer = "The club\'s bot."')
    async with indexed(tmp_path) as bot:
        assert (await ask(bot, "who are you")).text == "The club's bot."
