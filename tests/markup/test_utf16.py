import pytest

from bot.markup import utf16


@pytest.mark.parametrize(("limit", "kept"), [(0, ""), (2, "a"), (3, "a😀"), (4, "a😀"), (9, "a😀😀b")])
def test_no_character_is_cut_in_half(limit, kept):
    assert utf16.head("a😀😀b", limit) == kept


def test_the_ellipsis_fits_within_the_limit():
    assert [utf16.shorten("ab 😀😀", limit) for limit in (5, 6, 7)] == ["ab…", "ab 😀…", "ab 😀😀"]
    assert utf16.one_line(" a\n\nb ", 3) == "a b"
