"""Tries the prompts on a model that cannot be called: records the real requests, and replays the replies to them.

Each run writes the requests that have no reply yet to FOLDER/requests.jsonl. Have a model that has not seen the labels
answer them, as {"id": ..., "reply": ...} lines in FOLDER/replies*.jsonl, and run again until none is left.
"""

import asyncio
import json
import shutil
import statistics
from collections.abc import Sequence
from pathlib import Path

from bench.workspace import Suite, parser, suites
from bot.cli.config import load_settings
from bot.cli.eval import print_comparison, run_cases
from bot.core.app import open_app
from bot.core.settings import Settings
from rag import Answer, no_progress
from rag.evaluate import Case, Run
from rag.text import content_hash
from tests.fakes.model_server import ModelServer, generic_questions

_GROUPS = {"members": ["members"], "techqa": ["techqa-aside", "techqa"], "questions": ["members", "manuals"]}
_FORUM_POSTS = {"answerable": 100, "unanswerable": 50}
_WITH_QUESTIONS = ("members docs-mkdocs", "manuals mdbook", "manuals jekyll")  # the smallest manuals
_WINDOW = "context_tokens = 128000\n"
_JUDGING = """A support bot replied to a forum post. Compare its reply with the reference answer.
Say RIGHT if the reply gives the asker the reference's solution or key facts, and contradicts none of them.
Otherwise say WRONG. Say nothing more.
<post>\n{question}\n</post>\n<reference>\n{reference}\n</reference>\n<reply>\n{reply}\n</reply>"""


class Recorder:
    def __init__(self, folder: Path) -> None:
        lines = (line for file in folder.glob("replies*.jsonl") for line in file.read_text("utf-8").splitlines())
        self._replies = {row["id"]: str(row["reply"]) for row in map(json.loads, lines)}
        self.waiting: dict[str, str] = {}
        self.lacks_plan = False

    def reply(self, prompt: str, placeholder: str = "UNKNOWN") -> str:
        # What follows a missing plan will be asked differently once that is there.
        if (key := content_hash(prompt)[:8]) not in self._replies and not self.lacks_plan:
            self.waiting[key] = prompt
        return self._replies.get(key, placeholder)

    def plan(self, prompt: str) -> str:
        self.lacks_plan = (reply := self.reply(prompt, "{}")) == "{}"
        return reply

    def questions(self, prompt: str) -> str:
        return self.reply(prompt, generic_questions(prompt))


def _configured(suite: Suite, folder: Path, config: str) -> Settings:
    """The suite's documents, in a project of its own."""
    (project := folder / suite.name).mkdir(parents=True, exist_ok=True)
    source = json.dumps(str(suite.settings.sources[0].path))
    (project / "config.toml").write_text(f"sources = [{{ path = {source} }}]\n{config}", encoding="utf-8")
    return load_settings(project / "config.toml")


async def _ask(settings: Settings, cases: Sequence[Case], recorder: Recorder) -> list[Answer]:
    answers = []
    async with open_app(settings) as docent:
        await docent.indexing.run(no_progress)
        for case in cases:
            asked = case.as_question(settings.history.turns, frozenset(settings.collections))
            answers.append(await docent.knowledge.ask(asked))
            recorder.lacks_plan = False
    return answers


async def answers(found: Sequence[Suite], folder: Path, server: ModelServer, recorder: Recorder) -> None:
    config = f"{server.config}{_WINDOW}[index]\nquestions = 0\n[planning]\nseconds = 60\n"
    cases: list[Case] = []
    replies: list[Answer] = []
    for suite in found:
        chosen = suite.cases
        if suite.group.startswith("techqa"):  # Those that were kept aside come first.
            lacking = {
                label: count - [case.label for case in cases].count(label) for label, count in _FORUM_POSTS.items()
            }
            chosen = [
                case for label, count in lacking.items() for case in [c for c in chosen if c.label == label][:count]
            ]
        cases += chosen
        replies += await _ask(_configured(suite, folder, config), chosen, recorder)
    if recorder.waiting:
        return
    print_comparison({"replayed": (run := Run(cases, replies))})
    rows = [[case.question, case.label, each.outcome, each.text] for case, each in zip(cases, replies, strict=True)]
    (folder / "shown.json").write_text(json.dumps(rows, indent=1), encoding="utf-8")
    verdicts = [
        recorder.reply(_JUDGING.format(question=case.question, reference=case.answer, reply=each.text))
        for case, each in zip(run.cases, run.answers, strict=True)
        if case.answer and case.relevant
    ]
    if verdicts and not recorder.waiting:
        print(f"judged right: {statistics.mean(each.startswith('RIGHT') for each in verdicts):.0%} of {len(verdicts)}")


async def questions(found: Sequence[Suite], folder: Path, server: ModelServer, recorder: Recorder) -> None:
    """What synthetic questions add when no model answers."""
    config = f"[llm]\n{_WINDOW}" + server.config.replace("[llm]", "[llm.indexing]")
    found = [suite for suite in found if suite.name in _WITH_QUESTIONS]
    for suite in found:  # Placeholders of the last run would be kept, as paid for.
        shutil.rmtree(folder / suite.name, ignore_errors=True)
    cases = [case for suite in found for case in suite.cases]
    replies = [
        each for suite in found for each in await _ask(_configured(suite, folder, config), suite.cases, recorder)
    ]
    if not recorder.waiting:
        plain = [each for suite in found for each in (await run_cases(suite.settings, suite.cases)).answers]
        print_comparison({"without": Run(cases, plain), "with synthetic questions": Run(cases, replies)})


async def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("folder", type=Path)
    arguments.add_argument("what", choices=_GROUPS)
    options = arguments.parse_args()
    recorder, is_indexing = Recorder(options.folder), options.what == "questions"
    found = [suite for group in _GROUPS[options.what] for suite in suites(options.data, options.work, [group])]
    async with ModelServer() as server:
        server.answer, server.plan, server.questions = recorder.reply, recorder.plan, recorder.questions
        await (questions if is_indexing else answers)(found, options.folder, server, recorder)
    # Sorted by hash, so that the order gives no label away.
    rows = [json.dumps({"id": key, "prompt": prompt}) + "\n" for key, prompt in sorted(recorder.waiting.items())]
    (options.folder / "requests.jsonl").write_text("".join(rows), encoding="utf-8")
    print(f"{len(rows)} requests await replies.")


if __name__ == "__main__":
    asyncio.run(main())
