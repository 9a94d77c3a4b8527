"""Random tables and questions, against SQL written directly."""

import csv
import io
import random
import re
import sqlite3

import pytest

from rag import Question, Trace
from rag.routes.lookup.stage import TableLookups
from tests.fakes.library import indexed

COLOURS = ["Crimson", "Violet", "Amber", "Olive", "Café"]
KINDS = ["arm-chair", "wardrobe", "bench", "side-table"]
HEADER = ["name", "kind", "colour1", "colour2", "weight", "width", "foldable"]
COMPARISONS = {
    "over {}": "> {}",
    "under {}": "< {}",
    "at least {}": ">= {}",
    "no more than {}": "<= {}",
    "{} or more": ">= {}",
    "<= {}": "<= {}",
    "of {}": "= {}",
    "between {} and 30": "BETWEEN {} AND 30",
    "from {} to 25": "BETWEEN {} AND 25",
}


def make_rows(rng):
    return [
        (
            f"Model {number}",
            rng.choice(KINDS),
            rng.choice([*COLOURS, None]),
            rng.choice([*COLOURS, *[None] * 6]),
            rng.choice([*range(1, 40), None]),
            rng.randint(1, 80) / 2,
            rng.choice(["yes", "no"]),
        )
        for number in range(rng.randint(60, 200))
    ]


def spelled(rng, value):
    slip = value[:2] + value[3] + value[2] + value[4:] if value.isalpha() else value
    return rng.choice([value, value.lower(), value.upper(), value.replace("-", " ").replace("é", "e"), slip])


def make_question(rng):
    """Its words, whether it counts, and the SQL condition."""
    subject, tails, tests = "products", [], ["1"]
    if rng.random() < 0.7:
        kinds = rng.sample(KINDS, rng.choice([1, 1, 2]))
        subject = " or ".join(spelled(rng, kind + ("es" if kind == "bench" else "s")) for kind in kinds)
        tests.append(f"kind IN ({str(kinds)[1:-1]})")
    if rng.random() < 0.7:
        colours = rng.sample(COLOURS, rng.choice([1, 1, 2]))
        said, listed = " or ".join(spelled(rng, colour) for colour in colours), str(colours)[1:-1]
        test = f"(ifnull(colour1, '') IN ({listed}) OR ifnull(colour2, '') IN ({listed}))"
        if rng.random() < 0.3:
            tails.append(f"that are not {said}")
            tests.append(f"NOT {test}")
        else:
            subject = f"{said} {subject}"
            tests.append(test)
    for column in rng.sample(["weight", "width"], rng.randint(0, 2)):
        (words, sql), amount = rng.choice(list(COMPARISONS.items())), rng.randint(2, 24)
        tails.append(f"with {column} {words.format(amount)}")
        tests.append(f"{column} {sql.format(amount)}")
    if rng.random() < 0.3:
        wanted = rng.choice(["yes", "no"])
        tails.append("that are foldable" if wanted == "yes" else "that aren't foldable")
        tests.append(f"foldable = '{wanted}'")
    rng.shuffle(tails)
    text, where = f"{subject} {rng.choice([' and ', ', ', ' ']).join(tails)}", " AND ".join(tests)
    opening = rng.choice(["all", "list the", "how many", "highest", "lowest"])
    if extreme := {"highest": "max", "lowest": "min"}.get(opening):
        where += f" AND weight = (SELECT {extreme}(weight) FROM products WHERE {where})"
        return f"which of the {text} has the {opening} weight?", False, where
    return f"{opening} {text}", opening == "how many", where


@pytest.mark.parametrize("seed", range(2))
async def test_every_answer_is_exact_and_most_questions_get_one(tmp_path, seed):
    rng, file, db = random.Random(seed), io.StringIO(), sqlite3.connect(":memory:")
    rows = make_rows(rng)
    csv.writer(file, lineterminator="\n").writerows([HEADER, *rows])
    db.execute(f"CREATE TABLE products ({', '.join(HEADER)})")
    db.executemany("INSERT INTO products VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    answered = 0
    async with (
        indexed(tmp_path, "[tables]\nsearched_rows = 1", {"products.csv": file.getvalue()}) as knowledge,
        knowledge._resources.context(Question("").collections, Trace()) as ctx,
    ):
        lookups = TableLookups(ctx, await knowledge._resources.catalogue.vocabularies(ctx.snapshot))
        for _ in range(100):
            text, counts, where = make_question(rng)
            if not (answer := (await lookups.before_search(Question(text))).answer):
                continue
            answered += 1
            expected = [name for (name,) in db.execute(f"SELECT name FROM products WHERE {where}")]
            if counts:
                assert f": **{len(expected)}**" in answer.text, text
            else:
                listing = answer.attachments[0].text if answer.attachments else answer.text
                assert re.findall(r"Model \d+", listing) == expected, text
    db.close()
    assert answered >= 95
