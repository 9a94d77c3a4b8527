"""Writes answers and reports as Markdown, for every platform and the terminal."""

from urllib.parse import quote

from rag.ingest.report import Report
from rag.languages.phrases import Phrases
from rag.markdown import escape
from rag.text import shorten
from rag.types import Answer, Passage, Source, Trace

_LISTED_FAILURES = 10
_EXPLAINED_PASSAGES = 5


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


def explanation(trace: Trace) -> str:
    """Every stage on the way to an answer, as plain text."""
    lines = []
    for stage, detail in trace.steps:
        if isinstance(detail, str):
            lines.append(f"{stage}: {detail}")
        else:
            lines += [f"{stage} ({len(detail)} passages)", *map(_scores, detail[:_EXPLAINED_PASSAGES])]
    if trace.plan and trace.plan.gain is not None:
        lines.append(f"the plan changed the reranker's best score by {trace.plan.gain:+.1f}")
    lines.append(
        f"model: {trace.llm_calls} calls, {trace.tokens_in} tokens in, {trace.tokens_out} out, ${trace.cost:.5f}"
    )
    lines.append("time: " + ", ".join(f"{stage} {ms:.0f} ms" for stage, ms in trace.timings_ms.items()))
    return "\n".join(lines) + "\n"


def _scores(passage: Passage) -> str:
    relevance = "" if passage.relevance is None else f", reranker {passage.relevance:.1f}"
    where = shorten(f"{passage.path}: {passage.title}", 80)
    return f"  score {passage.score:.2f}, cosine {passage.similarity:.2f}{relevance}  {where}"
