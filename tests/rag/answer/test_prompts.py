"""What the chat model is shown, and what is made of a refusal."""

import json

from rag import KnowledgeBase, Outcome, Passage
from rag.answer.passage_parts import MOST_CHARACTERS, in_parts
from rag.settings import SourceSettings
from tests.fakes.library import ask, settings_in
from tests.fakes.process import DOCS, write_project


def test_each_part_of_a_table_has_its_header_and_no_padding():
    rows = [f"| bolt {number}{' ' * 30}| {number} mm{' ' * 30}|" for number in range(300)]
    code = "```\n| kept    | as it is    |\n```"
    text = "\n".join([code, "", f"| Part{' ' * 30}| Length |", f"|{'-' * 35}|:{'-' * 30}|", *rows, "", "After. " * 400])
    parts = [each.text for each in in_parts(Passage(1, 1, "", "a.md", "A", None, text, ""))]
    assert max(map(len, parts)) <= MOST_CHARACTERS and parts[0].startswith(code)
    assert [part.count("| Part | Length |\n|---|:---|\n") for part in parts] == [int("bolt" in part) for part in parts]
    lines = [line for part in parts for line in part.split("\n") if "bolt" in line]
    assert lines == [f"| bolt {number} | {number} mm |" for number in range(300)]


async def test_the_planner_knows_the_readable_topics_and_a_refusal_points_to_the_nearest_page(tmp_path, scripted):
    (staff := tmp_path / "staff").mkdir()
    (staff / "plans.md").write_text("# Secret merger\n\nIt is in May.")
    config = f'{scripted.config}[planning]\nmode = "always"\n[index]\nquestions = 0'
    settings = settings_in(write_project(tmp_path, config, DOCS | {"kiln.md": "# Firing the kiln\n\nLoad it cold."}))
    sources = (*settings.sources, SourceSettings(path=staff, collection="staff"))
    async with KnowledgeBase(settings.model_copy(update={"sources": sources})) as knowledge:
        await knowledge.index()
        question = "My webhook delivery keeps failing"
        scripted.plan = json.dumps({"query": question, "confidence": 1, "intent": "troubleshooting"})
        scripted.answer = "UNKNOWN [1] Try https://example.org/made-up"
        answer = await ask(knowledge, question)
        assert answer.outcome is Outcome.UNKNOWN and answer.text.endswith("[1]") and "made-up" not in answer.text
        assert ["webhook" in each.text.lower() for each in answer.cited] == [True]
        [plan], [prompt] = scripted.prompts("plan"), scripted.prompts("answer")
        assert "Firing the kiln" in plan and "merger" not in plan and "symptoms match" in prompt
        scripted.answer = "UNKNOWN [99]"
        answer = await ask(knowledge, "When are invoices sent?")
        assert answer.outcome is Outcome.UNKNOWN and not answer.sources and "[" not in answer.text


async def test_the_model_is_shown_the_fix_and_not_only_the_symptoms_that_match(tmp_path, scripted):
    symptom = "The kiln shuts off during the glaze firing, and the controller shows an error."
    docs = {f"note{n}.md": f"# Kiln note {n}\n\n## Symptom\n\n{symptom} It was seen in room {n}." for n in range(3)}
    docs["relay.md"] = (
        f"# The kiln shuts off during a glaze firing\n\n## Symptom\n\n{symptom}\n\n## Resolution\n\nFit a new relay."
    )
    config = f'{scripted.config}[planning]\nmode = "off"\n[index]\nquestions = 0\n[answer]\npassages = 4'
    async with KnowledgeBase(settings_in(write_project(tmp_path, config, docs))) as knowledge:
        await knowledge.index()
        await ask(knowledge, "kiln shuts off during glaze firing and the controller shows an error")
    assert "Fit a new relay." in scripted.prompts("answer")[0]
