"""`docent eval`."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bot.cli.config import export_secrets, load_settings
from bot.cli.terminal import progress_bar
from bot.core.app import open_app
from bot.core.settings import Settings
from rag import DocentError, Progress, no_progress
from rag.evaluate import Case, Estimate, Run, ablations, draft_cases, evaluate, read_cases, write_cases
from rag.text import shorten

_DIGITS = {"ms": 0, "calls": 2, "cost": 5}


async def run(arguments: argparse.Namespace) -> int:
    settings = load_settings(arguments.config)
    if arguments.draft:
        return await _draft(settings, arguments)
    cases = read_cases(arguments.questions)[: arguments.limit]
    variants = {"this config": settings}
    if arguments.against:
        export_secrets(arguments.against)
        variants[str(arguments.against)] = load_settings(arguments.against)
    if arguments.ablate:
        variants |= {f"no {stage}": changed for stage, changed in ablations(settings).items()}
    with progress_bar() as progress:
        runs = {name: await run_cases(variant, cases, progress) for name, variant in variants.items()}
    if arguments.json:
        _print_json(runs)
    else:
        print_comparison(runs)
        for stage, case, answer in sorted(runs["this config"].misses, key=lambda miss: miss[0]):
            print(f"{stage}: {shorten(case.question, 100)} ({answer.outcome})")
    return 0


async def run_cases(settings: Settings, cases: Sequence[Case], progress: Progress = no_progress) -> Run:
    async with open_app(settings) as app:
        await app.indexing.run(progress)
        return await evaluate(app.knowledge, cases, settings.history.turns, progress)


async def _draft(settings: Settings, arguments: argparse.Namespace) -> int:
    if arguments.questions.exists():
        raise DocentError(f"{arguments.questions} already exists. Name a new file for the draft.")
    async with open_app(settings) as app:
        cases = await draft_cases(app.knowledge, arguments.draft)
    write_cases(arguments.questions, cases)
    print(f"Wrote {len(cases)} model-written questions to {arguments.questions}. Read them before you trust them.")
    return 0


def print_comparison(runs: dict[str, Run]) -> None:
    """The first run with its intervals, and each other as its difference from the first."""
    (first_name, first), *others = runs.items()
    caption = "Means, with 95% intervals." + " Later columns are paired differences." * bool(others)
    table = Table("", caption=caption)
    for label in (first_name, *dict(others)):
        table.add_column(Text(label))
    gains = [other.gain_over(first) for _, other in others]
    for name, value in first.estimates().items():
        table.add_row(
            name, _cell(name, value), *(_cell(name, each[name], "+") if name in each else "" for each in gains)
        )
    table.add_row("median ms", *(f"{each.median_ms:.0f}" for each in runs.values()))
    console = Console(width=max(Console().width, 160))
    console.print(table)
    for label, each in runs.items():
        for expected, counts in each.outcomes.items():
            print(f"{label}, {expected}: " + ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))


def _cell(measure: str, value: Estimate, sign: str = "") -> str:
    form = f"{sign}.{_DIGITS.get(measure, 3)}f"
    return f"{value.mean:{form}}\n({value.low:{form}}, {value.high:{form}})"


def _print_json(runs: dict[str, Run]) -> None:
    first = next(iter(runs.values()))
    summaries = {
        name: {
            "measures": {measure: asdict(value) for measure, value in each.estimates().items()},
            "difference": {measure: asdict(value) for measure, value in each.gain_over(first).items()},
            "median_ms": each.median_ms,
            "outcomes": each.outcomes,
            "misses": [{"stage": stage, "question": case.question} for stage, case, _ in each.misses],
        }
        for name, each in runs.items()
    }
    print(json.dumps(summaries, indent=2))
