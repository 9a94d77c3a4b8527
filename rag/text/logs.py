"""Picks out of a log or a screen the lines that say what went wrong."""

import re

from rag.text.strings import words

_TELLING = re.compile(
    r"erro|exception|fatal|fail|panic|denied|refused|cannot|unable|not found|\berr\b|n['’]t\b|could not|invalid"
    r"|no such|timed out|expired|no se p[ou]|fall[oó]\b|falh|ошибк|не удалось|错误|失败|无法",
    re.I,
)
_PROMPT = re.compile(r"(?:\(\S+\) ?)?(?:\S+@\S+ ?\S*? ?[$#%]|(?:PS )?[A-Z]:\\.*?>|[$❯➜]|>>>)")
_LOG_CHARACTERS = 1200
_SCREEN_CHARACTERS = 600
_NEXT_LINES = 2


def log_excerpt(text: str) -> str:
    """A short file whole. Of a log, its errors, else its end."""
    if len(text) <= _LOG_CHARACTERS:
        return text.strip()
    errors = dict.fromkeys(line.strip()[:300] for line in text.splitlines() if _TELLING.search(line))
    return ("\n".join(errors) or text)[-_LOG_CHARACTERS:].strip()


def screen_excerpt(text: str) -> str:
    """Its errors, else a command's last words, else its sentences: not menus, buttons and prompts."""
    lines = [line.strip()[:_SCREEN_CHARACTERS] for line in text.splitlines() if line.strip()]
    wordy = {at for at, line in enumerate(lines) if len(words(line)) >= 3 and not _PROMPT.match(line)}
    wraps = {at for at, line in enumerate(lines) if at - 1 in wordy and line[0].islower() and not _PROMPT.match(line)}
    chosen = set()
    for at in (at for at, line in enumerate(lines) if _TELLING.search(line)):
        chosen |= {at - 1, at} if at in wraps else {at}
        for following in range(at + 1, at + 1 + _NEXT_LINES):
            if following not in wordy and following not in wraps:
                break
            chosen.add(following)
    if not chosen and (prompts := [at for at in range(max(wordy, default=0)) if _PROMPT.match(lines[at])]):
        chosen = set(sorted(at for at in wordy | wraps if at > prompts[-1])[-_NEXT_LINES:])
    kept = list(dict.fromkeys(lines[at] for at in sorted(chosen or wordy | wraps))) or lines
    while len("\n".join(kept)) > _SCREEN_CHARACTERS:
        kept.pop(0 if chosen else -1)  # The last error is the newest.
    return "\n".join(kept)
