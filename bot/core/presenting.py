"""Writes answers and reports as Markdown, for every platform and the terminal."""

from urllib.parse import quote

from rag.ingest.report import Report
from rag.languages.phrases import Phrases
from rag.markdown import escape
from rag.text import shorten
from rag.types import Answer, Source

_LISTED_FAILURES = 10


def answer_text(answer: Answer, phrases: Phrases) -> str:
    if not answer.sources:
        return answer.text
    lines = [f"[{number}] {_source(source)}" for number, source in enumerate(answer.sources, 1)]
    return f"{answer.text}\n\n**{phrases('sources')}**\n" + "\n".join(lines)


def _source(source: Source) -> str:
    title = shorten(source.title, 120)
    if source.url:
        label = escape(title.replace("[", "(").replace("]", ")"))
        return f"[{label}]({quote(source.url, safe=':/?#&=%+@,;~')})"
    return f"{escape(title)} (`{source.path.replace('`', '')}`)"  # As code, or a chat takes "setup.md" for a site.


def report_text(report: Report) -> str:
    lines = [f"Index updated: {report.summary}."]
    lines += [f"- {escape(name)}: {escape(cause)}" for name, cause in list(report.failed.items())[:_LISTED_FAILURES]]
    if len(report.failed) > _LISTED_FAILURES:
        lines.append(f"- and {len(report.failed) - _LISTED_FAILURES} more, named in the log")
    return "\n".join(lines)
