import pytest
import wcwidth

from taskdb.base.terminal_text import clip, width


@pytest.mark.parametrize(("text", "cells"), [("ab", 2), ("日本", 4), ("e\u0301", 1), ("❤\ufe0f", 2), ("👩\u200d💻", 2)])
def test_width_counts_the_cells_that_a_terminal_uses(text, cells):
    assert width(text) == cells


def test_clipped_text_fits_with_its_ellipsis():
    assert [clip("日本語", cells) for cells in (6, 5, 4)] == ["日本語", "日本…", "日…"]


def test_the_short_cut_for_latin_letters_and_our_marks_agrees_with_wcwidth():
    for character in [*map(chr, range(0x80, 0x400)), *"…│├└↵\ufffd"]:
        assert width(f"a{character}") == wcwidth.width(f"a{character}")
