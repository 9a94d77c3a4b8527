"""Both platforms read a reply's Markdown by the same rules."""

import pytest

from bot.discord import markdown as discord
from bot.telegram import render as telegram


@pytest.mark.parametrize(
    "text", ["(a+b)*(c+d)*(e+f)", "Match .*foo.* here", "__a.b__", "Skip *.tmp, build/* too", "**/a.py or docs/**"]
)
def test_code_is_not_taken_for_emphasis(text):
    assert discord.render(text) == discord.escape(text)
    assert (telegram.render(text).text, telegram.render(text).entities) == (text, ())


@pytest.mark.parametrize("text", ["Open **docs/** first", "Send **/ask** now", "(*not* this)", "to~~day~~"])
def test_emphasis_that_was_meant_is_kept(text):
    assert discord.render(text) == text
    assert len(telegram.render(text).entities) == 1


def test_runaway_nesting_is_shown_as_written_and_pings_nobody():
    rendered = telegram.render(text := "*" * 2000 + "@all" + "*" * 2000)
    assert (rendered.text, [each.type for each in rendered.entities]) == (text, ["code"])
