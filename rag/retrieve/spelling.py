"""Mends a typo where one slip of the fingers makes it a word of the documents."""

import re
from string import ascii_lowercase

from rag.context import QueryContext

# Not a name, nor part of a path, an option or code.
_PLAIN_WORD = re.compile(r"(?<![\w./'’`-])[a-z]{4,20}(?![\w/'’`(-]|\.\w)")
_SPACED_CODE = re.compile(r"\b([A-Za-z]{1,8}) (\d{3,})\b")  # "ora 00942"
_PLAIN_ENDINGS = ("", "e", "s", "es")  # With any other, a rare stem may make no real word.
_MOST_TRIED = 8  # words of one message


def respell(ctx: QueryContext, text: str) -> str:
    def joined(code: re.Match[str]) -> str:
        return "".join(code.groups()) if ctx.snapshot.chunks_with("".join(code.groups()).lower()) else code[0]

    text = _SPACED_CODE.sub(joined, text)
    unknown = [
        word
        for word in dict.fromkeys(_PLAIN_WORD.findall(text))
        if not all(map(ctx.snapshot.chunks_with, ctx.analyzer.terms(word)))
    ]
    mended = {word: _mended(ctx, word) for word in unknown[:_MOST_TRIED]}
    return _PLAIN_WORD.sub(lambda word: mended.get(word[0], word[0]), text)


def _mended(ctx: QueryContext, word: str) -> str:
    if _is_common(ctx, word):  # The documents may lack a word that is spelled right.
        return word
    for candidates in _slips(word):
        known = [
            (not is_common, -count, each)
            for each, stem in zip(candidates, ctx.analyzer.stems(" ".join(candidates)), strict=True)
            if (count := ctx.snapshot.chunks_with(stem))
            and ((is_common := _is_common(ctx, each)) or each.removeprefix(stem) in _PLAIN_ENDINGS)
        ]
        if known:
            return min(known)[2]
    return word


def _is_common(ctx: QueryContext, word: str) -> bool:
    """Whether the model has one token for it, which makes its vocabulary a dictionary."""
    empty, count = ctx.question_embedder.count_tokens(["", word])
    return count - empty == 1


def _slips(word: str) -> list[list[str]]:
    """What it may have been, by kind of slip, the likeliest first. A short word has too many real neighbours."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    swapped = [start + end[1] + end[0] + end[2:] for start, end in cuts if len(end) > 1]
    missed = [start + letter + end for start, end in cuts for letter in ascii_lowercase]
    spare = [start + end[1:] for start, end in cuts if len(end) > 1 or end == start[-1]]
    wrong = [start + letter + end[1:] for start, end in cuts if end for letter in ascii_lowercase]
    return [swapped, missed, spare, wrong][: 1 if len(word) < 5 else 2 if len(word) < 6 else 3 if len(word) < 8 else 4]
