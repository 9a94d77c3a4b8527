"""Which pages count as old."""

import pytest

from rag.ingest.deprecation import opens_as_deprecated
from tests.fakes.library import ask, indexed


@pytest.mark.parametrize(
    ("text", "is_deprecated"),
    [
        ("# Tokens\n\nThis page is deprecated.", True),
        ("# Tokens\n\nMakes a token.\n\n> **Warning:** This endpoint has been deprecated.", True),
        ("# Tokens\n\nThis version of the docs is no longer maintained.", True),
        ("# Relay API\n\nThe Relay API is deprecated. Use Hooks.", True),
        ("# Clock\n\nThis widget is deprecated.", True),
        ("# Tokens\n\n**Deprecated:** use keys.", True),
        ("# Tokens\n\n**Deprecated**: use keys.", True),
        ("# Tokens\n\nDeprecated. Keys replace them.", True),
        ("# Hooks\n\nThe Relay API is deprecated. Here is how to use Hooks.", False),
        ("# Leaving the Relay API\n\nThe Relay API is deprecated.", False),
        ("# Hooks\n\nThis guide explains why Relay is deprecated.", False),
        ("# Hooks\n\n**Deprecated:** the `--relay` flag.", False),
        ("# Hooks\n\nDeprecated\n\nThe Relay API is deprecated.", False),
        ("# Hooks\n\nYou may still see `--relay`.\n\nThis flag is deprecated.", False),
        ("# Tickets\n\nThe tickets are archived after a week.", False),
        ("# Errors\n\n```\nWarning: this function is deprecated\n```", False),
    ],
)
def test_only_a_notice_about_the_page_itself_counts(text, is_deprecated):
    assert opens_as_deprecated(text) == is_deprecated


async def test_numbered_folders_are_versions_only_where_they_repeat_their_pages(tmp_path):
    tasks = {"1.1": "Knead the dough.", "1.2": "Whisk four eggs.", "2.1": "Roast some peppers."}
    current = {f"course/{number}/task.md": f"# Task\n\n{text}" for number, text in tasks.items()}
    current |= {"club/1.1/task.md": "# Task\n\nOil your chain.", "club/1.2/task.md": "# Task\n\nPatch a flat tyre."}
    current |= {"law/3.4/noise.md": "Be quiet at night.", "law/3.7/pets.md": "Dogs need a lead."}
    limit = "# Limits\n\nEach upload to the shared gallery may be {} megabytes."
    current |= {"app/1.2/limits.md": limit.format(20), "cli/2.0/setup.md": "# Setup\n\nUse snap."}
    old = {"app/1.1/limits.md": limit.format(10), "cli/1.4/setup.md": "# Setup\n\nRun the installer."}
    async with indexed(tmp_path, docs=current | old) as knowledge:
        async with knowledge._resources.index.snapshot() as snapshot:
            passages = await snapshot.passages(snapshot.keywords.chunk_ids.tolist())
        answer = await ask(knowledge, "What is the task with dough, eggs and peppers?")
    assert {passage.path for passage in passages if passage.age} == set(old)
    assert {f"course/{number}/task.md" for number in tasks} <= set(answer.retrieved)
