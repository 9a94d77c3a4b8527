"""Reads yes and no where they are not a plain "not" before a name: "dogs are not allowed", "PvP off", "nut free"."""

from dataclasses import replace

from rag.routes.lookup.rules.marks import Mark
from rag.routes.lookup.rules.sentence import Sentence


def read_denials(s: Sentence) -> None:
    """Leaves each on the mark that it is about."""
    for at in s.find("column", "value"):
        if flags := [field[0] for field in s.marks[at].fields if field[0] in s.vocabulary.yes]:
            _read_state(s, at, s.vocabulary.words[flags[0]])
        if s.kind(at + 1) == "free" and _may_lack(s, at):
            _deny(s, at, [at + 1])


def _may_lack(s: Sentence, at: int) -> bool:
    """A "nut free" cake has no nuts, but "is Yoga free?" is about a price."""
    listed = any(each.columns[0] in s.vocabulary.lists for each in s.marks[at].values)
    return not s.names_row(at) and (listed or s.gap(at, at + 1) == "-")


def _read_state(s: Sentence, at: int, name: list[str]) -> None:
    """Being allowed is not being required, so a word counts only if the column's name has none of another family."""
    states = s.grammar.states
    families = {states[stem][0] for stem in map(s.grammar.stem, name) if stem in states}
    is_name_no = any(states.get(s.grammar.stem(word), (0, False))[1] for word in name)

    def state(side: int) -> bool | None:
        """Whether the word there says no."""
        family, is_no = states.get(s.grammar.stem(s.word(side)), (None, False))
        is_open = s.kind(side) in ("unknown", "filler") or (s.kind(side) == "column" and _is_loose(s.marks[side]))
        return is_no != is_name_no if is_open and family is not None and families <= {family} else None

    after = at + 1
    while s.was(after) in ("filler", "not") and state(after) is None and not s.says("preposition", after):
        after += 1
    nots = [each for each in range(at, after) if s.kind(each) == "not"]
    # In "bikes with lights that do not need a key", the word belongs to what follows.
    leads_on = s.was(s.beside(after, 1)) in ("column", "value", "unknown") and not s.says("preposition", after + 1)
    before = next((each for each in range(at - 1, s.beside(at, -1) - 1, -1) if state(each) is not None), None)
    for side, denials in ((None if leads_on else after, nots), (before, [])):
        if side is not None and (is_no := state(side)) is not None:
            s.marks[side] = replace(s.marks[side], kind="filler", meanings=(), is_guess=False)
            if is_no != bool(len(denials) % 2):
                _deny(s, at, [])
            s.take(denials)
            return


def _is_loose(mark: Mark) -> bool:
    """Whether it only hints at a column, as "allowed" does at Pets allowed."""
    return mark.is_guess or mark.names_partly


def _deny(s: Sentence, at: int, words: list[int]) -> None:
    s.marks[at] = replace(s.marks[at], is_denied=not s.marks[at].is_denied)
    s.take(words)
