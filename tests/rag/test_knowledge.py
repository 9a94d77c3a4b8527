"""The library on its own."""

import shutil
import subprocess
import sys
from pathlib import Path

from rag import Question, SavedAnswer, Spend
from rag.models.budget import MemoryBudget
from tests.fakes.library import ask, indexed

EXAMPLES = Path(__file__).parents[2] / "examples"
SUPPLY, PARKING = "What is the maximum supply?", "Where can visitors park their cars?"
NO_QUESTIONS = "\n[index]\nquestions = 0\n"


def test_the_example_runs_as_a_script(tmp_path):
    shutil.copytree(EXAMPLES / "docs", tmp_path / "docs")
    command = [sys.executable, EXAMPLES / "library.py"]
    assert "repairs.md" in subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300)


async def test_a_written_reply_is_what_ask_gives_and_calls_no_model(tmp_path, scripted):
    (tmp_path / "faq.toml").write_text(f'[[faq]]\nid = "cars"\nquestions = ["{PARKING}"]\nanswer = "Level 2."')
    async with indexed(tmp_path, scripted.config + NO_QUESTIONS) as knowledge:
        for text in ("hello", PARKING):
            assert (await knowledge.written_reply(Question(text))).text == (await knowledge.ask(text)).text
        assert await knowledge.written_reply(Question(SUPPLY)) is None
        assert not scripted.calls


async def test_a_recheck_counts_only_what_is_new_and_leaves_nothing_behind(tmp_path, scripted):
    (tmp_path / "faq.toml").write_text(f'[[faq]]\nid = "supply"\nquestions = ["{SUPPLY}"]')
    async with indexed(tmp_path, scripted.config + NO_QUESTIONS) as knowledge:
        missed = await knowledge.ask(PARKING)
        scripted.calls.clear()
        assert not await knowledge.is_answered_now(Question(PARKING), missed.seen, missed.text)
        saved = (SavedAnswer("1", PARKING, "Level 2."),)
        assert await knowledge.is_answered_now(Question(PARKING, saved=saved), missed.seen, missed.text)
        (tmp_path / "docs/parking.md").write_text("# Parking\n\nVisitors can park their cars on level 2.")
        await knowledge.index()
        assert await knowledge.is_answered_now(Question(PARKING), missed.seen, missed.text)
        assert await knowledge.is_answered_now(Question(SUPPLY), (), "")
        assert not scripted.calls
        # The rechecks' quotes were neither cached nor stored as the FAQ's answer.
        answers = [await ask(knowledge, text) for text in (PARKING, SUPPLY)]
        assert [answer.trace.llm_calls for answer in answers] == [1, 1]
        assert not await knowledge.is_answered_now(Question(PARKING), answers[0].seen, answers[0].text)


async def test_the_default_budget_holds_its_cap_and_takes_back_what_was_not_spent():
    budget = MemoryBudget(Spend(1, 100))
    receipt = await budget.reserve(Spend(0.75), background=False)
    assert receipt and not await budget.reserve(Spend(0.5), background=False)
    await budget.settle(receipt, Spend(0.75), Spend(0.25), background=False)
    assert await budget.reserve(Spend(0.5), background=False)
    assert not await budget.reserve(Spend(tokens=101), background=False)
