"""Ranking quality and outcomes on each suite, with no chat model and default settings."""

import asyncio
import random
import statistics
from collections import Counter

from bench.suites import read_rows
from bench.workspace import MTRAG, parser, project
from bot.cli.eval import run_cases
from rag.evaluate import Case, read_cases


def _shares(counts: Counter[str]) -> str:
    return f"n={counts.total()}: " + ", ".join(
        f"{name} {count / counts.total():.1%}" for name, count in counts.most_common()
    )


async def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--suites", nargs="+", default=[*MTRAG, "watsonx"])
    arguments.add_argument("--off-topic", type=int, default=400, help="how many such messages to ask of watsonx")
    options = arguments.parse_args()
    ndcg, outcomes = {}, dict[str, Counter[str]]()
    for name in options.suites:
        settings = project(options.data / name, options.work / name)
        run = await run_cases(settings, read_cases(options.data / name / "questions.jsonl.gz"))
        means = {measure: each.mean for measure, each in run.estimates().items() if "@" in measure or measure == "MRR"}
        print(name, *(f"{measure} {mean:.3f}" for measure, mean in means.items()), f"median {run.median_ms:.0f} ms")
        ndcg[name] = means["nDCG@10"]
        for label, counts in run.outcomes.items():
            outcomes.setdefault(f"{name.partition('-')[0]} {label}", Counter()).update(counts)
        if name == "watsonx" and options.off_topic:
            others = [row for row in read_rows(options.data / "smalltalk", "messages") if row["label"] == "other"]
            cases = [Case(question=row["text"]) for row in random.Random(0).sample(others, options.off_topic)]
            outcomes["watsonx off-topic"] = (await run_cases(settings, cases)).outcomes["unlabelled"]
    if set(MTRAG) <= ndcg.keys():
        print(f"mtrag mean nDCG@10 {statistics.mean(ndcg[name] for name in MTRAG):.3f}")
    for label, counts in outcomes.items():
        print(label, _shares(counts))


if __name__ == "__main__":
    asyncio.run(main())
