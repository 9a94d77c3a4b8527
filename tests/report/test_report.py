import json
import time
from argparse import Namespace
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from bench.traffic import month, unanswered
from bot.cli.report import run, voted_cases
from bot.core.insights.gaps import Gap
from bot.core.state.turns import Record
from bot.report.floor import Scores
from bot.report.page import report_page
from bot.report.trends import DAY, Period
from rag import DocentError
from rag.evaluate import Case, read_cases
from tests.fakes.app import indexed
from tests.fakes.process import docent, write_project

NOW = 1_800_000_000  # 15 January 2027, 08:00 UTC


def record(**changes):
    return replace(Record(NOW, "How?", "answered", 100, 0, 0, 0, "[]", None, None, None, None, 0, 0), **changes)


def page(records, gaps=(), days=30):
    return BeautifulSoup(report_page(records, gaps, Period.ending(NOW, days), None), "lxml")


def card(soup, title):
    return soup.find("h2", string=title).parent


def rows(section):
    return [[cell.text for cell in row("td")] for row in section.select("tbody tr")]


def tips(section):
    return [tip.text for tip in section("title")]


def test_users_text_stays_text_and_names_nobody():
    markup = '</td><script>alert(1)</script><img src="x"> &amp;'
    gap = Gap(markup, 2, 3, ("ask <@123>, @some_handle or someone@example.org",))
    soup = page([record(sources=json.dumps([markup]), down=1)], [gap])
    assert not soup.select("script, img, link, [src], [href]") and "url(" not in soup.style.text
    assert rows(card(soup, "Top gaps")) == [[f"{markup}ask @…, @… or @…", "2", "3"]]
    assert rows(card(soup, "Most down-voted pages")) == [[markup, "1", "0", "1"]]


def test_an_empty_period_still_shows_open_gaps():
    soup = page([], [Gap("Why?", 1, 1, ())])
    assert card(soup, "No questions in this period") and not soup.svg
    assert rows(card(soup, "Top gaps")) == [["Why?", "1", "1"]]


def test_trends_count_each_day_and_leave_quiet_days_blank():
    records = [record(created=NOW - 2 * DAY, outcome="unknown", down=1), record(up=3, down=1, cost=0.5), record(ms=300)]
    soup = page(records)
    assert tips(card(soup, "Questions a day")) == ["13 Jan, unanswered: 1", "15 Jan, answered: 2"]
    assert [tip.split(": ")[1] for tip in tips(card(soup, "Helpful rate"))] == ["0%", "75%"]
    assert "15 Jan, median: 200 ms" in tips(card(soup, "Time to answer"))
    assert tips(card(soup, "Spend a day")) == ["15 Jan, model calls: $0.50"]
    assert not soup.polyline
    assert len(card(page(records, days=365), "Questions per 7 days")("rect")) == 2


def test_pages_are_ranked_by_citations_and_by_down_votes():
    soup = page([record(sources='["a.md"]', up=1), record(sources='["a.md"]'), record(sources='["b.md"]', down=2)])
    assert rows(card(soup, "Most cited pages")) == [["a.md", "2", "1", "0"], ["b.md", "1", "0", "2"]]
    assert rows(card(soup, "Most down-voted pages")) == [["b.md", "1", "0", "2"]]


def test_the_floor_parts_the_votes_and_says_what_it_withholds():
    down = [record(relevance=-2.05, down=1)] * 11 + [record(relevance=6, down=1)]
    up = [record(relevance=4, up=1)] * 19 + [record(relevance=-3, up=1)]
    others = [record(relevance=-5), record(relevance=-9, outcome="unknown", down=1), record(down=1)]
    section = card(page(down + up + others), "Score floor")
    assert section.pre.text == "[answer]\nmin_relevance = -2.0"
    assert [row[1] for row in rows(section)] == ["11 of 12", "1 of 20", "1 of 1"]
    few = card(page(down[:9] + up), "Score floor")
    assert "Too few votes" in few.text and not few.pre


def test_no_floor_comes_from_votes_that_ignore_the_score():
    assert Scores(down=list(range(0, 40, 2)), up=list(range(1, 40, 2)), undecided=[]).best_floor() is None
    assert Scores(down=[5] * 50, up=[1] * 10, undecided=[]).best_floor() is None


def test_a_split_trial_names_a_winner_only_on_clear_votes():
    def trial(rules, planner):
        votes = {"rules": rules, "planner": planner}
        records = [
            record(trial_arm=arm, **{way: 1})
            for arm, (up, down) in votes.items()
            for way in ["up"] * up + ["down"] * down
        ]
        return card(page(records), "Rewriter trial")

    assert ["Voted helpful", "50%", "90%"] in rows(trial((20, 20), (36, 4)))
    assert "The planner does better" in trial((20, 20), (36, 4)).text
    assert "The rules do better" in trial((36, 4), (20, 20)).text
    assert "No clear difference" in trial((20, 20), (23, 17)).text
    assert "Too few votes" in trial((30, 0), (0, 0)).text


