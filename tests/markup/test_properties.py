"""What must hold for any text, on seeded random mixtures of awkward pieces."""

import json
import random
import re
from contextlib import suppress

from pydantic import ValidationError

from bot.discord import markdown as discord
from bot.markup.splitting import split_markdown
from bot.telegram import render as telegram
from bot.telegram.formatted import split
from rag import Outcome
from rag.ingest.chunker import Chunker
from rag.ingest.pieces import PieceCutter
from rag.languages.language import load_language
from rag.models.chat import ModelError, json_object
from rag.text import redact, tables_as_lists
from rag.understand.planner import Plan
from tests.fakes.replies import EVIDENCE, reader
from tests.fakes.telegram_server import _checked, units

PROSE = [
    " ",
    " ",
    ". ",
    "\n",
    "\n\n",
    "\n- ",
    "\n1. ",
    "\n> ",
    "**",
    "*",
    "a`",
    "~~a~~ ",
    "😀",
    "中文。",
    "WORD",
    "WORD",
    "WORD",
]
BLOCKS = ["\n\n```py\n", "\n```\n\n", "\n\n| a | b |\n|---|---|\n", "| WORD | WORD |\n", "WORD " * 30]
ODD = [
    *"[]()<>\\|_#&\t\r\0\u200b",
    "\n# ",
    "\n## ",
    "](",
    "<!--",
    "-->",
    "<b>",
    "&#46;",
    "~~~",
    "`",
    "[x]: y",
    "x" * 300,
]
REPLY = ["[1]", " [2, 3]", "[9]", "[0]", "<think>", "</think>", "[general] ", " https://example.org/guide "]
FOREIGN = [" https://evil.test/x ", " [here](https://evil.test/y) ", " evil.com "]


def mixtures(pieces, count=300, most=40):
    """Each WORD becomes a word that is found only once."""
    chance = random.Random(8)
    for _ in range(count):
        first, *rest = "".join(chance.choices(pieces, k=chance.randint(0, most))).split("WORD")
        yield first + "".join(f" w{number}w {after}" for number, after in enumerate(rest))


def words(text):
    return re.findall(r"w\d+w", text)


def unfenced(text):
    """Without what a cut may add or drop."""
    return re.sub(r"```(?:py)?|\s", "", text)


def count_tokens(texts):
    return [len(re.findall(r"\w{1,6}|\S", text)) + 2 for text in texts]


CHUNKER = Chunker(count_tokens, window=60, chunk_tokens=50)
CUTTER = PieceCutter(count_tokens, 60, 30, load_language("en"), str.split)


def embedded(chunk):
    [pieces] = CUTTER.pieces([(chunk.title, chunk.plain.rpartition("\n")[0], chunk.text)])
    return [piece.embedded for piece in pieces]


def test_every_word_is_in_a_chunk_and_in_one_of_its_pieces():
    for text in mixtures(PROSE + BLOCKS):
        chunks = CHUNKER.chunks(text, "page")
        assert {word for chunk in chunks for word in words(f"{chunk.title} {chunk.text}")} == set(words(text)), text
        assert all(set(words(" ".join(embedded(chunk)))) == set(words(chunk.plain)) for chunk in chunks), text


def test_every_piece_fits_the_embedders_window():
    for text in mixtures(PROSE + BLOCKS + ODD):
        for chunk in CHUNKER.chunks(text, "page"):
            assert chunk.text.strip() and embedded(chunk), text
            assert max(count_tokens(embedded(chunk))) <= CHUNKER.window, text


def test_discord_parts_fit_and_keep_every_word_in_order():
    for text in mixtures(PROSE + BLOCKS):
        parts = split_markdown(rendered := discord.render(tables_as_lists(text)), 400)
        assert all(part.strip() and units(part) <= 400 for part in parts), text
        assert unfenced("\n".join(parts)) == unfenced(rendered), text


def test_both_renderers_keep_every_word_in_order():
    for text in mixtures(PROSE):
        assert words(discord.render(text)) == words(telegram.render(text).text) == words(text), text


def test_telegram_accepts_every_part():
    for text in mixtures(PROSE + BLOCKS + ODD + FOREIGN, count=200, most=120):
        for part in split(telegram.render(text)):
            entities = [
                {"type": each.type, "offset": each.offset, "length": each.length, "url": each.url or ""}
                for each in part.utf16_entities()
            ]
            assert _checked(part.text, entities)["entities"] == entities, text


def test_an_answer_cites_only_evidence_and_shows_no_foreign_link():
    outcomes, replies = set(), reader()
    for body in mixtures(PROSE + ODD + REPLY * 2 + FOREIGN, count=200):
        for verdict in ("ANSWERED\n", "**PARTIAL** ", "CLARIFY\n", "UNKNOWN\n"):
            if answer := replies.read(verdict + body):
                outcomes.add(answer.outcome)
                assert answer.text.strip() and not re.search(r"evil\.(test/|com)", answer.text), body
                assert all(passage in EVIDENCE for passage in answer.cited), body
                if answer.outcome is Outcome.UNKNOWN:  # It may point to the nearest page.
                    assert len(answer.cited) <= 1, body
                else:
                    assert bool(answer.cited) == (answer.outcome in (Outcome.ANSWERED, Outcome.PARTIAL)), body
        assert replies.read(f"Well, {body}") is None
    assert len(outcomes) == 4


def test_no_draft_shows_the_verdict_thinking_or_part_of_a_foreign_link():
    shown, replies = 0, reader()
    for body in mixtures([*PROSE, *FOREIGN, "[1]", "<think>private</think>"], count=30, most=15):
        reply = f"ANSWERED\nYes [1]. {body}"
        for end in range(len(reply) + 1):
            if draft := replies.draft(reply[:end]):
                shown += 1
                assert not re.search(r"ANSWERED|private|<thi|evil\.|https?:", draft), reply[:end]
    assert shown > 500


def any_json(chance, depth=2):
    kind = chance.randrange(4 if depth else 2)
    if kind == 2:
        return [any_json(chance, depth - 1) for _ in range(chance.randrange(3))]
    if kind == 3:
        return {chance.choice(["question", "paraphrases", "version", "}"]): any_json(chance, depth - 1)}
    return chance.choice([None, True, 0, 0.5, -1, 1e300, "", " ", "why?", '"{', "😀", "long " * 200])


def test_json_is_found_whatever_surrounds_it_and_refused_when_cut_short():
    chance = random.Random(8)
    for around in mixtures([*PROSE, "```json\n", "}", "<think>{</think>"], most=8):
        written = json.dumps(value := {"key": any_json(chance)})
        assert json_object(around + written + around) == value
        found = None
        with suppress(ModelError):
            found = json_object(around + written[: chance.randrange(len(written))])
        assert found is None, written


def test_a_plan_is_usable_or_refused():
    chance, plans = random.Random(8), []
    for _ in range(1000):
        changes = {key: any_json(chance, 3) for key in chance.sample(list(Plan.model_fields), 2)}
        with suppress(ValidationError):
            plans.append(Plan.model_validate({"query": "why?", "confidence": 1} | changes))
    assert len(plans) > 20
    for plan in plans:
        assert 0 <= plan.confidence <= 1
        for line in (plan.query, *(text for part in plan.parts for text in (part.question, *part.paraphrases))):
            assert re.search(r"\w", line) and len(line) <= 400


def test_a_secret_is_removed_wherever_it_stands():
    secret = "ghp_" + "A1b2" * 9
    for text in mixtures(PROSE + ODD):
        redacted = redact(f"{text} {secret} {text}")
        assert secret not in redacted and words(redacted) == words(text) * 2, text
