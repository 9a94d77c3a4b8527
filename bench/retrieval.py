"""What members see, and the ranking, on each group of suites, with no chat model and default settings."""

import asyncio
import json
import statistics
from collections import Counter

from bench.workspace import ASIDE, FITTED, parser, suites
from bot.cli.eval import run_cases
from rag.evaluate import Run

_SHOWN = ("solved", "sure and right", "coverage", "declined", "nDCG@10")


async def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--groups", nargs="+", default=[*FITTED, *ASIDE], choices=[*FITTED, *ASIDE])
    options = arguments.parse_args()
    for group in options.groups:
        runs = [await run_cases(suite.settings, suite.cases) for suite in suites(options.data, options.work, [group])]
        run = Run([case for each in runs for case in each.cases], [answer for each in runs for answer in each.answers])
        shown = ((name, value) for name, value in run.estimates().items() if name in _SHOWN)
        print(group, *(f"{name} {each.mean:.3f} ({each.low:.3f}, {each.high:.3f});" for name, each in shown))
        ndcg = [statistics.mean(each.measures["nDCG@10"]) for each in runs]
        print(f"  nDCG@10 by suite {[round(each, 3) for each in ndcg]}, mean {statistics.mean(ndcg):.3f}")
        print(
            f"  median {run.median_ms:.0f} ms; misses {dict(Counter(stage for stage, _, _ in run.misses))}", flush=True
        )
        replies = [[case.question, each.outcome, each.text] for case, each in zip(run.cases, run.answers, strict=True)]
        (options.work / f"{group}.replies.json").write_text(json.dumps(replies, indent=1), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
