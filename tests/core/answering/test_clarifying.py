import pytest

from tests.fakes.chat import ANN, BEN, PUBLIC, chatting
from tests.fakes.process import write_project

pytestmark = pytest.mark.state

AMBIGUOUS = "How do I install Docker?"


async def test_tied_sections_become_buttons_that_only_the_asker_can_press_even_after_a_restart(tmp_path):
    async with chatting(tmp_path) as chat:
        asked = await chat.say(ANN, AMBIGUOUS)
    assert {button.label for button in asked.reply.buttons} == {"Install Docker on Linux", "Install Docker on Windows"}
    async with chatting(tmp_path) as chat:
        refusal = await chat.press(BEN, asked, "Windows")
        assert "someone else's" in refusal.text and refusal.reply.private
        assert "Docker Desktop" in (await chat.press(ANN, asked, "Windows")).text


async def test_a_typed_reply_resumes_past_small_talk_and_a_new_topic_drops_it(tmp_path):
    async with chatting(tmp_path) as chat:
        await chat.say(ANN, AMBIGUOUS)
        await chat.say(ANN, "thanks")
        assert "apt install" in (await chat.say(ANN, "linux")).text
        await chat.say(BEN, AMBIGUOUS)
        assert "first day of each month" in (await chat.say(BEN, "When are invoices sent?")).text


async def test_never_a_second_clarification(tmp_path, scripted):
    scripted.answer = "CLARIFY\nWhich system?\n- Linux\n- Windows"
    async with chatting(tmp_path, PUBLIC + scripted.config) as chat:
        assert (await chat.say(ANN, AMBIGUOUS)).text.startswith("Which system?")
        second = await chat.say(ANN, "no idea")
    assert "To install Docker" in second.text and "Which system?" not in second.text
    assert "CLARIFY" not in scripted.prompts("answer")[1]


async def test_an_option_that_is_also_a_greeting_is_taken_as_the_reply(tmp_path, scripted):
    docs = {"classes.md": "# Classes\n\nThe morning class starts at nine. The evening class starts at six."}
    write_project(tmp_path, docs=docs)
    async with chatting(tmp_path, PUBLIC + scripted.config) as chat:
        for person in (ANN, BEN):
            scripted.answer = "CLARIFY\nWhich class?\n- Morning\n- Evening"
            asked = await chat.say(person, "When does the class start?")
            assert "Hello" in (await chat.say(person, "hi")).text
            scripted.answer = "ANSWERED\nAt six [1]."
            reply = await (chat.press(ANN, asked, "Evening") if person is ANN else chat.say(BEN, "evening"))
            assert "At six" in reply.text and "(Evening)" in scripted.prompts("answer")[-1]
            chat.docent.knowledge.evict_answer("")
