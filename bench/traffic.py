"""Fills a project's empty state with a month of generated questions and votes about the shop in examples/."""

import argparse
import asyncio
import json
import math
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bot.cli.config import load_settings
from bot.core.app import App, open_app
from bot.core.state.turns import StoredTurn
from rag import DEFAULT_COLLECTION, no_progress

_DAY, _DAYS = 86400, 30
_COVERED = {
    "How much is the deposit?": "renting.md",
    "What do I need to book a bike?": "renting.md",
    "What does a late return cost?": "renting.md",
    "How far does a full battery go?": "repairs.md",
    "Where can I get a puncture mended?": "repairs.md",
    "Which bike is the lightest?": "bikes.csv",
    "When does the Harbour station close?": "stations.csv",
}
_MISSING = (
    ("Is theft covered by insurance?", "Does insurance cover theft?", "Am I insured against theft?"),
    ("Do you have child seats?", "Can I get a child seat?", "Are child seats available?"),
    ("Is there a student discount?", "Do students get a discount?"),
    ("Can I pay with PayPal?", "Do you accept PayPal?"),
    ("Do you run guided tours?", "Are there guided tours?"),
    ("Do you sell gift vouchers?", "Can I buy a gift voucher?"),
)


def unanswered(number: int, question: str, person: int, created: float) -> StoredTurn:
    return StoredTurn(
        id=f"generated-{number}",
        parent=None,
        community="discord:1",
        origin="discord:2",
        place="discord:2",
        person=f"discord:{person}",
        collections=DEFAULT_COLLECTION,
        question=question,
        query=question,
        answer="",
        outcome="unknown",
        created=created,
        ms=0,
        llm_calls=0,
        cost=0,
        cached=0,
        sources="[]",
        relevance=None,
        seen="",
        why="",
    )


def month(seed: int, now: float) -> Iterator[tuple[StoredTurn, bool | None]]:
    """Turns with the asker's vote. Traffic grows, dips at weekends, and is answered better as the days pass."""
    chance, number = random.Random(seed), 0
    for day in range(_DAYS):
        start = (now // _DAY + 1 - _DAYS + day) * _DAY
        weekend = time.gmtime(start).tm_wday > 4
        for _ in range(round((70 + 2 * day) * (0.6 if weekend else 1) * chance.uniform(0.85, 1.15))):
            number += 1
            created = chance.uniform(start, min(start + _DAY, now))
            turn = unanswered(number, "", chance.randrange(1000, 1600), created)
            yield _played(turn, chance, day / _DAYS)


def _played(turn: StoredTurn, chance: random.Random, progress: float) -> tuple[StoredTurn, bool | None]:
    weights = {"answered": 55 + 25 * progress, "faq": 12, "clarify": 5, "partial": 6, "unknown": 16 - 9 * progress}
    [outcome] = chance.choices(list(weights), list(weights.values()))
    question, path = chance.choice(list(_COVERED.items()))
    if outcome == "faq":
        return replace(turn, question=question, query=question, outcome=outcome, ms=chance.uniform(10, 40)), None
    arm = chance.choice(("rules", "planner"))
    gain = chance.gauss(1.2, 1.5) if arm == "planner" and chance.random() < 0.3 else None
    relevance = chance.gauss({"answered": 3 + 2 * progress, "unknown": -7}.get(outcome, -1), 2.5) + (gain or 0)
    if outcome in ("partial", "unknown") or relevance < 0:
        question = chance.choice(chance.choices(_MISSING, range(len(_MISSING), 0, -1))[0])
    cites, cached = outcome in ("answered", "partial"), outcome == "answered" and chance.random() < 0.15
    calls = 0 if cached else 1 + (gain is not None)
    turn = replace(
        turn,
        question=question,
        query=question,
        outcome=outcome,
        ms=20 + calls * chance.lognormvariate(6.8, 0.35),
        llm_calls=calls,
        cost=calls * chance.uniform(0.0004, 0.0009),
        cached=int(cached),
        sources=json.dumps([path] if cites else []),
        relevance=relevance,
        trial_arm=arm,
        plan_confidence=None if gain is None else 0.9,
        plan_gain=gain,
    )
    helpful = chance.random() < 1 / (1 + math.exp(-relevance))
    return turn, helpful if cites and chance.random() < 0.45 else None


async def generate(docent: App, seed: int) -> int:
    if await docent.records.since(0):
        raise SystemExit("This project has logged questions already. Use a fresh copy of examples/.")
    await docent.indexing.run(no_progress)
    traffic = list(month(seed, time.time()))
    async with docent.db.transaction():
        for turn, helpful in traffic:
            await docent.turns.add(turn)
            if helpful is not None:
                await docent.db.run("INSERT INTO votes VALUES (?, ?, ?)", turn.id, turn.person, int(helpful))
    for turn, helpful in traffic:
        if helpful is False or turn.outcome in ("partial", "unknown"):
            await docent.gaps.note(turn)
    return len(traffic)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help="the config.toml of a copy of examples/")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    async with open_app(load_settings(options.config)) as docent:
        print(f"Logged {await generate(docent, options.seed)} generated questions.")


if __name__ == "__main__":
    asyncio.run(main())
