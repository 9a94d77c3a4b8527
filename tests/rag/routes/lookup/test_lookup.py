"""Answers from tables and the glossary, through the whole pipeline."""

import csv
import io
import json

from rag import Turn
from rag.text import tables_as_lists
from tests.fakes.library import ask, indexed

DOCS = {
    "plans.csv": """plan,price,seats,SSO,region,owner
Starter,$0,1,no,Europe,Marta
Team,$20,10,yes,Europe,Marte
Business,$50,50,yes,North America,Marta
Enterprise,$50,500,yes,Asia,Marte
""",
    "parts.csv": "part,colour,note\n" + "".join(f"Bolt {n},green,=1+{n}\n" for n in range(31)) + "*Nut* [1],red,ok\n",
    "sso.md": "# SSO\n\nTo set up SSO on the Team plan, upload your SAML certificate.",
    "invoices.md": "# Invoices\n\nInvoices are sent on the first day of each month.",
}
GLOSSARY = """
[aliases]
"North America" = ["stateside", "américa do norte"]
plans = ["plano"]
invoice = ["dinger"]
[[tags]]
name = "audience"
value = "Corporate"
keywords = ["enterprise", "business", "saml"]
"""
CONFIG = "\n[index]\nquestions = 0\n[tables]\nsearched_rows = 2\n"
PLANS = ["Starter", "Team", "Business", "Enterprise"]


def make(folder, config="", docs=DOCS):
    (folder / "glossary.toml").write_text(GLOSSARY, encoding="utf-8")
    return indexed(folder, config + CONFIG, docs)


def named(answer):
    return [plan for plan in PLANS if f"**{plan}**" in answer.text]


def turn(question, answer):
    return Turn(question, answer.text, answer.query, answer.outcome)


def planned(query, **lookup):
    return json.dumps({"query": query, "confidence": 0.9, "lookup": {"table": "plans", **lookup}})


async def test_wordings(tmp_path):
    async with make(tmp_path) as knowledge:
        for question, expected in {
            "how many plans include SSO?": PLANS[1:],
            "which plans don't have SSO?": ["Starter"],
            "plans under $30": PLANS[:2],
            "plans with 10+ seats in Europe": ["Team"],
            "plans with seats over 5 and under 100": ["Team", "Business"],
            "what is the cheapest plan with SSO?": ["Team"],
            "which plan has the highest price?": PLANS[2:],
            "all plans except Europe and Asia": ["Business"],
            "plans in Asia or under $10": ["Starter", "Enterprise"],
            "plans with over twenty five seats": PLANS[2:],
            "plans with at least five hundred seats": ["Enterprise"],
            "plans with under 1 000 seats": PLANS,
            "plans with over 10k seats": [],
            "all corporate plans": PLANS[2:],
            "list stateside plans": ["Business"],
            "todos os planos da America do Norte": ["Business"],
            "所有 Europe 的 plans": PLANS[:2],
        }.items():
            answer = await ask(knowledge, question)
            assert (answer.outcome, named(answer)) == ("answered", expected), question
            filters = knowledge.phrases_for(answer)("table_filters", filters="")
            assert filters in answer.text and answer.sources[0].path == "plans.csv"
        assert (await ask(knowledge, "How many seats does Team have?")).text.startswith("- **Team** · seats: 10\n")
        assert (await ask(knowledge, "Does Starter include SSO?")).text.startswith("- **Starter** · SSO: no\n")


async def test_what_cannot_be_applied_is_said_or_left_to_search(tmp_path):
    async with make(tmp_path) as knowledge:
        answer = await ask(knowledge, "list all refundable plans in Asia")
        assert (answer.outcome, named(answer)) == ("partial", ["Enterprise"]) and "“refundable”" in answer.text
        for question in ("plans in Asia or on Mars", "What is Europe?"):
            assert "Matching rows" not in (await ask(knowledge, question)).text, question
        assert (await ask(knowledge, "How do I set up SSO on the Team plan?")).sources[0].path == "sso.md"
        assert (await ask(knowledge, "dingers?")).sources[0].path == "invoices.md"


