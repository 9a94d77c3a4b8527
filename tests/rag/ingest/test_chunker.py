import pytest

from rag.ingest.chunker import Chunker, Position
from rag.ingest.pieces import PieceCutter
from rag.languages.language import load_language


def count_words(texts):
    return [len(text.split()) + 2 for text in texts]


def chunks(text, name="page"):
    return Chunker(count_words, window=60, chunk_tokens=50).chunks(text, name)


def test_chunks_follow_headings_and_carry_their_path():
    found = chunks("# Install\n\nIntro.\n\n## Windows\n\nRun it.\n\n### Notes\n\nA note.\n\n## Linux\n\nUse apt.")
    assert [(chunk.title, chunk.text) for chunk in found] == [
        ("Install", "Intro."),
        ("Install > Windows", "Run it."),
        ("Install > Windows > Notes", "A note."),
        ("Install > Linux", "Use apt."),
    ]
    assert found[1].plain == "Install > Windows\nRun it."


def test_a_comment_in_code_is_no_heading():
    [chunk] = chunks("# Setup\n\n```sh\n# install it\nmake\n```")
    assert chunk.title == "Setup"


def test_code_stays_whole_while_it_fits_a_chunk():
    code = "```python\n" + "x = 1\n" * 15 + "```"
    around = "Some words here. " * 8
    assert any(code in chunk.text for chunk in chunks(f"# Code\n\n{around}\n\n{code}\n\n{around}"))


def test_each_part_of_long_code_is_fenced():
    lines = [f"line_{number} = {number}" for number in range(100)]
    found = chunks("# Code\n\n```python\n" + "\n".join(lines) + "\n```")
    assert len(found) > 1
    assert all(chunk.text.startswith("```python\n") and chunk.text.endswith("\n```") for chunk in found)
    assert [line for chunk in found for line in chunk.text.split("\n")[1:-1]] == lines


def test_each_part_of_a_long_table_has_its_header():
    found = chunks("# Plans\n\n| Plan | Price |\n|---|---|\n" + "".join(f"| p{n} | {n} |\n" for n in range(80)))
    assert len(found) > 1
    assert all(chunk.text.startswith("| Plan | Price |\n|---|---|\n| p") for chunk in found)


@pytest.mark.parametrize("body", ["A short sentence. " * 200, "word " * 900, "- an item here\n" * 200])
def test_long_text_fits_the_window_and_loses_nothing(body):
    found = chunks(f"# Long\n\n{body}")
    cutter = PieceCutter(count_words, 60, 30, load_language("en"), str.split)
    pieces = cutter.pieces([(chunk.title, chunk.plain.rpartition("\n")[0], chunk.text) for chunk in found])
    assert max(count_words([piece.embedded for each in pieces for piece in each])) <= 60
    assert " ".join(chunk.text for chunk in found).split() == body.split()


def test_the_models_read_no_link_targets_or_comments_but_a_quote_keeps_its_links():
    [chunk] = chunks("See [the guide][g] for `List<T>`. <!-- private -->\n\n[g]: https://example.org/guide")
    assert chunk.plain == "page\nSee the guide for List<T>."
    assert chunk.text.strip() == "See [the guide](https://example.org/guide) for `List<T>`."


@pytest.mark.parametrize("rows", [6, 80])
@pytest.mark.parametrize("layout", ["Table: fees by plan\n\n{}", "{}\nTable: fees by plan"])
def test_a_table_stays_with_its_caption(rows, layout):
    table = "| Plan | Price |\n|---|---|\n" + "".join(f"| p{n} | {n} |\n" for n in range(rows))
    found = [chunk.text for chunk in chunks("Some words here. " * 12 + "\n\n" + layout.format(table))]
    with_rows = [text for text in found if "| p" in text]
    assert sum(text.count("| p") for text in with_rows) == rows
    assert all("Table: fees by plan\n\n| Plan | Price |" in text for text in with_rows)


def test_a_chunk_says_where_it_lies_under_the_declared_title():
    found = Chunker(count_words, 60, 50).chunks("Intro.\n\n# Use\n\n## Use {#again}\n\nText.", "page", "Guide")
    assert [(chunk.title, chunk.place) for chunk in found] == [
        ("Guide", Position()),
        ("Guide > Use", Position("Use", 1)),
    ]


@pytest.mark.parametrize(
    "entries",
    [
        "**Can goats swim?**\nBadly.\n\n**Do hens fly?**\n\nA little.",
        "**Can goats swim?** Badly.\n**Do hens fly?** A little.",
        "Q: Can goats swim?\nBadly.\nQ: Do hens fly?\nA little.",
        "**Q: Can goats swim?**\n\nBadly.\n\n**Q2.** Do hens fly?\n\nA little.",
    ],
)
def test_each_entry_of_a_page_of_questions_is_a_section(entries):
    found = chunks(f"# Farm\n\n## Animals\n\nAsk us.\n\n{entries}\n\n## Hours\n\nDawn to dusk.")
    assert [(chunk.title, chunk.text, chunk.place.heading) for chunk in found] == [
        ("Farm > Animals", "Ask us.", "Animals"),
        ("Farm > Animals > Can goats swim?", "Badly.", "Animals"),
        ("Farm > Animals > Do hens fly?", "A little.", "Animals"),
        ("Farm > Hours", "Dawn to dusk.", "Hours"),
    ]


@pytest.mark.parametrize(
    "text", ["**Stuck?**\nAsk us.\n\nWe open at dawn.", "**Is it plugged in?**\n\n**Is it on?**\n\n**Is it lit?**"]
)
def test_one_question_or_questions_with_no_answers_stay_text(text):
    assert [(chunk.title, chunk.text) for chunk in chunks(f"# Farm\n\n{text}")] == [("Farm", text)]
