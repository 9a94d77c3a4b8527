"""Writes answers and reports as Markdown, for every platform and the terminal."""

import time
from urllib.parse import quote

from rag import Answer, Citation, Passage, Phrases, Trace
from rag.text import escape, shorten, tables_as_lists

_EXPLAINED_PASSAGES = 5


def answer_text(answer: Answer, phrases: Phrases, note: str = "") -> str:
    """`note` says what was read in the question's pictures, which is beside the point after "thanks"."""
    text = tables_as_lists(answer.text)
    text = f"{note}\n\n{text}" if note and not answer.outcome.is_small_talk else text
    if not answer.sources:
        return text
    lines = [f"[{number}] {_source(source)}" for number, source in enumerate(answer.sources, 1)]
    return f"{text}\n\n**{phrases('sources')}**\n" + "\n".join(lines)


def _source(source: Citation) -> str:
    title = shorten(source.title, 120)
    if source.url:
        label = escape(title.replace("[", "(").replace("]", ")"))
        return f"[{label}]({quote(source.url, safe=':/?#&=%+@,;~')})"
    return f"{escape(title)} (`{source.path.replace('`', '')}`)"  # As code, or a chat takes "setup.md" for a site.


def when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment))


def explanation(trace: Trace) -> str:
    """Every stage on the way to an answer, as plain text."""
    lines = []
    for stage, detail in trace.steps:
        if isinstance(detail, str):
            lines.append(f"{stage}: {detail}")
        else:
            lines += [f"{stage} ({len(detail)} passages)", *map(_scores, detail[:_EXPLAINED_PASSAGES])]
    if trace.plan and trace.plan.gain is not None:
        lines.append(f"the plan changed the best score by {trace.plan.gain:+.1f}")
    lines.append(
        f"model: {trace.llm_calls} calls, {trace.tokens_in} tokens in, {trace.tokens_out} out, ${trace.cost:.5f}"
    )
    lines.append("time: " + ", ".join(f"{stage} {ms:.0f} ms" for stage, ms in trace.timings_ms.items()))
    return "\n".join(lines) + "\n"


def _scores(passage: Passage) -> str:
    where = shorten(f"{passage.path}: {passage.title}", 80)
    return f"  score {passage.score:.2f}, cosine {passage.similarity:.2f}, confidence {passage.confidence:.2f}  {where}"