def test_a_shadow_trial_groups_plans_by_their_gain():
    shadow = record(trial_arm="shadow", plan_confidence=0.9)
    records = [replace(shadow, plan_gain=3, down=1), replace(shadow, plan_gain=0, up=1), shadow]
    section = card(page([*records, record(trial_arm="shadow")]), "Rewriter trial")
    assert [row[1:] for row in rows(section)] == [["1", "0%"], ["1", "100%"], ["0", "–"], ["1", "–"]]


def test_a_question_is_exported_once_with_its_latest_verdict():
    records = [record(down=1), record(query="how? ", up=1, sources='["a.md"]'), record(query="Tied?", up=1, down=1)]
    assert voted_cases(records) == [Case(question="how? ", relevant=("a.md",), label="up-voted")]


def test_generated_traffic_is_seeded_and_fills_the_month():
    traffic = list(month(1, NOW))
    assert traffic == list(month(1, NOW)) != list(month(2, NOW))
    assert len({turn.created // DAY for turn, _ in traffic}) == 30


async def report(folder, file=None, questions=None, days=None):
    return await run(Namespace(config=folder / "config.toml", file=file, questions=questions, days=days))


async def test_a_new_project_has_an_empty_report_and_nothing_to_export(tmp_path):
    await report(write_project(tmp_path), tmp_path / "new.html")
    assert "No questions in this period" in (tmp_path / "new.html").read_text("utf-8")
    with pytest.raises(DocentError, match="no questions to export"):
        await report(tmp_path, questions=tmp_path / "voted.jsonl")
    assert not (tmp_path / "voted.jsonl").exists()


async def test_the_command_writes_the_page_and_the_questions(tmp_path):
    async with indexed(tmp_path) as bot:
        missed = unanswered(1, "Do you sell gift vouchers?", 987654, time.time())
        old = unanswered(2, "What is the maximum supply?", 987654, time.time() - 40 * DAY)
        for turn, helpful in ((missed, 0), (old, 1)):
            await bot.turns.add(replace(turn, outcome="answered", sources='["supply.md"]'))
            await bot.db.run("INSERT INTO votes VALUES (?, ?, ?)", turn.id, turn.person, helpful)
        await bot.gaps.note(missed)

    assert (await docent(tmp_path, "report")).code == 0
    html = (tmp_path / "report.html").read_text("utf-8")
    soup = BeautifulSoup(html, "lxml")
    assert rows(card(soup, "Top gaps")) == [[missed.query, "1", "1"]] and "987654" not in html
    assert rows(card(soup, "Most cited pages")) == [["supply.md", "1", "0", "1"]]

    await report(tmp_path, questions=tmp_path / "voted.jsonl")
    assert read_cases(tmp_path / "voted.jsonl") == [
        Case(question=old.query, relevant=("supply.md",), label="up-voted"),
        Case(question=missed.query, label="down-voted"),
    ]
    for argument in ("questions", "file"):
        with pytest.raises(DocentError, match="already exists"):
            await report(tmp_path, days=1, **{argument: tmp_path / "voted.jsonl"})
    assert len(read_cases(tmp_path / "voted.jsonl")) == 2


async def test_nothing_of_a_restricted_place_is_quoted_or_named(tmp_path):
    asked = (
        ("Do you sell gift vouchers?", "default", "supply.md"),
        ("Do you sell gift vouchers to Globex?", "default staff", "globex.md"),
        ("When is the merger with Globex?", "board", "globex.md"),
    )
    async with indexed(tmp_path) as bot:
        for number, (question, collections, path) in enumerate(asked):
            turn = unanswered(number, question, number, time.time())
            await bot.turns.add(turn := replace(turn, collections=collections, sources=json.dumps([path])))
            await bot.db.run("INSERT INTO votes VALUES (?, ?, ?)", turn.id, turn.person, 1)
            await bot.gaps.note(turn)
    for argument, name in (("file", "report.html"), ("questions", "voted.jsonl")):
        await report(tmp_path, **{argument: tmp_path / name})
        text = (tmp_path / name).read_text("utf-8")
        assert "gift vouchers?" in text and "supply.md" in text and "globex" not in text.lower()
    assert "<dt>Questions</dt><dd>3<" in (tmp_path / "report.html").read_text("utf-8")
