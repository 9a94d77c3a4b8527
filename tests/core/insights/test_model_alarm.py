"""Operators hear of a chat model that keeps failing."""

from bot.core.insights.model_alarm import ModelAlarm
from rag import Trace
from tests.fakes.chat import ANN, BEN, OPERATOR, PUBLIC, chatting


async def test_operators_are_told_once_with_the_cause(tmp_path, scripted):
    scripted.answer = 404
    async with chatting(tmp_path, f"{PUBLIC}{scripted.config}retries = 0\n[index]\nquestions = 0") as chat:
        for person in (ANN, BEN) * 3:
            assert "84 million" in (await chat.say(person, "What is the maximum supply?")).text
        assert [(person, "no such model" in text) for person, text in chat.told] == [(OPERATOR.key, True)]


def test_a_rare_failure_is_no_news_and_a_relapse_after_a_recovery_is():
    told = []
    alarm = ModelAlarm(told.append)
    rare, flapping = ["rare", "", "", "", ""] * 4, ["first", None, "first", "", "first", "", "again", "again", "again"]
    for cause in (*rare, *flapping, *[""] * 20, *["second"] * 5):
        alarm.observe("answered", Trace(model_failure=cause))
    assert told == ["first", "second"]