async def test_rule_words_that_are_also_values_and_linked_tables(tmp_path):
    docs = {
        "flights.csv": "code,origin,destination,country,status\nF1,Paris,Rome,IT,available\nF2,Rome,Paris,US,full\n"
        "F3,Rome,Oslo,US,available\n",
        "flights_crew.csv": "code,pilot\nF1,Ana\nF2,Bo\nF3,Ana\n",
    }
    link = '[[tables.links]]\ntable = "flights"\nto = "flights_crew"\non = "code"'
    async with indexed(tmp_path, f"{CONFIG}{link}", docs) as knowledge:
        for question, total in [("all available flights", 2), ("all US flights", 2), ("flights of Bo", 1)]:
            assert (await ask(knowledge, question)).text.startswith(f"Matching rows in flights: **{total}**"), question
        assert (await ask(knowledge, "all Rome flights")).options == ("origin = Rome", "destination = Rome")
        route = await ask(knowledge, "all flights from Paris to Rome")
        assert "**F1**" in route.text and "origin = Paris; destination = Rome" in route.text


async def test_follow_ups_and_one_question_back(tmp_path):
    async with make(tmp_path) as knowledge:
        history = []
        for question, expected in [
            ("all plans in Asia", ["Enterprise"]),
            ("and Europe?", PLANS[:2]),
            ("how many of them have SSO?", ["Team"]),
        ]:
            answer = await ask(knowledge, question, *history)
            assert named(answer) == expected, question
            history.append(turn(question, answer))
        asked = await ask(knowledge, "all plans of Marti")
        assert asked.options == ("owner = Marta", "owner = Marte")
        for reply in ("2", "Marte", "owner = Marte"):
            assert named(await ask(knowledge, reply, turn("all plans of Marti", asked))) == ["Team", "Enterprise"]
        assert (await ask(knowledge, "whichever", turn("all plans of Marti", asked))).outcome != "clarify"


async def test_a_long_list_is_attached_and_cells_stay_text(tmp_path):
    async with make(tmp_path) as knowledge:
        answer = await ask(knowledge, "list all green parts")
        assert "**31**" in answer.text and answer.text.count("\n- ") == 25 and "has all 31" in answer.text
        [file] = answer.attachments
        rows = list(csv.reader(io.StringIO(file.text)))
        assert (file.name, len(rows), rows[0][0], rows[31][2]) == ("parts.csv", 32, "\ufeffpart", "'=1+30")
        assert "**31**" in (await ask(knowledge, "how many green parts are there?")).text
        assert r"**\*Nut\* \[1\]**" in (await ask(knowledge, "all red parts")).text


async def test_the_planner_fills_in_a_lookup(tmp_path, scripted):
    others = {f"stock{n}.csv": f"article,shelf\nwidget{n},top\n" for n in range(20)}
    roomy = [{"columns": ["seats"], "op": ">", "values": [20]}]
    async with make(tmp_path, scripted.config + "\n[cache]\nenabled = false", DOCS | others) as knowledge:
        assert (await ask(knowledge, "how many plans include SSO?")).trace.llm_calls == 0
        question = "which plans fit a crowd of twenty people?"
        scripted.plan = planned(question, where=roomy)
        answer = await ask(knowledge, question)
        assert (named(answer), answer.trace.llm_calls) == (PLANS[2:], 1)
        assert scripted.prompts("plan")[-1].count("<table ") == 1

        for wrong in ({"columns": ["1; DROP TABLE"], "values": ["x"]}, {"columns": ["region"], "values": ["Mars"]}):
            scripted.plan = planned(question, where=[wrong])
            assert "Matching rows" not in (await ask(knowledge, question)).text

        question = "which plans fit twenty people, and how do I set up SSO with a certificate?"
        scripted.plan, scripted.answer = planned(question, where=roomy, needs_docs=True), "ANSWERED\nUpload it. [2]"
        answer = await ask(knowledge, question)
        assert (
            answer.text.startswith("Upload it. [1]\n\nMatching rows in plans: **2**")
            and "From plans [2]" in answer.text
        )
        assert (named(answer), answer.trace.llm_calls, answer.sources[1].path) == (PLANS[2:], 2, "plans.csv")
        prompt = scripted.prompts("answer")[-1]
        assert '<facts n="1"' in prompt and 'tags="audience: Corporate"' in prompt


def test_tables_become_lists_except_in_code():
    table = "| Plan | Price | Seats | Note |\n|---|--:|---|---|\n| Team | $20 | | `a\\|b` |"
    listed = "- Plan: **Team**\n  - Price: $20\n  - Note: `a|b`"
    assert tables_as_lists(f"Prices:\n{table}\n\nDone.") == f"Prices:\n{listed}\n\nDone."
    assert tables_as_lists("> " + table.replace("\n", "\n> ")) == "> " + listed.replace("\n", "\n> ")
    for text in (f"```\n{table}\n```", "ls | wc"):
        assert tables_as_lists(text) == text
